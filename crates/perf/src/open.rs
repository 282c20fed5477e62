//! Opening a file or a folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use syncline_event::{About, Domain, Format, Loss, Place, ReadError, SortShort};

use crate::data_file::{DataFile, open_regular};
use crate::header::Header;
use crate::index::Index;
use crate::symbols::Symbols;
use crate::{Options, Perf, kinds, recognises};

/// Whether `perf record --threads` wrote this folder.
pub fn recognises_folder(folder: &Path) -> bool {
    let mut magic = [0; 8];
    let head = open_regular(&folder.join("data")).and_then(|mut file| file.read_exact(&mut magic));
    head.is_ok() && recognises(&magic) && thread_files(folder).is_ok_and(|names| !names.is_empty())
}

/// `data.0`, `data.1` and so on, in that order.
fn thread_files(folder: &Path) -> io::Result<Vec<(u32, String)>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if let Some(number) = name.strip_prefix("data.").and_then(|number| number.parse().ok()) {
            names.push((number, name));
        }
    }
    names.sort_short();
    Ok(names)
}

fn index_main_file(data: DataFile, name: &str) -> Result<Index, ReadError> {
    let header = Header::read(&data)?;
    let records = header.records.clone();
    let mut index = Index::new(header);
    index.add_file(data, records, name)?;
    Ok(index)
}

impl Perf {
    /// Opens the file form or the pipe form. `path` only names the file in messages.
    pub fn open(path: &Path, file: File, options: &Options) -> Result<Self, ReadError> {
        let mut index = index_main_file(DataFile::new(path.to_owned(), file)?, "The file")?;
        if index.header.features.in_folder {
            let notice = "It was recorded with --threads, which puts the samples in the files beside it. \
                Give the whole folder.";
            index.header.notices.push(notice.into());
        }
        let form = if index.header.piped { "pipe form" } else { "file form" };
        Self::from_index(path, index, form, options)
    }

    /// Opens a folder that `perf record --threads` wrote.
    pub fn open_folder(folder: &Path, options: &Options) -> Result<Self, ReadError> {
        let open = |name: &str| {
            let path = folder.join(name);
            let file = open_regular(&path).map_err(|error| ReadError::new(&path, Place::File, error))?;
            DataFile::new(path, file)
        };
        let mut index = index_main_file(open("data")?, "The file data")?;
        let names = thread_files(folder).map_err(|error| ReadError::new(folder, Place::File, error))?;
        if let Some((missing, _)) = (0..).zip(&names).find(|(expected, (number, _))| expected != number) {
            index
                .header
                .notices
                .push(format!("The file data.{missing} is missing, and with it its samples."));
        }
        for (_, name) in names {
            let data = open(&name)?;
            let records = 0..data.length;
            index.add_file(data, records, &format!("The file {name}"))?;
        }
        Self::from_index(folder, index, "folder form", options)
    }

    fn from_index(path: &Path, index: Index, form: &str, options: &Options) -> Result<Self, ReadError> {
        let omissions = index.omissions();
        let Header { order, attrs, features, notices, .. } = index.header;
        let first = attrs.list.first().ok_or_else(|| {
            ReadError::new(path, Place::File, "it describes no event; it was cut short or is damaged")
        })?;
        let (kinds, fields) = kinds::describe(&attrs.list, &features);
        let (threads, maps, modules) = index.side_band.replay();

        let mut about = About::new(Format::Perf, Domain::Kernel, first.clock());
        let version = features.perf_version.map(|version| format!(", perf {version}")).unwrap_or_default();
        about.format_detail = format!("{form}{}{version}", if index.compressed { ", zstd" } else { "" });
        about.machine = features.machine;
        about.kinds = kinds;
        about.notices = notices.into_iter().chain(features.notices).chain(omissions).collect();
        if features.has_aux_trace {
            about.notices.push("Its hardware trace is not decoded; only the samples are read.".into());
        }
        let thinning = index.samples.thinned.map(|kind| {
            about.notices.push(format!(
                "Only some {} events were recorded, since -F and -c apply to tracepoints too. The whole \
                recording counts as a hole. Give the rate to the sampled event alone: \
                -e cpu-clock/freq=999/.",
                about.kinds[kind].name
            ));
            let [after, before] = index.samples.span.map_or([None; 2], |span| span.map(Some));
            Loss { cpu: None, after, before, position: 0, count: None }
        });
        // On Arm perf saves the formula even when the samples are on another clock.
        if let (None, Some(counter), Some(span)) = (first.clock_id, features.counter, index.samples.span) {
            about.declared.readings.extend(span.into_iter().filter_map(|stamp| counter.reading(stamp)));
        }
        let wall_offset = features.wall_offset.filter(|(clock_id, _)| Some(*clock_id) == first.clock_id);
        about.declared.wall_offsets.extend(wall_offset.map(|(_, offset)| offset));

        let symbols = Symbols::new(maps, modules, &features.build_ids, options)?;
        let (backward, mut chunks): (Vec<_>, _) =
            index.chunks.into_iter().partition(|(_, chunk)| chunk.backward);
        chunks.extend(backward.into_iter().rev());
        let (files, tracepoints) = (index.files, features.tracepoints);
        Ok(Self { about, order, files, chunks, thinning, attrs, fields, tracepoints, threads, symbols })
    }
}
