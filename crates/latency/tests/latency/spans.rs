use syncline_latency::{
    BaselineError, By, Incomplete, Keep, Limit, Offer, Report, Request, SpanKind, offers,
};
use syncline_sim::state::{RUNNABLE, SLEEPING};
use syncline_sim::{MS, Scenario, Script, Timing, Vm, exit};
use syncline_timeline::Filter;

use crate::{Recording, machine, mark, requests};

fn marked(lines: &[(i64, i32, &str)]) -> Script {
    let mut trace = Script::kernel("trace.dat");
    lines.iter().for_each(|&(stamp, tid, text)| mark(&mut trace, stamp, 0, tid, text));
    trace
}

fn lengths(recording: &Recording, request: &Request) -> Vec<(String, u64)> {
    recording
        .collect(request)
        .unwrap()
        .spans
        .iter()
        .map(|span| (span.group.to_string(), span.length()))
        .collect()
}

#[test]
fn spans_with_a_missing_end_or_across_a_hole_are_counted_apart() {
    let mut trace = marked(&[
        (0, 1, "finish request 0"),
        (10, 1, "start request 1"),
        (20, 1, "start request 1"),
        (25, 1, "finish request 1"),
        (30, 1, "start request 2"),
    ]);
    mark(trace.lost(0, Some(3)), 90, 0, 1, "finish request 2");
    let found = Recording::of(trace).collect(&Request::of(requests())).unwrap();
    assert_eq!(
        found.spans.iter().map(|span| (span.summary().title(), span.length())).collect::<Vec<_>>(),
        [("request 1".into(), 5)]
    );
    assert_eq!(found.incomplete, Incomplete { no_begin: 1, no_end: 1, across_hole: 1 });
}

#[test]
fn two_threads_may_use_one_key_and_patterns_with_none_pair_within_a_thread() {
    let recording = Recording::of(marked(&[
        (0, 1, "start request 7 GET"),
        (10, 2, "start request 7 PUT"),
        (30, 1, "finish request 7"),
        (100, 2, "finish request 7"),
    ]));
    let between = |begin: &str, end: &str, by| Request {
        by: vec![by],
        ..Request::of(SpanKind::Between { begin: begin.into(), end: end.into() })
    };
    let by_verb =
        between(r"start request (\d+) (?<verb>\w+)", r"finish request (\d+)", By::Field("verb".into()));
    assert_eq!(lengths(&recording, &by_verb), [("PUT".into(), 90), ("GET".into(), 30)]);
    assert_eq!(
        lengths(&recording, &between("start", "finish", By::Cpu)),
        [("CPU 0".into(), 90), ("CPU 0".into(), 30)]
    );
    let typo = recording.collect(&Request { by: vec![By::Field("vreb".into())], ..by_verb }).unwrap_err();
    assert!(typo.to_string().contains("Did you mean `verb`"), "{typo}");
}

#[test]
fn a_timer_runs_from_when_it_was_due_even_if_the_trace_has_another_clock() {
    const OFFSET: i64 = 50_000_000_000;
    let mut trace = Script::kernel("trace.dat");
    trace.about.clock.kind = syncline_event::ClockKind::Local;
    // The second reading of the clock is stamped 7,000 late, which the first one's offset shows.
    for (start, late) in [(0, 0), (100_000, 7_000)] {
        trace
            .event(start, 0, 1, "timer:hrtimer_start")
            .int("hrtimer", 9)
            .int("expires", OFFSET + start + 10_000);
        trace.sched_switch(start + 100, 0, 1, SLEEPING, 0);
        let fired = start + 12_000 + late;
        trace
            .event(fired, 0, 0, "timer:hrtimer_expire_entry")
            .int("hrtimer", 9)
            .int("now", OFFSET + start + 12_000);
        trace.sched_waking(fired + 10, 0, 0, 1, 0).event(fired + 20, 0, 0, "timer:hrtimer_expire_exit");
        trace.sched_switch(fired + 500, 0, 0, RUNNABLE, 1);
    }
    mark(&mut trace, 200_000, 0, 1, "the end");
    let found = lengths(&Recording::of(trace), &Request::of(SpanKind::Timers));
    assert!(found[0].1.abs_diff(9_500) <= 100 && found[1].1 == 2_500, "{found:?}");
}

#[test]
fn system_calls_have_their_names_and_can_be_narrowed() {
    let mut trace = Script::kernel("trace.dat");
    trace.about.machine.architecture = Some("x86_64".into());
    trace.sys_exit(0, 0, 1, 0, 0).sys_enter(10, 0, 1, 74).sys_enter(20, 1, 2, 0).sys_exit(25, 1, 2, 0, -11);
    trace.sys_exit(90, 0, 1, 74, 0);
    let (recording, by_name) =
        (Recording::of(trace), Request { by: vec![By::Name], ..Request::of(SpanKind::Syscalls) });
    assert_eq!(lengths(&recording, &by_name), [("fsync".into(), 80), ("read".into(), 5)]);
    let failed = Filter { expression: Some("ret < 0".into()), ..Filter::default() };
    assert_eq!(lengths(&recording, &Request { filter: failed, ..by_name }), [("read".into(), 5)]);
}

/// As this format was first written. Every later release must read it.
const VERSION_1: &str = r#"{"syncline_latency": 1, "unit": "ns", "spans": {"kind": "between", "begin": "a", "end": "b"},
  "groups": [{"name": "", "count": 1, "total": 50, "min": 50, "median": 50, "p90": 50, "p99": 50, "p999": 50, "max": 50,
  "histogram": [], "worst": []}], "incomplete": {"no_begin": 0, "no_end": 0, "across_hole": 0}, "losses": 0}"#;

#[test]
fn limits_are_held_against_the_run_and_its_baseline() {
    let recording = Recording::of(marked(&[(0, 1, "start request 1"), (60, 1, "finish request 1")]));
    let report = Report::of(&recording.collect(&Request::of(requests())).unwrap(), &recording.alignment);
    let baseline = Report::from_json(format!("\u{feff}{VERSION_1}").as_bytes()).unwrap();
    let breaches = |limit: &str| {
        limit.parse::<Limit>().unwrap().breaches(&report, Some(&baseline), recording.alignment.unit).unwrap()
    };
    assert_eq!(breaches("p99>59ns"), ["p99 is 60 ns, over 59 ns."]);
    assert_eq!(breaches("max>+19%"), ["max rose from 50 ns to 60 ns, by more than 19%."]);
    assert!(
        ["p99>60ns", "max>+21%", "lost", "incomplete", "count<1"]
            .iter()
            .all(|limit| breaches(limit).is_empty())
    );
    let of_exits = Report { spans: SpanKind::Exits, ..baseline.clone() };
    assert!(matches!(report.check_baseline(&of_exits), Err(BaselineError::OtherKind(..))));
    assert!(matches!(Report::from_json(&br#"{"syncline_latency": 2}"#[..]), Err(BaselineError::TooNew(2))));
}

#[test]
fn a_scatter_keeps_the_longest_of_the_spans_that_would_share_a_dot() {
    let marks = [(0, 1000), (2_000, 1010), (4_000, 300), (20_000, 1005)]
        .into_iter()
        .flat_map(|(begin, length)| [(begin, 1, "start request 1"), (begin + length, 1, "finish request 1")]);
    let keep = Keep { scatter: Some(10_000), ..Keep::longest(1) };
    let found =
        Recording::of(marked(&Vec::from_iter(marks))).collect(&Request { keep, ..Request::of(requests()) });
    let found = found.unwrap();
    assert_eq!(Vec::from_iter(found.spans.iter().map(|span| span.length())), [1010, 1005, 300]);
    assert_eq!(found.count(), 4);
}

#[test]
fn an_exit_whose_entry_follows_a_loss_is_across_a_hole_even_if_no_exit_comes_later() {
    let incomplete = |has_entry: bool| {
        let mut trace = Script::kernel("host.dat");
        trace.sched_switch(0, 0, 0, RUNNABLE, 7).kvm_entry(10, 0, 7, 0).kvm_exit(20, 0, 7, 0, exit::HLT);
        trace.lost(0, Some(3));
        if has_entry {
            trace.kvm_entry(90, 0, 7, 0);
        }
        trace.kvm_entry(95, 1, 8, 1).sched_switch(100, 0, 7, SLEEPING, 0);
        Recording::of(trace).collect(&Request::of(SpanKind::Exits)).unwrap().incomplete
    };
    assert_eq!(incomplete(true), Incomplete { across_hole: 1, ..Incomplete::default() });
    assert_eq!(incomplete(false), Incomplete { no_end: 1, ..Incomplete::default() });
}

#[test]
fn the_list_of_kinds_has_the_system_calls_that_a_search_for_them_finds() {
    let lost = vec![5 * MS..6 * MS; 1];
    let host = Vm { lost, ..Vm::new("host", 2) };
    let run = Scenario { seed: 1, length: 40 * MS, timing: Timing::EMULATED, host }.run();
    let recording = Recording::new(run.inputs, vec![machine("host", None, &[])]);
    let all =
        recording.collect(&Request::of(SpanKind::Syscalls)).unwrap().lengths[""].distribution().unwrap();
    let offered = recording.with(|timeline, execution| offers(timeline, execution).unwrap());
    assert!(all.count > 20);
    assert_eq!(
        offered.last(),
        Some(&Offer { kind: SpanKind::Syscalls, count: all.count, median: all.median, max: all.max })
    );
}
