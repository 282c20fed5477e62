use std::io::{self, ErrorKind, Write};

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::statistics::Statistics;
use parquet::record::Field;
use serde_json::{Value, json};
use syncline_export::write_parquet;
use syncline_sim::{ClockModel, MS, SECOND, Scenario, Script, Vm};
use syncline_timeline::{Error, Filter, JsonLines, Selection, Timeline};

use crate::{side_by_side, truly_aligned};

/// Returns the numbers of rows and of row groups.
fn assert_agrees_with_report(timeline: &Timeline, selection: &Selection) -> (usize, usize) {
    let (mut file, mut lines) = (tempfile::tempfile().unwrap(), Vec::new());
    let summary = write_parquet(timeline, selection, &mut file).unwrap();
    assert_eq!(
        timeline.write_first(u64::MAX, selection, &JsonLines::new(timeline, false), &mut lines).unwrap(),
        summary.events
    );
    let reader = SerializedFileReader::new(file).unwrap();
    let mut rows = reader.get_row_iter(None).unwrap();
    for line in str::from_utf8(&lines).unwrap().lines() {
        let (expected, row): (Value, _) =
            (serde_json::from_str(line).unwrap(), rows.next().unwrap().unwrap());
        let cell = |key: &str| match row.get_column_iter().find(|(name, _)| *name == key).unwrap().1 {
            Field::Long(number) => json!(number),
            Field::Str(text) if key == "fields" || key == "decoded" => serde_json::from_str(text).unwrap(),
            Field::Str(text) => json!(text),
            _ => Value::Null,
        };
        for key in [
            "time", "error", "input", "raw", "machine", "cpu", "tid", "pid", "comm", "event", "fields",
            "decoded", "text",
        ] {
            assert_eq!(cell(key), expected[key], "{key} in {line}");
        }
    }
    assert!(rows.next().is_none());
    (summary.events as usize, reader.num_row_groups())
}

#[test]
fn rows_agree_with_the_report() {
    let recording =
        Scenario::pair(1, 10 * MS, Vm { clock: ClockModel::at(SECOND), ..Vm::new("web", 2) }).run();
    let alignment = truly_aligned(&recording.inputs, &recording.truths);
    let timeline = Timeline::new(&recording.inputs, &alignment).unwrap();
    let (all, _) = assert_agrees_with_report(&timeline, &Selection::default());
    let switches =
        timeline.select(&Filter { events: vec!["sched_switch".into()], ..Filter::default() }).unwrap();
    assert!(all > 4096 && (1..all).contains(&assert_agrees_with_report(&timeline, &switches).0));
}

#[test]
fn missing_values_are_null_and_long_texts_make_more_row_groups() {
    let mut script = Script::user("app");
    script.events_per_block = 1;
    script.event(None, None, None, "no_stamp").unsigned("big", u64::MAX).text("odd", "\"\n\u{1b}é");
    for stamp in 0..20 {
        script
            .thread(7, "named")
            .event(stamp, 0, 7 + stamp as i32 % 2, "long")
            .text("text", &"x".repeat(1 << 20));
    }
    let inputs = [script.input()];
    let alignment = side_by_side(&inputs);
    let timeline = Timeline::new(&inputs, &alignment).unwrap();
    assert_eq!(assert_agrees_with_report(&timeline, &Selection::default()), (21, 2));
}

#[test]
fn numbers_of_any_width_and_any_count_are_read_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for (count, bits) in [(1, 1), (2, 61), (33, 54), (129, 7), (130, 33), (700, 50), (3_000, 0)] {
        let (mut script, mut stamp) = (Script::user("app"), 1 - (1_i64 << 61));
        for _ in 0..count {
            stamp += random.i64(0..1 << bits);
            let (cpu, tid) = (random.bool().then(|| random.u32(..3)), random.i32(1..=count / 4 + 1));
            script.event(Some(stamp).filter(|_| random.u8(..9) > 0), cpu, tid, "tick");
        }
        let inputs = [script.input()];
        let alignment = side_by_side(&inputs);
        let timeline = Timeline::new(&inputs, &alignment).unwrap();
        assert_eq!(assert_agrees_with_report(&timeline, &Selection::default()), (count as usize, 1));
    }
}

#[test]
fn the_file_does_not_depend_on_the_number_of_threads_and_gives_each_groups_times() {
    let mut script = Script::kernel("host.dat");
    for stamp in 0..100_000 {
        script.event(stamp, stamp as u32 % 3, 1, "test:tick");
    }
    let inputs = [script.input()];
    let alignment = side_by_side(&inputs);
    let timeline = Timeline::new(&inputs, &alignment).unwrap();
    let [one, several] = [1, 5].map(|threads| {
        let (pool, mut file) =
            (rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap(), Vec::new());
        pool.install(|| write_parquet(&timeline, &Selection::default(), &mut file)).unwrap();
        file
    });
    assert!(one == several);
    let (reader, mut first) = (SerializedFileReader::new(bytes::Bytes::from(one)).unwrap(), 0);
    for group in reader.metadata().row_groups() {
        let Some(Statistics::Int64(times)) = group.column(0).statistics() else { panic!("no statistics") };
        assert_eq!((times.min_opt(), times.max_opt()), (Some(&first), Some(&(first + group.num_rows() - 1))));
        first += group.num_rows();
    }
    assert_eq!((reader.num_row_groups(), first), (2, 100_000));
}

#[test]
fn a_full_disk_is_reported_as_such() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let inputs = Scenario::pair(1, MS, Vm::new("web", 1)).run().inputs;
    let alignment = side_by_side(&inputs[..1]);
    let outcome =
        write_parquet(&Timeline::new(&inputs[..1], &alignment).unwrap(), &Selection::default(), Full);
    assert!(matches!(outcome, Err(Error::Write(cause)) if cause.kind() == ErrorKind::StorageFull));
}
