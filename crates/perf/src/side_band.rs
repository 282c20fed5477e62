//! The records that describe threads and their memory.
//!
//! Each CPU's buffer holds some of them, so they are gathered first and then replayed in order of time.

use syncline_clock::Stamp;
use syncline_event::{SortShort, Tid};

use crate::record::{self, Mode, RawRecord};
use crate::symbols::{BuildId, Mapping, Maps, Modules};
use crate::threads::{Task, Threads};

enum Change {
    Named {
        task: Task,
        name: String,
        exec: bool,
    },
    Forked {
        child: Task,
        parent: Task,
    },
    /// `pid` is `None` for the kernel.
    Mapped {
        pid: Option<Tid>,
        mapping: Mapping,
    },
}

#[derive(Default)]
pub struct SideBand {
    changes: Vec<(Stamp, Change)>,
    modules: Modules,
}

impl SideBand {
    /// Ignores a record of any other type.
    pub fn add(&mut self, time: Stamp, record: RawRecord) {
        if record.mode() != Mode::Foreign
            && let Some(change) = self.parse(time, record)
        {
            self.changes.push((time, change));
        }
    }

    fn parse(&mut self, since: Stamp, record: RawRecord) -> Option<Change> {
        const COMM_EXEC: u16 = 1 << 13;
        const MMAP_BUILD_ID: u16 = 1 << 14;
        const KSYMBOL_UNREGISTER: u16 = 1;
        let mut body = record.body;
        match record.kind {
            record::COMM => {
                let task = Task { pid: body.i32()?, tid: body.i32()? };
                Some(Change::Named { task, name: body.text(), exec: record.misc & COMM_EXEC != 0 })
            }
            record::FORK => {
                let [pid, parent_pid, tid, parent_tid] = [body.i32()?, body.i32()?, body.i32()?, body.i32()?];
                // For a thread that existed before perf started, perf synthesises a fork with no time.
                body.u64().filter(|&time| time != 0)?;
                Some(Change::Forked {
                    child: Task { pid, tid },
                    parent: Task { pid: parent_pid, tid: parent_tid },
                })
            }
            record::MMAP | record::MMAP2 => {
                let (pid, _tid) = (body.i32()?, body.i32()?);
                let (start, length, offset) = (body.u64()?, body.u64()?, body.u64()?);
                let mut build_id = None;
                if record.kind == record::MMAP2 {
                    let identity = body.take(32)?;
                    if record.misc & MMAP_BUILD_ID != 0 {
                        build_id = identity[4..24].get(..identity[0].into()).and_then(BuildId::new);
                    }
                }
                let end = start.saturating_add(length);
                let (pid, module, offset) = match record.mode() {
                    Mode::Kernel => (None, self.modules.in_kernel(&body.text(), build_id, offset), 0),
                    _ => (Some(pid), self.modules.binary(&body.text(), build_id), offset),
                };
                Some(Change::Mapped { pid, mapping: Mapping { start, end, offset, since, module } })
            }
            record::KSYMBOL => {
                let (start, length, _type) = (body.u64()?, body.u32()?, body.u16()?);
                body.u16().filter(|flags| flags & KSYMBOL_UNREGISTER == 0)?;
                let (end, module) =
                    (start.saturating_add(length.into()), self.modules.generated(&body.text()));
                Some(Change::Mapped { pid: None, mapping: Mapping { start, end, offset: 0, since, module } })
            }
            _ => None,
        }
    }

    pub fn replay(mut self) -> (Threads, Maps, Modules) {
        let (mut threads, mut maps) = (Threads::default(), Maps::default());
        self.changes.sort_short_by_key(|&(time, _)| time);
        for (time, change) in self.changes {
            match change {
                Change::Named { task, name, exec } => {
                    threads.rename(task, time, name);
                    if exec {
                        maps.start_process(task.pid, time, None);
                    }
                }
                Change::Forked { child, parent } => {
                    threads.fork(child, time, parent.tid);
                    if child.pid != parent.pid {
                        maps.start_process(child.pid, time, Some(parent.pid));
                    }
                }
                Change::Mapped { pid, mapping } => maps.add(pid, mapping),
            }
        }
        maps.finish();
        (threads, maps, self.modules)
    }
}
