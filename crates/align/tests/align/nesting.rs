//! A nested guest, beyond the trace of one of the levels around it.

use std::ops::Range;

use syncline_align::{Options, align};
use syncline_sim::{MS, SECOND, Script, US, exit};

use crate::judge::{Figures, figures, places};
use crate::workload::{BOOT, Request, requests};

const LATE: i64 = BOOT + 2_500 * MS;
const WHOLE: Range<i64> = BOOT..BOOT + 3 * SECOND;
const SHORT: Range<i64> = BOOT..BOOT + 2 * SECOND;

/// Of the middle level and of the innermost. The two outer levels are `traced`, and the two inner ones have `clocks`.
fn judged(traced: [Range<i64>; 2], clocks: [fn(i64) -> i64; 2]) -> [Figures; 2] {
    let [mut host, mut middle, mut leaf] = ["host", "middle", "leaf"].map(Script::kernel);
    let mut truths = [Vec::new(), Vec::new()];
    for request in requests(1) {
        let (entry, exit) = (request.start + 10 * US, request.end + 10 * US);
        if traced[0].contains(&entry) {
            host.kvm_entry(entry - 9 * US, 0, 100, 0).kvm_exit(exit + 9 * US, 0, 100, 0, exit::HLT);
        }
        if traced[1].contains(&entry) {
            middle.kvm_entry(clocks[0](entry), 0, 200, 0).kvm_exit(clocks[0](exit), 0, 200, 0, exit::HLT);
            truths[0].extend([entry, exit]);
        }
        leaf.sys_enter(clocks[1](request.stamp + 10 * US), 0, 7, 0);
        truths[1].push(request.stamp + 10 * US);
    }
    let inputs = [host.input(), middle.input(), leaf.input()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    [0, 1].map(|level| figures(&places(&inputs, &alignment, level + 1), truths[level].iter().copied()))
}

fn steady(time: i64) -> i64 {
    time - 7 * SECOND
}

#[test]
fn a_jump_after_the_middle_levels_trace_ends_the_bound_if_the_host_saw_it() {
    let stepped = |time: i64| steady(time) + if time > LATE { 50 * MS } else { 0 };
    let [middle, leaf] = judged([WHOLE, SHORT], [steady, stepped]);
    assert!(middle.unbounded == 0 && leaf.median_bound < 200_000, "{middle:?} {leaf:?}");
    assert_eq!(judged([WHOLE, SHORT], [steady, steady])[1].unbounded, 0);
}

#[test]
fn a_slew_of_the_middle_level_after_the_hosts_trace_ends_both_bounds() {
    let slewed = |time: i64| steady(time) + (time - LATE).clamp(0, 200 * MS) / 50;
    let [middle, leaf] = judged([SHORT, WHOLE], [slewed, steady]);
    assert!(middle.median_bound < 100_000 && leaf.median_bound < 500_000, "{middle:?} {leaf:?}");
    assert_eq!(judged([SHORT, WHOLE], [steady, steady]).map(|each| each.unbounded), [0, 0]);
}

#[test]
fn a_middle_level_that_is_placed_through_its_guest_has_no_bound_beyond_that_guests_trace() {
    let [mut host, mut middle, mut leaf] = ["host", "middle", "leaf"].map(Script::kernel);
    let (mut truth, mut paused, leaf_ends) = (Vec::new(), 0, BOOT + 700 * MS);
    for Request { start, stamp, end, .. } in requests(1) {
        host.kvm_entry(start - 9 * US, 0, 100, 0).kvm_exit(end + 9 * US, 0, 100, 0, exit::VMRESUME);
        // After its guest's trace, the middle level is paused so often that it does not match the host.
        paused += if start > leaf_ends && stamp % 2 == 0 { 150 * US } else { 0 };
        let clock = |time: i64| steady(time) - paused;
        middle.kvm_entry(clock(start), 0, 200, 0).kvm_exit(clock(end), 0, 200, 0, exit::HLT);
        truth.extend([start, end]);
        if start < leaf_ends {
            leaf.sys_enter(steady(stamp), 0, 7, 0);
        }
    }
    let inputs = [host.input(), middle.input(), leaf.input()];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    assert!(figures(&places(&inputs, &alignment, 1), truth).unbounded > 0);
}

#[test]
fn a_jump_against_a_middle_level_that_has_no_link_of_its_own_ends_the_guests_bound_from_the_outer_host() {
    let [mut host, mut middle, mut leaf] = ["host", "middle", "leaf"].map(Script::kernel);
    let mut truth = Vec::new();
    for Request { start, stamp, end, .. } in requests(1) {
        // The windows of neither level hold the other's events, so the two do not match.
        if start < BOOT + SECOND {
            host.kvm_entry(stamp - 9 * US, 0, 100, 0).kvm_exit(
                stamp + (5 + end % 190) * US,
                0,
                100,
                0,
                exit::VMRESUME,
            );
        }
        middle.kvm_entry(steady(start), 0, 200, 0).kvm_exit(steady(end), 0, 200, 0, exit::HLT);
        leaf.sys_enter(steady(stamp) + if stamp > SHORT.end { 50 * MS } else { 0 }, 0, 7, 0);
        truth.push(stamp);
    }
    let inputs = [host.input(), middle.input(), leaf.input()];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    let figures = figures(&places(&inputs, &alignment, 2), truth);
    assert!(figures.unbounded < 200, "{figures:?}");
}

#[test]
fn a_vcpu_that_moves_between_cpus_with_different_clocks_has_a_bound_that_covers_both() {
    let [mut host, mut middle, mut leaf] = ["host", "middle", "leaf"].map(Script::kernel);
    let mut truth = Vec::new();
    for (cpu, later, skew) in [(0, 0, 0), (1, 3 * SECOND, 5 * MS)] {
        for Request { start, stamp, end, .. } in requests(u64::from(cpu) + 1) {
            let [entry, stamp, exit] = [start, stamp, end].map(|time| time + later + 10 * US);
            let (thread, own) = (100 + cpu as i32, 900 * SECOND + skew);
            host.kvm_entry(entry - 9 * US, cpu, thread, cpu).kvm_exit(
                exit + 9 * US,
                cpu,
                thread,
                cpu,
                exit::HLT,
            );
            middle.kvm_entry(entry + own, cpu, 200, 0).kvm_exit(exit + own, cpu, 200, 0, exit::HLT);
            leaf.sys_enter(stamp + 70 * SECOND, 0, 7, 0);
            truth.push(stamp);
        }
    }
    let inputs = [host.input(), middle.input(), leaf.input()];
    let figures = figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 2), truth);
    assert!((5 * MS..15 * MS).contains(&(figures.median_bound as i64)), "{figures:?}");
}
