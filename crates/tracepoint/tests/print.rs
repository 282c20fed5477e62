mod common;

use common::{POWERPC, X86_64, kind, pack};
use syncline_tracepoint::{Abi, Tracepoints};

const FIELDS: [(&str, usize, bool); 5] = [
    ("int minus", 4, true),
    ("unsigned int big", 4, false),
    ("u64 address", 8, false),
    ("u8 bytes[16]", 16, false),
    ("char name[4]", 4, true),
];

fn event(abi: Abi) -> Vec<u8> {
    let bytes = [0x20, 1, 0xd, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];
    [&pack(abi, &[(-4, 4), (0x8000_0005, 4), (0x1010, 8)])[..], &bytes, b"abc\0"].concat()
}

fn text(tracepoints: Tracepoints, event: &[u8]) -> String {
    let tracepoints = tracepoints
        .with_symbols(|| b"00002000 T last\n00001000 t first\t[module]\n00001008 A absolute\n".to_vec())
        .with_strings(|| {
            b"0x1010 : \"a \\\"constant\\\"\"\n0x20 : \"%c %lld %s %*hd %pI4 %pB %ps\\n\"\n".to_vec()
        });
    let mut out = Vec::new();
    tracepoints.write_text(0, event, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

#[track_caller]
fn prints(print_format: &str, expected: &str) {
    for abi in [X86_64, POWERPC] {
        assert_eq!(text(kind(abi, "a:b", &FIELDS, print_format), &event(abi)), expected);
    }
}

#[test]
fn conversions_follow_printf() {
    prints(r#""%5d|%-5d|%05d|%+d|%.3d|%u", -4, -4, -4, 4, 4, -4"#, "   -4|-4   |-0004|+4|004|4294967292");
    prints(
        r#""%#x %#06x %X %#o %hhx %018llx %c%%", 0, 255, 255, 8, -1, 1, 'a'"#,
        "0 0x00ff FF 010 ff 000000000000000001 a%",
    );
    prints(
        r#""%5s|%-5s|%.2s|%*.*s\n", REC->name, "a" "b", REC->name, -3, 1, REC->name"#,
        "  abc|ab   |ab|a  ",
    );
}

#[test]
fn hexadecimal_digits_are_right_at_every_length() {
    let mut random = fastrand::Rng::with_seed(1);
    for shift in 0..64 {
        let number = random.u64(..) >> shift;
        prints(&format!(r#""%llx %08llx", {number}ULL, {number}ULL"#), &format!("{number:x} {number:08x}"));
    }
}

#[test]
fn arithmetic_has_the_types_and_precedence_of_c() {
    prints(r#""%d %d %d", REC->minus < 0, REC->minus < 0U, REC->big > -1"#, "1 0 0");
    prints(r#""%d %d %lld", REC->minus / 2, REC->minus >> 1, REC->big + REC->big"#, "-2 -2 10");
    prints(r#""%d %d %d", 1 + 2 * 3 << 1 | 1, 8 - 2 - 1, !REC->big || ~0 & 2"#, "15 5 1");
    prints(r#""%d %d %d", (u8)(REC)->minus, (s8)0xff, (unknown_t)REC->minus"#, "252 -1 -4");
    prints(
        r#""%d %d %d", REC->bytes[1 + 2], sizeof(REC->bytes) / sizeof(u16), 1 / (REC->minus + 4)"#,
        "184 8 0",
    );
    prints(r#""%s", REC->minus > 0 ? "up" : REC->minus == -4 ? REC->name : "down""#, "abc");
}

#[test]
fn numbers_are_given_their_names() {
    prints(
        r#""%s", __print_symbolic(REC->minus, { 1, "one" }, { -4, "E" "INTR" }, { -1, ((void *)0) })"#,
        "EINTR",
    );
    prints(r#""%s", __print_symbolic(REC->big & 7, { UNRESOLVED, "never" })"#, "0x5");
    prints(
        r#""%s", __print_flags(REC->big, "|", { 0, "none" }, { 1 << 31, "TOP" }, { 1, "A" })"#,
        "TOP|A|0x4",
    );
}

#[test]
fn pointers_show_symbols_addresses_and_constant_strings() {
    prints(
        r#""%ps %pS %ps %p %p", REC->address, (void *)REC->address, 0x2001, REC->address, 0"#,
        "first first+0x10 0x2001 0x1010 (nil)",
    );
    prints(
        r#""%pI4 %pI6c %pM", REC->bytes, REC->bytes, &REC->bytes"#,
        "32.1.13.184 2001:db8::1 20:01:0d:b8:00:00",
    );
    prints(r#""%pU %*phC", REC->bytes, 2, REC->bytes"#, "20010db8-0000-0000-0000-000000000001 20:01");
    prints(r#""%s %s", __print_hex(REC->bytes, 3), __print_array(REC->bytes, 2, 1)"#, "20 01 0d {0x20,0x1}");
    prints(r#""%s %2ph %lld", REC->name + 1, REC->bytes + 2, div_s64(REC->minus, 2)"#, "bc 0d b8 -2");
    prints(r#""%s", __print_dynamic_array(name, 1)"#, "{0x61,0x62,0x63,0x0}");
    prints(r#""%s", REC->address"#, "a \"constant\"");
}

#[test]
fn masks_of_cpus_show_as_ranges_or_words() {
    let fields = [("__data_loc cpumask_t cpus", 4, false)];
    let tracepoints = kind(X86_64, "a:b", &fields, r#""%s %s", __get_cpumask(cpus), __get_bitmask(cpus)"#);
    assert_eq!(
        text(tracepoints, &pack(X86_64, &[(8 << 16 | 4, 4), (0x1_0000_0017, 8)])),
        "0-2,4,32 00000001,00000017"
    );
}

#[test]
fn what_needs_the_running_kernel_gives_way_to_the_fields() {
    prints(r#""ms=%u n=%s", jiffies_to_msecs(REC->minus), REC->name"#, "ms=? n=abc minus=-4");
    prints(r#""page=%p pfn=%d", (struct page *)vmemmap + REC->minus, REC->minus"#, "page=? pfn=-4");
    prints("not C", "minus=-4 big=2147483653 address=4112 bytes=20010db8000000000000000000000001 name=abc");
}

#[test]
fn trace_printk_unpacks_its_arguments() {
    for abi in [X86_64, POWERPC] {
        let long = abi.long_bytes;
        let fields =
            [("unsigned long ip", long, false), ("const char * fmt", long, false), ("u32 buf[]", 0, false)];
        let event = [
            &pack(abi, &[(0x1001, long), (0x20, long)])[..],
            b"x\0\0\0",
            &pack(abi, &[(-7, 8)]),
            b"hi\0\0",
            &pack(abi, &[(3, 4), (-1, 2)]),
            b"10.0.0.10\0f+0x1/8\0",
            &pack(abi, &[(0x2000, long)]),
        ];
        assert_eq!(
            text(kind(abi, "ftrace:bprint", &fields, ""), &event.concat()),
            "first: x -7 hi  -1 10.0.0.10 f+0x1/8 last"
        );
    }
}

#[test]
fn a_stack_shows_as_many_callers_as_it_has() {
    let tracepoints = kind(X86_64, "ftrace:kernel_stack", &[("unsigned long caller[8]", 64, false)], "");
    assert_eq!(text(tracepoints, &pack(X86_64, &[(0x1004, 8); 10])), ["\t=> first"; 10].join("\n"));
}

#[test]
fn nesting_past_the_limit_is_not_evaluated() {
    for (open, close) in [("(", ")"), ("-", ""), ("(int)", ""), ("1 ? ", " : 0"), ("REC->minus + ", "")] {
        prints(&format!(r#""%d", {}REC->minus{}"#, open.repeat(5000), close.repeat(5000)), "? minus=-4");
    }
}

#[test]
fn shuffled_formats_and_random_events_never_panic() {
    let conversions = "%d %*.*s %-9llx %s %pISpc %*pbl %*ph %pS %pa %c %.999999999999999999999d %pUL %";
    let words = "REC->minus REC->big REC->address REC->bytes REC->name ( ) ( ) [ ] ? : , + - * / % << >> & ~ ! \
        0 64 -1 0x8000000000000000 \"s\" '' (u8) (u64*) sizeof( __print_hex( __print_array( __fswab16( \
        __print_flags( __print_symbolic( {1,\"a\"} __get_bitmask(bytes) __get_cpumask(name)";
    let (conversions, words): (Vec<_>, Vec<_>) =
        (conversions.split(' ').collect(), words.split(' ').collect());
    let (mut random, mut compiled) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..30_000 {
        let arguments: Vec<_> = (0..random.usize(1..6)).map(|_| *random.choice(&words).unwrap()).collect();
        let source =
            format!("\"<{}>\", {}, 3, REC->bytes", random.choice(&conversions).unwrap(), arguments.join(" "));
        let event: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..)).collect();
        let printed = text(kind(random.choice([X86_64, POWERPC]).unwrap(), "a:b", &FIELDS, &source), &event);
        compiled += usize::from(printed.starts_with('<') && !printed.starts_with("<?"));
    }
    assert!(compiled > 1000, "only {compiled} formats reached the evaluator");
}

#[test]
fn a_field_is_decoded_as_the_name_that_the_text_has_in_its_place() {
    let decoded = |print_format| {
        let tracepoints =
            kind(X86_64, "a:b", &FIELDS, print_format).with_symbols(|| b"1000 T f\n2000 T g\n".to_vec());
        let names = (0..FIELDS.len()).map(|index| tracepoints.decoded(0, index, &event(X86_64)));
        names.map(|name| name.unwrap_or("-".into())).collect::<Vec<_>>().join(" ")
    };
    let state = r#""%s%s", REC->minus < 0 ? __print_flags(REC->big & 7, "|", {1, "S"}, {4, "T"}) : "R", REC->big >> 31 ? "+" : """#;
    assert_eq!(decoded(state), "- S|T+ - - -");
    assert_eq!(
        decoded(r#""%s %ps %pI4 %s", REC->minus ? "yes" : "no", REC->address, REC->bytes, REC->name"#),
        "yes - f 32.1.13.184 -"
    );
    let unnamed = r#""%s %s", __print_symbolic(REC->big, {1, "one"}), REC->minus < 0 ? "early" : "late""#;
    assert_eq!(decoded(unnamed), "- - - - -");
}
