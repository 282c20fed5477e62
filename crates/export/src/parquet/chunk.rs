//! One column of a row group, as compressed pages.

use std::hash::Hash;
use std::io;

use rustc_hash::FxHashMap;

use super::encoding::{Plain, pack_bits, push_deltas, push_repeated, push_runs};
use super::metadata::{ChunkMetadata, Encoding, Page, Statistics, push_page_header};
use crate::{Column, Indexed, Rows, Times};

const ZSTD_LEVEL: i32 = 1;
/// Among indices into a dictionary.
const NULL: u32 = u32::MAX;

/// The bytes of a column chunk, and their description for the file's footer.
pub fn encode(group: &[Rows], column: &str) -> io::Result<(Vec<u8>, ChunkMetadata)> {
    let (mut times, mut integers, mut booleans, mut texts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for part in group.iter().filter_map(|rows| rows.column(column)) {
        match part {
            Column::Times(part) => times.push(part),
            Column::Integers(part) => integers.push(part),
            Column::Booleans(part) => booleans.push(part),
            Column::Texts(part) => texts.push(part),
        }
    }
    let rows = group.iter().map(Rows::len).sum();
    let pages = match () {
        _ if !times.is_empty() => Pages::of_times(&times, rows),
        _ if !integers.is_empty() => Pages::of_indexed(&integers, rows),
        _ if !booleans.is_empty() => Pages::of_booleans(&booleans, rows),
        _ => Pages::of_indexed(&texts, rows),
    };
    pages.compress(column, rows)
}

/// A data page before it is compressed, and the dictionary page that it may need.
struct Pages {
    /// With its number of values.
    dictionary: Option<(Vec<u8>, usize)>,
    data: Vec<u8>,
    encoding: Encoding,
    statistics: Option<Statistics>,
}

impl Pages {
    /// Starts the page by telling which rows have a value. If only some do, `present` gives 0 or 1 for each.
    fn new(encoding: Encoding, rows: usize, values: usize, present: &dyn Fn() -> Vec<u32>) -> Self {
        let mut data = vec![0; 4];
        match values {
            0 => push_repeated(0, rows, 1, &mut data),
            _ if values == rows => push_repeated(1, rows, 1, &mut data),
            _ => push_runs(&present(), 1, &mut data),
        }
        let length = data.len() as u32 - 4;
        data[..4].copy_from_slice(&length.to_le_bytes());
        Self { dictionary: None, data, encoding, statistics: None }
    }

    fn of_times(parts: &[&Times], rows: usize) -> Self {
        let values = parts.iter().map(|part| part.known()).collect::<Vec<_>>().concat();
        let present = || parts.iter().flat_map(|part| part.iter()).map(|it| it.is_some().into()).collect();
        let mut pages = Self::new(Encoding::DeltaBinaryPacked, rows, values.len(), &present);
        push_deltas(&values, &mut pages.data);
        // Rows are in order of time, so only the extremes of times let a reader skip a row group.
        let extremes = values.iter().map(|&value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Self { statistics: Some(Statistics { nulls: rows - values.len(), extremes }), ..pages }
    }

    fn of_booleans(parts: &[Indexed<bool>], rows: usize) -> Self {
        let Dictionary { distinct, indices } = &Dictionary::of(parts);
        let present = || parts.iter().flat_map(Indexed::iter).map(|it| it.is_some().into()).collect();
        let count = indices.as_ref().map_or(rows * distinct.len(), Vec::len);
        let mut pages = Self::new(Encoding::Plain, rows, count, &present);
        match indices {
            Some(indices) => {
                let values = indices.iter().map(|&index| distinct[index as usize].into());
                pack_bits(values, 1, count.div_ceil(8), &mut pages.data);
            }
            None => {
                let eight = if distinct.contains(&true) { u8::MAX } else { 0 };
                pages.data.resize(pages.data.len() + count.div_ceil(8), eight);
            }
        }
        pages
    }

    fn of_indexed<T: Plain + Hash + Eq>(parts: &[Indexed<T>], rows: usize) -> Self {
        let Dictionary { distinct, indices } = &Dictionary::of(parts);
        let present = || parts.iter().flat_map(Indexed::iter).map(|it| it.is_some().into()).collect();
        let count = indices.as_ref().map_or(rows * distinct.len(), Vec::len);
        // Values that seldom repeat take less room with no dictionary.
        if 2 * distinct.len() >= count {
            let mut pages = Self::new(Encoding::Plain, rows, count, &present);
            let index = |place| indices.as_ref().map_or(0, |indices: &Vec<u32>| indices[place] as usize);
            (0..count).for_each(|place| distinct[index(place)].push_plain(&mut pages.data));
            return pages;
        }
        let mut pages = Self::new(Encoding::RleDictionary, rows, count, &present);
        // With such a width, a sequence that repeats gives bytes that repeat.
        let width = (distinct.len().max(2) - 1).ilog2().saturating_add(1).next_power_of_two();
        pages.data.push(width as u8);
        match indices {
            Some(indices) => push_runs(indices, width, &mut pages.data),
            None => push_repeated(0, rows, width, &mut pages.data),
        }
        let mut plain = Vec::new();
        distinct.iter().for_each(|value| value.push_plain(&mut plain));
        Self { dictionary: Some((plain, distinct.len())), ..pages }
    }

    fn compress(self, column: &str, rows: usize) -> io::Result<(Vec<u8>, ChunkMetadata)> {
        let Self { dictionary, data, encoding, statistics } = self;
        let (mut bytes, mut plain_bytes) = (Vec::new(), 0);
        let size = |page: &[u8]| {
            i32::try_from(page.len())
                .map_err(|_| io::Error::other(format!("column {column} has a page of over 2 GiB")))
        };
        let mut add = |page, plain: &[u8]| {
            let (start, stored) = (bytes.len(), zstd::bulk::compress(plain, ZSTD_LEVEL)?);
            push_page_header(page, size(plain)?, size(&stored)?, &mut bytes);
            plain_bytes += (bytes.len() - start + plain.len()) as u64;
            bytes.extend_from_slice(&stored);
            io::Result::Ok(bytes.len() as u64)
        };
        let dictionary_bytes =
            dictionary.map_or(Ok(0), |(plain, values)| add(Page::Dictionary { values }, &plain))?;
        let stored_bytes = add(Page::Data { rows, encoding }, &data)?;
        Ok((bytes, ChunkMetadata { encoding, dictionary_bytes, stored_bytes, plain_bytes, statistics }))
    }
}

struct Dictionary<T> {
    distinct: Vec<T>,
    /// An index into `distinct` for each row that is not null. `None` if all rows are alike: they then have the
    /// one distinct value, or are null if there is none.
    indices: Option<Vec<u32>>,
}

impl<T: Copy + Hash + Eq> Dictionary<T> {
    fn of(parts: &[Indexed<T>]) -> Self {
        let listed = parts.iter().map(|part| part.values.len()).sum();
        let mut index_of = FxHashMap::with_capacity_and_hasher(listed, Default::default());
        let (mut distinct, mut renumbered) = (Vec::with_capacity(listed), Vec::with_capacity(listed));
        for &value in parts.iter().flat_map(|part| &part.values) {
            renumbered.push(value.map_or(NULL, |value| {
                *index_of.entry(value).or_insert_with(|| {
                    distinct.push(value);
                    distinct.len() as u32 - 1
                })
            }));
        }
        let has_nulls = renumbered.contains(&NULL);
        if distinct.len() + usize::from(has_nulls) == 1 {
            return Self { distinct, indices: None };
        }
        let mut indices = Vec::with_capacity(parts.iter().map(|part| part.indices.len()).sum());
        let mut rest = &renumbered[..];
        for part in parts {
            indices.extend(part.indices.iter().map(|&index| rest[index as usize]));
            rest = &rest[part.values.len()..];
        }
        if has_nulls {
            indices.retain(|&index| index != NULL);
        }
        Self { distinct, indices: Some(indices) }
    }
}
