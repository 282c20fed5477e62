//! The functions of an ELF file.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use object::read::elf::{ElfFile, FileHeader, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSegment, ReadCache, elf};
use syncline_event::text::until_nul;

use super::BuildId;
use crate::data_file::open_regular;

struct Function {
    addresses: Range<u64>,
    /// An offset into [`Binary::strings`].
    name: u32,
    readable_name: OnceLock<Box<str>>,
}

pub struct Binary {
    /// Each loaded range of the file, and the address that it was linked at.
    segments: Vec<(Range<u64>, u64)>,
    /// By address.
    functions: Vec<Function>,
    strings: Vec<u8>,
}

impl Binary {
    /// `None` unless it is a regular ELF file, with the build id `expected` if one is given.
    pub fn read(path: &Path, expected: Option<BuildId>) -> Option<Self> {
        let file = ReadCache::new(open_regular(path).ok()?);
        match object::File::parse(&file).ok()? {
            object::File::Elf32(elf) => Self::of(&elf, expected),
            object::File::Elf64(elf) => Self::of(&elf, expected),
            _ => None,
        }
    }

    fn of<'a, Header: FileHeader<Endian = Endianness>>(
        file: &ElfFile<'a, Header, &'a ReadCache<File>>,
        expected: Option<BuildId>,
    ) -> Option<Self> {
        if expected.is_some() && file.build_id().ok()?.and_then(BuildId::new) != expected {
            return None;
        }
        let endian = file.endian();
        let tables = [file.elf_symbol_table(), file.elf_dynamic_symbol_table()];
        let table = tables.into_iter().find(|table| !table.is_empty())?;
        let strings = file.elf_section_table().section(table.string_section()).ok()?;
        // On 32-bit Arm the lowest bit marks Thumb code.
        let address_bits = if file.elf_header().e_machine(endian) == elf::EM_ARM { !1 } else { !0 };

        let is_function = |symbol: &&Header::Sym| {
            matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
                && !symbol.is_undefined(endian)
                && symbol.st_size(endian).into() > 0
        };
        let mut symbols: Vec<_> = table.iter().filter(is_function).collect();
        // Of several names for one function, the exported one is the best known.
        symbols.sort_by_key(|symbol| (symbol.st_value(endian).into(), symbol.st_bind() != elf::STB_GLOBAL));
        symbols.dedup_by_key(|symbol| symbol.st_value(endian).into());
        let function = |symbol: &Header::Sym| {
            let start = symbol.st_value(endian).into() & address_bits;
            let addresses = start..start.saturating_add(symbol.st_size(endian).into());
            Function { addresses, name: symbol.st_name(endian), readable_name: OnceLock::new() }
        };
        let segments = file.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            (offset..offset.saturating_add(size), segment.address())
        });
        Some(Self {
            segments: segments.collect(),
            functions: symbols.into_iter().map(function).collect(),
            strings: strings.data(endian, file.data()).ok()?.to_vec(),
        })
    }

    /// A separate debug file has all the symbols, but no usable segments.
    pub fn use_symbols_of(&mut self, debug: Self) {
        (self.functions, self.strings) = (debug.functions, debug.strings);
    }

    /// The function at an offset of the file, and how far into it that lies.
    pub fn find(&self, offset: u64) -> Option<(&str, u64)> {
        let (range, linked_at) = self.segments.iter().find(|(range, _)| range.contains(&offset))?;
        let address = linked_at.checked_add(offset - range.start)?;
        let below = self.functions.partition_point(|function| function.addresses.start <= address);
        let function = self.functions[..below].last().filter(|function| address < function.addresses.end)?;
        let stored = self.strings.get(function.name as usize..)?;
        let name = function
            .readable_name
            .get_or_init(|| demangle(&String::from_utf8_lossy(until_nul(stored))).into());
        Some((name, address - function.addresses.start))
    }
}

fn demangle(name: &str) -> String {
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(name).ok()?.demangle(&options).ok()
    };
    match rustc_demangle::try_demangle(name) {
        Ok(rust) => format!("{rust:#}"),
        Err(_) => name.starts_with("_Z").then(cpp).flatten().unwrap_or_else(|| name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_demangled_without_parameters_or_hashes() {
        let stored = ["_ZN4shop5serveEi", "_ZN4core3fmt5write17h0123456789abcdefE", "f"];
        assert_eq!(stored.map(super::demangle), ["shop::serve", "core::fmt::write", "f"]);
    }
}
