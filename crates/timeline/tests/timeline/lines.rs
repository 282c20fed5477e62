use serde_json::{Value, json};
use syncline_sim::{SECOND, Script};
use syncline_timeline::{Error, JsonLines, LineFormat, Selection, TextLines, TimeStyle, Timeline};

use crate::Recording;

fn recording() -> Recording {
    let mut host = Script::kernel("host.dat");
    host.thread(7, "café").event(9 * SECOND, 0, 7, "irq:softirq_entry").int("vec", 1);
    let mut log = Script::log("app.log");
    log.line(5, None, "\u{1b}[2J\u{9b}\u{202e}\nmore");
    Recording::new([(host, 0, 0), (log, 10 * SECOND, 22_400)])
}

fn written(timeline: &Timeline, format: &impl LineFormat) -> String {
    let mut out = Vec::new();
    timeline.write_first(u64::MAX, &Selection::default(), format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn text_is_in_columns_and_holds_no_control_character() {
    let recording = recording();
    let timeline = recording.timeline();
    assert_eq!(
        written(&timeline, &TextLines::new(&timeline, TimeStyle::Clock, false).unwrap()),
        " 9.000000000 ±0       host 0  café-7                softirq_entry vec=1\n\
         10.000000005 ±23µs    host -  -                     log           \\u{1b}[2J\\u{9b}\\u{202e}\n        more\n"
    );
    let relative = written(&timeline, &TextLines::new(&timeline, TimeStyle::Relative, false).unwrap());
    assert!(relative.starts_with("0.000000000 ") && relative.contains("\n1.000000005 "));
}

#[test]
fn json_keeps_the_text_and_holds_no_control_character() {
    let recording = recording();
    let timeline = recording.timeline();
    let text = written(&timeline, &JsonLines::new(&timeline, false));
    assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).nth(1).unwrap(),
        json!({
            "time": 10 * SECOND + 5, "error": 22_400, "wall": null, "input": "app.log", "machine": "host", "raw": 5,
            "cpu": null, "tid": null, "pid": null, "comm": null, "event": "log",
            "fields": {"message": "\u{1b}[2J\u{9b}\u{202e}\nmore"},
            "decoded": {}, "text": "\u{1b}[2J\u{9b}\u{202e}\nmore",
        })
    );
}

#[test]
fn lines_stay_in_order_across_batches_and_threads() {
    let mut script = Script::kernel("host.dat");
    for stamp in 0..100_000 {
        script.event(stamp, stamp as u32 % 256, 1, "test:tick");
    }
    let recording = Recording::new([(script, 0, 0)]);
    let timeline = recording.timeline();
    let text = written(&timeline, &TextLines::new(&timeline, TimeStyle::Clock, false).unwrap());
    assert!(text.lines().map(|line| line[2..11].parse::<u32>().unwrap()).eq(0..100_000));
}

#[test]
fn many_threads_write_every_line_in_order_and_stop_when_the_output_is_full() {
    const LINES: i64 = 20_000;
    let logs = [("even.log", 3, 0), ("odd.log", 9_000, 1)].map(|(name, events_per_block, first)| {
        let mut log = Script::log(name);
        log.events_per_block = events_per_block;
        for number in (first..LINES).step_by(2) {
            log.line(number, None, &number.to_string());
        }
        (log, 0, 0)
    });
    let recording = Recording::new(logs);
    let timeline = recording.timeline();
    let format = TextLines::new(&timeline, TimeStyle::Relative, false).unwrap();
    rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap().install(|| {
        let text = written(&timeline, &format);
        let numbers = text.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<i64>().unwrap());
        assert!(numbers.eq(0..LINES));

        let mut room = vec![0; text.len() / 2];
        let result = timeline.write_first(u64::MAX, &Selection::default(), &format, &mut &mut room[..]);
        assert!(matches!(result, Err(Error::Write(_))));
        assert!(text.as_bytes().starts_with(&room));
    });
}
