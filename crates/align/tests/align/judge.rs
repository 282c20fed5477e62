//! Holds an alignment against the truth.

use syncline_align::{AlignError, Alignment, Options, Refusal, align};
use syncline_clock::Placed;
use syncline_event::{Block, Input};
use syncline_sim::Recording;

/// The place of each event of an input, by ordinal.
pub fn places(inputs: &[Input], alignment: &Alignment, input: usize) -> Vec<Placed> {
    let (source, mut block, mut placed) = (&inputs[input].source, Block::default(), Vec::new());
    let mut all = Vec::new();
    for index in 0..source.block_count() {
        source.read_block(index, &mut block).unwrap();
        alignment.inputs[input].place_block(index, &block, &mut placed);
        all.extend(placed.iter().flatten());
    }
    all
}

#[derive(Debug)]
pub struct Figures {
    pub median_off: u64,
    pub median_bound: u64,
    pub unbounded: usize,
}

/// Panics if a true time is outside its bound, or if most have none.
#[track_caller]
pub fn judge(places: &[Placed], truth: impl IntoIterator<Item = i64>) -> Figures {
    let figures = figures(places, truth);
    assert!(
        2 * figures.unbounded < places.len(),
        "most of {} events have no bound: {figures:?}",
        places.len()
    );
    figures
}

/// For inputs that may have no bound. Panics if a true time is outside one.
#[track_caller]
pub fn figures(places: &[Placed], truth: impl IntoIterator<Item = i64>) -> Figures {
    let (mut offs, mut bounds) = (Vec::new(), Vec::new());
    for (ordinal, (placed, truth)) in places.iter().zip(truth).enumerate() {
        let (off, bound) = (placed.time.0.abs_diff(truth), placed.error.unwrap_or(u64::MAX));
        assert!(off <= bound, "event {ordinal} of {} is at {truth}, not {placed:?}", places.len());
        offs.push(off);
        bounds.push(bound);
    }
    assert_eq!(offs.len(), places.len());
    offs.sort_unstable();
    bounds.sort_unstable();
    let unbounded = places.iter().filter(|placed| placed.error.is_none()).count();
    Figures { median_off: offs[offs.len() / 2], median_bound: bounds[bounds.len() / 2], unbounded }
}

/// Aligns a recording, and checks every machine's parent, vCPUs and events. Gives the worst figures.
#[track_caller]
pub fn holds(recording: &Recording, options: &Options) -> (Alignment, Figures) {
    let alignment = align(&recording.inputs, options).unwrap_or_else(|error| panic!("{error}"));
    let mut worst = Figures { median_off: 0, median_bound: 0, unbounded: 0 };
    let scale = recording.inputs[0].about().clock.rate.expect("a host with a known rate");
    for (input, truth) in recording.truths.iter().enumerate() {
        let machine = &alignment.machines[alignment.inputs[input].machine];
        assert_eq!(machine.name, truth.machine);
        assert_eq!(machine.parent.map(|parent| &alignment.machines[parent].name), truth.parent.as_ref());
        assert_eq!(machine.vcpus, truth.vcpus, "{}", machine.name);
        let figures = judge(
            &places(&recording.inputs, &alignment, input),
            truth.stamps.iter().map(|&stamp| scale.apply(stamp)),
        );
        worst.median_off = worst.median_off.max(figures.median_off);
        worst.median_bound = worst.median_bound.max(figures.median_bound);
        worst.unbounded += figures.unbounded;
    }
    (alignment, worst)
}

#[track_caller]
pub fn refusal(inputs: &[Input], options: &Options) -> Refusal {
    match align(inputs, options) {
        Err(AlignError::Unplaced { mut refusals, .. }) => refusals.remove(0),
        Err(other) => panic!("{other}"),
        Ok(alignment) => panic!(
            "placed: {:?}",
            alignment.inputs.iter().map(|each| &each.finding.notes).collect::<Vec<_>>()
        ),
    }
}
