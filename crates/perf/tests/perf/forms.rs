//! Each form of the file, and the records around the samples.

use std::fs;

use syncline_clock::Stamp;
use syncline_event::{Loss, Source, Value};
use syncline_perf::{Options, Perf, recognises, recognises_folder};

use crate::writer::Writer;
use crate::{blocks, each, field, open, stamps, texts};

fn with_samples(mut writer: Writer, times: std::ops::Range<u64>) -> Writer {
    for time in times {
        writer.sample(time, 7, 0x1000 + time);
    }
    writer
}

#[test]
fn every_form_byte_order_and_attribute_size_gives_the_same_events() {
    for (big_endian, attr_size) in [(false, 64), (false, 200), (true, 96)] {
        let mut plain = with_samples(Writer { big_endian, attr_size, ..Writer::new() }, 1..4000);
        plain.comm(1, 7, "shop", false);
        let packed = [81, 83].map(|kind| plain.clone().compress(kind, 1001).clone());
        for writer in [&plain, &packed[0], &packed[1]] {
            for bytes in [writer.file_form(), writer.pipe_form()] {
                let perf = open(&bytes);
                assert!(recognises(&bytes) && perf.block_count() > 1 && perf.about().notices.is_empty());
                assert_eq!(stamps(&perf), Vec::from_iter(1..4000));
                assert_eq!(texts(&perf)[15], "1010 period=1000");
                assert_eq!((perf.thread_name(7), &*perf.about().kinds[0].name), (Some("shop"), "cpu-clock"));
            }
        }
        assert_eq!(open(&plain.file_form()).about().machine.hostname.as_deref(), Some("box"));
    }
}

#[test]
fn a_threads_folder_gives_a_stream_for_each_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("data", &Writer::new().comm(0, 7, "shop", false).file_form());
    assert!(!recognises_folder(folder.path()));
    write("data.0", &with_samples(Writer::new(), 5..7).records);
    write("data.2", &with_samples(Writer::new(), 1..3).compress(81, 20).records);
    assert!(recognises_folder(folder.path()));

    let perf = Perf::open_folder(folder.path(), &Options::default()).unwrap();
    assert_eq!(stamps(&perf), [5, 6, 1, 2]);
    assert!(blocks(&perf).map(|block| block.stream).is_sorted_by(|a, b| a < b));
    assert_eq!(perf.about().notices, ["The file data.1 is missing, and with it its samples."]);
}

#[test]
fn unknown_records_and_hardware_traces_are_stepped_over() {
    let mut writer = Writer::new();
    let lookalike = with_samples(Writer::new(), 8..9).records;
    let size = writer.words(&[lookalike.len() as u64]);
    writer.sample(1, 7, 0).record(200, 0, &[&[1; 24]]).sample(2, 7, 0).record(71, 0, &[&size]);
    writer.records.extend(lookalike);
    assert_eq!(stamps(&open(&writer.sample(3, 7, 0).file_form())), [1, 2, 3]);
}

#[test]
fn a_recording_that_was_killed_gives_its_samples_and_a_notice() {
    let mut bytes = with_samples(Writer::new(), 1..4).file_form();
    bytes[48..56].fill(0);
    bytes.truncate(bytes.len() - 28);
    let perf = open(&bytes);
    assert_eq!(stamps(&perf), [1, 2, 3]);
    assert!(perf.about().notices[0].starts_with("perf was killed"));
    assert!(open(&Writer::new().file_form()).about().notices.is_empty());
}

#[test]
fn lost_samples_are_placed_and_not_counted_twice() {
    let mut writer = Writer::new();
    writer.sample(1, 7, 0).side_band(2, 0, 9, &[(0, 8), (30, 8)], "").sample(9, 7, 0);
    let perf = open(&writer.side_band(13, 0, 0, &[(34, 8)], "").file_form());
    let losses: Vec<_> = blocks(&perf).flat_map(|block| block.losses).collect();
    assert_eq!(
        losses,
        [Loss { cpu: Some(1), after: None, before: Stamp::new(9), position: 1, count: Some(30) }]
    );
    assert_eq!(perf.about().notices, ["Lost by perf at times that the file does not give: 4 samples."]);
}

#[test]
fn a_thread_has_the_name_of_its_time_whatever_the_order_in_the_file() {
    let mut writer = Writer::new();
    writer.sample(25, 8, 0).sample(35, 8, 0).sample(45, 7, 0).sample(45, 9, 0);
    writer.comm(40, 7, "later", false).comm(30, 8, "ls", true).fork(20, 7, 8).comm(0, 7, "sh", false);
    let perf = open(&writer.pipe_form());
    assert_eq!(
        each(&perf, |event| perf.comm(event).unwrap_or_default().into_owned()),
        ["sh", "ls", "later", ""]
    );
}

#[test]
fn the_call_chain_is_found_behind_a_group_of_counters() {
    let (read, group_with_time_and_ids, user_mark) = (1 << 4, 0b1101, -512_i64 as u64);
    let mut writer = Writer { read_format: group_with_time_and_ids, ..Writer::new() };
    writer.sample_type |= read;
    let perf = open(&writer.sample_with(1, 7, 5, &[2, 99, 10, 1, 20, 2, 3, user_mark, 5, 6]).pipe_form());
    let stacks = each(&perf, |event| {
        assert_eq!(
            field(&perf, event, "counters"),
            Value::List(vec![Value::Unsigned(10), Value::Unsigned(20)])
        );
        perf.stack(event).iter().map(|frame| frame.address).collect::<Vec<_>>()
    });
    assert_eq!(stacks, [[5, 6]]);
}

#[test]
fn the_counters_formula_is_declared_at_both_ends() {
    let mut writer = with_samples(Writer::new(), 1000..1003);
    let half_a_nanosecond_per_tick = writer.words(&[31, 1 << 30, -500_i64 as u64]);
    let perf = open(&writer.record(79, 0, &[&half_a_nanosecond_per_tick]).pipe_form());
    let readings = perf.about().declared.readings.iter();
    let readings: Vec<_> = readings.map(|at| (at.before.get(), at.value, at.after.get())).collect();
    assert_eq!(readings, [(999, 3000, 1001), (1001, 3004, 1003)]);
}

#[test]
fn records_are_found_whatever_their_size_and_whatever_looks_like_one_inside_them() {
    let mut random = fastrand::Rng::with_seed(4);
    let (mut writer, lookalike) = (Writer::new(), with_samples(Writer::new(), 8..9).records);
    for time in 1..3000 {
        let most = if random.u8(..8) == 0 { 1364 } else { 3 };
        writer.sample(time, 7, 0).record(200, 0, &[&lookalike.repeat(random.usize(..most))]);
        if time % 1000 == 0 {
            writer.record(200, 0, &[b"odd"]);
        }
    }
    for bytes in [writer.file_form(), writer.pipe_form()] {
        let perf = open(&bytes);
        assert_eq!((stamps(&perf), perf.about().notices.len()), (Vec::from_iter(1..3000), 0));
    }
}

#[test]
fn an_overwritten_buffer_is_read_oldest_first() {
    let mut writer = Writer::new();
    writer.flags |= 1 << 27;
    for time in (2..4000).rev() {
        writer.sample(time, 7, 0);
    }
    let perf = open(&writer.side_band(2, 0, 1, &[(0, 8), (30, 8)], "").sample(1, 7, 0).file_form());
    assert_eq!(stamps(&perf), Vec::from_iter(1..4000));
    assert!(blocks(&perf).all(|block| block.losses.is_empty()));
}

#[test]
fn a_tracepoint_that_was_recorded_only_now_and_then_leaves_a_hole() {
    let (frequency, period_in_sample) = (1 << 10, 1 << 8);
    let losses = |flags, sample_type, period| {
        let mut writer = Writer { unit: 2, ..Writer::new() };
        (writer.flags, writer.sample_type) = (writer.flags | flags, writer.sample_type | sample_type);
        let perf = open(&writer.sample_with(5, 7, 0, &[1, 0]).sample_with(9, 7, 0, &[period, 0]).file_form());
        let losses: Vec<_> = blocks(&perf).flat_map(|block| block.losses).collect();
        assert_eq!(perf.about().notices.len(), losses.len());
        losses
    };
    let hole = [Loss { cpu: None, after: Stamp::new(5), before: Stamp::new(9), position: 0, count: None }];
    assert_eq!(losses(frequency, period_in_sample, 3), hole);
    assert_eq!(losses(0, 0, 0), hole, "one hit in 1,000");
    assert_eq!(losses(frequency, period_in_sample, 1), []);
    assert_eq!(losses(0, period_in_sample, 3), [], "this period is the hit's weight");
}

#[test]
fn samples_that_the_hardware_dropped_are_not_part_of_perfs_total() {
    let mut writer = Writer::new();
    writer.sample(1, 7, 0).side_band(13, 0, 9, &[(30, 8)], "").side_band(13, 0, 0, &[(4, 8)], "");
    let perf = open(&writer.file_form());
    assert_eq!(blocks(&perf).next().unwrap().losses[0].count, Some(30));
    assert_eq!(perf.about().notices, ["Lost by perf at times that the file does not give: 4 samples."]);
}

#[test]
fn a_fork_is_followed_in_a_recording_without_times() {
    let mut writer = Writer { flags: 0, ..Writer::new() };
    let perf = open(&writer.comm(0, 7, "sh", false).fork(20, 7, 8).fork(0, 7, 9).pipe_form());
    assert_eq!([8, 9].map(|tid| perf.thread_name(tid)), [Some("sh"), None]);
}

#[test]
fn the_mark_that_ends_a_pipes_features_is_not_a_feature() {
    let mut writer = Writer::new();
    let mark = writer.words(&[24]);
    assert_eq!(open(&writer.record(80, 0, &[&mark]).pipe_form()).about().notices, [""; 0]);
}
