use syncline_clock::Time;
use syncline_sim::Script;
use syncline_timeline::{Filter, Selection};

use crate::Recording;

/// Kernel traces with many equal stamps, and a log that is not in order, all in small blocks.
fn scripts(seed: u64) -> Vec<(Script, i64, i64)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut scripts = Vec::new();
    for name in ["a.dat", "b.dat", "c.log"] {
        let is_log = name.ends_with("log");
        let mut script = if is_log { Script::log(name) } else { Script::kernel(name) };
        script.events_per_block = random.usize(1..20);
        let mut now = 0;
        for _ in 0..random.usize(..600) {
            now += random.i64(0..3);
            match is_log {
                true => drop(script.line(now + random.i64(-40..40), None, "line")),
                false => drop(script.event(now, random.u32(..5), 1, "test:tick")),
            }
        }
        scripts.push((script, random.i64(-50..50), 0));
    }
    scripts
}

#[test]
fn every_event_comes_once_in_time_order_and_ties_keep_the_order_of_the_file() {
    for seed in 0..40 {
        let recording = Recording::new(scripts(seed));
        let merged = recording.collect(&Filter::default(), |entry| {
            (entry.placed.unwrap().time, entry.position.input, entry.position.ordinal)
        });
        let events: u64 = recording.alignment.inputs.iter().map(|input| input.survey.events).sum();
        assert_eq!(merged.len() as u64, events);
        assert!(merged.is_sorted_by(|a, b| a < b), "seed {seed}");
    }
}

#[test]
fn the_order_of_the_inputs_changes_nothing() {
    let merged = |scripts: Vec<_>| {
        let recording = Recording::new(scripts);
        recording.collect(&Filter::default(), |entry| {
            (recording.inputs[entry.position.input].name.clone(), entry.position.ordinal)
        })
    };
    assert_eq!(merged(scripts(3)), merged(scripts(3).into_iter().rev().collect()));
}

#[test]
fn ranges_give_exactly_the_events_inside_them() {
    for seed in 0..20 {
        let recording = Recording::new(scripts(seed));
        let ranges =
            vec![Time(300)..=Time(320), Time(50)..=Time(90), Time(70)..=Time(75), Time(200)..=Time(200)];
        let mut expected = recording.times(&Filter::default());
        expected.retain(|&time| ranges.iter().any(|range| range.contains(&Time(time))));
        assert_eq!(recording.times(&Filter { ranges: Some(ranges), ..Filter::default() }), expected);
    }
}

#[test]
fn events_with_no_stamp_keep_their_place_in_the_file() {
    let mut script = Script::user("trace");
    script.events_per_block = 2;
    for stamp in [None, None, None, Some(5), None, None, Some(9), None] {
        script.event(stamp, None, None, "tick");
    }
    let ordinals =
        Recording::new([(script, 0, 0)]).collect(&Filter::default(), |entry| entry.position.ordinal);
    assert_eq!(ordinals, [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn few_blocks_are_read_before_the_first_events_go_out_even_if_all_stamps_are_equal() {
    let mut script = Script::log("coarse.log");
    script.events_per_block = 1;
    for _ in 0..1000 {
        script.line(7, None, "line");
    }
    let recording = Recording::new([(script, 0, 0)]);
    let (timeline, all) = (recording.timeline(), Selection::default());
    assert!(timeline.merge(&all).next().unwrap().unwrap().len() <= 32);
}
