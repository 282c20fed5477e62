//! The simulated tracepoints as a kernel lays them out: their format texts and their bytes.

use std::collections::BTreeMap;
use std::fmt::Write;

use syncline_event::Tid;
use syncline_tracepoint::{Abi, ByteOrder, EventFormat};

use crate::tracepoints::{CType, FORMATS, Format, Hit, comm};

const FIRST_ID: usize = 100;
const COMMON_BYTES: usize = 8;
const COMMON_FIELDS: &str = "\
    \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
    \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
    \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
    \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";

impl CType {
    /// Its name, its size, whether it is signed, and how it is printed.
    fn in_c(self) -> (&'static str, usize, bool, &'static str) {
        match self {
            Self::Int => ("int", 4, true, "%d"),
            Self::U32 => ("u32", 4, false, "%u"),
            Self::Long => ("s64", 8, true, "%lld"),
            Self::U64 => ("u64", 8, false, "0x%llx"),
            Self::Comm => ("char", 16, true, "%s"),
        }
    }

    fn offset_after(self, end: usize) -> usize {
        if self == Self::Comm { end } else { end.next_multiple_of(self.in_c().1) }
    }
}

pub(crate) fn formats(abi: Abi) -> Vec<EventFormat> {
    let parse = |(format, id): (&Format, usize)| EventFormat::parse(format.system, &text(format, id), abi);
    FORMATS.iter().zip(FIRST_ID..).filter_map(parse).collect()
}

fn text(format: &Format, id: usize) -> String {
    let mut text = format!("name: {}\nID: {id}\nformat:\n{COMMON_FIELDS}\n", format.name);
    let (mut end, mut shown, mut arguments) = (COMMON_BYTES, Vec::new(), String::new());
    for &(name, c_type) in format.fields {
        let (type_name, size, signed, conversion) = c_type.in_c();
        let (offset, signed) = (c_type.offset_after(end), u8::from(signed));
        let array = if c_type == CType::Comm { "[16]" } else { "" };
        writeln!(
            text,
            "\tfield:{type_name} {name}{array};\toffset:{offset};\tsize:{size};\tsigned:{signed};"
        )
        .expect("a string takes any write");
        shown.push(format!("{name}={conversion}"));
        arguments += &format!(", REC->{name}");
        end = offset + size;
    }
    text + &format!("\nprint fmt: \"{}\"{arguments}\n", shown.join(" "))
}

/// Replaces what `out` holds with the event's bytes.
pub(crate) fn encode(
    hit: &Hit,
    cpu: u32,
    tid: Tid,
    names: &BTreeMap<Tid, String>,
    abi: Abi,
    out: &mut Vec<u8>,
) {
    let number = |out: &mut Vec<u8>, size: usize, value: i64| match abi.order {
        ByteOrder::Little => out.extend_from_slice(&value.to_le_bytes()[..size]),
        ByteOrder::Big => out.extend_from_slice(&value.to_be_bytes()[8 - size..]),
    };
    out.clear();
    number(out, 2, (FIRST_ID + hit.tracepoint as usize) as i64);
    number(out, 2, 0);
    number(out, 4, tid.into());
    for (&(_, c_type), &value) in hit.tracepoint.format().fields.iter().zip(&hit.values) {
        let (offset, size) = (c_type.offset_after(out.len()), c_type.in_c().1);
        out.resize(offset, 0);
        if c_type == CType::Comm {
            out.extend(comm(names, value as Tid, cpu).bytes().take(size - 1));
            out.resize(offset + size, 0);
        } else {
            number(out, size, value);
        }
    }
}
