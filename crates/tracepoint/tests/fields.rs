mod common;

use common::{POWERPC, X86_64, kind, pack};
use syncline_event::Value::{self, Bytes, List, Null, Signed, Text, Unsigned};
use syncline_tracepoint::{Tracepoints, TracingData};

fn values<'a>(tracepoints: &Tracepoints, event: &'a [u8]) -> Vec<Value<'a>> {
    (0..tracepoints.formats()[0].fields.len()).map(|index| tracepoints.field(0, index, event)).collect()
}

#[test]
fn integers_keep_their_sign_in_either_byte_order() {
    let fields = [("s8 a", 1, true), ("u16 b", 2, false), ("int c", 4, true), ("const char * d", 8, false)];
    for abi in [X86_64, POWERPC] {
        let (tracepoints, event) =
            (kind(abi, "a:b", &fields, ""), pack(abi, &[(-2, 1), (-2, 2), (-3, 4), (-4, 8)]));
        assert_eq!(
            values(&tracepoints, &event),
            [Signed(-2), Unsigned(0xfffe), Signed(-3), Unsigned(u64::MAX - 3)]
        );
        assert_eq!(tracepoints.integer(0, 2, &event), Some(-3));
        assert_eq!(values(&tracepoints, &event[..6])[2..], [Null, Null]);
    }
}

#[test]
fn arrays_are_text_bytes_or_lists_by_their_element() {
    let fields = [
        ("char comm[TASK_COMM_LEN]", 4, true),
        ("__u8 address[sizeof(struct in_addr)]", 2, false),
        ("some_t pair[2]", 4, true),
        ("unsigned long rest[]", 0, false),
    ];
    for abi in [X86_64, POWERPC] {
        let tail = pack(abi, &[(-1, 2), (5, 2), (7, abi.long_bytes), (8, abi.long_bytes)]);
        let event = [b"sh\0x\x0a\x01", &tail[..]].concat();
        let expected = [
            Text("sh".into()),
            Bytes(vec![10, 1].into()),
            List(vec![Signed(-1), Signed(5)]),
            List(vec![Unsigned(7), Unsigned(8)]),
        ];
        assert_eq!(values(&kind(abi, "a:b", &fields, ""), &event), expected);
    }
}

#[test]
fn dynamic_fields_are_found_from_the_start_or_from_their_own_end() {
    let fields = [
        ("__data_loc char[] a", 4, false),
        ("__rel_loc char[] b", 4, false),
        ("__data_loc cpumask_t c", 4, false),
    ];
    for abi in [X86_64, POWERPC] {
        let places =
            pack(abi, &[(3 << 16 | 12, 4), (2 << 16 | 7, 4), ((2 * abi.long_bytes as i64) << 16 | 17, 4)]);
        let event =
            [&places[..], b"ab\0c\0", &pack(abi, &[(0b101, abi.long_bytes), (1, abi.long_bytes)])].concat();
        let cpus = List(vec![Unsigned(0), Unsigned(2), Unsigned(8 * abi.long_bytes as u64)]);
        assert_eq!(
            values(&kind(abi, "a:b", &fields, ""), &event),
            [Text("ab".into()), Text("c".into()), cpus]
        );
    }
}

#[test]
fn a_size_that_a_header_merely_claims_is_refused() {
    let mut header = b"\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0header_page\0".to_vec();
    header.extend((1u64 << 40).to_le_bytes());
    let error = TracingData::parse(&header).err().unwrap();
    assert_eq!(error.cause, "header_page claims 1,099,511,627,776 bytes, and the limit is 1,048,576");
}
