//! Function names for addresses. Files are read when a name is first needed.
//!
//! A wrong name is worse than none. So a file is used only if its build id matches the recording, or if the user
//! named it and nothing contradicts it.

mod build_id;
mod elf;
mod kallsyms;
mod maps;
mod modules;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{Place, ReadError, Tid};

pub use self::build_id::BuildId;
use self::elf::Binary;
use self::kallsyms::Kallsyms;
pub use self::maps::{Mapping, Maps};
pub use self::modules::Modules;
use self::modules::{Code, Module};
use crate::Options;

pub struct Symbols {
    maps: Maps,
    modules: Modules,
    symfs: Option<PathBuf>,
    kallsyms: OnceLock<Option<Kallsyms>>,
}

/// An address inside a mapping.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    symbols: &'a Symbols,
    mapping: &'a Mapping,
    address: u64,
}

impl Symbols {
    pub fn new(
        maps: Maps,
        mut modules: Modules,
        build_ids: &FxHashMap<String, Option<BuildId>>,
        options: &Options,
    ) -> Result<Self, ReadError> {
        modules.set_build_ids(build_ids);
        // Check the user's paths now, while an error can still be reported.
        if let Some(symfs) = options.symfs.as_ref().filter(|symfs| !symfs.is_dir()) {
            return Err(ReadError::new(symfs, Place::File, "--symfs needs a folder"));
        }
        let kallsyms = match &options.kallsyms {
            Some(path) => {
                let table = Kallsyms::read(path, modules.anchor.as_ref());
                OnceLock::from(Some(table.map_err(|error| ReadError::new(path, Place::File, error))?))
            }
            None => OnceLock::new(),
        };
        Ok(Self { maps, modules, symfs: options.symfs.clone(), kallsyms })
    }

    /// `pid` is `None` for the kernel.
    pub fn locate(&self, pid: Option<Tid>, address: u64, time: Stamp) -> Option<Location<'_>> {
        Some(Location { symbols: self, mapping: self.maps.find(pid, address, time)?, address })
    }

    fn kallsyms(&self) -> Option<&Kallsyms> {
        let find = || {
            // Without the anchor, we cannot know the kernel's address in that boot.
            let (id, anchor) = (self.modules.kernel_build_id()?, self.modules.anchor.as_ref()?);
            let running = (BuildId::of_running_kernel() == Some(id)).then(|| PathBuf::from("/proc/kallsyms"));
            let cached = id.in_perfs_cache().map(|folder| folder.join("kallsyms"));
            running.into_iter().chain(cached).find_map(|path| Kallsyms::read(&path, Some(anchor)).ok())
        };
        self.kallsyms.get_or_init(find).as_ref()
    }

    fn find_binary(&self, module: &Module) -> Option<Binary> {
        let in_root = |root: &Path| Some(root.join(module.name.strip_prefix('/')?.trim_start_matches('/')));
        let symfs = self.symfs.as_deref();
        let Some(id) = module.build_id else { return Binary::read(&in_root(symfs?)?, None) };

        let roots = || symfs.into_iter().chain([Path::new("/")]);
        let cached = |name| id.in_perfs_cache().map(|folder| folder.join(name));
        let mut copies = roots().map(in_root).chain([cached("elf"), cached("vdso")]).flatten();
        let mut binary = copies.find_map(|path| Binary::read(&path, Some(id)))?;
        let mut debug_files = roots().map(|root| id.debug_file(root)).chain(cached("debug"));
        if let Some(debug) = debug_files.find_map(|path| Binary::read(&path, Some(id))) {
            binary.use_symbols_of(debug);
        }
        Some(binary)
    }
}

impl<'a> Location<'a> {
    pub fn module(self) -> &'a str {
        &self.symbols.modules[self.mapping.module].name
    }

    pub fn module_offset(self) -> u64 {
        (self.address - self.mapping.start).wrapping_add(self.mapping.offset)
    }

    /// The function's name, and how far into it the address lies.
    pub fn function(self) -> Option<(&'a str, u64)> {
        let module = &self.symbols.modules[self.mapping.module];
        match &module.code {
            Code::Binary(binary) => {
                binary.get_or_init(|| self.symbols.find_binary(module)).as_ref()?.find(self.module_offset())
            }
            Code::Kernel => self.symbols.kallsyms()?.in_kernel(self.address),
            Code::KernelModule(name) => {
                self.symbols.kallsyms()?.in_module(name, self.mapping.start, self.address)
            }
            Code::Generated => Some((&module.name, self.module_offset())),
        }
    }
}
