//! Compact scheduler events. They do not name the running thread, so we track it for each CPU.

use syncline_event::{KindId, Tid};

use crate::budget::Budget;
use crate::fault::{Fault, Result};
use crate::kinds::Kinds;
use crate::proto::CompactSched;
use crate::row::{self, Cell};

const SWITCH: [&str; 7] =
    ["prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid", "next_prio"];
const WAKING: [&str; 4] = ["comm", "pid", "prio", "target_cpu"];

/// Who is on a CPU. Nothing is known at the start, or after a loss.
#[derive(Default)]
pub struct Running {
    pub tid: Option<Tid>,
    /// Its name and priority, if a switch brought it in.
    switched_in: Option<(Vec<u8>, i32)>,
}

impl Running {
    /// Notes the thread of an event that names one. Just after a switch, this can still be the previous thread.
    pub fn see(&mut self, tid: Option<Tid>) {
        if self.switched_in.is_none() {
            self.tid = tid;
        }
    }

    /// Notes a switch that is not in the compact form.
    pub fn see_switch_to(&mut self, tid: Tid) {
        *self = Self { tid: Some(tid), switched_in: None };
    }
}

pub struct Compact {
    columns: CompactSched,
    switch: Option<(KindId, [usize; 7])>,
    waking: Option<(KindId, [usize; 4])>,
}

impl Compact {
    pub fn new(columns: CompactSched, kinds: &mut Kinds, budget: &mut Budget) -> Result<Self> {
        let it = &columns;
        let switches = [
            it.switch_prev_state.len(),
            it.switch_next_pid.len(),
            it.switch_next_prio.len(),
            it.switch_next_comm_index.len(),
        ];
        let wakings = [
            it.waking_pid.len(),
            it.waking_target_cpu.len(),
            it.waking_prio.len(),
            it.waking_comm_index.len(),
        ];
        let mut comms = it.switch_next_comm_index.iter().chain(&it.waking_comm_index);
        if switches != [it.switch_timestamp.len(); 4]
            || wakings != [it.waking_timestamp.len(); 4]
            || comms.any(|&index| index as usize >= it.intern_table.len())
        {
            return Err(Fault::Damaged);
        }
        let switch = (switches[0] > 0).then(|| declare("sched_switch", SWITCH, kinds, budget)).transpose()?;
        let waking = (wakings[0] > 0).then(|| declare("sched_waking", WAKING, kinds, budget)).transpose()?;
        Ok(Self { columns, switch, waking })
    }

    pub fn switch_stamps(&self) -> impl Iterator<Item = u64> {
        sums(&self.columns.switch_timestamp)
    }

    pub fn waking_stamps(&self) -> impl Iterator<Item = u64> {
        sums(&self.columns.waking_timestamp)
    }

    /// The thread that a switch brings in, and its name.
    pub fn next(&self, at: usize) -> (Tid, &[u8]) {
        let it = &self.columns;
        (it.switch_next_pid[at], &it.intern_table[it.switch_next_comm_index[at] as usize])
    }

    pub fn fill_switch(&self, row: &mut Vec<u8>, at: usize, running: &mut Running) -> Option<KindId> {
        let ((kind, indices), (next, name), priority) =
            (self.switch?, self.next(at), self.columns.switch_next_prio[at]);
        let cells = [
            running.switched_in.as_ref().map(|(name, _)| Cell::Text(name)),
            running.tid.map(signed),
            running.switched_in.as_ref().map(|&(_, priority)| signed(priority)),
            Some(Cell::Signed(self.columns.switch_prev_state[at])),
            Some(Cell::Text(name)),
            Some(signed(next)),
            Some(signed(priority)),
        ];
        for (index, cell) in indices.into_iter().zip(cells) {
            cell.into_iter().for_each(|cell| row::push(row, index, cell));
        }
        let entered = running.switched_in.get_or_insert_default();
        name.clone_into(&mut entered.0);
        (entered.1, running.tid) = (priority, Some(next));
        Some(kind)
    }

    pub fn fill_waking(&self, row: &mut Vec<u8>, at: usize) -> Option<KindId> {
        let ((kind, indices), it) = (self.waking?, &self.columns);
        let name = Cell::Text(&it.intern_table[it.waking_comm_index[at] as usize]);
        let cells =
            [name, signed(it.waking_pid[at]), signed(it.waking_prio[at]), signed(it.waking_target_cpu[at])];
        indices.into_iter().zip(cells).for_each(|(index, cell)| row::push(row, index, cell));
        if let Some(&flags) = it.waking_common_flags.get(at) {
            row::push(row, row::FLAGS, Cell::Unsigned(flags.into()));
        }
        Some(kind)
    }
}

fn signed(number: i32) -> Cell<'static> {
    Cell::Signed(number.into())
}

fn sums(differences: &[u64]) -> impl Iterator<Item = u64> {
    differences.iter().scan(0u64, |sum, &difference| {
        *sum = sum.wrapping_add(difference);
        Some(*sum)
    })
}

fn declare<const N: usize>(
    name: &str,
    fields: [&str; N],
    kinds: &mut Kinds,
    budget: &mut Budget,
) -> Result<(KindId, [usize; N])> {
    let (kind, mut indices) = (kinds.named("sched", name.as_bytes(), budget)?, [0; N]);
    for (index, field) in indices.iter_mut().zip(fields) {
        *index = kinds.kernel_field(kind, field.as_bytes(), budget)?;
    }
    Ok((kind, indices))
}
