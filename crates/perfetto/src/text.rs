//! An event's text: `name=value` for each field, near to what the kernel prints.

use std::io::{self, Write};

use syncline_event::digits::{push_signed, push_unsigned};
use syncline_event::{Domain, Event, Source};

use crate::row::{self, Cell};
use crate::wire::take_number;

/// Registers and their values. An address in the kernel is known by its size.
const HEXADECIMAL: [&str; 7] = ["msr", "val", "ecx", "data", "vcpu_pc", "guest_rip", "rip"];
const KERNEL_ADDRESSES: u64 = 0xff << 56;

pub fn write(source: &impl Source, event: Event<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let (kind, start, in_kernel) = (source.kind(event), out.len(), source.about().domain == Domain::Kernel);
    // The field that is all of the text, and the one that is shown without its name.
    let (only, bare) = match (source.about().domain, &*kind.name) {
        (Domain::Kernel, "print") => (Some("buf"), "buf"),
        (Domain::Other, "log") => (Some("message"), "message"),
        (Domain::Kernel, _) => (None, ""),
        (_, "begin" | "end" | "instant" | "counter") => (None, "name"),
        _ => (None, "message"),
    };
    for (index, cell) in row::fields(event.payload()) {
        let name = &*kind.fields[index];
        if only.is_some_and(|only| only != name) || name == "slice_id" {
            continue;
        }
        if out.len() > start {
            out.extend_from_slice(if in_kernel && name == "next_comm" { b" ==> " } else { b" " });
        }
        if name != bare {
            out.extend_from_slice(name.as_bytes());
            out.push(b'=');
        }
        match (cell, source.decoded(event, index)) {
            (Cell::Unsigned(number), Some(action)) if name == "vec" => {
                write!(out, "{number} [action={action}]")?
            }
            (_, Some(label)) => out.extend_from_slice(label.as_bytes()),
            (Cell::Unsigned(number), _)
                if in_kernel && (number >= KERNEL_ADDRESSES || HEXADECIMAL.contains(&name)) =>
            {
                write!(out, "{number:#x}")?
            }
            (Cell::Unsigned(number), _) => push_unsigned(out, number),
            (Cell::Signed(number), _) => push_signed(out, number),
            (Cell::Float(number), _) => write!(out, "{number}")?,
            (Cell::Bool(truth), _) => write!(out, "{truth}")?,
            (Cell::Text(text), _) => out.extend_from_slice(text),
            (Cell::List(mut packed), _) => {
                let items: Vec<_> =
                    std::iter::from_fn(|| take_number(&mut packed)).map(|it| format!("{it:#x}")).collect();
                write!(out, "[{}]", items.join(", "))?;
            }
        }
    }
    Ok(())
}
