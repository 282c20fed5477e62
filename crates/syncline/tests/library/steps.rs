//! The steps below a `Recording`, as programs that were written before it call them.

use syncline::event::Block;
use syncline::{Filter, ReadError, Stamp, Timeline, input};

use crate::{open, sample};

#[test]
fn a_trace_is_read_block_by_block() {
    let inputs = syncline::open(&[sample("ptp-slew/host.dat")], &input::Options::default()).unwrap();
    let trace = &inputs[0].source;
    let (mut block, mut exits) = (Block::default(), 0);
    for index in 0..trace.block_count() {
        trace.read_block(index, &mut block).unwrap();
        exits += block.events().filter(|&event| trace.kind(event).name == "kvm_exit").count();
    }
    assert!(exits > 18_000);
}

#[test]
fn the_steps_give_what_a_recording_gives() {
    let inputs = syncline::open(&[sample("ptp-slew")], &Default::default()).unwrap();
    let alignment = syncline::align(&inputs, &Default::default()).unwrap();
    let timeline = Timeline::new(&inputs, &alignment).unwrap();
    let switches = timeline.select(&Filter { events: vec!["sched_switch".into()], ..Filter::default() });
    let mut by_steps = Vec::new();
    let visited = timeline.visit(&switches.unwrap(), |entry| {
        by_steps.push((entry.machine(), entry.placed));
        Ok::<(), ReadError>(())
    });
    visited.unwrap();

    let (recording, mut at_once) = (open("ptp-slew"), Vec::new());
    let query = syncline::Query { event: vec!["sched_switch".into()], ..Default::default() };
    let visited = recording.events(&query).unwrap().visit(|entry| {
        at_once.push((entry.machine(), entry.placed));
        Ok::<(), syncline::Error>(())
    });
    visited.unwrap();
    assert!(!by_steps.is_empty() && by_steps == at_once);

    let stamp = Stamp::new(18_000_000_000i64).unwrap();
    let converted = recording.converter("host-web.dat", Some(0)).unwrap().convert(stamp);
    assert_eq!(converted, Some(alignment.inputs[0].placement.place(0, Some(0), stamp)));
}

#[test]
fn errors_name_the_fields_of_the_options_and_no_flag() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "no line has a time\n").unwrap();
    let mut options = input::Options::default();
    options.log.time_format = Some("%H:%M:%S".into());
    let unread = syncline::open(&[notes], &options).err().unwrap().to_string();

    let apart = [sample("ptp-slew/host.dat"), sample("tiers/db.dat")];
    let inputs = syncline::open(&apart, &Default::default()).unwrap();
    let refused = syncline::align(&inputs, &Default::default()).err().unwrap().to_string();
    let options = syncline::alignment::Options { max_drift_ppm: Some(0.0), ..Default::default() };
    let misused = syncline::align(&inputs, &options).err().unwrap().to_string();
    for (text, field) in [(unread, "`log.time_format`"), (refused, "`offsets`"), (misused, "`max_drift_ppm`")]
    {
        assert!(text.contains(field) && !text.contains("--"), "{text}");
    }
}
