//! The kinds of track, and the names that links and people know them by.

use syncline_event::{Domain, Tid};
use syncline_execution::Model;

use crate::Error;
use crate::aligned_inputs::AlignedInputs;
use crate::index::series::Probe;
use crate::index::table::Home;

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
    /// An input's spans or slices that begin on one thread. `owner` is its id, or else a name.
    Slices {
        input: usize,
        owner: String,
    },
    Field(Probe),
    Delay(Probe, Probe),
}

impl Track {
    pub fn parse(shown: &AlignedInputs, parts: &[String]) -> Result<Self, Error> {
        let machine = |name| shown.machine_named(name);
        let input = |name| shown.names.iter().position(|other| other == name);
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
                ["slices", name, owner] => Self::Slices { input: input(name)?, owner: owner.into() },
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
    pub fn parts(&self, shown: &AlignedInputs) -> Vec<String> {
        let numbered = |kind: &str, machine: usize, number: String| {
            vec![kind.into(), shown.alignment.machines[machine].name.clone(), number]
        };
        let probed = |kind: &str, probes: &[&Probe]| {
            let parts =
                probes.iter().flat_map(|probe| [&shown.names[probe.input], &probe.event, &probe.field]);
            [kind.into()].into_iter().chain(parts.cloned()).collect()
        };
        match self {
            Self::Cpu { machine, cpu } => numbered("cpu", *machine, cpu.to_string()),
            Self::Vcpu { machine, cpu } => numbered("vcpu", *machine, cpu.to_string()),
            Self::Thread { machine, tid } => numbered("thread", *machine, tid.to_string()),
            Self::Events { input } => vec!["events".into(), shown.names[*input].clone()],
            Self::Slices { input, owner } => {
                vec!["slices".into(), shown.names[*input].clone(), owner.clone()]
            }
            Self::Field(probe) => probed("field", &[probe]),
            Self::Delay(start, end) => probed("delay", &[start, end]),
        }
    }

    /// Its name, and what follows that in smaller type.
    pub fn title(&self, shown: &AlignedInputs) -> Result<(String, String), Error> {
        let outline = shown.outline()?;
        let source = |probe: &Probe| {
            let machine = shown.alignment.inputs[probe.input].machine;
            let name = &shown.alignment.machines[machine].name;
            if shown.inputs_of(machine).count() == 1 {
                name.clone()
            } else {
                format!("{name}'s {}", shown.names[probe.input])
            }
        };
        Ok(match self {
            Self::Cpu { cpu, .. } | Self::Vcpu { cpu, .. } => (format!("CPU {cpu}"), String::new()),
            &Self::Thread { machine, tid } => (thread_name(shown, outline, machine, tid), tid.to_string()),
            Self::Events { input } => {
                let kind = match shown.inputs[*input].about().domain {
                    Domain::Log => "lines",
                    Domain::Kernel => "samples",
                    Domain::Capture => "packets",
                    Domain::User | Domain::Other => "events",
                };
                (shown.names[*input].clone(), kind.into())
            }
            Self::Slices { input, owner } => {
                let machine = shown.alignment.inputs[*input].machine;
                let thread =
                    owner.parse().map(|tid| format!("{} {tid}", thread_name(shown, outline, machine, tid)));
                let name =
                    thread.unwrap_or_else(|_| if owner.is_empty() { "spans".into() } else { owner.clone() });
                (name, shown.names[*input].clone())
            }
            Self::Field(probe) => (probe.field.clone(), format!("{} in {}", probe.event, source(probe))),
            Self::Delay(start, end) => {
                let sources = if start.input == end.input {
                    format!("in {}", source(start))
                } else {
                    format!("{} → {}", source(start), source(end))
                };
                (format!("{} → {}", start.event, end.event), sources)
            }
        })
    }

    /// Whether it shows what a CPU or a thread did.
    pub fn shows_model(&self) -> bool {
        matches!(self, Self::Cpu { .. } | Self::Vcpu { .. } | Self::Thread { .. })
    }

    /// Whose single events each row shows.
    pub fn homes(&self, shown: &AlignedInputs) -> Vec<Home> {
        match *self {
            Self::Cpu { machine, cpu } => vec![Home::Cpu { machine: machine as u32, cpu }],
            Self::Vcpu { machine, cpu } => {
                let host = shown
                    .host_thread(machine, cpu)
                    .map(|(host, tid)| Home::Thread { machine: host as u32, tid });
                [Home::Cpu { machine: machine as u32, cpu }].into_iter().chain(host).collect()
            }
            Self::Thread { machine, tid } => vec![Home::Thread { machine: machine as u32, tid }],
            Self::Events { input } => vec![Home::Input(input as u32)],
            Self::Slices { .. } | Self::Field(_) | Self::Delay(..) => Vec::new(),
        }
    }
}

fn thread_name(shown: &AlignedInputs, outline: &Model, machine: usize, tid: Tid) -> String {
    let history = outline.history(machine);
    let listed = || shown.inputs_of(machine).find_map(|input| shown.inputs[input].source.thread_name(tid));
    history.last_life(tid).map(|life| history.thread(life).1).or_else(listed).unwrap_or("thread").into()
}
