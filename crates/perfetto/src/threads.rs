//! One machine's threads: their names and processes.
//!
//! A program in a container knows only the ids of its own PID namespace. The process lists give both ids of each
//! thread, but can come after the program's events, so its ids are translated only once the whole trace is read.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use syncline_event::Tid;

use crate::budget::Budget;
use crate::fault::Result;
use crate::proto::{ProcessTree, ThreadDescriptor};

/// Far longer than the kernel's names, and enough for a command's.
const LONGEST_NAME: usize = 128;

#[derive(Default)]
pub struct Threads {
    by_id: FxHashMap<Tid, Thread>,
    /// By the kernel's id of the process, and the thread's id in that process's namespace.
    kernel_ids: FxHashMap<(Tid, Tid), Tid>,
    /// Threads that may have been described with the ids of a namespace. The key is the same.
    untranslated: FxHashMap<(Tid, Tid), Thread>,
}

#[derive(Default)]
struct Thread {
    process: Option<Tid>,
    /// From a process list or a track.
    listed_as: Option<String>,
    /// The first name that the scheduler gave.
    switched_as: Option<String>,
    was_renamed: bool,
}

impl Thread {
    fn list(&mut self, process: Option<Tid>, name: Option<&[u8]>) {
        self.process = process.filter(|&process| process > 0).or(self.process);
        self.listed_as = name.filter(|name| !name.is_empty()).map(shortened).or(self.listed_as.take());
    }
}

impl Threads {
    /// Takes what the process `producer` says of a thread.
    pub fn describe(
        &mut self,
        tid: Tid,
        described: &ThreadDescriptor,
        producer: Option<Tid>,
        budget: &mut Budget,
    ) -> Result {
        let thread = match producer.filter(|&producer| described.pid != Some(producer)) {
            Some(producer) => entry(&mut self.untranslated, (producer, tid), budget)?,
            None => entry(&mut self.by_id, tid, budget)?,
        };
        thread.list(described.pid, described.thread_name.as_deref());
        Ok(())
    }

    pub fn list_all(&mut self, tree: &ProcessTree, budget: &mut Budget) -> Result {
        for process in &tree.processes {
            // A kernel thread's name can hold a slash too.
            let command = process.cmdline.first().map(|command| match command.first() {
                Some(b'/' | b'.') => command.rsplit(|&byte| byte == b'/').next().unwrap_or_default(),
                _ => command,
            });
            entry(&mut self.by_id, process.pid(), budget)?.list(process.pid, command);
            if let Some(&inner) = process.nspid.last() {
                *entry(&mut self.kernel_ids, (process.pid(), inner), budget)? = process.pid();
            }
        }
        for thread in &tree.threads {
            entry(&mut self.by_id, thread.tid(), budget)?.list(thread.tgid, thread.name.as_deref());
            if let Some(&inner) = thread.nstid.last() {
                *entry(&mut self.kernel_ids, (thread.tgid(), inner), budget)? = thread.tid();
            }
        }
        Ok(())
    }

    /// The kernel's id for what the process `producer` calls `tid`.
    pub fn kernel_id(&self, producer: Tid, tid: Tid) -> Tid {
        self.kernel_ids.get(&(producer, tid)).copied().unwrap_or(tid)
    }

    /// Call it when all process lists have been read.
    pub fn finish(mut self) -> Self {
        for ((producer, tid), thread) in std::mem::take(&mut self.untranslated) {
            let process = thread.process.map(|process| self.kernel_id(producer, process));
            let name = thread.listed_as.as_ref().map(String::as_bytes);
            self.by_id.entry(self.kernel_id(producer, tid)).or_default().list(process, name);
        }
        self
    }

    pub fn see_switched(&mut self, tid: Tid, name: &[u8], budget: &mut Budget) -> Result {
        let thread = entry(&mut self.by_id, tid, budget)?;
        let first = thread.switched_as.get_or_insert_with(|| shortened(name));
        thread.was_renamed |= first.as_bytes() != name;
        Ok(())
    }

    /// For kernel events, a renamed thread has no name here. Its events get their name from the nearby switches
    /// instead.
    pub fn name(&self, tid: Tid, in_kernel: bool) -> Option<&str> {
        if tid == 0 && in_kernel {
            return Some("<idle>");
        }
        let thread = self.by_id.get(&tid)?;
        let (listed, switched) = (thread.listed_as.as_deref(), thread.switched_as.as_deref());
        if in_kernel { switched.or(listed).filter(|_| !thread.was_renamed) } else { listed.or(switched) }
    }

    pub fn process(&self, tid: Tid) -> Option<Tid> {
        self.by_id.get(&tid)?.process
    }
}

fn entry<'a, K: Eq + Hash, V: Default>(
    table: &'a mut FxHashMap<K, V>,
    key: K,
    budget: &mut Budget,
) -> Result<&'a mut V> {
    if !table.contains_key(&key) {
        budget.keep(LONGEST_NAME)?;
    }
    Ok(table.entry(key).or_default())
}

fn shortened(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]).into()
}
