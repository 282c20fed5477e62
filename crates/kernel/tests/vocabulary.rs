//! Each tracer's spelling of an event gives the same meaning.

use syncline_event::{Block, Survey};
use syncline_kernel::KernelEvent::{self, *};
use syncline_kernel::{ExitReason, Syscall, TaskState, Topic, Vocabulary};
use syncline_sim::{Script, exit, state};

fn meanings(script: Script) -> Vec<Option<KernelEvent>> {
    let (source, mut block) = (script.input().source, Block::default());
    let vocabulary = Vocabulary::of(&*source);
    source.read_block(0, &mut block).unwrap();
    block.events().map(|event| vocabulary.read(&*source, event)).collect()
}

#[test]
fn ftrace_lttng_and_text_spell_one_switch() {
    let mut traces = [(); 3].map(|()| Script::kernel("trace"));
    traces[0].sched_switch(1, 0, 7, state::UNINTERRUPTIBLE, 8);
    traces[1].event(1, 0, None, "sched_switch").int("prev_tid", 7).int("prev_state", 2).int("next_tid", 8);
    traces[2].event(1, 0, 7, "sched_switch").int("prev_pid", 7).text("prev_state", "D").int("next_pid", 8);
    for trace in traces {
        assert_eq!(meanings(trace), [Some(Switch { prev: 7, next: 8, prev_state: TaskState::Blocked })]);
    }
}

#[test]
fn ftrace_lttng_and_text_spell_one_exit() {
    let mut traces = [(); 3].map(|()| Script::kernel("trace"));
    traces[0].kvm_exit(1, 0, 7, 0, exit::HLT);
    traces[1].event(1, 0, None, "kvm_x86_exit").int("exit_reason", 12).int("isa", 1);
    traces[2].event(1, 0, 7, "kvm_exit").text("reason", "HLT");
    for trace in traces {
        assert_eq!(meanings(trace), [Some(VmExit { reason: ExitReason::x86(12, Some(1), None) })]);
    }
}

#[test]
fn the_text_of_an_arm64_exit_tells_an_interrupt_from_a_trap() {
    let mut trace = Script::kernel("trace");
    trace.event(1, 0, 7, "kvm_exit").text("ret", "IRQ").int("esr_ec", 0);
    trace.event(2, 0, 7, "kvm_exit").text("ret", "TRAP").int("esr_ec", 1);
    let exit = |ret, class| Some(VmExit { reason: ExitReason::arm64(Some(ret), class) });
    assert_eq!(meanings(trace), [exit(0, 0), exit(2, 1)]);
}

#[test]
fn a_rename_that_names_no_thread_is_not_given_to_the_running_one() {
    let mut traces = [(); 2].map(|()| Script::kernel("trace"));
    traces[0].event(1, 0, 7, "task_rename").int("pid", 8).text("newcomm", "worker");
    traces[1].event(1, 0, 7, "task_rename").text("newcomm", "worker");
    assert_eq!(traces.map(meanings), [[Some(Rename { tid: 8 })], [None]]);
}

#[test]
fn child_pid_is_a_thread_to_ftrace_and_a_process_to_lttng() {
    let mut traces = [(); 2].map(|()| Script::kernel("trace"));
    traces[0].event(1, 0, 7, "sched_process_fork").int("parent_pid", 7).int("child_pid", 9);
    traces[1]
        .event(1, 0, None, "sched_process_fork")
        .int("parent_tid", 7)
        .int("child_tid", 9)
        .int("child_pid", 5);
    let fork = |process| vec![Some(Fork { parent: 7, child: 9, process, vtid: None })];
    assert_eq!(traces.map(meanings), [fork(None), fork(Some(5))]);
}

#[test]
fn a_raw_system_call_with_no_arguments_is_named_only_where_the_architecture_is_known() {
    let call = |architecture: Option<&str>| {
        let mut trace = Script::kernel("trace");
        trace.about.machine.architecture = architecture.map(Into::into);
        trace.sys_enter(1, 0, 7, 227);
        meanings(trace)[0]
    };
    assert_eq!(call(Some("x86_64")), Some(SyscallEnter { call: Syscall::SetClock }));
    assert_eq!([call(Some("aarch64")), call(None)], [Some(SyscallEnter { call: Syscall::Other }); 2]);
}

#[test]
fn an_msr_read_is_no_write() {
    let mut trace = Script::kernel("trace");
    trace
        .kvm_msr(1, 0, 7, 0x6e0, 99)
        .event(2, 0, 7, "kvm:kvm_msr")
        .int("write", 0)
        .int("ecx", 16)
        .int("data", 5);
    assert_eq!(meanings(trace), [Some(HostMsrWrite { msr: 0x6e0, value: 99 }), None]);
}

#[test]
fn a_program_cannot_pose_as_the_kernel() {
    let mut trace = Script::user("ust");
    trace.event(1, 0, 7, "app:sched_switch").int("prev_tid", 7).int("next_tid", 8);
    let source = trace.input().source;
    assert!(!Vocabulary::of(&*source).recorded(&Survey::of(&*source).unwrap(), Topic::Switch));
}

#[test]
fn a_kernel_that_shows_its_idle_task_asleep_has_every_state_shifted() {
    let mut trace = Script::kernel("trace");
    trace.about.machine.kernel_release = Some("4.15.0-20-generic".into());
    for (prev, bits) in [(0, 0x01), (1, 0x02), (2, 0x04), (3, 0x40), (4, 0x100)] {
        trace.sched_switch(prev.into(), 0, prev, bits, prev + 1);
    }
    let states = meanings(trace).into_iter().map(|event| match event {
        Some(Switch { prev_state, .. }) => prev_state,
        other => panic!("{other:?}"),
    });
    use TaskState::*;
    assert_eq!(states.collect::<Vec<_>>(), [Runnable, Sleeping, Blocked, Dead, Unknown]);
}

#[test]
fn calls_that_set_the_clock_are_told_from_others() {
    let mut trace = Script::kernel("trace");
    trace.about.machine.architecture = Some("x86_64".into());
    trace.sys_enter(1, 0, 7, 227).sys_exit(2, 0, 7, 227, 0).sys_enter(3, 0, 7, 1);
    trace.event(4, 0, 7, "syscall_entry_settimeofday");
    trace.event(5, 0, 7, "syscall_entry_adjtimex");
    let (source, mut block) = (trace.input().source, Block::default());
    let vocabulary = Vocabulary::of(&*source);
    source.read_block(0, &mut block).unwrap();
    let sets: Vec<_> = block.events().map(|event| vocabulary.sets_clock(&*source, event)).collect();
    assert_eq!(sets, [true, true, false, true, false]);
}

#[test]
fn a_code_of_another_architecture_is_not_taken_for_x86s() {
    let mut trace = Script::kernel("trace");
    trace.event(1, 0, 7, "kvm_exit").int("pc", 1).int("reason", 12);
    trace.event(2, 0, 7, "kvm_exit").int("pc", 1).int("reason", 34);
    trace.event(3, 0, 7, "kvm_exit").int("pc", 1).int("reason", 32);
    trace.event(4, 0, 7, "kvm_out").int("pc", 1);
    let meanings = meanings(trace);
    assert!(matches!(meanings[0], Some(VmExit { reason }) if !reason.is_halt()));
    assert_eq!(meanings[1..], [None, Some(VmHalt), None], "these follow the exit");
}

#[test]
fn the_events_to_record_are_those_of_the_traces_architecture() {
    let host_events = |declared: Option<&str>, name, field| {
        let mut trace = Script::kernel("trace");
        trace.about.machine.architecture = declared.map(Into::into);
        trace.event(1, 0, 7, name).int(field, 1);
        syncline_kernel::kvm_events(Vocabulary::of(&*trace.input().source).architecture()).host.join(" ")
    };
    assert_eq!(host_events(None, "tick", "cpu"), "kvm:kvm_entry kvm:kvm_exit kvm:kvm_msr");
    assert_eq!(host_events(None, "kvm_exit", "vcpu_pc"), "kvm:kvm_entry kvm:kvm_exit");
    assert_eq!(host_events(None, "kvm_guest_exit", "trap"), "kvm_hv:kvm_guest_enter kvm_hv:kvm_guest_exit");
    assert_eq!(host_events(Some("s390x"), "tick", "cpu"), "kvm:kvm_s390_sie_enter kvm:kvm_s390_sie_exit");
}
