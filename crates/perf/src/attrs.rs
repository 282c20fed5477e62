//! All of a file's `perf_event_attr`s, and which of them a record belongs to.

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;

use crate::attr::{Attr, Slots, cpu_number};
use crate::cursor::Cursor;
use crate::limits;
use crate::record::RawRecord;
use crate::usual::UsualSamples;

/// A file's attributes. Each record names its own by an id, which all of them keep in the same place.
#[derive(Default)]
pub struct Attrs {
    pub list: Vec<Attr>,
    by_id: FxHashMap<u64, usize>,
    pub usual: UsualSamples,
}

impl Attrs {
    pub fn add(&mut self, attr: Attr, mut ids: Cursor) -> Result<(), String> {
        if self.list.len() == limits::ATTRIBUTES {
            return Err(format!("the number of events exceeds the limit of {}", limits::ATTRIBUTES));
        }
        if self.by_id.len() + ids.rest.len() / 8 > limits::EVENT_IDS {
            return Err(format!("the number of event ids exceeds the limit of {}", limits::EVENT_IDS));
        }
        if self.list.first().is_some_and(|first| first.clock_id != attr.clock_id) {
            return Err("its events use different clocks".into());
        }
        let ids: Vec<u64> = std::iter::from_fn(|| ids.u64()).collect();
        self.by_id.extend(ids.iter().map(|&id| (id, self.list.len())));
        self.list.push(attr);
        self.usual.add(&self.list, &ids);
        Ok(())
    }

    #[inline]
    pub fn index_of_id(&self, id: u64) -> Option<usize> {
        // Records that perf makes up itself carry 0, and are laid out for the first attribute.
        self.by_id.get(&id).copied().or((id == 0).then_some(0))
    }

    /// The index of a sample's attribute.
    #[inline]
    pub fn of_sample(&self, body: Cursor) -> Option<usize> {
        match self.list.as_slice() {
            [_] => Some(0),
            list => self.index_of_id(body.order.u64(body.rest, list.first()?.sample.id?)?),
        }
    }

    /// The values at the end of a kernel record that is not a sample.
    pub fn trailer(&self, record: RawRecord) -> Trailer {
        let Cursor { rest, order } = record.body;
        let read = |slots: &Slots, offset: Option<usize>, size| {
            order.unsigned(rest, rest.len().checked_sub(slots.size)? + offset?, size)
        };
        let index = match self.list.as_slice() {
            [first, _, ..] => read(&first.trailer, first.trailer.id, 8).and_then(|id| self.index_of_id(id)),
            _ => Some(0),
        };
        let Some(Attr { trailer, backward, .. }) = index.and_then(|index| self.list.get(index)) else {
            return Trailer::default();
        };
        Trailer {
            time: read(trailer, trailer.time, 8).and_then(Stamp::new),
            cpu: read(trailer, trailer.cpu, 4).and_then(cpu_number),
            backward: *backward,
        }
    }
}

#[derive(Default)]
pub struct Trailer {
    /// 0 in the records that perf synthesises.
    pub time: Option<Stamp>,
    pub cpu: Option<u32>,
    /// As in its attribute.
    pub backward: bool,
}
