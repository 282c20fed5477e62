use std::collections::BTreeMap;
use std::path::Path;

use syncline_event::Input;
use syncline_execution::{Execution, Index, Period};
use syncline_export::{Summary, write_perfetto};
use syncline_latency::{Explainer, Span};
use syncline_sim::{ClockModel, MS, SECOND, Scenario, Script, Vm, exit, state};
use syncline_timeline::{Filter, Timeline};

use crate::{ERROR, side_by_side, truly_aligned};

/// A protocol buffer, with Perfetto's field numbers spelled out again at each use.
#[derive(Clone, Copy)]
pub struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    fn varint(&mut self) -> u64 {
        let length = self.0.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        let bytes = self.0.split_off(..length).unwrap();
        bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
    }

    /// Each value of a field: a number, and the bytes that it is the length of.
    fn values(mut self, field: u64) -> Vec<(u64, Self)> {
        let mut values = Vec::new();
        while !self.0.is_empty() {
            let tag = self.varint();
            assert!(matches!(tag & 7, 0..=2));
            let number = match tag & 7 {
                1 => u64::from_le_bytes(self.0.split_off(..8).unwrap().try_into().unwrap()),
                _ => self.varint(),
            };
            let bytes = self.0.split_off(..if tag & 7 == 2 { number as usize } else { 0 }).unwrap();
            values.extend((tag >> 3 == field).then_some((number, Self(bytes))));
        }
        values
    }

    pub fn all(self, path: &[u64]) -> Vec<Self> {
        let within = |messages: Vec<Self>, &field| {
            messages.iter().flat_map(|outer| outer.values(field)).map(|value| value.1).collect()
        };
        path.iter().fold(vec![self], within)
    }

    pub fn number(self, field: u64) -> Option<i64> {
        self.values(field).pop().map(|value| value.0 as i64)
    }

    pub fn text(self, field: u64) -> Option<&'a str> {
        self.values(field).pop().map(|value| str::from_utf8(value.1.0).unwrap())
    }

    /// The time, the type and the body of each event on the track with this name.
    pub fn track(self, name: &str) -> Vec<(i64, i64, Self)> {
        let track = self.all(&[1, 60]).into_iter().find(|track| track.text(2) == Some(name));
        let uuid = track.unwrap_or_else(|| panic!("no track is called {name}")).number(1);
        let on_track = |packet: Self| {
            let event = packet.all(&[11]).pop().filter(|event| event.number(11) == uuid)?;
            Some((packet.number(8)?, event.number(9)?, event))
        };
        self.all(&[1]).into_iter().filter_map(on_track).collect()
    }

    /// Each slice's start, end and name.
    fn slices(self, track: &str) -> Vec<(i64, i64, &'a str)> {
        let slice = |pair: &[(i64, i64, Self)]| {
            assert_eq!((pair[0].1, pair[1].1), (1, 2));
            (pair[0].0, pair[1].0, pair[0].2.text(23).unwrap())
        };
        self.track(track).chunks(2).map(slice).collect()
    }

    /// The times of each machine's ftrace events, or of those that have the message `only`.
    fn kernel_times(self, only: Option<u64>) -> BTreeMap<i64, Vec<i64>> {
        let mut times: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for packet in self.all(&[1]) {
            for event in packet
                .all(&[1, 2])
                .iter()
                .filter(|event| only.is_none_or(|only| event.number(only).is_some()))
            {
                times.entry(packet.number(98).unwrap_or(0)).or_default().extend(event.number(1));
            }
        }
        times.values_mut().for_each(|times| times.sort_unstable());
        times
    }
}

pub fn export(
    inputs: &[Input],
    alignment: &syncline_align::Alignment,
    filter: &Filter,
) -> (Vec<u8>, Summary) {
    let (timeline, mut bytes) = (Timeline::new(inputs, alignment).unwrap(), Vec::new());
    let summary = write_perfetto(&timeline, &timeline.select(filter).unwrap(), &[], &mut bytes).unwrap();
    (bytes, summary)
}

#[test]
fn every_kernel_event_is_on_its_machine_at_its_time() {
    let recording =
        Scenario::pair(1, 10 * MS, Vm { clock: ClockModel::at(SECOND), ..Vm::new("web", 2) }).run();
    let alignment = truly_aligned(&recording.inputs, &recording.truths);
    let (bytes, summary) = export(&recording.inputs, &alignment, &Filter::default());
    let trace = Message(&bytes);
    assert_eq!(trace.all(&[1])[0].number(98), None);
    assert!(summary.notices.is_empty());
    for (index, truth) in recording.truths.iter().enumerate() {
        let mut times = truth.stamps.clone();
        times.sort_unstable();
        assert_eq!(trace.kernel_times(None)[&(index as i64)], times);
        let switch =
            recording.inputs[index].about().kinds.iter().position(|kind| kind.name == "sched_switch");
        let switches = alignment.inputs[index].survey.events_by_kind[switch.unwrap()];
        assert_eq!(trace.kernel_times(Some(4))[&(index as i64)].len() as u64, switches);
    }
    let bound: Vec<_> =
        trace.track("error bound of web.dat").iter().map(|point| point.2.number(30)).collect();
    assert_eq!((ERROR, bound), (1234, vec![Some(1300)]));
}

fn host_and_guest() -> (Vec<Input>, syncline_align::Alignment) {
    let (mut host, mut guest) = (Script::kernel("host.dat"), Script::kernel("web.dat"));
    host.thread(9, "hog").sched_switch(10, 0, 0, state::RUNNABLE, 7).kvm_entry(20, 0, 7, 0);
    host.kvm_exit(30, 0, 7, 0, exit::EXTERNAL_INTERRUPT).sched_switch(40, 0, 7, state::PREEMPTED, 9);
    host.sched_waking(45, 0, 9, 7, 0).sched_switch(50, 0, 9, state::SLEEPING, 7);
    host.sched_switch(60, 0, 7, state::SLEEPING, 0).sched_waking(70, 0, 0, 7, 0);
    host.sched_switch(80, 0, 0, state::RUNNABLE, 7).kvm_entry(85, 0, 7, 0).sched_waking(86, 0, 7, 9, 0);
    host.lost(0, Some(5)).kvm_entry(200, 0, 7, 0).kvm_exit(210, 0, 7, 0, exit::HLT);
    guest.thread(3, "nginx").sched_switch(25, 0, 0, state::RUNNABLE, 3).sys_enter(27, 0, 3, 1);
    let inputs = vec![host.input(), guest.input()];
    let mut alignment = side_by_side(&inputs);
    let mut web = alignment.machines[0].clone();
    (web.name, web.parent, web.vcpus) = ("web".into(), Some(0), vec![(0, 7)]);
    alignment.machines.push(web);
    alignment.inputs[1].machine = 1;
    (inputs, alignment)
}

#[test]
fn a_vcpu_shows_both_levels_and_stops_where_nothing_is_known() {
    let (inputs, alignment) = host_and_guest();
    let (bytes, _) = export(&inputs, &alignment, &Filter::default());
    let expected = [
        (10, 20, "in host"),
        (20, 30, "in guest"),
        (30, 40, "exit: EXTERNAL_INTERRUPT"),
        (40, 50, "preempted by hog"),
        (50, 60, "exit: EXTERNAL_INTERRUPT"),
        (60, 70, "asleep"),
        (70, 80, "waiting for a CPU"),
        (80, 85, "exit: EXTERNAL_INTERRUPT"),
        (85, 86, "in guest"),
    ];
    assert_eq!(Message(&bytes).slices("web vCPU 0: host thread 7"), expected);
    assert_eq!(Message(&bytes).slices("web vCPU 0: task"), [(25, 27, "nginx")]);
    assert_eq!(Message(&bytes).slices("host.dat, CPU 0"), [(86, 200, "5 events lost")]);
}

#[test]
fn a_critical_path_is_one_flow_through_its_threads() {
    let mut trace = Script::kernel("trace.dat");
    trace.thread(1, "client").thread(2, "server").sched_switch(0, 0, 0, state::RUNNABLE, 1);
    trace.sched_waking(100, 0, 1, 2, 0).sched_switch(100, 0, 1, state::SLEEPING, 2);
    trace.sched_waking(800, 0, 2, 1, 0).sched_switch(800, 0, 2, state::SLEEPING, 1);
    trace.sched_switch(900, 0, 1, state::SLEEPING, 0);
    let inputs = [trace.input()];
    let alignment = side_by_side(&inputs);
    let (timeline, index) =
        (Timeline::new(&inputs, &alignment).unwrap(), Index::build(&inputs, &alignment).unwrap());
    let execution = Execution::new(&inputs, &alignment, &index);
    let span =
        Span::of_thread(execution, 0, 1, Period::new(syncline_clock::Time(0), syncline_clock::Time(900)))
            .unwrap();
    let (path, mut bytes) =
        (Explainer::new(&timeline, execution).unwrap().explain(&span).unwrap(), Vec::new());
    write_perfetto(&timeline, &Default::default(), &[path], &mut bytes).unwrap();
    let [client, server] = ["client-1", "server-2"].map(|it| format!("{}: {it}", alignment.machines[0].name));
    assert_eq!(Message(&bytes).slices(&client), [(0, 100, "running"), (800, 900, "running")]);
    assert_eq!(Message(&bytes).slices(&server), [(100, 800, "running")]);
    let flow = |track| Message(&bytes).track(track)[0].2.number(47).unwrap();
    assert_eq!(flow(&client), flow(&server));
}

#[test]
fn some_of_the_switches_draw_no_tracks() {
    let (inputs, alignment) = host_and_guest();
    let (bytes, summary) =
        export(&inputs, &alignment, &Filter { threads: vec!["7".into()], ..Filter::default() });
    assert!(Message(&bytes).kernel_times(Some(4)).is_empty());
    assert!(Message(&bytes).slices("web vCPU 0: host thread 7").is_empty());
    assert_eq!(Message(&bytes).kernel_times(None)[&0].len() as u64, summary.events);
    assert!(summary.notices[0].contains("no scheduling tracks"));
}

#[test]
fn two_traces_of_one_kernel_draw_its_scheduling_once() {
    let script = |name, count| {
        let mut script = Script::kernel(name);
        for turn in 0..count {
            script.sched_switch(10 + 10 * turn, 0, turn as i32, 0, turn as i32 + 1);
        }
        script.input()
    };
    let inputs = [script("short.dat", 2), script("long.dat", 3)];
    let (bytes, _) = export(&inputs, &side_by_side(&inputs), &Filter::default());
    assert_eq!(Message(&bytes).kernel_times(Some(4))[&0], [10, 20, 30]);
}

#[test]
fn user_events_and_logs_keep_their_fields_even_before_zero() {
    let (mut app, mut log) = (Script::user("logs/ust"), Script::log("logs/app.log"));
    app.thread(5, "worker").process(5, 4).event(30, 0, 5, "shop:begin").int("id", -3);
    app.event(None, 0, 5, "shop:timeless");
    let long = "é".repeat(20_000);
    log.line(-20, None, &long);
    let inputs = [app.input(), log.input()];
    let (bytes, summary) = export(&inputs, &side_by_side(&inputs), &Filter::default());
    let trace = Message(&bytes);
    let thread = trace.all(&[1, 60, 4])[0];
    assert_eq!((thread.number(1), thread.number(2), thread.text(5)), (Some(4), Some(5), None));
    assert_eq!(trace.all(&[1, 2, 2])[0].text(2), Some("worker"));
    let begin = trace.all(&[1, 11]).into_iter().find(|event| event.text(23) == Some("shop:begin")).unwrap();
    assert_eq!((begin.all(&[4])[0].text(10), begin.all(&[4])[0].number(4)), (Some("id"), Some(-3)));
    let (time, _, mark) = trace.track("app.log")[0];
    assert_eq!((time, mark.text(23)), (SECOND - 20, Some(&long[..120])));
    assert_eq!(trace.all(&[1, 39, 1])[0].text(8), Some(&*long));
    assert_eq!((summary.events, summary.notices.len()), (2, 2));
}

#[test]
fn samples_have_their_call_chains() {
    let path = Path::new("../../samples/perf-tod/perf.data");
    let inputs = syncline_input::open(&[path], &Default::default()).unwrap();
    let alignment = side_by_side(&inputs);
    let mut expected = Vec::new();
    let collect = |entry: syncline_timeline::Entry| {
        let offsets: Vec<_> = entry
            .source()
            .stack(entry.event)
            .iter()
            .rev()
            .map(|frame| frame.module_offset.unwrap_or(frame.address) as i64)
            .collect();
        expected
            .extend((entry.kind().name == "cpu-clock").then_some((entry.placed.unwrap().time.0, offsets)));
        Ok::<(), syncline_event::ReadError>(())
    };
    Timeline::new(&inputs, &alignment).unwrap().visit(&Default::default(), collect).unwrap();

    let (bytes, _) = export(&inputs, &alignment, &Filter::default());
    let (mut frames, mut stacks, mut found) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for packet in Message(&bytes).all(&[1]) {
        frames.extend(
            packet.all(&[12, 6]).iter().map(|frame| (frame.number(1).unwrap(), frame.number(4).unwrap())),
        );
        for stack in packet.all(&[12, 7]) {
            let offsets: Vec<_> = stack.values(2).iter().map(|id| frames[&(id.0 as i64)]).collect();
            stacks.insert(stack.number(1), offsets);
        }
        found.extend(
            packet
                .all(&[66])
                .iter()
                .map(|sample| (packet.number(8).unwrap(), stacks[&sample.number(4)].clone())),
        );
    }
    assert!(expected.iter().any(|(_, offsets)| offsets.len() > 2));
    assert!(found == expected);
}
