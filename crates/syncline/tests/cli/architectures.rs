//! Hosts other than x86, as text.

use serde_json::Value;

use crate::json;

/// A vCPU that runs for 100 µs, leaves its guest by `halt`, and sleeps for 1 ms, three times over.
fn stalls(entry: &str, halt: &[&str]) -> Value {
    let switch = |prev, state, next| {
        format!(
            "sched_switch: prev_comm=t prev_pid={prev} prev_prio=120 prev_state={state} ==> next_comm=t next_pid={next} next_prio=120"
        )
    };
    let mut text = String::new();
    for start in [0, 2000, 4000] {
        let mut line =
            |tid, at: usize, body: &str| text += &format!("t-{tid} [000] 5.{:06}: {body}\n", start + at);
        line(0, 0, &switch(0, "R", 7));
        line(7, 10, entry);
        halt.iter().enumerate().for_each(|(index, body)| line(7, 110 + index, body));
        line(7, 1000, &switch(7, "S", 0));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    json(&["stalls", "--json", file.path().to_str().unwrap()])
}

#[test]
fn every_architecture_gives_the_same_time_in_the_guest_and_halted() {
    let times = |entry, halt: &[&str]| {
        let vcpu = &stalls(entry, halt)["machines"][1]["cpus"][0]["parts"];
        (vcpu["running"].as_i64(), vcpu["halted"].as_i64())
    };
    let x86 = times("kvm_entry: vcpu 0", &["kvm_exit: reason HLT rip 0x1"]);
    assert_eq!(x86, (Some(300_000), Some(2_000_000)));
    let others: [(&str, &[&str]); 6] = [
        (
            "kvm_s390_sie_enter: 00[0704c00180000000-0000000000100000]: entering sie flags 80000000",
            &["kvm_s390_sie_exit: 00[0706c00180000000-0000000000100000]: exit sie icptcode 28 (Wait state)"],
        ),
        (
            "kvm_guest_enter: VCPU 0: pc=0x10 pexcp=0x0 ceded=0",
            &["kvm_guest_exit: VCPU 0: trap=0x0 pc=0x10 msr=0x9033, ceded=1"],
        ),
        (
            "kvm_reenter: vcpu 0 PC: 0x10",
            &["kvm_exit: vcpu 0 [0x16] PC: 0x10", "kvm_exit_idle: vcpu 0 [IDLE] PC: 0x10"],
        ),
        (
            "kvm_enter: PC: 0x10",
            &["kvm_exit: [Guest Exit]PC: 0x10", "kvm_exit: [GPSI]PC: 0x10", "kvm_exit: [WAIT]PC: 0x10"],
        ),
        (
            "kvm_entry: PC: 0x016ffffffff80001000",
            &["kvm_exit: SEPC:0x10, SCAUSE:0x16, STVAL:0x10500073, HTVAL:0x0, HTINST:0x0"],
        ),
        (
            "kvm_entry: PC: 0x10",
            &["kvm_exit: <CANT FIND FIELD exit_reason>TRAP: HSR_EC: 0x0001 (WFx), PC: 0x10"],
        ),
    ];
    for (entry, halt) in others {
        assert_eq!(times(entry, halt), x86, "{entry}");
    }
}
