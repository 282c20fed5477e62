//! The target for what users type: conditions, patterns, instants, lengths and rates.

use std::hint::black_box;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use syncline_align::Alignment;
use syncline_event::Input;
use syncline_log::Log;
use syncline_timeline::{Filter, Length, Moment, Timeline, parse_hertz};

use crate::readers::in_memory;

/// It spans the end of daylight saving in New York, and has a field of each type.
const LOG: &str = r#"{"time":"2024-11-03T04:00:00Z","msg":"up","pid":42,"comm":"worker-1","args":[3,-9]}
{"time":"2024-11-03T08:00:00Z","msg":"7","address":18446744073709551615,"ok":true,"state":{"load":1.5}}
"#;

static INPUTS: LazyLock<[Input; 1]> = LazyLock::new(|| {
    let log = Log::open("app.log".as_ref(), in_memory(LOG.as_bytes()), &Default::default()).unwrap();
    [Input { name: "app.log".into(), path: "app.log".into(), source: Box::new(log) }]
});

static ALIGNMENT: LazyLock<Alignment> = LazyLock::new(|| {
    // Handing each tiny job to another thread would take most of the time.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    syncline_align::align(&*INPUTS, &Default::default()).unwrap()
});

/// A byte that picks the kind of argument, and its text.
pub fn filter(input: &[u8]) {
    let Some((choice, text)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(text).into_owned();
    let timeline = Timeline::new(&*INPUTS, &ALIGNMENT).unwrap();
    let filter = match choice {
        b'e' => Filter { events: vec![text], ..Filter::default() },
        b'p' => Filter { threads: vec![text], ..Filter::default() },
        b't' => return time(&timeline, &text),
        _ => Filter { expression: Some(text), ..Filter::default() },
    };
    if let Ok(selection) = timeline.select(&filter) {
        black_box(timeline.merge(&selection).count());
    }
}

fn time(timeline: &Timeline, text: &str) {
    black_box((text.parse::<Length>().ok(), parse_hertz(text).ok()));
    if let Ok(moment) = text.parse::<Moment>() {
        black_box(timeline.resolve(&moment, &TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap()).ok());
    }
}
