//! Files that are cut, corrupt or hostile.

use std::io::Write;

use syncline_event::{Block, Source};
use syncline_perf::{Options, Perf};

use crate::writer::Writer;
use crate::{each, open, open_with, sample_file, stamps, texts};

fn read_everything(perf: &Perf) {
    texts(perf);
    each(perf, |event| {
        perf.visit_fields(event, &mut |_, _| {});
        (perf.comm(event).is_some(), perf.stack(event).len(), perf.integer(event, 1))
    });
}

#[test]
fn a_cut_file_gives_the_events_before_the_cut_and_a_notice() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["perf-tod", "perf-clock-step"] {
        let bytes = sample_file(name);
        let whole = stamps(&open(&bytes));
        for _ in 0..20 {
            let perf = open(&bytes[..random.usize(2000..bytes.len() - 10_000)]);
            assert!(whole.starts_with(&stamps(&perf)) && !perf.about().notices.is_empty());
            read_everything(&perf);
        }
        assert!(stamps(&open(&bytes[..bytes.len() * 3 / 4])).len() > whole.len() / 3);
        for length in 0..300 {
            assert!(open_with(&bytes[..length], &Options::default()).is_err());
        }
    }
}

fn corrupt(original: &[u8], rounds: usize) {
    let mut random = fastrand::Rng::with_seed(2);
    let mut opened = 0;
    for _ in 0..rounds {
        let mut bytes = original.to_vec();
        for _ in 0..random.usize(1..6) {
            // The header and the features are small parts that steer everything else.
            let length = bytes.len();
            let parts = [0..length.min(1200), length.saturating_sub(12_000)..length, 0..length];
            let part = random.choice(parts).unwrap();
            let start = random.usize(part);
            let byte = [0, 0xff, random.u8(..)][random.usize(..3)];
            bytes[start..length.min(start + random.usize(1..9))].fill(byte);
        }
        if let Ok(perf) = open_with(&bytes, &Options::default()) {
            read_everything(&perf);
            opened += 1;
        }
    }
    assert!(opened > rounds / 4);
}

#[test]
fn corrupt_recordings_never_panic() {
    corrupt(&sample_file("perf-tod"), 40);
    corrupt(&sample_file("perf-clock-step"), 40);
}

#[test]
fn corrupt_records_of_each_type_never_panic() {
    let mut writer = Writer::new();
    let formula = writer.words(&[31, 1 << 30, 5]);
    writer
        .comm(1, 7, "sh", true)
        .mmap(2, 7, [0x1000, 0x1000, 0], "/a")
        .fork(3, 7, 8)
        .build_id("/a", &[1; 20]);
    writer.side_band(2, 0, 4, &[(0, 8), (3, 8)], "").record(79, 0, &[&formula]);
    writer.sample_with(5, 8, 0x1010, &[2, 0x1010, 0x1020]).sample(6, 7, 0x1fff);
    corrupt(&writer.file_form(), 3000);
    corrupt(&writer.pipe_form(), 3000);
}

#[test]
fn a_compression_bomb_is_refused() {
    let mut writer = Writer { records: vec![0; 48 << 20], ..Writer::new() };
    let error = open_with(&writer.compress(81, 60_000).pipe_form(), &Options::default()).err().unwrap();
    assert_eq!(error.to_string(), "perf.data, byte 152: it unpacks to more than 4096 times its size");
}

#[test]
fn ordinary_data_does_not_pay_for_a_bomb_behind_it() {
    let mut writer = Writer { records: vec![0; 48 << 20], ..Writer::new() };
    fastrand::Rng::with_seed(3).fill(&mut writer.records[..1 << 20]);
    let error = open_with(&writer.compress(81, 60_000).pipe_form(), &Options::default()).err().unwrap();
    assert_eq!(error.cause, "it unpacks to more than 4096 times its size");
}

#[test]
fn a_file_that_shrinks_gives_an_error() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&Writer::new().sample(1, 7, 0).pipe_form()).unwrap();
    let perf = Perf::open("perf.data".as_ref(), file.try_clone().unwrap(), &Options::default()).unwrap();
    file.set_len(160).unwrap();
    assert_eq!(
        perf.read_block(0, &mut Block::default()).unwrap_err().cause,
        "the file shrank while it was being read"
    );
}
