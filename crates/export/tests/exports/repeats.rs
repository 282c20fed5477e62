//! Lines and rows reuse what an earlier event gave. They must still be what each event gives by itself.

use std::path::Path;

use syncline_event::ReadError;
use syncline_export::{Column, Rows};
use syncline_timeline::{
    Entry, JsonLines, LineFormat, Selection, TextLines, TimeStyle, Timeline, push_fields_and_decoded,
};

fn text_of(entry: &Entry) -> String {
    let mut text = Vec::new();
    entry.source().write_text(entry.event, &mut text);
    String::from_utf8(text).unwrap()
}

fn with_each_sample(test: impl Fn(&Timeline)) {
    for name in ["nested-agent", "lttng-ctf2", "perf-clock-step"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name);
        let inputs = syncline_input::open(&[path], &Default::default()).unwrap();
        let alignment = syncline_align::align(&inputs, &Default::default()).unwrap();
        test(&Timeline::new(&inputs, &alignment).unwrap());
    }
}

fn assert_each_line(timeline: &Timeline, format: &dyn LineFormat, holds: impl Fn(&str, &Entry) -> bool) {
    let mut written = Vec::new();
    timeline.write_first(u64::MAX, &Selection::default(), format, &mut written).unwrap();
    let mut lines = str::from_utf8(&written).unwrap().lines().filter(|line| !line.starts_with("        "));
    let compare = |entry: Entry| {
        let line = lines.next().unwrap();
        assert!(holds(line, &entry), "{line} for {:?} {}", entry.thread(), text_of(&entry));
        Ok::<(), ReadError>(())
    };
    timeline.visit(&Selection::default(), compare).unwrap();
    assert_eq!(lines.next(), None);
}

#[test]
fn each_line_has_the_thread_and_the_text_of_its_own_event() {
    with_each_sample(|timeline| {
        assert_each_line(
            timeline,
            &TextLines::new(timeline, TimeStyle::Clock, false).unwrap(),
            |line, entry| {
                let thread = entry.thread();
                let label = thread.comm.zip(thread.tid).map(|(comm, tid)| format!("  {comm}-{tid}"));
                line.contains(&label.unwrap_or_default())
                    && line.ends_with(text_of(entry).lines().next().unwrap_or_default().trim_end())
            },
        );
        assert_each_line(timeline, &JsonLines::new(timeline, false), |line, entry| {
            line.ends_with(&format!(r#""text":{}}}"#, serde_json::json!(text_of(entry))))
        });
    });
}

#[test]
fn each_row_has_the_thread_and_the_fields_of_its_own_event() {
    with_each_sample(|timeline| {
        for batch in timeline.merge(&Selection::default()).map(Result::unwrap) {
            let rows = Rows::of(timeline, &batch);
            let [Some(Column::Texts(comms)), Some(Column::Integers(pids)), Some(Column::Texts(fields))] =
                ["comm", "pid", "fields"].map(|name| rows.column(name))
            else {
                panic!("the columns have other types")
            };
            assert_eq!(rows.len(), batch.len());
            for (entry, row) in batch.entries().zip(comms.iter().zip(pids.iter()).zip(fields.iter())) {
                let (thread, mut fields) = (entry.thread(), Vec::new());
                push_fields_and_decoded(&entry, &mut fields, &mut Vec::new());
                let pid = thread.process.map(i64::from);
                assert_eq!(row, ((thread.comm.as_deref(), pid), str::from_utf8(&fields).ok()));
            }
        }
    });
}
