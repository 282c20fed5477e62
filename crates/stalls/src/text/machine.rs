//! One machine's tables: its CPUs, what they lost time to, and its tasks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_event::SortShort;
use syncline_event::table::{Align, Table};
use syncline_event::text::{grouped, percent};
use syncline_execution::task_label;

use super::Page;
use crate::{Group, MachineReport, Part, Row, Share};

/// With more vCPUs than this, the causes are given for all of them together.
const MOST_VCPU_COLUMNS: usize = 4;
/// A cause is left out if it has less than one in this many of the lost time.
const LEAST_SHARE_SHOWN: u64 = 200;
const MOST_NAMES_IN_A_CELL: usize = 3;

/// What all vCPUs lost to one kind of cause.
#[derive(Default)]
struct Loss {
    length: u64,
    by_cpu: BTreeMap<usize, u64>,
    by_task: BTreeMap<String, u64>,
    exits: u64,
}

impl Page<'_> {
    pub(super) fn machine(&mut self, machine: &MachineReport) {
        let hosts =
            self.report.machines.iter().any(|it| it.traced && it.parent.as_ref() == Some(&machine.name));
        let bound = match machine.error {
            Some(0) => String::new(),
            error => format!(", {}", self.scale.bound(error)),
        };
        match &machine.parent {
            Some(parent) if machine.traced => {
                self.heading(&format!("{}, a guest of {parent}{bound}", machine.name))
            }
            Some(_) => self.heading(&format!("{}, from the host's trace alone{bound}", machine.name)),
            None => self.heading(&format!("{}{bound}", machine.name)),
        }
        if machine.parent.is_some() {
            self.vcpus(machine);
            self.losses(machine);
        } else {
            self.cpus(machine);
        }
        if machine.parent.is_some() || !hosts || self.style.host_tasks {
            self.tasks(machine);
        }
    }

    /// A few more than other tables, since a machine's CPUs are best seen together.
    fn top_cpus<'r>(&self, machine: &'r MachineReport, weight: fn(&Row) -> u64) -> (Vec<&'r Row>, usize) {
        let mut rows: Vec<&Row> = machine.cpus.iter().collect();
        rows.sort_short_by_key(|row| Reverse(weight(row)));
        rows.truncate(self.style.top.max(8));
        rows.sort_short_by_key(|row| row.cpu);
        let unshown = machine.cpus.len() - rows.len();
        (rows, unshown)
    }

    /// Left out if `optional` and zero throughout. `?` is a part that the events cannot tell.
    fn part(
        &self,
        table: &mut Table,
        rows: &[&Row],
        heading: &str,
        form: Form,
        part: fn(&Row) -> Option<u64>,
    ) {
        if form.optional && rows.iter().all(|row| part(row) == Some(0)) {
            return;
        }
        let cell = |row: &&Row| match part(row) {
            Some(0) if !form.optional && row.unhosted > 0 && row.parts.running == 0 => "?".into(),
            Some(length) if form.share => {
                format!("{} {:>4}", self.scale.figure(length), percent(length, row.total))
            }
            Some(length) => self.scale.figure(length),
            None => "?".into(),
        };
        table.column(Align::Right, heading, rows.iter().map(cell));
    }

    fn names(&self, names: impl IntoIterator<Item = (String, u64)>) -> String {
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_short_by_key(|&(_, length)| Reverse(length));
        let most = if self.style.top == usize::MAX { usize::MAX } else { MOST_NAMES_IN_A_CELL };
        let shown =
            names.iter().take(most).map(|(name, length)| format!("{name} {}", self.scale.figure(*length)));
        let more = (names.len() > most).then(|| format!("{} more", names.len() - most));
        shown.chain(more).collect::<Vec<_>>().join(", ")
    }

    fn cpus(&mut self, machine: &MachineReport) {
        let (rows, unshown) = self.top_cpus(machine, |row| row.parts.running);
        let mut table = Table::default();
        table.column(Align::Right, "CPU", rows.iter().map(|row| row.cpu.unwrap_or_default().to_string()));
        self.part(&mut table, &rows, "busy", SHARE, |row| Some(row.parts.running));
        self.part(&mut table, &rows, "idle", SHARE, |row| Some(row.parts.idle));
        self.part(&mut table, &rows, "in interrupts", OPTIONAL_SHARE, |row| row.interrupts.or(Some(0)));
        self.part(&mut table, &rows, "not recorded", OPTIONAL_SHARE, |row| Some(row.parts.not_recorded));
        let ran = rows.iter().map(|row| {
            let mut names = BTreeMap::<String, u64>::new();
            for ran in &row.ran {
                let name = ran
                    .guest
                    .as_ref()
                    .map_or_else(|| task_label(&ran.name, ran.tid), |it| format!("guest {it}"));
                *names.entry(name).or_default() += ran.length;
            }
            self.names(names)
        });
        table.column(Align::Left, "ran", ran);
        self.add(table, unshown);
    }

    fn vcpus(&mut self, machine: &MachineReport) {
        let (rows, unshown) = self.top_cpus(machine, |row| row.lost);
        let mut table = Table::default();
        table.column(Align::Right, "vCPU", rows.iter().map(|row| row.cpu.unwrap_or_default().to_string()));
        table.column(
            Align::Right,
            "thread",
            rows.iter().map(|row| row.tid.map_or("?".into(), |tid| tid.to_string())),
        );
        self.part(&mut table, &rows, "running", SHARE, |row| Some(row.parts.running));
        self.part(&mut table, &rows, "hypervisor", SHARE, |row| row.parts.hypervisor);
        self.part(&mut table, &rows, "preempted", SHARE, |row| row.parts.preempted);
        self.part(&mut table, &rows, "woken", SHARE, |row| row.parts.woken);
        self.part(&mut table, &rows, "late", OPTIONAL_SHARE, |row| Some(row.parts.late));
        self.part(&mut table, &rows, "halted", SHARE, |row| Some(row.parts.halted));
        self.part(&mut table, &rows, "not recorded", OPTIONAL_SHARE, |row| Some(row.parts.not_recorded));
        self.add(table, unshown);
    }

    fn losses(&mut self, machine: &MachineReport) {
        let mut kinds = BTreeMap::<(Part, String), Loss>::new();
        for (index, row) in machine.cpus.iter().enumerate() {
            for Share { cause, length, count } in &row.causes {
                let loss = kinds.entry((cause.part, cause.kind(machine.is_nested()))).or_default();
                loss.length += length;
                *loss.by_cpu.entry(index).or_default() += length;
                loss.exits += if cause.reason.is_some() || cause.interrupt.is_some() { *count } else { 0 };
                cause.who().into_iter().for_each(|who| *loss.by_task.entry(who).or_default() += length);
            }
        }
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_short_by_key(|((part, _), loss)| (*part, Reverse(loss.length)));
        let all: u64 = kinds.iter().map(|(_, loss)| loss.length).sum();
        let least = if self.style.top == usize::MAX { 0 } else { all / LEAST_SHARE_SHOWN };
        let of_each_part = kinds.chunk_by(|a, b| a.0.0 == b.0.0).flat_map(|kinds| self.top(kinds).0);
        let shown: Vec<_> = of_each_part.filter(|(_, loss)| loss.length >= least).collect();
        let (unshown, scale) = (kinds.len() - shown.len(), self.scale);
        let mut table = Table::default();
        table.column(Align::Left, "lost to", shown.iter().map(|((_, kind), _)| kind.clone()));
        table.column(Align::Right, "all", shown.iter().map(|(_, loss)| scale.figure(loss.length)));
        let has_columns = machine.cpus.len() > 1
            && (machine.cpus.len() <= MOST_VCPU_COLUMNS || self.style.top == usize::MAX);
        for (index, row) in machine.cpus.iter().enumerate().filter(|_| has_columns) {
            let heading = if machine.traced {
                format!("vCPU {}", row.cpu.unwrap_or_default())
            } else {
                format!("tid {}", row.tid.unwrap_or_default())
            };
            let lengths = shown.iter().map(|(_, loss)| loss.by_cpu.get(&index).copied().unwrap_or(0));
            table.column(Align::Right, &heading, lengths.map(|length| scale.figure(length)));
        }
        let details = shown.iter().map(|(_, loss)| match loss.exits {
            0 => self.names(loss.by_task.clone()),
            exits => format!("{} × {}", grouped(exits), scale.length(loss.length / exits)),
        });
        table.column(Align::Left, "", details);
        self.add(table, unshown);
    }

    fn tasks(&mut self, machine: &MachineReport) {
        let is_guest = machine.parent.is_some();
        let (idle, tasks): (Vec<&Row>, Vec<&Row>) = machine.tasks.iter().partition(|row| row.tid == Some(0));
        let (shown, unshown) = self.top(&tasks);
        let rows: Vec<&Row> = shown.iter().chain(&idle).copied().collect();
        let name = |row: &&Row| match row.members {
            _ if row.tid == Some(0) => "(no task)".into(),
            1 => task_label(&row.name, row.tid),
            threads => format!("{} ({threads} threads)", task_label(&row.name, row.tid)),
        };
        let mut table = Table::default();
        table.column(
            Align::Left,
            if self.report.group == Group::Process { "process" } else { "task" },
            rows.iter().map(name),
        );
        self.part(&mut table, &rows, "running", PLAIN, |row| Some(row.parts.running));
        self.part(&mut table, &rows, "in interrupts", OPTIONAL, |row| row.interrupts.or(Some(0)));
        self.part(&mut table, &rows, if is_guest { "lost" } else { "waited" }, PLAIN, |row| Some(row.lost));
        self.part(&mut table, &rows, "hypervisor", OPTIONAL, |row| row.parts.hypervisor);
        self.part(&mut table, &rows, "preempted", PLAIN, |row| row.parts.preempted);
        self.part(&mut table, &rows, "woken", PLAIN, |row| row.parts.woken);
        self.part(&mut table, &rows, "late", OPTIONAL, |row| Some(row.parts.late));
        self.part(&mut table, &rows, "queued", OPTIONAL, |row| Some(row.parts.queued));
        self.part(&mut table, &rows, "blocked", OPTIONAL, |row| Some(row.parts.blocked));
        self.part(&mut table, &rows, "not recorded", OPTIONAL, |row| Some(row.unhosted));
        let causes = rows.iter().map(|row| {
            let lost: Vec<&Share> =
                row.causes.iter().filter(|share| share.cause.part != Part::Queued).collect();
            self.main_cause(&machine.name, &lost)
        });
        table.column(Align::Left, "main cause", causes);
        self.add(table, unshown);
    }
}

#[derive(Clone, Copy)]
struct Form {
    /// With its percentage of the row.
    share: bool,
    optional: bool,
}

const PLAIN: Form = Form { share: false, optional: false };
const OPTIONAL: Form = Form { share: false, optional: true };
const SHARE: Form = Form { share: true, optional: false };
const OPTIONAL_SHARE: Form = Form { share: true, optional: true };
