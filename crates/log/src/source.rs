//! A log as a source of events.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use rustc_hash::FxHashMap;
use syncline_event::{About, Block, ClockKind, Event, Place, ReadError, Record, Source, Value, read_at};

use crate::detect::{Detected, Refusal};
use crate::example::Example;
use crate::fields::{COMMON_FIELDS, Fields, PREFIX_BYTES, add_to_stored_length, stored_length};
use crate::header::Header;
use crate::index::{BlockStart, Index};
use crate::layout::Layout;
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::stamp_builder::Convention;
use crate::wrapped::Wrapped;
use crate::{Options, describe, detect, limits, special_clocks, text_file};

/// Enough of a file to choose its layout, unless it has a long preamble or long lines.
const SAMPLE_BYTES: u64 = 256 << 10;

/// Whether the start of a file has timestamps in a known format. If they would be misread, opening the file says
/// why.
pub fn recognises(head: &[u8]) -> bool {
    let mut text = Vec::new();
    let decoded = DecodeReaderBytes::new(head).read_to_end(&mut text);
    decoded.is_ok()
        && !matches!(detect::layout(&text, true, &Options::default()), Err(detect::Refusal::NoStamps { .. }))
}

/// A log: one stream of events of the kind `log`, in the order of the file.
pub struct Log {
    path: PathBuf,
    file: File,
    about: About,
    layout: Layout,
    convention: Convention,
    blocks: Vec<BlockStart>,
    end: u64,
    /// The index of each field that is a key of the structured records.
    keys: FxHashMap<Vec<u8>, usize>,
    example: Example,
}

impl Log {
    /// Reads the stamps of the whole file once. What is appended after that is ignored.
    pub fn open(path: &Path, file: File, options: &Options) -> Result<Self, ReadError> {
        let failed = |error| ReadError::new(path, Place::File, error);
        let (file, bytes) = text_file::open(file).map_err(failed)?;
        let format = options.time_format.as_deref();
        let detected = choose_layout(&file, &bytes, options).map_err(failed)?;
        let Detected { layout, notice } = detected.map_err(|refusal| refused(path, refusal, format))?;
        let (layout, mut index) = build_index(path, &file, &bytes, layout, options)?;
        let example = index
            .example
            .take()
            .ok_or_else(|| refused(path, Refusal::NoStamps { resembles_a_log: true }, format))?;
        let mut about = describe::about(&layout, &index, options);
        about.notices.extend(notice);
        let start = index.blocks[0].offset;
        let mut first = vec![0; (bytes.end - start).min(special_clocks::TELLING_BYTES) as usize];
        read_at(&file, &mut first, start).map_err(failed)?;
        special_clocks::allow_for(&layout, &first, &mut about);
        special_clocks::allow_for_staleness(&index, &mut about);
        if format.is_some() && matches!(layout.notation, Notation::Known(_)) {
            about
                .notices
                .push(format!("No line fits --time-format, so it was read as {}.", about.format_detail));
        }
        let fields = about.kinds[0].fields.iter().map(|name| name.clone().into_bytes());
        let keys = fields.zip(0..).skip(COMMON_FIELDS.len()).collect();
        let Index { convention, blocks, end, .. } = index;
        let mut log =
            Self { path: path.to_owned(), file, about, layout, convention, blocks, end, keys, example };
        if let Some(wrapped) = Wrapped::of(&log)? {
            wrapped.describe(&mut log.about.declared);
        }
        if log.about.clock.kind == ClockKind::Monotonic && log.layout.header == Header::Syslog {
            log.about.declared.doubt = log.about.declared.doubt.or(special_clocks::of_journal(&log)?);
        }
        Ok(log)
    }

    pub fn example(&self) -> &Example {
        &self.example
    }
}

fn refused(path: &Path, refusal: Refusal, format: Option<&str>) -> ReadError {
    let cause = match (refusal, format) {
        (Refusal::Partial { line, cause }, None) => return ReadError::new(path, Place::Line(line), cause),
        (_, Some(format)) => format!(
            "no line has a time that fits --time-format '{format}', which must include the seconds (%S or %s)"
        ),
        (Refusal::NoStamps { resembles_a_log: true }, None) => {
            "it is not a known kind of trace, and no timestamps were found in it. If it is a log, describe its \
             timestamps with --time-format, such as '%d.%m.%Y %H:%M:%S%.f', or with --log-unit if they are bare numbers"
                .into()
        }
        (Refusal::NoStamps { .. }, None) => "it is not a known kind of trace, and it is not a log, because its lines have no timestamps".into(),
    };
    ReadError::new(path, Place::File, cause)
}

fn choose_layout(
    file: &File,
    bytes: &Range<u64>,
    options: &Options,
) -> io::Result<Result<Detected, Refusal>> {
    let length = bytes.end - bytes.start;
    let detect = |size: u64| {
        let mut sample = vec![0; size.min(length) as usize];
        read_at(file, &mut sample, bytes.start).map(|()| detect::layout(&sample, size >= length, options))
    };
    match detect(SAMPLE_BYTES)? {
        Err(Refusal::NoStamps { .. }) if length > SAMPLE_BYTES => detect(limits::PREAMBLE_BYTES),
        outcome => Ok(outcome),
    }
}

/// If some numbers are inside the range of Unix times and others are not, none of them is a Unix time.
fn build_index(
    path: &Path,
    file: &File,
    bytes: &Range<u64>,
    layout: Layout,
    options: &Options,
) -> Result<(Layout, Index), ReadError> {
    let build =
        |layout| Index::build(path, file, bytes, &layout, options.date_order).map(|index| (layout, index));
    let counts = layout.spelled(Spelling::Count);
    let first = build(layout)?;
    if !first.1.has_other_numbers || first.0.is_journal() {
        return Ok(first);
    }
    let second = build(counts)?;
    Ok(if second.1.backwards <= first.1.backwards && second.1.records() > first.1.records() {
        second
    } else {
        first
    })
}

impl Source for Log {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let BlockStart { offset, mut stamp_builder } = self.blocks[index];
        let end = self.blocks.get(index + 1).map_or(self.end, |next| next.offset);
        let mut stored = vec![0; (end - offset) as usize];
        read_at(&self.file, &mut stored, offset)
            .map_err(|error| ReadError::new(&self.path, Place::Byte(offset), error))?;
        block.reset(0);
        let Block { records, bytes, .. } = block;
        let (mut rest, mut scratch) = (&stored[..], Vec::new());
        while let Some(unit) = self.layout.framing.unit(rest, true, &mut scratch) {
            rest = &rest[unit.stored..];
            let record = self.layout.head(
                unit.text,
                |_| (),
                |written, head| {
                    let stamp = stamp_builder.stamp(&self.convention.settle(written)?, self.convention)?;
                    let start = bytes.len();
                    let text = start + PREFIX_BYTES;
                    bytes.extend_from_slice(&[0; PREFIX_BYTES]);
                    let tid = self.layout.write_record(unit.text, &head, bytes);
                    let length = (bytes.len() - text) as u32;
                    bytes[start..][..size_of::<u32>()].copy_from_slice(&length.to_le_bytes());
                    Some(Record {
                        stamp: Some(stamp),
                        kind: 0,
                        cpu: None,
                        tid,
                        payload: start as u32..bytes.len() as u32,
                    })
                },
            );
            if let Some(record) = record {
                records.push(record);
            } else if let Some(last) = records.last_mut().filter(|_| !unit.text.trim_ascii().is_empty()) {
                bytes.push(b'\n');
                bytes.extend_from_slice(unit.text.trim_ascii_end());
                last.payload.end = bytes.len() as u32;
            }
            if let Some(last) = records.last() {
                add_to_stored_length(&mut bytes[last.payload.start as usize..], unit.stored);
            }
        }
        if records.is_empty() {
            return Err(ReadError::new(
                &self.path,
                Place::Byte(offset),
                "the file changed while it was being read",
            ));
        }
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        match (Fields::of(&self.layout, event), self.about.kinds[0].fields.get(index)) {
            (Some(fields), _) if index < COMMON_FIELDS.len() => fields.common(index),
            (Some(fields), Some(name)) => fields.member(name),
            _ => Value::Null,
        }
    }

    fn stored_bytes(&self, event: Event<'_>) -> Option<u32> {
        stored_length(event.payload())
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let Some(fields) = Fields::of(&self.layout, event) else { return };
        let names = &self.about.kinds[0].fields;
        let mut show = |index: usize, value| {
            if value != Value::Null {
                visit(&names[index], value);
            }
        };
        (0..COMMON_FIELDS.len()).for_each(|index| show(index, fields.common(index)));
        // A key may be repeated, but a field has one value.
        let mut seen = [false; COMMON_FIELDS.len() + limits::KEYS];
        fields.others(|key, member| {
            if let Some(&index) =
                self.keys.get(key).filter(|&&index| !std::mem::replace(&mut seen[index], true))
            {
                show(index, member.value());
            }
        });
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        if let Some(fields) = Fields::of(&self.layout, event) {
            fields.write_text(out);
        }
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        Fields::of(&self.layout, event)?.comm()
    }
}
