//! A real guest against its host's events, written out as LTTng would have: in CTF, under LTTng's
//! names, and with no thread id in any event.

use std::fs;
use std::path::{Path, PathBuf};

use syncline_align::{Options, align};
use syncline_event::{Block, Input};

use crate::judge::places;

const METADATA: &str = r#"/* CTF 1.8 */
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { hostname = "metal"; domain = "kernel"; tracer_name = "lttng-modules"; };
clock { name = "monotonic"; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := time;
stream {
    packet.context := struct { u32 cpu_id; };
    event.header := struct { u32 id; time timestamp; };
};
event { name = "kvm_x86_entry"; id = 0; fields := struct { u32 _vcpu_id; }; };
event { name = "kvm_x86_exit"; id = 1; fields := struct { u32 _exit_reason; u32 _isa; }; };
event { name = "sched_switch"; id = 2; fields := struct { u32 _prev_tid; u32 _prev_state; u32 _next_tid; }; };
"#;
const EVENTS: [(&str, &[&str]); 3] = [
    ("kvm_entry", &["vcpu_id"]),
    ("kvm_exit", &["exit_reason", "isa"]),
    ("sched_switch", &["prev_pid", "prev_state", "next_pid"]),
];

fn open(paths: &[PathBuf]) -> Vec<Input> {
    syncline_input::open(paths, &syncline_input::Options::default()).unwrap()
}

fn write_as_ctf(host: &Input, folder: &Path) {
    let (source, mut block) = (&*host.source, Block::default());
    let mut streams = [0u32, 1].map(|cpu| [0xc1fc_1fc1, cpu].map(u32::to_le_bytes).concat());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block).unwrap();
        for event in block.events() {
            let kind = source.kind(event);
            let Some(id) = EVENTS.iter().position(|(name, _)| *name == kind.name) else { continue };
            let stream = &mut streams[event.record.cpu.unwrap() as usize];
            stream.extend((id as u32).to_le_bytes());
            stream.extend(event.record.stamp.unwrap().get().to_le_bytes());
            for field in EVENTS[id].1 {
                stream.extend(
                    (source.integer(event, kind.field_index(field).unwrap()).unwrap() as u32).to_le_bytes(),
                );
            }
        }
    }
    fs::write(folder.join("metadata"), METADATA).unwrap();
    (0..)
        .zip(streams)
        .for_each(|(cpu, stream)| fs::write(folder.join(format!("kernel_{cpu}")), stream).unwrap());
}

#[test]
fn an_ftrace_guest_is_aligned_with_a_host_trace_in_ctf() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples/ptp-slew");
    let originals = open(&[sample.join("host.dat"), sample.join("host-web.dat")]);
    let folder = tempfile::tempdir().unwrap();
    write_as_ctf(&originals[0], folder.path());
    let mixed = open(&[folder.path().into(), sample.join("host-web.dat")]);

    let [expected, found] = [&originals, &mixed].map(|inputs| align(inputs, &Options::default()).unwrap());
    assert_eq!((found.machines[1].parent, &found.machines[1].vcpus), (Some(0), &expected.machines[1].vcpus));
    assert!(found.inputs[1].finding.error.unwrap().median < 50_000);
    for (expected, found) in places(&originals, &expected, 1).iter().zip(places(&mixed, &found, 1)) {
        assert!(expected.time.0.abs_diff(found.time.0) <= found.error.unwrap(), "{expected:?} {found:?}");
    }
}
