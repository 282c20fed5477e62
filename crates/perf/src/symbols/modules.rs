//! The files and other pieces of code that a recording mentions.

use std::ops::Index;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::BuildId;
use super::elf::Binary;
use super::kallsyms::Anchor;

const KERNEL: &str = "[kernel.kallsyms]";

#[derive(Clone, Copy)]
pub struct ModuleId(usize);

pub enum Code {
    Binary(OnceLock<Option<Binary>>),
    Kernel,
    /// With the name that kallsyms gives it.
    KernelModule(String),
    /// One function that the kernel made while it ran, such as a BPF program.
    Generated,
}

pub struct Module {
    pub name: String,
    pub build_id: Option<BuildId>,
    pub code: Code,
}

#[derive(Default)]
pub struct Modules {
    list: Vec<Module>,
    known: FxHashMap<(String, Option<BuildId>), ModuleId>,
    pub(super) anchor: Option<Anchor>,
}

impl Modules {
    pub fn binary(&mut self, path: &str, build_id: Option<BuildId>) -> ModuleId {
        self.intern(path, build_id, Code::Binary(OnceLock::new()))
    }

    /// The kernel's own mapping has a symbol after its name, and that symbol's address as its offset.
    pub fn in_kernel(&mut self, name: &str, build_id: Option<BuildId>, offset: u64) -> ModuleId {
        if let Some(symbol) = name.strip_prefix(KERNEL) {
            if !symbol.is_empty() && offset != 0 {
                self.anchor = Some(Anchor { symbol: symbol.to_owned(), address: offset });
            }
            return self.intern(KERNEL, build_id, Code::Kernel);
        }
        // Either `/lib/modules/6.1.0/kvm-amd.ko.xz` or `[kvm_amd]`.
        let stem = name.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or(name);
        self.intern(name, build_id, Code::KernelModule(stem.trim_matches(['[', ']']).replace('-', "_")))
    }

    pub fn generated(&mut self, name: &str) -> ModuleId {
        self.intern(name, None, Code::Generated)
    }

    fn intern(&mut self, name: &str, build_id: Option<BuildId>, code: Code) -> ModuleId {
        *self.known.entry((name.to_owned(), build_id)).or_insert_with(|| {
            self.list.push(Module { name: name.to_owned(), build_id, code });
            ModuleId(self.list.len() - 1)
        })
    }

    /// Gives the header's build ids to the modules whose mappings carried none.
    pub(super) fn set_build_ids(&mut self, by_path: &FxHashMap<String, Option<BuildId>>) {
        for module in &mut self.list {
            module.build_id = module.build_id.or_else(|| *by_path.get(&module.name)?);
        }
    }

    pub(super) fn kernel_build_id(&self) -> Option<BuildId> {
        self.list.iter().find(|module| matches!(module.code, Code::Kernel))?.build_id
    }
}

impl Index<ModuleId> for Modules {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.list[id.0]
    }
}
