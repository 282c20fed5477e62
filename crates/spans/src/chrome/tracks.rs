//! Which of a trace's tracks are Linux threads. `pid` and `tid` only pick a row in a viewer, so tracers also use
//! them for GPU streams, Go's processors and summaries.

use std::io;
use std::net::IpAddr;

use rustc_hash::FxHashMap;
use serde_json::json;
use syncline_clock::Interval;
use syncline_event::{Disorder, Tid};

use super::event::{TraceEvent, text_of};
use crate::fields::FieldWriter;
use crate::json::{Members, integer};
use crate::source::{Context, Thread, linux_id};
use crate::table_size::TableSize;

/// PyTorch's categories for work on a device, in its old and its new spelling.
const DEVICE_CATEGORIES: [&str; 9] = [
    "kernel",
    "gpu_memcpy",
    "gpu_memset",
    "gpu_user_annotation",
    "cuda_sync",
    "mtia_ccp_events",
    "Kernel",
    "Memcpy",
    "Memset",
];
/// The sections of `go tool trace`.
const GO_SECTIONS: [&str; 5] = ["PROCS", "STATS", "G", "Threads", "Tasks"];

#[derive(Default)]
struct Track {
    pid: String,
    tid: String,
    name: Option<String>,
    has_events: bool,
    is_total: bool,
    is_device: bool,
    disorder: Disorder,
}

#[derive(Default)]
struct Process {
    name: Option<String>,
    label: Option<String>,
}

impl Process {
    /// Its name, if that shows that it is not a real process.
    fn made_up_name(&self) -> Option<&str> {
        let is_section = |name: &&str| GO_SECTIONS.contains(name) || name.contains("/device:");
        let label = self.label.as_deref().filter(|label| names_a_device(label));
        label.or(self.name.as_deref().filter(|name| names_a_device(name) || is_section(name)))
    }
}

/// Such as `GPU 0`.
fn names_a_device(name: &str) -> bool {
    name.split_once(' ').is_some_and(|(kind, number)| {
        kind.bytes().all(|letter| letter.is_ascii_uppercase()) && number.parse::<u16>().is_ok()
    })
}

#[derive(Default)]
pub struct Tracks {
    tracks: Vec<Track>,
    /// By `pid` and `tid`, with a NUL between them.
    indices: FxHashMap<String, u32>,
    key: String,
    processes: FxHashMap<String, Process>,
    size: TableSize,
}

impl Tracks {
    fn index(&mut self, event: &TraceEvent) -> io::Result<u32> {
        let [pid, tid] = [event.pid, event.tid].map(text_of);
        let [pid, tid] =
            [&pid, &tid].map(|id| id.strip_suffix(".0").filter(|_| integer(id).is_some()).unwrap_or(id));
        self.key.clear();
        self.key.extend([pid, "\0", tid]);
        if let Some(&index) = self.indices.get(&self.key) {
            return Ok(index);
        }
        self.size.add(4 * self.key.len())?;
        let index = self.tracks.len() as u32;
        self.indices.insert(self.key.clone(), index);
        self.tracks.push(Track { pid: pid.into(), tid: tid.into(), ..Track::default() });
        Ok(index)
    }

    /// The index of the track of an event with these `stamps`.
    pub fn of(&mut self, event: &TraceEvent, args: &Members, stamps: Interval) -> io::Result<u32> {
        let index = self.index(event)?;
        let track = &mut self.tracks[index as usize];
        // clang puts each of its totals on a thread that it numbers after the real ones.
        track.is_total |= args.get("avg ms").is_some() && text_of(event.name).starts_with("Total ");
        track.is_device |= DEVICE_CATEGORIES.contains(&&*text_of(event.cat));
        track.has_events = true;
        track.disorder.add(stamps);
        Ok(index)
    }

    pub fn reversals(&self) -> Vec<Interval> {
        Interval::merged(self.tracks.iter().flat_map(|track| track.disorder.steps()))
    }

    /// Whether its processes are the addresses of several machines, as in Ray's timeline.
    pub fn are_of_several_hosts(&self) -> bool {
        let mut hosts = self.tracks.iter().filter_map(|track| track.pid.parse::<IpAddr>().ok());
        hosts.next().is_some_and(|first| hosts.any(|other| other != first))
    }

    /// Whether the track has had work on a device.
    pub fn is_device(&self, index: u32) -> bool {
        self.tracks.get(index as usize).is_some_and(|track| track.is_device)
    }

    /// Takes in a metadata event.
    pub fn describe(&mut self, event: &TraceEvent, args: &Members) -> io::Result<()> {
        const MOST_NAME_CHARACTERS: usize = 128;
        let value = text_of(args.get("name").or(args.get("labels")));
        let value: String = value.trim().chars().take(MOST_NAME_CHARACTERS).collect();
        let (length, what) = (value.len(), text_of(event.name));
        let slot = match &*what {
            _ if value.is_empty() => return Ok(()),
            "thread_name" => {
                let index = self.index(event)?;
                &mut self.tracks[index as usize].name
            }
            "process_name" | "process_labels" => {
                let pid = self.index(event).map(|index| self.tracks[index as usize].pid.clone())?;
                let process = self.processes.entry(pid).or_default();
                if what == "process_name" { &mut process.name } else { &mut process.label }
            }
            _ => return Ok(()),
        };
        let old = slot.replace(value).map_or(0, |old| old.len());
        if length > old { self.size.add(length - old) } else { Ok(()) }
    }

    /// A track's thread, unless something shows that it is not a real thread.
    fn thread(&self, track: &Track) -> Option<Tid> {
        let is_process = track.pid.is_empty() || integer(&track.pid).and_then(linux_id).is_some();
        let is_section = self.processes.get(&track.pid).and_then(Process::made_up_name).is_some();
        let is_stream =
            track.name.as_deref().and_then(|name| integer(name.strip_prefix("stream ")?)).is_some();
        let is_thread =
            track.has_events && is_process && !(track.is_total || track.is_device || is_section || is_stream);
        integer(&track.tid).and_then(linux_id).filter(|_| is_thread)
    }

    /// A context for each track, and the threads among them.
    pub fn finish(self, fields: &mut FieldWriter) -> (Vec<Context>, FxHashMap<Tid, Thread>) {
        let mut claims = FxHashMap::<Tid, u32>::default();
        self.tracks
            .iter()
            .filter_map(|track| self.thread(track))
            .for_each(|tid| *claims.entry(tid).or_default() += 1);
        let (mut contexts, mut threads) = (Vec::new(), FxHashMap::default());
        for track in &self.tracks {
            let process = self.processes.get(&track.pid);
            // If several processes use the same thread number, those numbers are not the kernel's.
            if let Some(tid) = self.thread(track).filter(|tid| claims[tid] == 1) {
                let of_process = process.filter(|_| track.pid == track.tid).and_then(|it| it.name.as_deref());
                let name = track.name.as_deref().map(|name| without_number(name, tid)).or(of_process);
                let process = integer(&track.pid).and_then(linux_id);
                threads.insert(tid, Thread { name: name.map(String::from), process });
                contexts.push(Context { tid: Some(tid), ..Context::default() });
                continue;
            }
            let group = process.and_then(|process| process.made_up_name().or(process.name.as_deref()));
            let words = [group.unwrap_or(&track.pid), track.name.as_deref().unwrap_or(&track.tid)];
            let label = Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join("/");
            fields.start_list();
            for (name, value) in [("track", &label), ("track_pid", &track.pid), ("track_tid", &track.tid)] {
                if !value.is_empty() {
                    fields.own(name, &json!(value).to_string());
                }
            }
            let label = Some(label).filter(|label| !label.is_empty());
            contexts.push(Context { tid: None, label, fields: fields.list().to_vec() });
        }
        (contexts, threads)
    }
}

/// PyTorch calls a thread `thread 1102 (python3)`.
fn without_number(name: &str, tid: Tid) -> &str {
    name.strip_prefix(&format!("thread {tid} (")).and_then(|rest| rest.strip_suffix(')')).unwrap_or(name)
}
