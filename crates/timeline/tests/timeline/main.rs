//! The timeline over scripted inputs, whose alignment the tests dictate.

mod delays;
mod filters;
mod lines;
mod order;
mod threads;

use syncline_align::{Aligned, Alignment, Basis, Finding, Machine, Unit, WallClock};
use syncline_clock::{Chain, Curve, Link, Ticks};
use syncline_event::{Input, ReadError, Survey};
use syncline_sim::{Script, block_threads_of, threads_of};
use syncline_timeline::{Entry, Filter, Timeline};

struct Recording {
    inputs: Vec<Input>,
    alignment: Alignment,
}

impl Recording {
    /// All on one machine. Each comes with its offset to the timeline and its error.
    fn new(scripts: impl IntoIterator<Item = (Script, i64, i64)>) -> Self {
        let (inputs, aligned) = scripts
            .into_iter()
            .map(|(script, offset, error)| {
                let input = script.input();
                let aligned = Aligned {
                    threads: threads_of(&*input.source),
                    block_threads: Some(block_threads_of(&*input.source)),
                    machine: 0,
                    survey: Survey::of(&*input.source).unwrap(),
                    placement: Chain::from(Link::within(Curve::offset(offset), Ticks(error), Ticks(error)))
                        .into(),
                    finding: Finding { basis: Basis::Found, ..Finding::default() },
                };
                (input, aligned)
            })
            .unzip();
        let machines = vec![Machine { name: "host".into(), parent: None, vcpus: Vec::new() }];
        let wall = WallClock::default();
        Self {
            inputs,
            alignment: Alignment { unit: Unit::Nanoseconds, reference: 0, machines, inputs: aligned, wall },
        }
    }

    fn timeline(&self) -> Timeline<'_> {
        Timeline::new(&self.inputs, &self.alignment).unwrap()
    }

    fn collect<T>(&self, filter: &Filter, mut read: impl FnMut(Entry) -> T) -> Vec<T> {
        let timeline = self.timeline();
        let mut seen = Vec::new();
        let keep = |entry: Entry| {
            seen.push(read(entry));
            Ok::<(), ReadError>(())
        };
        timeline.visit(&timeline.select(filter).unwrap(), keep).unwrap();
        seen
    }

    fn times(&self, filter: &Filter) -> Vec<i64> {
        self.collect(filter, |entry| entry.position.time.0)
    }
}
