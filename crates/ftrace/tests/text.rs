mod common;

use common::{file_of, read_all};
use syncline_event::{Block, ClockKind, Format, ReadError, Rounding, Source, Value};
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
    fields_of_first(&format!("a-1 [000] 1.000000: {body}\n"))
}

fn fields_of_first(text: &str) -> String {
    let trace = open(text).unwrap();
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
    let (pasted, old_mac) = (TRACE.replace("  ", "\u{a0} "), TRACE.replace('\n', "\r"));
    for saved in [
        pasted.as_bytes(),
        old_mac.as_bytes(),
        windows.as_bytes(),
        format!("\u{feff}{TRACE}").as_bytes(),
        &utf16,
        titled.as_bytes(),
    ] {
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
        (
            "#1     context    irq timer_latency      2100 ns",
            "timerlat seqnum=1 context='irq' timer_latency=2100",
        ),
        (
            "#123456 context user-ret timer_latency 5 ns",
            "timerlat seqnum=123456 context='user-ret' timer_latency=5",
        ),
        ("timerlat: seq:1\tcontext:0\ttimer_latency:9", "timerlat seqnum=1 context=0 timer_latency=9"),
        (
            "1000000        190  99.98100       9     18      0   1007     18      1",
            "osnoise runtime=1000000 noise=190 max_sample=9 hw_count=18 nmi_count=0 irq_count=1007 softirq_count=18 thread_count=1",
        ),
        (
            "#1     inner/outer(us):   12/14    ts:1499801089.066141940 count:6 nmi-total:3 nmi-count:1",
            "hwlat seqnum=1 duration=12 outer_duration=14 tv_sec=1499801089 tv_nsec=66141940 count=6 nmi_total_ts=3 nmi_count=1",
        ),
        (
            "thread_noise: kworker/0:1:54 start 5789.857528 duration 1845 ns",
            "thread_noise comm='kworker/0:1' pid=54 start=5789857528000 duration=1845",
        ),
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
        ("a-1 [000] 1.5: e: x\na-1 [000] 15: e: x\n", "line 2: some timestamps are in seconds"),
        ("a-1 [000] 99999999999.5: e: x\n", "timestamp is out of range"),
        ("a-1   0d..1227398864677: e: x\n", "where a stamp begins"),
        ("a-1 [000]-0x11227398864677: e: x\n", "where a stamp begins"),
        (" 0)   1.2 us    |  f();\n", "funcgraph-abstime"),
        (
            "a-1 [000] 1.5: e: x\n   a 1 [000] 1.500000: s:event: x\n",
            "line 2: this line is from a different tool",
        ),
        (
            "a 1 [000] 0.000900: s:event: x\na 1 [000] 0.000500: s:event: x\na 1 [000] 0.000100: s:event: x\n",
            "--deltatime",
        ),
    ] {
        assert!(recognises_text(text.as_bytes()));
        let error = open(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn other_texts_are_not_taken_for_ftrace() {
    for text in [
        "shop 174 1700000000.637498: INFO: served\n",
        "Apr  3 09:30:01 host kernel: [ 12.5] bash-123 [000] 12.500000: e: x\n",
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

#[test]
fn every_layout_of_perf_script_gives_the_same_tracepoint() {
    for (columns, expected) in [
        ("        a b-1   310 [002]   700.000100:  ", "2 700000100000 a b-1-310"),
        ("a b-1   300/310   [002] K   700.000100123:          1 ", "2 700000100123 a b-1-310"),
        ("\tworker-2 310 700.000100: ", "-1 700000100000 worker-2-310"),
        ("a 310 [002] 2026-12-31 09:54:59.354121   700.000100: ", "2 700000100000 a-310"),
        ("             :-1    -1 [002]   700.000100: ", "2 700000100000 --1"),
    ] {
        let text = format!(
            "{columns}sched:sched_waking: comm=b pid=7 prio=120 target_cpu=001\n\t  ffff10 wake+0x1 ([kernel.kallsyms])\n\n"
        );
        assert_eq!(lines(&text), [format!("{expected} sched_waking: comm=b pid=7 prio=120 target_cpu=001")]);
        assert_eq!(fields_of_first(&text), "sched_waking comm='b' pid=7 prio=120 target_cpu=1");
        assert_eq!(open(&text).unwrap().about().kinds[0].system, "sched");
    }
}

#[test]
fn a_sample_has_the_fields_and_frames_of_a_perf_data() {
    let chain = "\n\t  4005 add(int) const+0x1f (/bin/a (deleted))\nffff10 [unknown] ([unknown])\n\n";
    for text in [
        format!("a 1 [000] 1.000000:     250 cycles:ppp: {chain}"),
        format!("a 1 250 cycles:{chain}"),
        "a 1 1.000000: 250 cycles:u:      4005 add(int) const+0x1f (/bin/a (deleted))\n".into(),
        "a 1 1.000000: 250 cycles:u:     7f10     4005 add(int) const (/bin/a (deleted))\n".into(),
    ] {
        assert!(recognises_text(text.as_bytes()));
        assert_eq!(
            fields_of_first(&text),
            "cycles ip=16389 function='add(int) const' module='/bin/a (deleted)' period=250"
        );
    }
    let trace = open(format!("a 1 1.000000: cycles:u: {chain}a 1 1.000001: cycles:k: {chain}")).unwrap();
    assert_eq!(Vec::from_iter(trace.about().kinds.iter().map(|kind| &kind.name)), ["cycles:u", "cycles:k"]);
    let mut block = Block::default();
    trace.read_block(0, &mut block).unwrap();
    let frames =
        Vec::from_iter(trace.stack(block.event(1)).iter().map(|frame| (frame.address, frame.function)));
    assert_eq!(frames, [(0x4005, Some("add(int) const")), (0xffff10, None)]);
}

#[test]
fn perfs_header_names_the_machine_and_the_clock_unless_the_stamps_are_relative() {
    let text = |first: &str| {
        format!(
            "# captured on    : today\n# hostname : web\n# clockid: monotonic (1)\n\
             # reference time: 2026-12-31 09:54:59.000002 = 1798710899.000002 (TOD) = 8.000000001 (monotonic)\n\
             init 0 [000] 0.000000: PERF_RECORD_COMM: init:1/1\n\
             a 1 [000] {first}: cpu-clock: 10 f (/a)\na 1 [001] 9.500000: PERF_RECORD_LOST lost 12\n"
        )
    };
    let trace = open(text("9.000000")).unwrap();
    let (about, (lines, losses)) = (trace.about(), read_all(&trace).unwrap());
    assert_eq!((about.format, about.machine.hostname.as_deref()), (Format::Perf, Some("web")));
    assert_eq!(
        (about.clock.kind, about.declared.wall_offsets[0].nanoseconds),
        (ClockKind::Monotonic, 1_798_710_891_000_001_999)
    );
    assert_eq!((lines.len(), losses[0].cpu, losses[0].count), (1, Some(1), Some(12)));
    let relative = open(text("0.000000")).unwrap();
    assert!(
        relative.about().clock.kind == ClockKind::Unknown
            && relative.about().declared.wall_offsets.is_empty()
    );
}

#[test]
fn function_graph_gives_calls_and_the_events_in_its_comments() {
    let text = "# tracer: function_graph\n\
        \x20 700.000001 |   1)    sh-1-310    |  d..1. |               |  vfs_read() {\n\
        \x20 700.000002 |   1)    sh-1-310    |  d..1. |   0.541 us    |    tick [kvm]();\n\
        \x20 700.000003 |   1)    sh-1-310    |  d..1. |   ==========> |\n\
        \x20 700.000004 |   1)    sh-1-310    |  d..1. |               |  /* cpu_idle: state=1 */\n\
        \x20------------------------------------------\n 1)    sh-1-310    =>    <idle>-0\n\
        \x20 700.000005 |   1)               |  /* hello there */\n\
        \x20 701.000009 |   1) $ 1000008 us |  } /* vfs_read */\n";
    let expected = [
        "1 700000001000 sh-1-310 funcgraph_entry: |  vfs_read() {",
        "1 700000002000 sh-1-310 funcgraph_entry: 0.541 us    |    tick [kvm]();",
        "1 700000004000 sh-1-310 cpu_idle: state=1",
        "1 700000005000 --1 print: hello there",
        "1 701000009000 --1 funcgraph_exit: $ 1000008 us |  } /* vfs_read */",
    ];
    assert_eq!(lines(text), expected);
    assert!(open(text).unwrap().about().notices.is_empty());
    let line = |index| fields_of_first(text.lines().nth(index).unwrap());
    assert_eq!(line(2), "funcgraph_entry func='tick' duration=541");
    assert_eq!(line(8), "funcgraph_exit func='vfs_read' duration=1000008000");
    assert_eq!(fields("funcgraph_exit:  + 12.500 us |  }"), "funcgraph_exit duration=12500");
}

#[test]
fn a_systrace_page_gives_its_trace_with_long_names_and_the_time_of_day() {
    let trace = "# tracer: nop\n\
        org.example.shop:remote_service1-310 (  310) [000] d..3 700.000000: tracing_mark_write: \
        trace_event_clock_sync: realtime_ts=1743672600000\n\
        Jit thread pool worker thread 0-311 (  310) [001] d..3 700.000001: e: x\n";
    let section = |text: &str| {
        format!("  <script class=\"trace-data\" type=\"application/text\">\n{text}  </script>\n")
    };
    let new = [section("PROCESS DUMP\n"), section(trace), section("{\"traceEvents\": []}")].concat();
    let old = format!("  var linuxPerfData = \"\\\n{}\\n\";\n", trace.trim_end().replace('\n', "\\n\\\n"));
    for body in [new, old] {
        let page = format!("<!DOCTYPE html>\n<script>{}</script>\n{body}</html>\n", "x".repeat(3 << 20));
        for page in [page.replace('\n', "\r\n"), page] {
            let source = open(page).unwrap();
            assert_eq!(read_all(&source).unwrap().0, lines(trace));
            assert!(source.about().notices.is_empty());
            assert_eq!(source.about().declared.wall_offsets[0].nanoseconds, 1_743_671_900_000_000_000);
        }
    }
    assert!(lines(trace)[0].contains(" org.example.shop:remote_service1-310 print: "));
    assert!(open("<html>hello</html>\n").err().unwrap().cause.contains("web page"));
}

#[test]
fn a_damaged_line_is_taken_neither_for_a_title_nor_for_a_part_of_the_event_before() {
    let (whole, damaged) = ("   a-1 [000] 1.000001: e: x\n", "   a-1 [0?0] 1.000002: e: x\n");
    for text in [[damaged, whole], [whole, damaged]] {
        let trace = open(text.concat()).unwrap();
        assert_eq!(read_all(&trace).unwrap().0, ["0 1000001000 a-1 e: x"]);
        assert!(trace.about().notices[0].starts_with("Skipped 1 line"));
    }
}

#[test]
fn a_slow_counter_shows_through_microseconds_but_a_period_of_whole_ticks_does_not() {
    let resolution = |ticks: fn(u64) -> u64| {
        let line =
            |number| format!("a-1 [000] {:.6}: cpu_idle: state=1\n", 1.0 + ticks(number) as f64 / 32_768.0);
        open(String::from_iter((0..60).map(line))).unwrap().about().clock.resolution
    };
    assert_eq!([resolution(|it| it * it / 2), resolution(|it| it * 32)], [31_535, 1000]);
}

#[test]
fn a_clock_that_advances_by_ticks_lags_by_two_of_them() {
    let resolution = |events_per_tick: u64| {
        let line = |number: u64| {
            let ticks = (number / events_per_tick).pow(2) / 7 + number / events_per_tick;
            format!("a-1 [000] {:.6}: cpu_idle: state=1\n", 1.0 + ticks as f64 * 0.004)
        };
        open(String::from_iter((0..200).map(line))).unwrap().about().clock.resolution / 1_000_000
    };
    // Events that never share a timestamp may be those of a periodic task.
    assert_eq!([3, 1].map(resolution), [8, 0]);
}

#[test]
fn instances_have_different_clocks_if_one_has_events_of_a_thread_that_by_another_is_asleep() {
    let is_doubted = |instance: &str, delay: u64| {
        let mut text = String::from("cpus=1\n");
        for start in (0..20).map(|number| 5_000_000 + number * 10_000) {
            let mut lines = [
                (start, "", "<idle>-0", "sched_switch: swapper/0:0 [120] R ==> app:7 [120]"),
                (start + 900, "", "app-7", "sched_switch: app:7 [120] S ==> swapper/0:0 [120]"),
                (start + 500 + delay, instance, "app-7", "tracing_mark_write: done"),
            ];
            lines.sort_unstable();
            for (time, instance, thread, body) in lines {
                let (comm, tid) = thread.split_once('-').unwrap();
                text += &format!("{instance:4} {comm:>16}-{tid:<5} [000] {:.6}: {body}\n", time as f64 / 1e6);
            }
        }
        open(text).unwrap().about().declared.doubt.is_some()
    };
    assert_eq!(
        [is_doubted("app:", 0), is_doubted("app:", 410), is_doubted("app:", 3_000)],
        [false, false, true]
    );
}
