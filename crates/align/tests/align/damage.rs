//! Real recordings, cut short and corrupted: each is refused, or aligned within its bound.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;
use syncline_align::{Options, align};
use syncline_event::{Block, Input};

const DAMAGES_PER_SAMPLE: u64 = 24;

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let mut files: Vec<PathBuf> = entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect();
    files.sort();
    files
}

/// Copies the sample, with one file cut or a few of its bytes changed. Gives that file.
fn damaged_copy(sample: &Path, copy: &Path, rng: &mut Rng) -> PathBuf {
    let files = files_under(sample);
    let victim = rng.choice(&files).unwrap();
    for file in &files {
        let mut bytes = fs::read(file).unwrap();
        if file == victim {
            // The first megabyte of a trace.dat is the kernel's symbols, which alignment never reads.
            let events = if file.extension().is_some_and(|each| each == "dat") {
                1_000_000.min(bytes.len() / 10 * 9)
            } else {
                0
            }..bytes.len();
            match rng.bool() {
                true => bytes.truncate(rng.usize(events)),
                false => (0..rng.u8(1..4)).for_each(|_| bytes[rng.usize(events.clone())] = rng.u8(..)),
            }
        }
        let target = copy.join(file.strip_prefix(sample).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, bytes).unwrap();
    }
    victim.clone()
}

/// Each event's raw stamp, with its text if it is a log's.
fn events(input: &Input) -> Vec<(u64, Option<u32>, i64, String)> {
    let (mut block, mut events) = (Block::default(), Vec::new());
    for index in 0..input.source.block_count() {
        input.source.read_block(index, &mut block).unwrap();
        for event in block.events() {
            let message =
                input.source.kind(event).field_index("message").map(|index| input.source.field(event, index));
            let message = message.and_then(|message| message.as_text().map(String::from)).unwrap_or_default();
            events.push((
                events.len() as u64,
                event.record.cpu,
                event.record.stamp.unwrap_or_default().get(),
                message,
            ));
        }
    }
    events
}

/// The reference's true stamp, and how far that may be off in nanoseconds.
fn true_stamp(truth: &Value, knots: &[[f64; 3]], raw: i64, message: &str) -> Option<(f64, f64)> {
    if knots.is_empty() {
        let request = &truth["requests"][message.rsplit(' ').next()?];
        return request[1].as_f64().zip(request[2].as_f64());
    }
    let at = knots.partition_point(|knot| knot[0] <= raw as f64).clamp(1, knots.len() - 1);
    let ([x0, y0, slack], [x1, y1, _]) = (knots[at - 1], knots[at]);
    Some((y0 + (raw as f64 - x0) * (y1 - y0) / (x1 - x0), slack))
}

fn survives(name: &str) {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name);
    let truth: Value =
        serde_json::from_slice(&fs::read(sample.with_extension("truth.json")).unwrap()).unwrap();
    let names: Vec<&String> = truth["inputs"].as_object().unwrap().keys().collect();
    let open = |folder: &Path, name: &str| {
        syncline_input::open(&[folder.join(name)], &Default::default()).ok()?.pop()
    };
    let pristine: Vec<_> = names.iter().map(|name| events(&open(&sample, name).unwrap())).collect();
    let reference = names.iter().position(|name| truth["reference"] == **name).unwrap();

    let judged = (0..DAMAGES_PER_SAMPLE).into_par_iter().filter_map(|seed| {
        let copy = tempfile::tempdir().unwrap();
        let victim = damaged_copy(&sample, copy.path(), &mut Rng::with_seed(seed));
        let inputs: Vec<Input> = names.iter().map(|name| open(copy.path(), name)).collect::<Option<_>>()?;
        let alignment = align(&inputs, &Options { reference: Some(reference), ..Options::default() }).ok()?;
        let on_timeline = |raw: f64| {
            alignment.inputs[reference]
                .placement
                .place(0, None, syncline_clock::Stamp::new(raw as i64).unwrap())
                .time
                .0
        };
        for (index, name) in names.iter().enumerate().filter(|(index, _)| *index != reference) {
            let knots: Vec<[f64; 3]> =
                serde_json::from_value(truth["inputs"][name]["knots"].clone()).unwrap_or_default();
            // An event whose own stamp or text was changed has no true time.
            let intact: std::collections::HashSet<_> =
                pristine[index].iter().map(|event| (event.2, &event.3)).collect();
            for (ordinal, cpu, raw, message) in
                events(&inputs[index]).into_iter().filter(|event| intact.contains(&(event.2, &event.3)))
            {
                let placed = alignment.inputs[index].placement.place(
                    ordinal,
                    cpu,
                    syncline_clock::Stamp::new(raw).unwrap(),
                );
                let (stamp, slack) = true_stamp(&truth, &knots, raw, &message).unwrap();
                let off = placed.time.0.abs_diff(on_timeline(stamp)).saturating_sub(slack as u64 + 2);
                assert!(
                    placed.error.is_none_or(|error| off <= error),
                    "seed {seed}, {victim:?}: event {ordinal} of {name} is {off} ns from {placed:?}"
                );
            }
        }
        Some(())
    });
    assert!(
        judged.count() as u64 >= DAMAGES_PER_SAMPLE / 4,
        "too few of the damaged copies were aligned to tell anything"
    );
}

macro_rules! samples {
    ($($test:ident: $name:literal,)*) => {$(
        #[test]
        fn $test() {
            survives($name);
        }
    )*};
}

samples! {
    a_repaired_guest: "ptp-slew",
    two_confirmed_guests: "kvm-two-guests",
    nested_guests: "nested-agent",
    user_space_on_another_clock: "lttng-two-clocks",
    user_space_and_a_log: "lttng-ctf2",
    a_log_through_steps: "perf-clock-step",
    a_log_in_another_zone: "perf-tod",
    a_log_by_a_clock_log: "clock-log",
}
