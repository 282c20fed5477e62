//! One machine's tracks, and the slices that are open on them.

use rustc_hash::FxHashMap;
use syncline_event::Tid;

use crate::budget::Budget;
use crate::fault::Result;
use crate::proto::TrackDescriptor;
use crate::threads::Threads;

#[derive(Default)]
pub struct Tracks(FxHashMap<u64, Track>);

#[derive(Default)]
pub struct Track {
    pub name: Vec<u8>,
    /// The thread that it belongs to, by itself or through its parent.
    pub tid: Option<Tid>,
    /// It is the thread's own track. This is fixed after its first event, so that begins and ends are treated
    /// alike.
    pub is_thread: bool,
    pub is_incremental: bool,
    /// What a counter's stored values are multiplied by.
    pub unit_multiplier: Option<i64>,
    /// For a thread's own track: the name of each open slice, and the memory budgeted for it. End events have no
    /// name.
    pub open: Vec<(Vec<u8>, usize)>,
}

impl Tracks {
    /// Writers describe their tracks again whenever they clear their state.
    pub fn describe(
        &mut self,
        descriptor: TrackDescriptor,
        producer: Option<Tid>,
        threads: &mut Threads,
        budget: &mut Budget,
    ) -> Result {
        let own = descriptor.thread.as_ref().and_then(|thread| Tid::try_from(thread.tid?).ok());
        if let Some((tid, thread)) = own.zip(descriptor.thread.as_ref()) {
            threads.describe(tid, thread, producer, budget)?;
        }
        let inherited = descriptor.parent_uuid.and_then(|parent| self.0.get(&parent)?.tid);
        let (uuid, is_new) = (descriptor.uuid(), !self.0.contains_key(&descriptor.uuid()));
        let track = self.get(uuid, budget)?;
        track.tid = own.or(inherited);
        track.is_thread |= is_new && own.is_some();
        let counter = descriptor.counter.unwrap_or_default();
        track.is_incremental = counter.is_incremental();
        track.unit_multiplier = counter.unit_multiplier.filter(|&multiplier| multiplier > 0);
        let name = descriptor.name.or(descriptor.static_name).or(descriptor.atrace_name);
        if let Some(name) = name.filter(|name| *name != track.name) {
            budget.keep(name.len())?;
            track.name = name;
        }
        Ok(())
    }

    pub fn get(&mut self, uuid: u64, budget: &mut Budget) -> Result<&mut Track> {
        if !self.0.contains_key(&uuid) {
            budget.keep(0)?;
        }
        Ok(self.0.entry(uuid).or_default())
    }
}
