use syncline_align::Machine;
use syncline_sim::{Script, TSC_DEADLINE, exit};
use syncline_timeline::Cause;

use crate::Recording;

#[test]
fn causes_are_paired_with_their_effects_and_never_across_lost_events() {
    const VCPU: i32 = 101;
    const END_OF_INTERRUPT: u32 = 0x80b;
    let (mut host, mut guest) = (Script::kernel("host.dat"), Script::kernel("guest.dat"));
    for round in 1..=100 {
        let at = round * 10_000;
        guest.event(at, 0, 1, "timer:hrtimer_start");
        host.kvm_exit(at + round, 1, VCPU, 0, exit::MSR_WRITE).kvm_msr(at + 200, 1, VCPU, TSC_DEADLINE, 1);
        guest.event(at + 1_000, 0, 1, "timer:hrtimer_cancel");
        host.kvm_exit(at + 1_500, 1, VCPU, 0, exit::MSR_WRITE).kvm_msr(
            at + 1_600,
            1,
            VCPU,
            END_OF_INTERRUPT,
            0,
        );
        guest.event(at + 2_000, 0, 0, "power:cpu_idle").unsigned("state", 1);
        if round == 50 {
            host.lost(1, None);
        }
        host.kvm_exit(at + 2_300, 1, VCPU, 0, exit::HLT);
        host.event(at + 5_000, 1, VCPU, "kvm:kvm_inj_virq").int("vector", 236);
        guest.event(at + 5_700, 0, 0, "irq_vectors:local_timer_entry").int("vector", 236);
    }
    let mut recording = Recording::new([(host, 0, 0), (guest, 0, 0)]);
    recording.alignment.machines.push(Machine {
        name: "guest".into(),
        parent: Some(0),
        vcpus: vec![(0, VCPU)],
    });
    recording.alignment.inputs[1].machine = 1;

    let delays = recording.timeline().delays().unwrap();
    assert_eq!(
        delays
            .iter()
            .map(|each| (each.input, each.cause, each.count, [each.min, each.median, each.p99]))
            .collect::<Vec<_>>(),
        [
            (1, Cause::TimerSet, 100, [1, 50, 99]),
            (1, Cause::Idle, 99, [300; 3]),
            (1, Cause::Injection, 100, [700; 3])
        ]
    );
}
