//! The kinds of track, the names that links know them by, and what each holds.

use std::collections::BTreeMap;

use syncline_event::{Domain, Tid};

use crate::Error;
use crate::grid::Offset;
use crate::index::piece::{Piece, Pieces, Role, Tag};
use crate::index::series::{Probe, Series};
use crate::index::spans::Spans;
use crate::index::states::{States, stolen};
use crate::index::table::Home;
use crate::stage::Stage;

#[derive(Clone, Debug, PartialEq)]
pub enum Track {
    Cpu {
        machine: usize,
        cpu: u32,
    },
    /// A guest's CPU above the threads that host it.
    Vcpu {
        machine: usize,
        cpu: u32,
    },
    Thread {
        machine: usize,
        tid: Tid,
    },
    /// An input's samples, user-space events or lines.
    Events {
        input: usize,
    },
    Field(Probe),
    Delay(Probe, Probe),
}

pub struct Content {
    pub rows: Vec<Row>,
    pub series: Option<Series>,
}

pub struct Row {
    pub name: String,
    pub detail: String,
    /// What was recorded.
    pub span: Option<(Offset, Offset)>,
    pub lanes: BTreeMap<Role, Spans>,
}

impl Row {
    fn new((name, detail): (String, String), span: Option<(Offset, Offset)>, layers: &[&Pieces]) -> Self {
        let mut lanes = BTreeMap::<Role, Spans>::new();
        for piece in layers.iter().flat_map(|layer| layer.iter()) {
            lanes.entry(piece.tag.role()).or_default().push(piece);
        }
        Self { name, detail, span, lanes }
    }
}

impl Track {
    pub fn parse(stage: &Stage, parts: &[String]) -> Result<Self, Error> {
        let machine = |name| stage.alignment.machines.iter().position(|machine| machine.name == name);
        let input = |name| stage.names.iter().position(|other| other == name);
        let probe = |name, event: &str, field: &str| {
            Some(Probe { input: input(name)?, event: event.into(), field: field.into() })
        };
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let parse = || {
            Some(match parts[..] {
                ["cpu", name, cpu] => Self::Cpu { machine: machine(name)?, cpu: cpu.parse().ok()? },
                ["vcpu", name, cpu] => Self::Vcpu { machine: machine(name)?, cpu: cpu.parse().ok()? },
                ["thread", name, tid] => Self::Thread { machine: machine(name)?, tid: tid.parse().ok()? },
                ["events", name] => Self::Events { input: input(name)? },
                ["field", name, event, field] => Self::Field(probe(name, event, field)?),
                ["delay", name, event, field, end_name, end_event, end_field] => {
                    Self::Delay(probe(name, event, field)?, probe(end_name, end_event, end_field)?)
                }
                _ => return None,
            })
        };
        parse().ok_or_else(|| Error::Question("These inputs have no such track.".into()))
    }

    /// The inverse of [`parse`](Self::parse).
    pub fn parts(&self, stage: &Stage) -> Vec<String> {
        let numbered = |kind: &str, machine: usize, number: String| {
            vec![kind.into(), stage.alignment.machines[machine].name.clone(), number]
        };
        let probed = |kind: &str, probes: &[&Probe]| {
            let parts =
                probes.iter().flat_map(|probe| [&stage.names[probe.input], &probe.event, &probe.field]);
            [kind.into()].into_iter().chain(parts.cloned()).collect()
        };
        match self {
            Self::Cpu { machine, cpu } => numbered("cpu", *machine, cpu.to_string()),
            Self::Vcpu { machine, cpu } => numbered("vcpu", *machine, cpu.to_string()),
            Self::Thread { machine, tid } => numbered("thread", *machine, tid.to_string()),
            Self::Events { input } => vec!["events".into(), stage.names[*input].clone()],
            Self::Field(probe) => probed("field", &[probe]),
            Self::Delay(start, end) => probed("delay", &[start, end]),
        }
    }

    /// Its name, and what follows that in smaller type.
    pub fn title(&self, states: &States) -> (String, String) {
        let stage = states.stage;
        match self {
            Self::Cpu { cpu, .. } | Self::Vcpu { cpu, .. } => (format!("CPU {cpu}"), String::new()),
            &Self::Thread { machine, tid } => (thread_name(states, machine, tid), tid.to_string()),
            Self::Events { input } => {
                let kind = match stage.inputs[*input].about().domain {
                    Domain::Log => "lines",
                    Domain::Kernel => "samples",
                    Domain::Capture => "packets",
                    Domain::User | Domain::Other => "events",
                };
                (stage.names[*input].clone(), kind.into())
            }
            Self::Field(probe) => (probe.field.clone(), probe.event.clone()),
            Self::Delay(start, end) => (format!("{} → {}", start.event, end.event), String::new()),
        }
    }

    /// Whose single events each row shows.
    pub fn homes(&self, stage: &Stage) -> Vec<Home> {
        match *self {
            Self::Cpu { machine, cpu } => vec![Home::Cpu { machine: machine as u32, cpu }],
            Self::Vcpu { machine, cpu } => {
                let host = stage
                    .host_thread(machine, cpu)
                    .map(|(host, tid)| Home::Thread { machine: host as u32, tid });
                [Home::Cpu { machine: machine as u32, cpu }].into_iter().chain(host).collect()
            }
            Self::Thread { machine, tid } => vec![Home::Thread { machine: machine as u32, tid }],
            Self::Events { input } => vec![Home::Input(input as u32)],
            Self::Field(_) | Self::Delay(..) => Vec::new(),
        }
    }

    pub fn content(&self, states: &States) -> Result<Content, Error> {
        let (stage, mut title) = (states.stage, self.title(states));
        let plot = |title, input, series| Content {
            rows: vec![Row::new(title, stage.span_of([input]), &[])],
            series: Some(series),
        };
        let rows = match *self {
            Self::Cpu { machine, cpu } => cpu_rows(states, title, machine, cpu, false),
            Self::Vcpu { machine, cpu } => cpu_rows(states, title, machine, cpu, true),
            Self::Thread { machine, tid } => {
                let own = states.of_thread(machine, tid);
                let hosts = states.of_hosts(machine, &own);
                vec![Row::new(title, states.span(machine), &[&own, &stolen(&own, &hosts)])]
            }
            Self::Events { input } => {
                vec![Row::new(title, stage.span_of([input]), &[&losses(stage, [input], None)])]
            }
            Self::Field(ref probe) => return Ok(plot(title, probe.input, Series::of_field(stage, probe)?)),
            Self::Delay(ref start, ref end) => {
                let (series, error) = Series::of_delay(stage, start, end)?;
                if start.input != end.input {
                    title.1 = error.map_or_else(
                        || "± unknown".into(),
                        |error| format!("±{}", stage.alignment.unit.bound(error)),
                    );
                }
                return Ok(plot(title, start.input, series));
            }
        };
        Ok(Content { rows, series: None })
    }
}

fn thread_name(states: &States, machine: usize, tid: Tid) -> String {
    let (stage, history) = (states.stage, states.history(machine));
    let listed = || stage.inputs_of(machine).find_map(|input| stage.inputs[input].source.thread_name(tid));
    history.last_life(tid).map(|life| history.thread(life).1).or_else(listed).unwrap_or("thread").into()
}

fn cpu_rows(
    states: &States,
    title: (String, String),
    machine: usize,
    cpu: u32,
    with_hosts: bool,
) -> Vec<Row> {
    let (stage, tasks) = (states.stage, states.of_cpu(machine, cpu));
    let always = Piece { start: Offset::MIN, end: Offset::MAX, tag: Tag::Running(cpu), cpu: Some(cpu) };
    let hosts = states.of_hosts(machine, &[always].into_iter().collect());
    let kernels =
        stage.inputs_of(machine).filter(|&input| stage.inputs[input].about().domain == Domain::Kernel);
    let layers = [&tasks, &stolen(&tasks, &hosts), &losses(stage, kernels, Some(cpu))];
    let mut rows = vec![Row::new(title, states.span(machine), &layers)];
    for (host, pieces) in hosts.iter().filter(|_| with_hosts) {
        let detail = match stage.host_thread(machine, cpu).filter(|(parent, _)| parent == host) {
            Some((_, tid)) => format!("{} {tid}", thread_name(states, *host, tid)),
            None => "the vCPU in use".into(),
        };
        let title = (stage.alignment.machines[*host].name.clone(), detail);
        rows.push(Row::new(title, states.span(*host), &[pieces]));
    }
    rows
}

/// When the inputs lost events, on `cpu` if one is given.
fn losses(stage: &Stage, inputs: impl IntoIterator<Item = usize>, cpu: Option<u32>) -> Pieces {
    let spans = inputs.into_iter().flat_map(|input| {
        let aligned = &stage.alignment.inputs[input];
        let here =
            aligned.survey.losses.iter().filter(move |loss| cpu.zip(loss.cpu).is_none_or(|(a, b)| a == b));
        here.filter_map(|loss| aligned.lost_span(loss))
    });
    let pieces = spans.map(|(from, to)| (stage.offset(from), stage.offset(to)));
    Pieces::sorted(pieces.map(|(from, to)| Piece::off_cpu(from, to.max(from + 1), Tag::Lost)).collect())
}
