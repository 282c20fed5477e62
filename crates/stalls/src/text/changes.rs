//! The tables of a comparison with a baseline.

use syncline_event::table::{Align, Table};

use super::Page;
use crate::{Change, Scope};

impl Page<'_> {
    pub(super) fn changes(&mut self, changes: &[Change]) {
        self.out.summary += " Figures are in ms per recorded second.";
        for of_machine in changes.chunk_by(|a, b| a.machine == b.machine) {
            let machine = self.report.machines.iter().find(|it| it.label() == of_machine[0].machine);
            let Some(machine) = machine.filter(|_| of_machine.iter().any(|change| change.before.is_some()))
            else {
                let run = if machine.is_some() { "this run" } else { "the baseline" };
                self.heading(&format!("{} is only in {run}", of_machine[0].machine));
                continue;
            };
            self.heading(&of_machine[0].machine);
            let is_guest = machine.parent.is_some();
            for of_scope in of_machine.chunk_by(|a, b| a.scope == b.scope) {
                let heading = match (of_scope[0].scope, is_guest) {
                    (Scope::Part, true) => "all vCPUs",
                    (Scope::Part, false) => "all tasks",
                    (Scope::Cpu, false) => "busy",
                    (Scope::Cause, _) => "lost to",
                    (Scope::Cpu, true) | (Scope::Task, _) => "lost by",
                };
                self.change_table(heading, of_scope);
            }
        }
    }

    fn change_table(&mut self, heading: &str, changes: &[Change]) {
        let (shown, unshown) = if changes[0].scope == Scope::Part { (changes, 0) } else { self.top(changes) };
        let figure = |rate: Option<f64>| rate.map_or("?".into(), |rate| format!("{rate:.2}"));
        let ratio = |change: &Change| {
            let before = change.before.filter(|&before| before >= 0.005)?;
            Some(format!("{:+.0}%", change.difference()? * 100.0 / before))
        };
        let mut table = Table::default();
        table.column(Align::Left, heading, shown.iter().map(|change| change.name.clone()));
        table.column(Align::Right, "before", shown.iter().map(|change| figure(change.before)));
        table.column(Align::Right, "after", shown.iter().map(|change| figure(change.after)));
        let differences =
            shown.iter().map(|change| change.difference().map_or("?".into(), |it| format!("{it:+.2}")));
        table.column(Align::Right, "change", differences);
        table.column(Align::Right, "", shown.iter().map(|change| ratio(change).unwrap_or_default()));
        self.add(table, unshown);
    }
}
