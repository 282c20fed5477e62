//! A source's kinds of event. A kind gets only the fields that actually occur. Perfetto's `kvm_exit` message has
//! arm64's fields on every machine, and listing them would make every trace look like arm64.

use rustc_hash::FxHashMap;
use syncline_event::{EventKind, KindId};

use crate::budget::Budget;
use crate::fault::{Fault, Result};
use crate::limits;

#[derive(Default)]
pub struct Kinds {
    pub all: Vec<EventKind>,
    by_name: FxHashMap<Vec<u8>, KindId>,
    /// For each kind.
    fields: Vec<FxHashMap<Vec<u8>, usize>>,
}

impl Kinds {
    pub fn find(&self, name: &[u8]) -> Option<KindId> {
        self.by_name.get(name).copied()
    }

    /// The kind with this name, which is added if it is new.
    pub fn named(&mut self, system: &str, name: &[u8], budget: &mut Budget) -> Result<KindId> {
        if let Some(kind) = self.find(name) {
            return Ok(kind);
        }
        let kind = self.add(system, name, budget)?;
        self.by_name.insert(name.into(), kind);
        Ok(kind)
    }

    /// A kind that is not found by its name.
    pub fn add(&mut self, system: &str, name: &[u8], budget: &mut Budget) -> Result<KindId> {
        if self.all.len() == limits::KINDS {
            return Err(Fault::Refused(format!("it has more than {} kinds of event", limits::KINDS)));
        }
        budget.keep(system.len() + 2 * name.len())?;
        let name = String::from_utf8_lossy(name).into();
        self.all.push(EventKind { system: system.into(), name, fields: Vec::new() });
        self.fields.push(FxHashMap::default());
        Ok(self.all.len() as KindId - 1)
    }

    /// The index of a field, which is added if it is new. `None` if the kind has no room for it.
    pub fn field(&mut self, kind: KindId, name: &[u8], budget: &mut Budget) -> Result<Option<usize>> {
        let (indices, names) = (&mut self.fields[kind as usize], &mut self.all[kind as usize].fields);
        let known = indices.get(name).copied();
        if known.is_some() || names.len() == limits::FIELDS {
            return Ok(known);
        }
        budget.keep(2 * name.len())?;
        indices.insert(name.into(), names.len());
        names.push(String::from_utf8_lossy(name).into());
        Ok(Some(names.len() - 1))
    }

    /// Like [`field`](Self::field), but it refuses the trace if the kind has no room.
    pub fn kernel_field(&mut self, kind: KindId, name: &[u8], budget: &mut Budget) -> Result<usize> {
        let refusal = || Fault::Refused(format!("a kernel event has more than {} fields", limits::FIELDS));
        self.field(kind, name, budget)?.ok_or_else(refusal)
    }
}
