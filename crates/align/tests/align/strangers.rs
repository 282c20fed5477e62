use rayon::prelude::*;
use syncline_align::{Basis, Options, align};
use syncline_sim::{Events, Load, MS, Recorded, Scenario, Timing, Vm};

use crate::judge::{holds, refusal};

fn workload(seed: u64, kind: u64) -> Scenario {
    let events = [Events::All, Events::Scheduler][kind as usize % 2];
    let (load, timing, length) = [
        (Load::Mixed, Timing::HARDWARE, 5 * MS),
        (Load::Mixed, Timing::EMULATED, 150 * MS),
        (Load::Idle, Timing::HARDWARE, 600 * MS),
    ][kind as usize % 3];
    Scenario { timing, ..Scenario::pair(seed, length, Vm { events, load, ..Vm::new("guest", 1) }) }
}

#[test]
fn over_a_thousand_unrelated_pairs_of_one_workload_give_no_match() {
    (0..1_020).into_par_iter().for_each(|pair| {
        let [mut host, mut guest] = [2 * pair, 2 * pair + 1].map(|seed| workload(seed, pair).run().inputs);
        let refusal = refusal(&[host.remove(0), guest.remove(1)], &Options::default());
        assert!(refusal.remedy.contains("trace-cmd record -e"), "{refusal}");
    });
}

#[test]
fn the_same_workloads_do_match_their_own_hosts() {
    for kind in 0..12 {
        holds(&workload(kind, kind).run(), &Options::default());
    }
}

#[test]
fn a_perfectly_periodic_guest_is_refused_as_ambiguous() {
    let refusal = refusal(&Scenario::periodic(500 * MS).run().inputs, &Options::default());
    assert!(refusal.reason.contains("several offsets"), "{refusal}");
}

#[test]
fn a_periodic_guests_recorded_offset_is_used_but_gives_no_bound() {
    let mut scenario = Scenario::periodic(500 * MS);
    scenario.host.guests[0].recorded = Recorded::Exact;
    let finding = &align(&scenario.run().inputs, &Options::default()).unwrap().inputs[1].finding;
    assert_eq!(
        (finding.basis, finding.error, finding.impossible.as_recorded),
        (Basis::Assumed, None, Some(0))
    );
}

#[test]
fn a_guest_is_never_merged_with_another_run_on_its_recorded_offsets() {
    // The simulated files have the same trace ids in every run, which is the worst case.
    let [mut host, mut guest] = [1, 2].map(|seed| {
        let guest = Vm { recorded: Recorded::Exact, ..Vm::new("guest", 1) };
        Scenario::pair(seed, 20 * MS, guest).run().inputs
    });
    let refusal = refusal(&[host.remove(0), guest.remove(1)], &Options::default());
    assert_eq!(refusal.name, "guest.dat");
}

#[test]
fn of_two_machines_that_fit_one_thread_neither_has_a_bound() {
    let guest =
        |name| Scenario::pair(1, 30 * MS, Vm { events: Events::Scheduler, ..Vm::new(name, 1) }).run().inputs;
    let mut inputs = guest("web");
    inputs.push(guest("twin").remove(1));
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(alignment.inputs[1..].iter().all(|guest| guest.finding.error.is_none()));
    assert_eq!(alignment.machines.len(), 3);
}
