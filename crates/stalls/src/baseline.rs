//! What changed since an earlier report.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};
use syncline_event::SortShort;

use crate::{FORMAT_VERSION, Group, MachineReport, Parts, Report};

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is not the output of `syncline stalls --json`: {0}")]
    NotAReport(serde_json::Error),
    #[error("it has format version {0}, and this release reads up to {FORMAT_VERSION}")]
    TooNew(u32),
    #[error("its machines ({before}) are not this run's ({after}). `--name` renames one")]
    NoCommonMachine { before: String, after: String },
    #[error("only one of the two runs is grouped by process, so their tasks cannot be matched")]
    OtherGrouping,
}

/// One figure in two runs. Runs differ in length, so both are in milliseconds per recorded second.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub machine: String,
    pub scope: Scope,
    /// The part, the CPU, the cause or the task.
    pub name: String,
    /// `None` where that run could not tell, or lacks the machine or CPU.
    pub before: Option<f64>,
    pub after: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// A part of the time: of all vCPUs of a guest, or else of all tasks.
    Part,
    /// The time that one vCPU lost, or that a physical CPU was busy.
    Cpu,
    /// The time lost to one kind of cause.
    Cause,
    /// The time lost by the tasks of one name, since thread ids change from run to run.
    Task,
}

impl Change {
    pub fn difference(&self) -> Option<f64> {
        Some(self.after? - self.before?)
    }
}

type Figures = BTreeMap<(Scope, String), Option<f64>>;

impl Report {
    /// Reads what an earlier run wrote.
    pub fn from_json(json: impl Read) -> Result<Self, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            syncline_stalls: u32,
        }
        let json = serde_json::from_reader(BufReader::new(DecodeReaderBytes::new(json)));
        let json: serde_json::Value = json.map_err(BaselineError::NotAReport)?;
        match Versioned::deserialize(&json).map_err(BaselineError::NotAReport)?.syncline_stalls {
            version if version > FORMAT_VERSION => Err(BaselineError::TooNew(version)),
            _ => Self::deserialize(json).map_err(BaselineError::NotAReport),
        }
    }

    /// By machine and scope, and within those the greatest change first.
    pub fn changes_since(&self, baseline: &Self) -> Result<Vec<Change>, BaselineError> {
        let names = |report: &Self| report.machines.iter().map(MachineReport::label).collect::<Vec<_>>();
        let (before, after) = (names(baseline), names(self));
        if !after.iter().any(|name| before.contains(name)) {
            return Err(BaselineError::NoCommonMachine {
                before: before.join(", "),
                after: after.join(", "),
            });
        }
        let has_tasks = self.group != Group::Vcpu && baseline.group != Group::Vcpu;
        if has_tasks && (self.group == Group::Process) != (baseline.group == Group::Process) {
            return Err(BaselineError::OtherGrouping);
        }
        let mut changes = Vec::new();
        for name in after.iter().chain(before.iter().filter(|name| !after.contains(name))) {
            let [before, after] = [baseline, self].map(|report| {
                report
                    .machines
                    .iter()
                    .find(|machine| machine.label() == *name)
                    .map(|it| it.figures(has_tasks, report.syncline_stalls))
            });
            changes.extend(compare(name, before.as_ref(), after.as_ref()));
        }
        Ok(changes)
    }
}

fn compare(machine: &str, before: Option<&Figures>, after: Option<&Figures>) -> Vec<Change> {
    let mut keys: Vec<_> = before.into_iter().chain(after).flat_map(Figures::keys).collect();
    keys.sort_short();
    keys.dedup();
    let changes = keys.into_iter().map(|key @ (scope, name)| {
        let figure = |figures: Option<&Figures>| {
            let figures = figures?;
            // A cause or task that is absent lost nothing, provided that the run could have shown it.
            let tells_interrupts = || figures.get(&(Scope::Part, "late".into())).is_some_and(Option::is_some);
            let could_show = match scope {
                // Version 1 told neither these nor `late`.
                Scope::Cause if name.contains(", in ") && !tells_interrupts() => false,
                Scope::Cause => figures.iter().any(|((scope, part), rate)| {
                    *scope == Scope::Part && rate.is_some() && name.starts_with(part)
                }),
                Scope::Task => figures.keys().any(|(scope, _)| *scope == Scope::Task),
                Scope::Part | Scope::Cpu => false,
            };
            figures.get(key).copied().unwrap_or(could_show.then_some(0.0))
        };
        Change {
            machine: machine.into(),
            scope: *scope,
            name: name.clone(),
            before: figure(before),
            after: figure(after),
        }
    });
    let mut changes: Vec<Change> = changes.collect();
    let size = |change: &Change| change.difference().map_or(-1.0, f64::abs);
    changes.sort_short_by(|a, b| a.scope.cmp(&b.scope).then(size(b).total_cmp(&size(a))));
    changes
}

impl MachineReport {
    /// What it is matched by. A name that was made up for untraced guests says nothing of which they are.
    pub(crate) fn label(&self) -> String {
        let is_made_up = self.parent.as_ref().is_some_and(|host| {
            self.name.strip_prefix(host).is_some_and(|rest| rest.starts_with(['/', '\'']))
        });
        if self.traced || !is_made_up {
            return self.name.clone();
        }
        let threads: Vec<String> = self.cpus.iter().filter_map(|row| Some(row.tid?.to_string())).collect();
        format!("{} (threads {})", self.name, threads.join(", "))
    }

    fn figures(&self, has_tasks: bool, version: u32) -> Figures {
        let recorded = |row: &crate::Row| row.total.saturating_sub(row.parts.not_recorded) as f64;
        let per_second = |length: u64, of: f64| (of > 0.0).then(|| length as f64 * 1000.0 / of);
        let mean = self.cpus.iter().map(recorded).sum::<f64>() / self.cpus.len().max(1) as f64;
        let mut figures = Figures::new();
        let mut add = |scope, name: &str, rate: Option<f64>| {
            let sum = figures.entry((scope, name.into())).or_insert(Some(0.0));
            *sum = sum.zip(rate).map(|(sum, rate)| sum + rate);
        };
        let is_guest = self.parent.is_some();
        for row in if is_guest { &self.cpus } else { &self.tasks } {
            let Parts { running, hypervisor, preempted, woken, late, halted, .. } = row.parts;
            let of_all = [("running", Some(running)), ("preempted", preempted), ("woken", woken)];
            let of_guests = [
                ("hypervisor", hypervisor),
                ("late", Some(late).filter(|_| version > 1)),
                ("halted", Some(halted)),
            ];
            for (name, length) in of_all.into_iter().chain(of_guests.into_iter().filter(|_| is_guest)) {
                add(Scope::Part, name, length.and_then(|length| per_second(length, mean)));
            }
            for share in &row.causes {
                add(Scope::Cause, &share.cause.kind(self.is_nested()), per_second(share.length, mean));
            }
        }
        for row in &self.cpus {
            let (kind, length) = if is_guest { ("vCPU", row.lost) } else { ("CPU", row.parts.running) };
            add(
                Scope::Cpu,
                &format!("{kind} {}", row.cpu.unwrap_or_default()),
                per_second(length, recorded(row)),
            );
        }
        for row in self.tasks.iter().filter(|_| has_tasks) {
            add(Scope::Task, &row.name, per_second(row.lost, mean));
        }
        figures
    }
}
