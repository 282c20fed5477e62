//! The events of user space, each with where it says that it ran.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_clock::Readings;
use syncline_event::{Block, Event, Format, Record, Side, Survey, Tid};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// uftrace's names for the slices that it makes of perf's records. The kernel stamps those while it switches threads.
const KERNEL_SLICES: &str = "linux:";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub cpu: Option<u32>,
    pub tid: Option<Tid>,
}

pub(crate) struct UserEvents {
    pub places: Vec<Place>,
    pub epochs: BTreeMap<u32, Sorted>,
}

/// Events in the order of their stamps.
pub(crate) struct Sorted {
    pub stamps: Arc<Readings>,
    /// Indices into [`UserEvents::places`].
    pub places: Arc<Vec<u32>>,
}

/// Two columns take less memory than rows with padding, and a log can have tens of millions of lines.
#[derive(Default)]
struct Columns {
    stamps: Vec<i64>,
    places: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Builder {
    numbers: FxHashMap<Place, u32>,
    cpus: BTreeMap<Option<u32>, Columns>,
}

impl Extend<(i64, Place)> for Builder {
    fn extend<I: IntoIterator<Item = (i64, Place)>>(&mut self, events: I) {
        for (stamp, place) in events {
            let next = self.numbers.len() as u32;
            let columns = self.cpus.entry(place.cpu).or_default();
            columns.stamps.push(stamp);
            columns.places.push(*self.numbers.entry(place).or_insert(next));
        }
    }
}

impl Facts for UserEvents {
    type Item = (i64, Place);
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Self::Item> {
        // A log is one stream, whatever CPUs its lines name.
        let has_cpus = reader.about().format != Format::Log;
        let place = |record: &Record| Place { cpu: record.cpu.filter(|_| has_cpus), tid: record.tid };
        // A span names the thread that began it, and another may end it.
        let is_elsewhere = |event: Event<'_>| {
            reader.source.span_edge(event).is_some_and(|edge| {
                let is_span_end = edge.side == Side::End && edge.id.is_some_and(|id| id.trace != 0);
                is_span_end || edge.name.starts_with(KERNEL_SLICES)
            })
        };
        let own = block.events().filter(|&event| !(reader.about().has_spans && is_elsewhere(event)));
        own.filter_map(|Event { record, .. }| Some((record.stamp?.get(), place(record)))).collect()
    }

    fn finish(builder: Builder, _: &Reader<'_>, _: &Survey, epochs: &Epochs) -> Self {
        let mut places: Vec<_> = builder.numbers.into_iter().collect();
        places.sort_unstable_by_key(|&(_, number)| number);
        let mut all: BTreeMap<u32, Columns> = BTreeMap::new();
        for (cpu, Columns { stamps, places }) in builder.cpus {
            for ((epoch, stamps), places) in
                epochs.split(cpu, stamps).into_iter().zip(epochs.split(cpu, places).into_values())
            {
                match all.get_mut(&epoch) {
                    Some(columns) => {
                        columns.stamps.extend(stamps);
                        columns.places.extend(places);
                    }
                    None => _ = all.insert(epoch, Columns { stamps, places }),
                }
            }
        }
        Self {
            places: places.into_iter().map(|(place, _)| place).collect(),
            epochs: all.into_iter().map(|(epoch, columns)| (epoch, columns.sorted())).collect(),
        }
    }
}

impl Columns {
    /// Takes out the few events that are late, and merges them in again from the back.
    fn sorted(self) -> Sorted {
        let (Self { mut stamps, mut places }, mut late, mut kept) = (self, Vec::new(), 0usize);
        for index in 0..stamps.len() {
            if kept > 0 && stamps[index] < stamps[kept - 1] {
                late.push((stamps[index], places[index]));
            } else {
                (stamps[kept], places[kept], kept) = (stamps[index], places[index], kept + 1);
            }
        }
        late.sort_unstable();
        while let Some(&(stamp, place)) = late.last() {
            let target = kept + late.len() - 1;
            if kept > 0 && stamps[kept - 1] > stamp {
                kept -= 1;
                (stamps[target], places[target]) = (stamps[kept], places[kept]);
            } else {
                (stamps[target], places[target]) = (stamp, place);
                late.pop();
            }
        }
        Sorted { stamps: Arc::new(stamps.into_iter().collect()), places: Arc::new(places) }
    }
}
