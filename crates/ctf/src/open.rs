//! Turns trace folders into sources: joins the chunks of a recording, and splits it by clock.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use syncline_clock::Stamp;
use syncline_event::{Place, ReadError, SortShort};

use crate::blocks::Blocks;
use crate::layout::Layout;
use crate::metadata::{Metadata, file};
use crate::packet::{self, Packet};
use crate::streams::Stream;
use crate::{Ctf, describe};

/// One folder of a trace.
struct Chunk<'a> {
    dir: &'a Path,
    metadata: Metadata,
}

impl Chunk<'_> {
    /// Only LTTng rotates traces. Other tracers can give every run of a program the same UUID.
    fn continues(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.metadata, &other.metadata);
        let clocks = |metadata: &Metadata| -> Vec<_> {
            metadata.clocks.iter().map(|clock| (clock.id.clone(), clock.uid.clone(), clock.hertz)).collect()
        };
        ours.identity.is_some()
            && ours.identity == theirs.identity
            && ours.is_lttng()
            && ours.language == theirs.language
            && clocks(ours) == clocks(theirs)
    }
}

impl Ctf {
    /// Opens the traces in `dirs`, each of which passes [`is_trace`](crate::is_trace).
    ///
    /// The rotation chunks and snapshots of one recording are joined. A trace whose streams have
    /// different clocks gives a source for each.
    pub fn open(dirs: &[PathBuf]) -> Result<Vec<Self>, ReadError> {
        let mut dirs: Vec<_> = dirs.iter().collect();
        dirs.sort_short();
        dirs.dedup();
        let mut traces: Vec<Vec<Chunk>> = Vec::new();
        for dir in dirs {
            let chunk = Chunk { dir, metadata: file::read(dir)? };
            match traces.iter_mut().find(|chunks| chunk.continues(&chunks[0])) {
                Some(chunks) => join(chunks, chunk),
                None => traces.push(vec![chunk]),
            }
        }
        let paths: Vec<_> = traces.iter().map(|chunks| common_parent(chunks)).collect();
        let mut sources = Vec::new();
        for (chunks, path) in traces.iter().zip(&paths) {
            // The kernel's and each process's chunks all have the session's archive as their parent.
            let shared = chunks.len() > 1 && paths.iter().filter(|other| *other == path).count() > 1;
            sources.extend(open_trace(chunks, path, shared.then(|| common_ending(chunks, path)))?);
        }
        Ok(sources)
    }
}

/// Metadata only grows during a recording, so the largest describes every chunk. That chunk is kept first, and the
/// others' types are dropped, because a session can have thousands of chunks.
fn join<'a>(chunks: &mut Vec<Chunk<'a>>, mut chunk: Chunk<'a>) {
    let size = |chunk: &Chunk| (chunk.metadata.events.len(), chunk.metadata.streams.len());
    if size(&chunk) > size(&chunks[0]) {
        std::mem::swap(&mut chunk, &mut chunks[0]);
    }
    (chunk.metadata.events, chunk.metadata.streams) = Default::default();
    chunks.push(chunk);
}

fn common_parent<'a>(chunks: &[Chunk<'a>]) -> &'a Path {
    let mut parents = chunks[0].dir.ancestors().filter(|parent| !parent.as_os_str().is_empty());
    parents.find(|parent| chunks.iter().all(|chunk| chunk.dir.starts_with(parent))).unwrap_or(Path::new("."))
}

/// `ust/uid/0/64-bit`, or the first chunk's folder if they end differently.
fn common_ending(chunks: &[Chunk], parent: &Path) -> String {
    let first: Vec<_> = chunks[0].dir.strip_prefix(parent).unwrap_or(chunks[0].dir).iter().collect();
    let mut endings = (0..first.len()).map(|skipped| PathBuf::from_iter(&first[skipped..]));
    let ending = endings.find(|ending| chunks.iter().all(|chunk| chunk.dir.ends_with(ending)));
    ending.unwrap_or_else(|| first.iter().collect()).display().to_string()
}

fn open_trace(chunks: &[Chunk], path: &Path, part: Option<String>) -> Result<Vec<Ctf>, ReadError> {
    let Chunk { dir, metadata } = &chunks[0];
    let layout =
        Layout::new(metadata).map_err(|cause| ReadError::new(&file::path(dir), Place::File, cause))?;
    let layout = Arc::new(layout);
    let mut index = Index::default();
    let mut chunks: Vec<_> = chunks.iter().collect();
    chunks.sort_short_by_key(|chunk| chunk.dir);
    for chunk in &chunks {
        index.add(chunk, &layout, path)?;
    }

    let mut by_clock: BTreeMap<Option<&str>, (_, Vec<Stream>)> = BTreeMap::new();
    for ((class, _), packets) in index.streams {
        let clock = layout.streams[&class].clock.as_ref();
        let (_, streams) = by_clock.entry(clock.map(|clock| &*clock.id)).or_insert((clock, Vec::new()));
        streams.push(Stream::new(packets));
    }
    if by_clock.is_empty() {
        by_clock.insert(None, (metadata.clocks.first(), Vec::new()));
    }
    let several_clocks = by_clock.len() > 1;
    let files: Arc<[PathBuf]> = index.files.into();
    let sources = by_clock.into_values().map(|(clock, streams)| {
        let mut about = describe::about(metadata, clock);
        let clock_part = several_clocks.then(|| clock.map_or("no clock", |clock| &clock.id));
        let parts: Vec<_> = part.as_deref().into_iter().chain(clock_part).collect();
        about.part = (!parts.is_empty()).then(|| parts.join(", "));
        about.kinds.clone_from(&layout.event_kinds);
        about.notices = std::mem::take(&mut index.notices);
        let dated = chunks.iter().map(|chunk| &chunk.metadata).zip(index.first_stamps.iter().copied());
        about.declared.wall_offsets =
            clock.map(|clock| describe::wall_offsets(dated, clock)).unwrap_or_default();
        about.declared.origin = clock.and_then(describe::origin);
        Ctf { path: path.to_owned(), about, blocks: Blocks::new(layout.clone(), files.clone(), streams) }
    });
    Ok(sources.collect())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Instance {
    Numbered(u64),
    /// Packets with no stream id are grouped by their file.
    File(OsString),
}

/// The packets of all chunks of a trace.
#[derive(Default)]
struct Index {
    files: Vec<PathBuf>,
    streams: BTreeMap<(u64, Instance), Vec<Packet>>,
    /// One for each chunk.
    first_stamps: Vec<Option<Stamp>>,
    notices: Vec<String>,
}

impl Index {
    fn add(&mut self, chunk: &Chunk, layout: &Layout, root: &Path) -> Result<(), ReadError> {
        let mut first_stamp = None;
        for name in stream_files(chunk.dir)? {
            let path = chunk.dir.join(&name);
            let (packets, notice) = packet::scan(layout, chunk.metadata.uuid, &path, self.files.len())?;
            let shown = path.strip_prefix(root).unwrap_or(&path).display();
            self.notices.extend(notice.map(|notice| format!("The file {shown} {notice}")));
            first_stamp = packets.iter().filter_map(|packet| packet.begin).chain(first_stamp).min();
            for packet in packets {
                // Without stamps, nothing gives the order of a stream's files.
                let numbered = packet.instance.filter(|_| packet.begin.is_some());
                let instance = numbered.map_or_else(|| Instance::File(name.clone()), Instance::Numbered);
                self.streams.entry((packet.class, instance)).or_default().push(packet);
            }
            self.files.push(path);
        }
        self.first_stamps.push(first_stamp);
        Ok(())
    }
}

fn stream_files(dir: &Path) -> Result<Vec<OsString>, ReadError> {
    let names = dir.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<OsString> = names.map_err(|cause| ReadError::new(dir, Place::File, cause))?;
    names.retain(|name| {
        name != file::NAME && !name.as_encoded_bytes().starts_with(b".") && dir.join(name).is_file()
    });
    names.sort_short();
    Ok(names)
}
