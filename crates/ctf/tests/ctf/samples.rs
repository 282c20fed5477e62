//! Recordings by LTTng 2.13 (CTF 1.8) and 2.16 (CTF 2). The expected values are Babeltrace's.

use syncline_clock::Rate;
use syncline_ctf::{is_old_ltt, is_trace};
use syncline_event::{ClockKind, Domain, Source};

use crate::build::{open, read, sample, trace};

const UST: &str = "ust/uid/0/64-bit";

#[test]
fn every_event_is_read_with_its_raw_stamp() {
    for (name, part, count, first, last) in [
        ("lttng-ctf2", "kernel", 7178, 8_293_399_235, 11_749_224_994),
        ("lttng-ctf2", UST, 976, 8_583_852_649, 11_574_241_633),
        ("lttng-two-clocks", "kernel", 7206, 8_029_485_429, 11_444_793_410),
        ("lttng-two-clocks", UST, 1012, 29_470_335_938, 37_234_048_882),
    ] {
        let source = open(&sample(name).join(part));
        let mut stamps = read(&source).stamps();
        stamps.sort_unstable();
        assert_eq!((stamps.len(), stamps[0], stamps[count - 1]), (count, first, last), "{name} {part}");
        assert_eq!(source.about().notices, [""; 0]);
    }
}

#[test]
fn fields_are_typed_and_printed() {
    let user = read(&open(&sample("lttng-ctf2").join(UST))).events;
    assert_eq!((&*user[0].name, &*user[0].json), ("shop:request_begin", r#"{"id":0,"path":"/café"}"#));
    assert_eq!(user[1].text, "id=0 score=10.871240795675849");
    let kernel = read(&open(&sample("lttng-ctf2/kernel"))).events;
    assert_eq!(kernel[0].text, r#"comm="lttng-consumerd" tid=159 prio=20 target_cpu=1"#);
    assert_eq!((kernel[0].cpu, kernel[0].tid), (Some(0), None), "the woken thread is not the running one");
    assert!(kernel[1].text.ends_with("file_table_address=0xffff8aa3003223c0"));
}

#[test]
fn traces_of_one_boot_share_its_id_and_not_their_offset() {
    let [kernel, user] = ["kernel", UST].map(|part| open(&sample("lttng-ctf2").join(part)).about().clone());
    assert_eq!((kernel.domain, user.domain), (Domain::Kernel, Domain::User));
    assert_eq!((kernel.clock.kind, kernel.clock.rate), (ClockKind::Monotonic, Some(Rate::ONE)));
    assert_eq!(kernel.machine.boot_id.as_deref(), Some("7caf8635c6af4dc8b7315e28fa0d9f5f"));
    assert_eq!(user.machine.boot_id, kernel.machine.boot_id);
    assert_eq!(kernel.declared.wall_offsets[0].nanoseconds, 1_798_710_875_134_668_629);
    assert_eq!(user.declared.wall_offsets[0].nanoseconds, 1_798_710_875_134_662_875);
}

#[test]
fn a_plugin_clock_has_its_declared_rate_and_no_boot_id() {
    let about = open(&sample("lttng-two-clocks").join(UST)).about().clone();
    assert_eq!((about.clock.kind, about.clock.rate), (ClockKind::Cycles, Rate::from_hertz(2_000_000_000)));
    assert_eq!(about.machine.boot_id, None);
    assert_eq!(about.declared.wall_offsets[0].nanoseconds, 3_597_421_768_673_723_270 / 2);
}

#[test]
fn traces_are_known_by_content() {
    assert!(is_trace(&sample("lttng-ctf2/kernel")) && is_trace(&sample("lttng-two-clocks/kernel")));
    assert!(is_trace(trace("\u{feff}\r\n/* CTF 1.8 */", &[]).path()));
    assert!(!is_trace(&sample("lttng-ctf2")));
    assert!(!is_trace(trace("name: something else\n", &[]).path()));
    assert!(is_old_ltt(&[&[0; 16][..], &[0xed, 0xb7, 0xd6, 0, 2, 6]].concat()));
    assert!(!is_old_ltt(&std::fs::read(sample("lttng-ctf2/kernel/kernel_0")).unwrap()));
}
