//! Each type of field, in both metadata languages.

use serde_json::{Value, json};

use crate::build::{Seen, open, read, trace, tsdl};

fn only_event(metadata: &str, bytes: &[u8]) -> Seen {
    let mut events = read(&open(&trace(metadata, bytes))).events;
    assert_eq!(events.len(), 1);
    events.remove(0)
}

fn payload(members: &str, bytes: &[u8]) -> Seen {
    only_event(&tsdl(&format!("event {{ name = e; fields := struct {{ {members} }}; }};")), bytes)
}

fn structure(members: Value) -> Value {
    let members = members.as_object().unwrap().iter();
    let members: Vec<_> = members.map(|(name, class)| json!({"name": name, "field-class": class})).collect();
    json!({"type": "structure", "member-classes": members})
}

fn fixed(name: &str, bits: u32, more: Value) -> Value {
    let mut class =
        json!({"type": format!("fixed-length-{name}"), "length": bits, "byte-order": "little-endian"});
    class.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    class
}

fn json_payload(members: Value, bytes: &[u8]) -> Seen {
    let fragments = [
        json!({"type": "preamble", "version": 2}),
        json!({"type": "field-class-alias", "name": "u8", "field-class": fixed("unsigned-integer", 8, json!({}))}),
        json!({"type": "data-stream-class"}),
        json!({"type": "event-record-class", "name": "e", "payload-field-class": structure(members)}),
    ];
    only_event(&fragments.map(|fragment| format!("\u{1e}{fragment}\n")).concat(), bytes)
}

#[test]
fn integers_of_any_size_alignment_and_byte_order_are_read() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..200 {
        let (big, order) = [(false, "le"), (true, "be")][round % 2];
        let mut fields: Vec<_> =
            (0..6).map(|_| (random.usize(1..=64), 1 << random.usize(0..8), random.bool())).collect();
        fields.push((8, 8, false));
        let widest = fields.iter().map(|(_, align, _)| *align).max().unwrap();
        let (mut bits, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            bits.resize(bits.len().next_multiple_of(widest), true);
            let texts = fields.iter().enumerate().map(|(index, &(size, align, signed))| {
                let high = random.u64(..);
                bits.resize(bits.len().next_multiple_of(align), true);
                bits.extend(
                    (0..size).map(|bit| high >> if big { 63 - bit } else { 64 - size + bit } & 1 == 1),
                );
                let value = if signed { i128::from(high as i64) } else { i128::from(high) };
                format!("f{index}={}", value >> (64 - size))
            });
            expected.push(texts.collect::<Vec<_>>().join(" "));
        }
        let byte =
            |bits: &[bool]| (0..8).map(|bit| u8::from(bits[bit]) << if big { 7 - bit } else { bit }).sum();
        let bytes: Vec<u8> = bits.chunks(8).map(byte).collect();
        let members = fields.iter().enumerate().map(|(index, (size, align, signed))| {
            format!("integer {{ size = {size}; align = {align}; signed = {signed}; byte_order = {order}; }} f{index};")
        });
        let metadata =
            tsdl(&format!("event {{ name = e; fields := struct {{ {} }}; }};", String::from_iter(members)));
        let contents = read(&open(&trace(&metadata, &bytes)));
        assert_eq!(contents.texts(), expected);
        let from_json =
            contents.events[2].json.replace(['{', '}', '"'], "").replace(':', "=").replace(',', " ");
        assert_eq!(from_json, expected[2]);
    }
}

#[test]
fn numbers_are_printed_as_declared() {
    let event = payload(
        r#"integer { size = 8; base = x; signed = true; } a; integer { size = 8; base = 2; } b;
        integer { size = 8; base = octal; } c; floating_point { exp_dig = 8; mant_dig = 24; } d;
        enum : u8 { off, on = 5, "up\x21", wide = 6 ... 9 } e[3];"#,
        &[&[0xfe, 5, 8][..], &0.1_f32.to_le_bytes(), &[0, 6, 3]].concat(),
    );
    assert_eq!(event.text, "a=0xfe b=0b101 c=0o10 d=0.1 e=[off(0),up!|wide(6),3]");
}

#[test]
fn sequences_variants_and_text_nest() {
    let event = payload(
        "typedef integer { size = 8; encoding = UTF8; } letter;
        variant choice { u16 _number; struct { u8 n; letter s[n]; u8 outer[__count]; } _words; };
        u8 __count; enum : u8 { _number, words } _tag; variant choice <_tag> _v[event.fields.__count];
        u8 grid[2][1]; letter name[4];",
        b"\x02\x01\x01a\x01\x02\x02bc\x03\x04\x05\x06x\0yz",
    );
    let items = r#"[{"words":{"n":1,"s":"a","outer":[1,2]}},{"words":{"n":2,"s":"bc","outer":[3,4]}}]"#;
    assert_eq!(event.json, format!(r#"{{"_count":2,"tag":1,"v":{items},"grid":[[5],[6]],"name":"x"}}"#));
    assert!(event.text.starts_with(r#"_count=2 tag=words(1) v=[{words={n=1 s="a" outer=[1,2]}},"#));
}

#[test]
fn an_event_may_have_many_sequences() {
    let members: String = (0..40).map(|index| format!("u8 n{index}; u8 s{index}[n{index}];")).collect();
    assert!(payload(&members, &[1, 7].repeat(40)).text.ends_with("s38=[7] n39=1 s39=[7]"));
}

#[test]
fn lengths_may_come_from_the_environment_the_packet_or_the_header() {
    let metadata = tsdl(
        "env { size = 1; };
        stream { packet.context := struct { u8 width; }; event.header := struct { u8 n; u8 pad[width]; }; };
        event { name = e; fields := struct {
            u8 a[env.size]; u8 b[stream.packet.context.width]; u8 c[stream.event.header.n];
        }; };",
    );
    assert_eq!(
        only_event(&metadata, &[2, 3, 0, 0, 1, 2, 3, 4, 5, 6]).text,
        "width=2 a=[1] b=[2,3] c=[4,5,6]"
    );
}

#[test]
fn the_thread_comes_from_the_context_and_the_payload_keeps_its_names() {
    let metadata = |domain: &str, context: &str| {
        tsdl(&format!(
            "env {{ domain = {domain}; }}; stream {{ event.context := struct {{ {context} string _procname; }}; }};
            event {{ name = e; fields := struct {{ u8 _tid; }}; }};"
        ))
    };
    let event = only_event(&metadata("kernel", "u8 _vtid; u8 _tid;"), b"\x01\x02sh\0\x03");
    assert_eq!((event.tid, event.comm.as_deref()), (Some(2), Some("sh")));
    assert_eq!(event.text, r#"vtid=1 context.tid=2 procname="sh" tid=3"#);
    assert_eq!(only_event(&metadata("ust", "u8 _vtid;"), b"\x01sh\0\x03").tid, Some(1));
    assert_eq!(only_event(&metadata("kernel", "u8 _vtid;"), b"\x01sh\0\x03").tid, None);
    let converted = payload("u8 perf_tid; u8 perf_cpu;", &[9, 4]);
    assert_eq!((converted.tid, converted.cpu), (Some(9), Some(4)));
}

#[test]
fn ctf_2_numbers_are_read() {
    let members = json!({
        "yes": fixed("boolean", 8, json!({})),
        "flags": fixed("bit-map", 8, json!({"flags": {"a": [[0, 0]], "b": [[1, 2]], "c": [[7, 7]]}})),
        "back": fixed("bit-array", 8, json!({"bit-order": "last-to-first"})),
        "half": fixed("floating-point-number", 16, json!({})),
        "up": {"type": "variable-length-unsigned-integer"},
        "down": {"type": "variable-length-signed-integer"},
    });
    let event = json_payload(members, &[2, 5, 1, 0, 0xbe, 0xe5, 0x8e, 0x26, 0xc0, 0xbb, 0x78]);
    assert_eq!(event.text, "yes=true flags=a|b(5) back=0x80 half=-1.5 up=624485 down=-123456");
}

#[test]
fn ctf_2_strings_blobs_and_optional_fields_are_read() {
    let optional =
        |name| json!({"type": "optional", "selector-field-location": {"path": [name]}, "field-class": "u8"});
    let members = json!({
        "wide": {"type": "null-terminated-string", "encoding": "utf-16be"},
        "wider": {"type": "static-length-string", "length": 8, "encoding": "utf-32le"},
        "n": "u8",
        "inner": structure(json!({
            "blob": {"type": "dynamic-length-blob", "length-field-location": {"path": [null, "n"]}},
        })),
        "on": fixed("boolean", 4, json!({})),
        "off": fixed("boolean", 4, json!({})),
        "present": optional("on"),
        "absent": optional("off"),
    });
    let event = json_payload(members, &[1, 0, 0, 0xe9, 0, 0, 0xac, 0x20, 0, 0, 0, 0, 0, 0, 2, 0xab, 1, 1, 7]);
    assert_eq!(
        event.text,
        r#"wide="Āé" wider="€" n=2 inner={blob=ab01} on=true off=false present=7 absent=none"#
    );
    assert!(event.json.ends_with(r#""inner":{"blob":[171,1]},"on":true,"off":false,"present":7}"#));
}

#[test]
fn a_ctf_2_length_may_lie_in_whichever_option_was_chosen() {
    let option = |value, members| json!({"selector-field-ranges": [[value, value]], "field-class": structure(members)});
    let members = json!({
        "tag": "u8",
        "v": {
            "type": "variant",
            "selector-field-location": {"path": ["tag"]},
            "options": [option(0, json!({"n": "u8"})), option(1, json!({"x": "u8", "n": "u8"}))],
        },
        "s": {
            "type": "dynamic-length-string",
            "length-field-location": {"origin": "event-record-payload", "path": ["v", "n"]},
        },
    });
    assert_eq!(json_payload(members.clone(), b"\0\x01a").text, r#"tag=0 v={0={n=1}} s="a""#);
    assert_eq!(json_payload(members, b"\x01\x09\x02ab").text, r#"tag=1 v={1={x=9 n=2}} s="ab""#);
}
