//! Tells Perfetto each thread's name and process, and gives it a track for its own events.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Tid;
use syncline_perfetto::proto::{self, Data, Process, ProcessTree, ThreadDescriptor, TrackDescriptor};
use syncline_timeline::{Entry, Thread, Timeline};

use super::packets::{Packets, Track};

/// By machine and thread.
#[derive(Default)]
pub(super) struct Threads(FxHashMap<(usize, Tid), Told>);

#[derive(Default)]
struct Told {
    process: Option<Tid>,
    name: Option<String>,
    track: Option<Track>,
}

impl Threads {
    /// Perfetto's list has no place for a thread whose process is unknown. Context switches name those.
    pub fn introduce(&mut self, packets: &mut Packets, machine: usize, time: Time, seen: &Thread) {
        let (Some(tid @ 1..), Some(pid @ 1..)) = (seen.tid, seen.process) else { return };
        let (told, name) = (self.0.entry((machine, tid)).or_default(), seen.comm.as_deref());
        if told.process == Some(pid) && (name.is_none() || told.name.as_deref() == name) {
            return;
        }
        (told.process, told.name) = (Some(pid), name.map(str::to_owned));
        let process = name.filter(|_| tid == pid).map(|name| Process {
            pid: Some(pid),
            cmdline: vec![name.into()],
            nspid: vec![],
        });
        let thread =
            proto::Thread { tid: Some(tid), name: name.map(Into::into), tgid: Some(pid), nstid: vec![] };
        let tree = ProcessTree { processes: process.into_iter().collect(), threads: vec![thread] };
        packets.add(machine, Some(time), Data::ProcessTree(tree));
    }

    /// `None` unless the thread is known. A track needs a process, so one that no input gives is the
    /// thread's own. It has no name, since that would outrank every later one.
    pub fn track(
        &mut self,
        packets: &mut Packets,
        timeline: &Timeline,
        entry: &Entry,
        seen: &Thread,
    ) -> Option<Track> {
        let (machine, tid) = (entry.machine(), seen.tid.filter(|&tid| tid > 0)?);
        let listed = || {
            let inputs = timeline.inputs.iter().zip(&timeline.alignment.inputs);
            inputs
                .filter(|(_, aligned)| aligned.machine == machine)
                .find_map(|(input, _)| input.source.process_of(tid))
        };
        let pid = self.0.entry((machine, tid)).or_default().process.or_else(listed).unwrap_or(tid);
        self.introduce(packets, machine, entry.position.time, &Thread { process: Some(pid), ..seen.clone() });
        Some(*self.0.get_mut(&(machine, tid))?.track.get_or_insert_with(|| {
            let thread = ThreadDescriptor { pid: Some(pid), tid: Some(tid.into()), ..Default::default() };
            packets.describe(machine, TrackDescriptor { thread: Some(thread), ..Default::default() })
        }))
    }
}
