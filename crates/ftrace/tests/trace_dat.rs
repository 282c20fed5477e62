//! A real recording, whole and damaged. The expected values are what trace-cmd 3.1.6 reports.

mod common;

use std::os::unix::fs::FileExt;

use common::{file_of, read_all};
use syncline_event::{Block, ClockKind, Place, ReadError, Source};
use syncline_ftrace::TraceDat;

/// Where each CPU's count of chunks is in the guest's file.
const CPU_DATA: [usize; 2] = [954_368, 1_077_248];
const SYMBOLS: std::ops::Range<usize> = 6000..940_000;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../samples/ptp-slew/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn open(bytes: &[u8]) -> Result<TraceDat, ReadError> {
    Ok(TraceDat::open("web.dat".as_ref(), file_of(bytes))?.remove(0))
}

fn stamps(trace: &TraceDat) -> Vec<(Option<u32>, i64)> {
    let (mut block, mut stamps) = (Block::default(), Vec::new());
    for index in 0..trace.block_count() {
        trace.read_block(index, &mut block).unwrap();
        stamps.extend(block.records.iter().map(|record| (record.cpu, record.stamp.unwrap().get())));
    }
    stamps
}

#[test]
fn events_read_as_trace_cmd_prints_them() {
    let (lines, losses) = read_all(&open(&sample("host-web.dat")).unwrap()).unwrap();
    assert_eq!((lines.len(), losses.len()), (35_749, 0));
    for expected in [
        "0 15665971843 trace-cmd-151 sched_switch: prev_comm=trace-cmd prev_pid=151 prev_prio=120 \
         prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120",
        "0 15668229357 -17 hrtimer_expire_entry: hrtimer=0xffff8d182ec235c0 function=tick_sched_timer now=15668223399",
        "0 15668389592 -17 softirq_entry: vec=9 [action=RCU]",
        "1 21739383866 trace-cmd-151 sched_wakeup: comm=kworker/1:2 pid=93 prio=120 target_cpu=001",
    ] {
        assert!(lines.iter().any(|line| line == expected), "{expected}");
    }
}

#[test]
fn host_and_guest_name_each_other() {
    let (host, guest) = (open(&sample("host.dat")).unwrap(), open(&sample("host-web.dat")).unwrap());
    let (host, guest) = (host.about(), guest.about());
    let shift = guest.declared.host_shift.as_ref().unwrap();
    assert_eq!(Some(shift.host_trace_id), host.declared.trace_id);
    assert_eq!(Some(host.declared.guests[0].trace_id), guest.declared.trace_id);
    assert_eq!((shift.interpolate, shift.cpus.len(), host.declared.guests[0].vcpus.len()), (true, 2, 2));
    assert_eq!((guest.machine.hostname.as_deref(), guest.clock.kind), (Some("web"), ClockKind::Monotonic));
}

#[test]
fn a_file_cut_in_its_events_gives_those_before_the_cut_and_a_notice() {
    let bytes = sample("host-web.dat");
    let whole = stamps(&open(&bytes).unwrap());
    let mut counts = Vec::new();
    for length in (CPU_DATA[0]..bytes.len()).step_by(9973) {
        let trace = open(&bytes[..length]).unwrap();
        let found = stamps(&trace);
        assert!(whole.starts_with(&found), "at {length}");
        assert!(trace.about().notices[0].contains("cut short"));
        counts.push(found.len());
    }
    assert!(counts.is_sorted() && counts[counts.len() - 1] > whole.len() * 9 / 10, "{counts:?}");
}

#[test]
fn a_file_cut_in_its_header_is_refused_as_cut() {
    let bytes = sample("host-web.dat");
    for length in (0..60).chain(SYMBOLS.step_by(100_000)) {
        let error = open(&bytes[..length]).err().unwrap();
        assert!(error.cause.ends_with("cut short before its events"), "{error}");
    }
}

#[test]
fn a_chunk_that_claims_too_much_is_refused_on_opening() {
    let mut bytes = sample("host-web.dat");
    let chunk = CPU_DATA[1] + 4;
    bytes[chunk + 4..chunk + 8].copy_from_slice(&u32::MAX.to_le_bytes());
    assert_eq!(open(&bytes).err().unwrap().place, Place::Byte(chunk as u64));
}

#[test]
fn a_file_that_shrinks_gives_an_error() {
    let file = file_of(&sample("host-web.dat"));
    let trace = TraceDat::open("web.dat".as_ref(), file.try_clone().unwrap()).unwrap().remove(0);
    file.set_len(CPU_DATA[1] as u64).unwrap();
    assert!(read_all(&trace).unwrap_err().cause.contains("shrank"));
}

#[test]
fn corruption_anywhere_gives_events_or_an_error() {
    let bytes = sample("host-web.dat");
    let file = file_of(&bytes);
    let (mut random, mut refused) = (fastrand::Rng::with_seed(3), 0);
    let regions = [
        0..400,
        400..SYMBOLS.start,
        950_000..951_700,
        CPU_DATA[0]..bytes.len(),
        bytes.len() - 250..bytes.len(),
    ];
    for region in regions.iter().cycle().take(40) {
        let place = random.usize(region.clone());
        file.write_all_at(&[bytes[place] ^ random.u8(1..)], place as u64).unwrap();
        let sources = TraceDat::open("web.dat".as_ref(), file.try_clone().unwrap());
        refused += usize::from(sources.and_then(|sources| read_all(&sources[0])).is_err());
        file.write_all_at(&bytes[place..=place], place as u64).unwrap();
    }
    assert!((5..40).contains(&refused), "{refused}");
}

#[test]
fn events_that_the_statistics_count_and_the_file_lacks_may_lie_between_any_two_pages() {
    let survey = |bytes: &[u8]| syncline_event::Survey::of(&open(bytes).unwrap()).unwrap();
    let mut bytes = sample("host.dat");
    assert!(survey(&bytes).losses.is_empty());
    let mark = b"dropped events: 0\nread events: ";
    let digit = bytes.windows(mark.len()).position(|window| window == mark).unwrap() + mark.len();
    let length = bytes[digit..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    bytes[digit] += 1;
    let survey = survey(&bytes);
    assert_eq!(Vec::from_iter(survey.unmarked), [(0, 10u64.pow(length as u32 - 1))]);
    let (first, last) = survey.cpus[&0];
    let [start, between @ .., end] = &survey.losses[..] else { panic!() };
    assert_eq!(
        [(start.after, start.before), (end.after, end.before)],
        [(None, Some(first)), (Some(last), None)]
    );
    assert!(
        between.len() > 500
            && between
                .iter()
                .all(|loss| loss.cpu == Some(0) && loss.after.is_some() && loss.after <= loss.before)
    );
}
