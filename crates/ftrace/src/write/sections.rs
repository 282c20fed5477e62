//! The sections that describe the events. Their bodies are the same in both versions.

use std::collections::BTreeMap;

use syncline_tracepoint::EventFormat;

use super::bytes::Bytes;
use super::{Header, Tables};
use crate::dat::options::{EVENT_FORMATS, FTRACE_FORMATS, HEADER_INFO, STRINGS, SYMBOLS, THREAD_NAMES};

/// Each section's id and body, in the order of version 6.
pub(super) fn all(header: &Header) -> [(u16, Vec<u8>); 6] {
    let order = header.abi.order;
    let mut systems: BTreeMap<&str, Vec<&EventFormat>> = BTreeMap::new();
    for format in &header.formats {
        systems.entry(&format.system).or_default().push(format);
    }
    let own = systems.remove("ftrace").unwrap_or_default();
    let others = Bytes::of(order, |out| {
        out.number(4, systems.len() as u64).each(&systems, |out, (name, list)| formats(out.name(name), list))
    });
    let Tables { symbols, strings, thread_names } = &header.tables;
    [
        (HEADER_INFO, ring_headers(header)),
        (FTRACE_FORMATS, Bytes::of(order, |out| formats(out, &own))),
        (EVENT_FORMATS, others),
        (SYMBOLS, Bytes::of(order, |out| out.sized(4, symbols))),
        (STRINGS, Bytes::of(order, |out| out.sized(4, strings))),
        (THREAD_NAMES, Bytes::of(order, |out| out.sized(8, thread_names))),
    ]
}

fn formats<'a>(out: &'a mut Bytes, list: &[&EventFormat]) -> &'a mut Bytes {
    out.number(4, list.len() as u64).each(list, |out, format| out.sized(8, format.text.as_bytes()))
}

/// What tracefs shows as `header_page` and `header_event`.
fn ring_headers(header: &Header) -> Vec<u8> {
    let long = header.abi.long_bytes;
    let fields = [
        ("u64 timestamp", 0, 8, 0),
        ("local_t commit", 8, long, 1),
        ("int overwrite", 8, 1, 1),
        ("char data", 8 + long, header.buffers[0].page_bytes - 8 - long, 1),
    ];
    let page = fields.map(|(field, offset, size, signed)| {
        format!("\tfield: {field};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n")
    });
    let event = "\ttype_len : 5 bits\n\ttime_delta : 27 bits\n\tarray : 32 bits\n";
    Bytes::of(header.abi.order, |out| {
        out.name("header_page").sized(8, page.concat().as_bytes());
        out.name("header_event").sized(8, event.as_bytes())
    })
}
