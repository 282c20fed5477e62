use syncline_align::{Aligned, Alignment, Finding, Machine, Unit, WallClock};
use syncline_clock::{Chain, Curve, Link, Ticks, Time};
use syncline_event::{Input, Survey, Tid};
use syncline_execution::{Execution, Index, Model, Period};
use syncline_sim::Script;
use syncline_stalls::{MachineReport, Query, Report, Row};

/// The bound that every guest's events are given.
pub const GUEST_ERROR: u64 = 3;

pub fn machine(name: &str, parent: Option<usize>, vcpus: &[(u32, Tid)]) -> Machine {
    Machine { name: name.into(), parent, vcpus: vcpus.into() }
}

pub fn model_of_inputs(inputs: &[Input], machines: Vec<Machine>) -> Model {
    model_of_all_time(inputs, &alignment_of(inputs, machines))
}

pub fn model_of_all_time(inputs: &[Input], alignment: &Alignment) -> Model {
    let index = Index::build(inputs, alignment).unwrap();
    Execution::new(inputs, alignment, &index).window(Period::ALWAYS).unwrap()
}

/// One input for each machine, all stamped on the timeline's clock.
pub fn alignment_of(inputs: &[Input], machines: Vec<Machine>) -> Alignment {
    let aligned = inputs.iter().enumerate().map(|(machine, input)| {
        let error = GUEST_ERROR as i64;
        let chain = if machine == 0 {
            Chain::default()
        } else {
            Link::within(Curve::offset(0), Ticks(error), Ticks(error)).into()
        };
        let survey = Survey::of(&*input.source).unwrap();
        Aligned {
            machine,
            survey,
            placement: chain.into(),
            finding: Finding::default(),
            threads: Default::default(),
            block_threads: None,
        }
    });
    Alignment {
        unit: Unit::Nanoseconds,
        reference: 0,
        machines,
        inputs: aligned.collect(),
        wall: WallClock::default(),
    }
}

pub fn model(traces: impl IntoIterator<Item = (Script, Machine)>) -> Model {
    let (inputs, machines): (Vec<_>, _) = traces.into_iter().map(|(script, it)| (script.input(), it)).unzip();
    model_of_inputs(&inputs, machines)
}

/// An event that says nothing but that the trace was running.
pub fn mark(script: &mut Script, stamp: i64, cpu: u32, tid: Tid) {
    script.event(stamp, cpu, tid, "ftrace:print");
}

pub fn between(start: i64, end: i64) -> Query<'static> {
    Query { ranges: Some(vec![Time(start)..=Time(end)]), ..Query::default() }
}

pub fn section<'a>(report: &'a Report, name: &str) -> &'a MachineReport {
    report.machines.iter().find(|machine| machine.name == name).unwrap()
}

pub fn task<'a>(report: &'a Report, machine: &str, name: &str) -> &'a Row {
    section(report, machine).tasks.iter().find(|row| row.name == name).unwrap()
}

/// The parts that are not zero, as `running 100, woken ?`.
pub fn parts(row: &Row) -> String {
    let serde_json::Value::Object(parts) = serde_json::to_value(row.parts).unwrap() else { unreachable!() };
    let shown =
        parts.iter().filter(|(_, length)| **length != 0).map(|(name, length)| format!("{name} {length}"));
    shown.collect::<Vec<_>>().join(", ").replace("null", "?")
}

pub fn causes(report: &Report, machine: &str, row: &Row) -> Vec<String> {
    row.causes
        .iter()
        .map(|share| format!("{} {}", share.length, report.describe(machine, &share.cause)))
        .collect()
}
