//! An input, with how its timestamps are placed.

use syncline_align::{Aligned, Alignment, Unit};
use syncline_clock::{Stamp, Time};
use syncline_event::{Domain, Input, Record, Source};

use crate::Period;
use crate::decode::clamped;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub source: &'a dyn Source,
    pub aligned: &'a Aligned,
    pub unit: Unit,
    /// Whether the timestamps of all its machine's kernel traces are the timeline's own.
    pub is_exact: bool,
}

impl<'a> Reader<'a> {
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment, input: usize) -> Self {
        let aligned = &alignment.inputs[input];
        let mut own =
            inputs.iter().zip(&alignment.inputs).filter(|(_, other)| other.machine == aligned.machine);
        let is_exact = aligned.placement.is_identity()
            && own.all(|(input, it)| it.placement.is_identity() || input.about().domain != Domain::Kernel);
        Self { source: &*inputs[input].source, aligned, unit: alignment.unit, is_exact }
    }

    /// For an input whose timestamps keep their order. The ends of all time stay where they are.
    pub fn place(self, time: Time) -> Time {
        if time == Period::ALWAYS.start || time == Period::ALWAYS.end {
            return time;
        }
        clamped(self.aligned.placement.estimate(0, None, stamp_of(time)))
    }

    /// Likewise for many times. It is far quicker if they are in order.
    pub fn place_all(self, times: Vec<&mut Time>) {
        let record =
            |time| Record { stamp: Some(stamp_of(time)), kind: 0, cpu: None, tid: None, payload: 0..0 };
        let records: Vec<_> = times.iter().map(|time| record(**time)).collect();
        let mut places = Vec::new();
        self.aligned.placement.estimate_records(0, &records, &mut places);
        times
            .into_iter()
            .zip(places.into_iter().flatten())
            .for_each(|(time, placed)| *time = clamped(placed.time));
    }
}

fn stamp_of(time: Time) -> Stamp {
    Stamp::new(clamped(time).0).unwrap_or_default()
}
