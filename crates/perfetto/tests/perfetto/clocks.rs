//! The parts of one file, aligned by what it says of their clocks.

use syncline_align::{Alignment, align};
use syncline_clock::{Placed, Stamp};
use syncline_event::Input;

use crate::*;

const REALTIME: u64 = 1;
const MONO: u64 = 3;
const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;
const WALL: u64 = 1_700_000_000 * SECOND;

fn aligned(packets: Vec<Message>) -> Alignment {
    let input =
        |source| Input { name: "test.pftrace".into(), path: "test.pftrace".into(), source: Box::new(source) };
    align(&open(packets).into_iter().map(input).collect::<Vec<_>>(), &Default::default()).unwrap()
}

fn place(alignment: &Alignment, input: usize, stamp: u64) -> Placed {
    alignment.inputs[input].placement.place(0, None, Stamp::new(stamp).unwrap())
}

/// Holds that `stamp` is placed at `truth`, within a bound of no more than `widest`.
#[track_caller]
fn assert_placed(alignment: &Alignment, stamp: u64, truth: u64, widest: u64) {
    let placed = place(alignment, 1, stamp);
    let error = placed.error.expect("a bound");
    assert!(placed.time.0.abs_diff(truth as i64) <= error && error <= widest, "{placed:?} for {truth}");
}

fn idle(stamps: &[u64]) -> Message {
    joined(stamps.iter().map(|&stamp| event(stamp, 0, 13, number(1, 1))))
}

fn mark(stamp: u64, clock: u64) -> Message {
    number(10, 3).number(8, stamp).number(58, clock).bytes(11, number(9, 3))
}

/// The service's snapshot at a time on the boot clock, after the machine has slept so long.
fn snapshot_at(boot: u64, slept: u64) -> Message {
    snapshot(&[(BOOT, boot), (REALTIME, WALL + boot + 200), (MONO, boot + 400 - slept)])
}

#[test]
fn a_machine_that_never_slept_has_one_boot_and_monotonic_clock() {
    let kernel = bundle(0, idle(&[10 * SECOND, 11 * SECOND, 12 * SECOND]));
    let alignment = aligned(vec![
        snapshot_at(10 * SECOND, 0),
        snapshot_at(13 * SECOND, 0),
        kernel,
        mark(11 * SECOND, MONO),
    ]);
    assert_eq!(alignment.machines.len(), 1);
    assert_placed(&alignment, 11 * SECOND, 11 * SECOND, 1000);
    let wall = alignment.wall.at(place(&alignment, 0, 11 * SECOND).time).unwrap();
    assert!(wall.0.abs_diff((WALL + 11 * SECOND) as i64) < 1000);
}

#[test]
fn after_a_sleep_the_two_are_as_far_apart_as_two_snapshots_show() {
    let (first, second) = (snapshot_at(10 * SECOND, 4 * SECOND), snapshot_at(10 * SECOND + MS, 4 * SECOND));
    let kernel = bundle(0, idle(&[10 * SECOND, 11 * SECOND, 12 * SECOND]));
    assert_placed(&aligned(vec![first, second, kernel, mark(7 * SECOND, MONO)]), 7 * SECOND, 11 * SECOND, MS);
}

#[test]
fn a_sleep_during_the_recording_gives_no_wrong_bound() {
    let snapshots = [(10_000, 4), (10_001, 4), (12_000, 4), (32_000, 22), (34_000, 22)];
    let mut packets: Vec<_> = snapshots.map(|(at, slept)| snapshot_at(at * MS, slept * SECOND)).into();
    packets.push(bundle(0, idle(&[10, 11, 12, 32, 33, 34].map(|it| it * SECOND))));
    let marks = [(7_000, 11_000), (8_500, 12_500), (9_500, 31_500), (11_000, 33_000)];
    packets.extend(marks.map(|(stamp, _)| mark(stamp * MS, MONO)));
    let alignment = aligned(packets);
    for (stamp, truth) in marks {
        let placed = place(&alignment, 1, stamp * MS);
        assert!(
            placed.error.is_none_or(|error| placed.time.0.abs_diff((truth * MS) as i64) <= error),
            "{stamp}: {placed:?}"
        );
    }
}

#[test]
fn ftrace_on_another_clock_is_tied_to_the_boot_clock_by_its_bundles() {
    let ahead = 6 * MS;
    let read = |turn: u64| {
        let boot = 10 * SECOND + turn * 100 * MS + turn * turn % 7 * MS;
        bundle(0, idle(&[boot + ahead - MS]).number(5, 2).number(7, boot).number(6, boot + ahead + 5000))
    };
    let packets = [snapshot_at(10 * SECOND, 0), mark(11 * SECOND, BOOT)].into_iter().chain((0..20).map(read));
    let alignment = aligned(packets.collect());
    assert_placed(&alignment, 11 * SECOND, 11 * SECOND + ahead, 110 * MS);
    let placed = place(&alignment, 1, 11 * SECOND);
    assert!(placed.time.0.abs_diff((11 * SECOND + ahead) as i64) < 10_000, "{placed:?}");
    assert!(alignment.wall.at(placed.time).unwrap().0.abs_diff((WALL + 11 * SECOND) as i64) < 20_000);
}

#[test]
fn a_step_of_the_wall_clock_is_followed() {
    let set_back =
        snapshot(&[(BOOT, 20 * SECOND), (REALTIME, WALL - 10 * SECOND), (MONO, 20 * SECOND + 400)]);
    let alignment =
        aligned(vec![snapshot_at(10 * SECOND, 0), set_back, bundle(0, idle(&[10 * SECOND, 21 * SECOND]))]);
    let wall = alignment.wall.at(place(&alignment, 0, 21 * SECOND).time).unwrap();
    assert!(wall.0.abs_diff((WALL - 9 * SECOND) as i64) < 1000);
}

#[test]
fn another_machine_has_a_bound_only_from_round_trips() {
    let behind = 7 * SECOND;
    let remote = bundle(0, idle(&[3 * SECOND, 4 * SECOND])).number(98, 77);
    let host =
        [snapshot_at(10 * SECOND, 0), bundle(0, idle(&[10 * SECOND, 11 * SECOND, 12 * SECOND])), remote];
    let own = |sent| clocks(&[(BOOT, sent), (REALTIME, WALL + sent + behind + 50 * MS)]);
    let trip = |sent| bytes(1, bytes(2, own(sent)).bytes(3, clocks(&[(BOOT, sent + behind + 100_000)])));
    let sync =
        bytes(107, joined([0, 400_000, SECOND, SECOND + 400_000].map(|after| trip(3 * SECOND + after))))
            .number(98, 77);
    let alignment = aligned([&host[..], &[sync]].concat());
    assert_eq!(alignment.machines.len(), 2);
    assert_placed(&alignment, 4 * SECOND, 11 * SECOND, 400_000);

    let by_wall_clocks = aligned([&host[..], &[bytes(6, own(3 * SECOND)).number(98, 77)]].concat());
    assert_eq!((by_wall_clocks.machines.len(), place(&by_wall_clocks, 1, 4 * SECOND).error), (2, None));
}
