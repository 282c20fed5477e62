//! Each sample has a `NAME.truth.json`, from KVM's own offsets and from clocks read side by side.
//!
//! For each input it gives `knots` (a raw stamp, the reference's raw stamp then, and how many nanoseconds
//! that may be off), or else the thread and true stamp of each of its `requests`.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::{samples, succeed};

/// The truth knows the moment of a step better than the recordings do, and so has times of day nearer to it.
const STEP_DOUBT: i64 = 5_000_000;

#[derive(Deserialize)]
struct Truth {
    reference: String,
    ns_per_raw: f64,
    inputs: BTreeMap<String, Expected>,
    #[serde(default)]
    requests: BTreeMap<u64, (i32, f64, f64)>,
}

#[derive(Deserialize)]
struct Expected {
    events: usize,
    knots: Option<Vec<[f64; 3]>>,
    /// The limits hold for events whose true stamp is in this range.
    judged: [f64; 2],
    worst_ns: f64,
    bound_ns: f64,
    #[serde(default)]
    threads: bool,
    /// From one raw stamp to another, the time of day was the stamp plus this.
    #[serde(default)]
    wall: Vec<[i64; 3]>,
}

#[derive(Deserialize)]
struct Event {
    time: i64,
    error: Option<u64>,
    wall: Option<String>,
    input: String,
    raw: i64,
    tid: Option<i32>,
    fields: Fields,
}

#[derive(Deserialize)]
struct Fields {
    id: Option<serde_json::Value>,
    message: Option<String>,
}

impl Event {
    fn request(&self) -> u64 {
        let logged =
            || self.fields.message.as_ref()?.rsplit_once("request ")?.1.split(' ').next()?.parse().ok();
        logged().or_else(|| self.fields.id.as_ref()?.as_u64()).unwrap()
    }

    /// The reference's raw stamp at the event, and how far that may be off.
    fn true_stamp(&self, expected: &Expected, truth: &Truth) -> (f64, f64) {
        let Some(knots) = &expected.knots else {
            let (_, stamp, slack) = truth.requests[&self.request()];
            return (stamp, slack);
        };
        let raw = self.raw as f64;
        let next = knots.partition_point(|knot| knot[0] <= raw).clamp(1, knots.len() - 1);
        let ([x0, y0, slack], [x1, y1, _]) = (knots[next - 1], knots[next]);
        (y0 + (y1 - y0) / (x1 - x0) * (raw - x0), slack)
    }
}

fn holds(sample: &str) {
    let truth: Truth =
        serde_json::from_slice(&fs::read(samples().join(format!("{sample}.truth.json"))).unwrap()).unwrap();
    let path = |name: &str| format!("{sample}/{name}");
    let lines = succeed(&["report", "--format", "jsonl", "--reference", &path(&truth.reference), sample]);
    let merged: Vec<Event> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(merged.is_sorted_by_key(|event| event.time));
    let events_of = |name: &str| {
        let name = path(name);
        merged
            .iter()
            .filter(|event| std::path::Path::new(&event.input).starts_with(&name))
            .collect::<Vec<_>>()
    };

    // The timeline is a line through the reference's stamps, whose slope the product may have had to find.
    let reference = events_of(&truth.reference);
    let (first, last) = (reference[0], reference[reference.len() - 1]);
    let slope = (last.time - first.time) as f64 / (last.raw - first.raw) as f64;
    assert!((slope / truth.ns_per_raw - 1.0).abs() < 0.002, "{slope} ns per stamp");

    for (name, expected) in &truth.inputs {
        let events = events_of(name);
        assert_eq!(events.len(), expected.events, "{name}");
        let mut bounds = Vec::new();
        for event in events {
            let place = || format!("{name} at {}", event.raw);
            let (stamp, slack) = event.true_stamp(expected, &truth);
            let off = ((event.time - first.time) as f64 - (stamp - first.raw as f64) * slope).abs() - slack;
            let bound = event.error.unwrap_or_else(|| panic!("{} has no bound", place())) as f64;
            assert!(off <= bound, "{} is {off} ns off, and its bound is {bound}", place());
            if (expected.judged[0]..=expected.judged[1]).contains(&stamp) {
                assert!(off <= expected.worst_ns, "{} is {off} ns off", place());
                bounds.push(bound);
            }
            if expected.threads {
                assert_eq!(event.tid, Some(truth.requests[&event.request()].0), "{}", place());
            }
            let stretch = expected.wall.iter().find(|[from, to, _]| (from..=to).contains(&&event.raw));
            if let Some([.., offset]) = stretch {
                let Some(wall) = &event.wall else {
                    let mut steps =
                        expected.wall.windows(2).filter(|two| two[0][2].abs_diff(two[1][2]) > 1_000_000);
                    let is_beside = |two: &[[i64; 3]]| {
                        (two[0][1] - STEP_DOUBT..two[1][0] + STEP_DOUBT).contains(&event.raw)
                    };
                    assert!(steps.any(is_beside), "{} has no time of day", place());
                    continue;
                };
                let wall: jiff::Timestamp = wall.parse().unwrap();
                assert!(
                    wall.as_nanosecond().abs_diff((event.raw + offset).into()) <= 1_000_000,
                    "{} shows {wall}",
                    place()
                );
            }
        }
        bounds.sort_by(f64::total_cmp);
        assert!(
            bounds[bounds.len() / 2] <= expected.bound_ns,
            "{name}: a median bound of {}",
            bounds[bounds.len() / 2]
        );
    }
}

macro_rules! every_true_time_is_within_its_bound {
    ($($test:ident: $sample:literal,)*) => {
        $(#[test] fn $test() { holds($sample) })*

        #[test]
        fn no_sample_is_left_out() {
            let names = fs::read_dir(samples()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
            for name in names {
                assert!(name.strip_suffix(".truth.json").is_none_or(|sample| [$($sample),*].contains(&sample)), "{name}");
            }
        }
    };
}

every_true_time_is_within_its_bound! {
    two_guests_with_right_offsets: "kvm-two-guests",
    a_guest_whose_clock_is_slewed: "ptp-slew",
    nested_guests: "nested-agent",
    lttng_with_a_log: "lttng-ctf2",
    user_space_on_another_clock: "lttng-two-clocks",
    perf_with_a_log_in_another_zone: "perf-tod",
    perf_with_a_log_through_clock_steps: "perf-clock-step",
    perf_with_a_clock_log: "clock-log",
}
