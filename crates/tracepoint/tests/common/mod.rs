use syncline_tracepoint::{Abi, ByteOrder, EventFormat, Tracepoints};

pub const X86_64: Abi = Abi { order: ByteOrder::Little, long_bytes: 8 };
pub const POWERPC: Abi = Abi { order: ByteOrder::Big, long_bytes: 4 };

/// One kind of event. Each field is a declaration, a size and whether it is signed; they lie back to back.
pub fn kind(abi: Abi, name: &str, fields: &[(&str, usize, bool)], print_format: &str) -> Tracepoints {
    let (system, name) = name.split_once(':').unwrap();
    let (mut text, mut offset) = (format!("name: {name}\nID: 1\nformat:\n"), 0);
    for (declaration, size, signed) in fields {
        let signed = u8::from(*signed);
        text += &format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n");
        offset += size;
    }
    text += &format!("\nprint fmt: {print_format}\n");
    Tracepoints::new(abi, vec![EventFormat::parse(system, &text, abi).unwrap()])
}

/// Numbers of the given sizes, back to back.
pub fn pack(abi: Abi, numbers: &[(i64, usize)]) -> Vec<u8> {
    let bytes = |&(number, size): &(i64, usize)| match abi.order {
        ByteOrder::Little => number.to_le_bytes()[..size].to_vec(),
        ByteOrder::Big => number.to_be_bytes()[8 - size..].to_vec(),
    };
    numbers.iter().flat_map(bytes).collect()
}
