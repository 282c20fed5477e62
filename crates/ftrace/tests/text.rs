mod common;

use common::{file_of, read_all};
use syncline_event::{Block, ReadError, Rounding, Source, Value};
use syncline_ftrace::{FtraceText, recognises_text};

const TRACE: &str = "# tracer: nop\n#\n# entries-in-buffer/entries-written: 3/9   #P:4\n\
    \x20         <idle>-0       (-------) [001] d..2.    12.000345: cpu_idle: state=1 cpu_id=1\n\
    CPU:3 [LOST 6 EVENTS]\n\
    \x20      worker-12-174     (    170) [003] .....    12.000400: <stack trace>\n => one\n => two\n\
    \x20          <...>-174     (    170) [003] .....    12.000401: sys_close(fd: 1f)\n";

fn open(text: impl AsRef<[u8]>) -> Result<FtraceText, ReadError> {
    FtraceText::open("trace".as_ref(), file_of(text.as_ref()))
}

fn lines(text: impl AsRef<[u8]>) -> Vec<String> {
    assert!(recognises_text(text.as_ref()));
    read_all(&open(text).unwrap()).unwrap().0
}

/// The event's name and its fields, with quotes around what is text.
fn fields(body: &str) -> String {
    let trace = open(format!("a-1 [000] 1.000000: {body}\n")).unwrap();
    let mut block = Block::default();
    trace.read_block(0, &mut block).unwrap();
    let mut shown = trace.kind(block.event(0)).name.clone();
    trace.visit_fields(block.event(0), &mut |name, value| {
        shown += &match value {
            Value::Unsigned(number) => format!(" {name}={number}"),
            Value::Signed(number) => format!(" {name}={number}"),
            Value::Text(text) => format!(" {name}='{text}'"),
            other => format!(" {name}={other:?}"),
        }
    });
    shown
}

#[test]
fn the_kernels_trace_file_gives_events_threads_and_losses() {
    let trace = open(TRACE).unwrap();
    let (lines, losses) = read_all(&trace).unwrap();
    let expected = [
        "1 12000345000 <idle>-0 cpu_idle: state=1 cpu_id=1",
        "3 12000400000 worker-12-174 kernel_stack: <stack trace>\n => one\n => two",
        "3 12000401000 worker-12-174 sys_enter_close: fd: 1f",
    ];
    assert_eq!(lines, expected);
    assert_eq!((losses[0].cpu, losses[0].count, losses[0].position), (Some(3), Some(6), 1));
    assert_eq!((trace.process_of(174), trace.about().machine.cpus), (Some(170), Some(4)));
    assert_eq!((trace.about().clock.resolution, trace.about().clock.rounding), (1000, Rounding::Either));
    assert!(trace.about().notices.is_empty());
}

#[test]
fn a_file_as_users_save_it_reads_the_same() {
    let windows = TRACE.replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let titled = format!("My trace\n$ cat trace\n\n{TRACE}\n\n");
    for saved in [windows.as_bytes(), format!("\u{feff}{TRACE}").as_bytes(), &utf16, titled.as_bytes()] {
        assert_eq!(lines(saved), lines(TRACE));
        assert!(open(saved).unwrap().about().notices.is_empty());
    }
}

#[test]
fn every_layout_of_the_columns_gives_the_same_event() {
    for (columns, stamp) in [
        ("           a: b-1-42    [007]     5.000001: ", 5_000_001_000_i64),
        ("           a: b-1-42    [007] d.h1     5.000001002: ", 5_000_001_002),
        ("inner:           a: b-1-42    [007]227398864677: ", 227_398_864_677),
        ("          a: b-1-42    [007] d..1.227398864677: ", 227_398_864_677),
        ("          a: b-1-42    [007]-0x2d     5.000001: ", 5_000_001_000),
        ("  a: b-1-42      7-0x1     5.000001: ", 5_000_001_000),
        ("          a: b-1-42    [007] d..h211     5.000001: ", 5_000_001_000),
        ("          a: b-1-42    [007] (   40) d..1     5.000001: ", 5_000_001_000),
        ("inner:   a: b-1-42      7d.h3.    5.000001: (+296)   ", 5_000_001_000),
        ("  a: b-1-42       7d..1.  123us!: ", 123_000),
        ("  a: b-1-42       7dN.1   12us : ", 12_000),
    ] {
        assert_eq!(lines(format!("{columns}event:   x=1\n")), [format!("7 {stamp} a: b-1-42 event: x=1")]);
    }
}

#[test]
fn one_line_with_five_plain_flags_shows_where_all_stamps_begin() {
    let text = "a-1 [000] d..12227398864677: e: x\na-1 [000] d..1.227398864678: e: x\n";
    assert_eq!(lines(text), ["0 227398864677 a-1 e: x", "0 227398864678 a-1 e: x"]);
}

#[test]
fn ticks_have_no_rate() {
    assert_eq!(open("a-1 [000] 67632991006: event: x=1\n").unwrap().about().clock.rate, None);
}

#[test]
fn the_kernels_spelling_and_the_plugins_give_the_same_fields() {
    let switch = "sched_switch prev_comm='kworker/0:1' prev_pid=5 prev_prio=-1 prev_state='R+' \
        next_comm='7 next_pid=1' next_pid=9 next_prio=120";
    assert_eq!(fields("sched_switch: kworker/0:1:5 [-1] R+ ==> 7 next_pid=1:9 [120]"), switch);
    let kernels = "sched_switch: prev_comm=kworker/0:1 prev_pid=5 prev_prio=-1 prev_state=R+ ==> \
        next_comm=7 next_pid=1 next_pid=9 next_prio=120";
    assert_eq!(fields(kernels), switch);
    for wakeup in ["sched_wakeup: comm=12 pid=3 prio=9 target_cpu=010", "sched_wakeup: 12:3 [9] CPU:010"] {
        assert_eq!(fields(wakeup), "sched_wakeup comm='12' pid=3 prio=9 target_cpu=10");
    }
}

#[test]
fn fields_have_the_names_and_types_of_the_binary_formats() {
    for (text, expected) in [
        ("kvm_entry: vcpu 1, rip 0x10 intr_info 0x0", "kvm_entry vcpu_id=1 rip=16"),
        (
            "kvm_exit: reason EXIT_MSR rip 0x10 info 1 a",
            "kvm_exit exit_reason='EXIT_MSR' guest_rip=16 info1=1 info2=10",
        ),
        ("kvm_exit: TRAP: HSR_EC: 0x0001 (WFx), PC: 0x10", "kvm_exit ret='TRAP' esr_ec=1 vcpu_pc=16"),
        (
            "kvm_exit: <CANT FIND FIELD exit_reason>IRQ: HSR_EC: 0x0000 (UNKNOWN), PC: 0x10",
            "kvm_exit ret='IRQ' esr_ec=0 vcpu_pc=16",
        ),
        ("kvm_msr: msr_write 6e0 = 0x10 (#GP)", "kvm_msr write=1 ecx=1760 data=16 exception=1"),
        ("write_msr: 830, value 100", "write_msr msr=2096 val=256 failed=0"),
        ("irq_handler_exit: irq=27 ret=handled", "irq_handler_exit irq=27 ret=1"),
        ("softirq_entry: vec=1 [action=TIMER]", "softirq_entry vec=1 action='TIMER'"),
        ("any: comm=a b runtime=5 [ns], p=0000000000000010", "any comm='a b' runtime=5 p=16"),
        ("sys_write(fd: 3, count: 10)", "sys_enter_write fd=3 count=16"),
        ("sys_enter_write: fd: 0x00000003, count: 0x10", "sys_enter_write fd=3 count=16"),
        ("sys_enter_write: __syscall_nr=1 fd=0x3 count=0x10", "sys_enter_write __syscall_nr=1 fd=3 count=16"),
        ("sys_write -> 0xfffffffffffffff5", "sys_exit_write ret=-11"),
        ("sys_enter: NR 1 (3, 10)", "sys_enter id=1 args=List([Unsigned(3), Unsigned(16)])"),
        ("tracing_mark_write: B|1|a=b", "print ip='tracing_mark_write' buf='B|1|a=b'"),
        ("vfs_read <-ksys_read", "function ip='vfs_read' parent_ip='ksys_read'"),
    ] {
        assert_eq!(fields(text), expected);
    }
}

#[test]
fn every_way_to_say_that_events_were_lost_is_understood() {
    let text = "a-1 [000] 1.5: e: x\nCPU:1 [LOST EVENTS]\ninner: CPU:2 [799 EVENTS DROPPED]\n##### CPU 3 buffer started ####\n";
    let losses = read_all(&open(text).unwrap()).unwrap().1;
    let losses: Vec<_> = losses.iter().map(|loss| (loss.cpu.unwrap(), loss.count)).collect();
    assert_eq!(losses, [(1, None), (2, Some(799)), (3, None)]);
}

#[test]
fn what_would_give_wrong_times_is_refused_with_the_cause() {
    for (text, cause) in [
        (
            "host.dat: cpus=2\n web.dat: cpus=1\n web.dat:                a-1 [000] 1.5: e: x\n",
            "several files",
        ),
        ("a-1 [000] 1.5: e: x\na-1 [000] 15: e: x\n", "line 2: some stamps are in seconds"),
        ("a-1 [000] 99999999999.5: e: x\n", "no clock shows"),
        ("a-1   0d..1227398864677: e: x\n", "where a stamp begins"),
        ("a-1 [000]-0x11227398864677: e: x\n", "where a stamp begins"),
        ("# tracer: function_graph\n 0)   1.2 us    |  f();\n", "function_graph"),
    ] {
        assert!(recognises_text(text.as_bytes()));
        let error = open(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn other_texts_are_not_taken_for_ftrace() {
    for text in [
        "worker-2  174 [001]  33.637498: sched:sched_waking: comm=a\n",
        "2024-01-02 03:04:05.678 [1] INFO: started\n",
        "[  123.456789]     bash-123     0d..1.   12us : dumped <-oops\n",
        "",
    ] {
        assert!(!recognises_text(text.as_bytes()), "{text}");
    }
}

#[test]
fn a_long_text_is_read_in_blocks_that_keep_stacks_whole() {
    assert!(open(TRACE.repeat(1000)).unwrap().block_count() > 3);
    assert_eq!(lines(TRACE.repeat(1000)), vec![lines(TRACE); 1000].concat());
}

#[test]
fn cut_and_corrupted_text_gives_events_or_an_error() {
    let text = format!(
        "{TRACE}a-1 0d.... 12.5: sched_switch: a:1 [2] S ==> b:3 [4]\na-1 [0] 12.6: e: a=1,b=[c=2] d=\n"
    );
    let (mut random, mut events) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..3000 {
        let mut bytes = text.as_bytes()[..random.usize(1..=text.len())].to_vec();
        for _ in 0..3 {
            let place = random.usize(..bytes.len());
            bytes[place] = *random.choice(b" \n\r-:=[](),.09x\xff").unwrap();
        }
        events += open(bytes).map_or(0, |trace| read_all(&trace).unwrap().0.len());
    }
    assert!(events > 3000);
}
