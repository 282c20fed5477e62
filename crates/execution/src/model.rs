//! All machines together, during one period.

use syncline_align::Unit;

use crate::{Cpu, Identity, Machine, Period, Task, Vm};

/// What every machine did during a period. It answers any question about that without the inputs.
///
/// Its tracks go on beyond the period, but there they show only what is needed to explain the period itself.
#[derive(Clone, Debug)]
pub struct Model {
    pub unit: Unit,
    pub period: Period,
    /// As in the alignment: a host comes before its guests.
    pub machines: Vec<Machine>,
    pub vms: Vec<Vm>,
}

impl Model {
    /// A machine, its host, and so on outwards.
    pub fn levels(&self, machine: usize) -> impl Iterator<Item = &Machine> {
        std::iter::successors(Some(machine), |&index| self.machines[index].parent)
            .map(|index| &self.machines[index])
    }

    /// The greatest bound on the events of a machine and its hosts. `None` if there is none.
    pub fn error(&self, machine: usize, spans: &[Period]) -> Option<u64> {
        let errors = self.levels(machine).flat_map(|level| spans.iter().map(|&span| level.error(span)));
        Some(errors.max().unwrap_or(0)).filter(|&error| error != u64::MAX)
    }

    /// The traced guest, and its CPU, that a host's thread runs.
    #[inline]
    pub fn guest_cpu(&self, thread: &Task) -> Option<(usize, u32, &Cpu)> {
        let (vm, cpu) = thread.vcpu?;
        let Identity::Traced(guest) = self.vms[vm].identity else { return None };
        Some((guest, cpu, self.machines.get(guest)?.cpus.get(&cpu)?))
    }
}
