//! Tells Perfetto each thread's name and process, and gives it a track for its own events.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Tid;
use syncline_timeline::Thread;

use super::packets::{Packets, Track};
use super::schema::{packet, process, process_tree, thread, thread_track, track};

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
        packets.add(machine, Some(time), |out| {
            out.nested(packet::PROCESS_TREE, |out| {
                out.each(name.filter(|_| tid == pid), |out, name| {
                    out.nested(process_tree::PROCESSES, |out| {
                        out.signed(process::PID, pid).text(process::CMDLINE, name)
                    })
                });
                out.nested(process_tree::THREADS, |out| {
                    out.signed(thread::TID, tid)
                        .signed(thread::TGID, pid)
                        .each(name, |out, name| out.text(thread::NAME, name))
                })
            })
        });
    }

    /// `None` unless the thread is known.
    pub fn track(&mut self, packets: &mut Packets, machine: usize, seen: &Thread) -> Option<Track> {
        let tid = seen.tid.filter(|&tid| tid > 0)?;
        let told = self.0.entry((machine, tid)).or_default();
        let pid = told.process.unwrap_or(tid);
        Some(*told.track.get_or_insert_with(|| {
            packets.describe(machine, |out| {
                out.nested(track::THREAD, |out| {
                    out.signed(thread_track::PID, pid).signed(thread_track::TID, tid);
                    out.each(seen.comm.as_deref(), |out, name| out.text(thread_track::NAME, name))
                })
            })
        }))
    }
}
