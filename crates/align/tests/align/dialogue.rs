//! The files that a client and a server leave of their calls.

use regex::bytes::Regex;
use serde_json::{Value, json};
use syncline_align::{EventPair, Options};
use syncline_event::Input;
use syncline_sim::{Call, Script, US};

/// An input, and the true time of each of its events.
pub type Side = (Input, Vec<i64>);

pub fn opened(name: &str, bytes: &[u8]) -> Input {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let input = syncline_input::open(&[folder.path().join(name)], &Default::default()).unwrap().remove(0);
    Input { name: name.into(), ..input }
}

pub fn pairs(patterns: &[[&str; 2]]) -> Options {
    let pair = |words: &[&str; 2]| {
        let [first, then] = words.map(|words| Regex::new(&format!(r"{words} (\d+)")).unwrap());
        EventPair { first, then }
    };
    Options { pairs: patterns.iter().map(pair).collect(), ..Options::default() }
}

pub const BOTH_WAYS: [[&str; 2]; 2] = [["send query", "got query"], ["send answer", "got answer"]];

fn ends(call: &Call, is_server: bool) -> [i64; 2] {
    if is_server { [call.received, call.answered] } else { [call.sent, call.returned] }
}

pub fn log(calls: &[Call], is_server: bool, clock: impl Fn(i64) -> i64) -> Side {
    log_in_order(calls, is_server, clock, |_, _| ())
}

/// The lines are in order of what `rank` makes of their time and their call's id, and then of their time.
pub fn log_in_order<R: Ord>(
    calls: &[Call],
    is_server: bool,
    clock: impl Fn(i64) -> i64,
    rank: impl Fn(i64, usize) -> R,
) -> Side {
    let (name, words) = if is_server {
        ("db.log", ["got query", "send answer"])
    } else {
        ("web.log", ["send query", "got answer"])
    };
    let lines = calls
        .iter()
        .enumerate()
        .flat_map(|(id, call)| ends(call, is_server).into_iter().zip(words).map(move |line| (line, id)));
    let (mut lines, mut script): (Vec<_>, _) = (lines.collect(), Script::log(name));
    lines.sort_unstable_by_key(|&(line, id)| (rank(line.0, id), line, id));
    script.about.clock.resolution = 1000;
    for &((time, words), id) in &lines {
        script.line(clock(time) / US * US, None, &format!("{words} {id}"));
    }
    (script.input(), lines.into_iter().map(|((time, _), _)| time).collect())
}

/// `failed` says which calls the client marks so.
pub fn spans(
    calls: &[Call],
    is_server: bool,
    clock: impl Fn(i64) -> i64,
    failed: impl Fn(usize) -> bool,
) -> Side {
    let input = spans_on(host(is_server), calls.iter().enumerate(), is_server, &clock, failed);
    (input, span_times(calls, is_server, clock))
}

/// The `queued` calls go from a producer to a consumer, which is its child or else names it `by_link`.
pub fn spans_with_queue(
    calls: &[Call],
    is_server: bool,
    clock: impl Fn(i64) -> i64,
    queued: impl Fn(usize) -> bool,
    by_link: bool,
) -> Side {
    let spans = calls.iter().enumerate().map(|(number, call)| {
        let mut span = span(number, call, is_server, &clock);
        if queued(number) {
            span["kind"] = json!(if is_server { 5 } else { 4 });
            if is_server && by_link {
                let parent = span["parentSpanId"].take();
                span["links"] = json!([{ "traceId": span["traceId"], "spanId": parent }]);
            }
        }
        span
    });
    (file_of_spans(host(is_server), spans.collect()), span_times(calls, is_server, clock))
}

/// The server's spans, of which the `queued` ones are consumers with this `operation`.
pub fn consumers(
    calls: &[Call],
    clock: impl Fn(i64) -> i64,
    queued: impl Fn(usize) -> bool,
    operation: &str,
) -> Input {
    let spans = calls.iter().enumerate().map(|(number, call)| {
        let mut span = span(number, call, true, &clock);
        if queued(number) {
            span["kind"] = json!(5);
            span["attributes"] =
                json!([{ "key": "messaging.operation", "value": { "stringValue": operation } }]);
        }
        span
    });
    file_of_spans("db", spans.collect())
}

/// The server's spans, of which the one with the number `stray` is of another service, with the clock `its`.
pub fn spans_of_two_services(
    calls: &[Call],
    clock: impl Fn(i64) -> i64,
    stray: usize,
    its: impl Fn(i64) -> i64,
) -> Input {
    let others = calls.iter().enumerate().filter(|&(number, _)| number != stray);
    let api = request("db", "api", others.map(|(number, call)| span(number, call, true, &clock)).collect());
    let batch = request("db", "batch", vec![span(stray, &calls[stray], true, its)]);
    opened("db.otlp.jsonl", format!("{api}\n{batch}\n").as_bytes())
}

fn host(is_server: bool) -> &'static str {
    if is_server { "db" } else { "web" }
}

/// The reader gives the events in the order of their stamps, and no end that is before its begin.
fn span_times(calls: &[Call], is_server: bool, clock: impl Fn(i64) -> i64) -> Vec<i64> {
    let edges = calls.iter().map(|call| ends(call, is_server));
    let mut times: Vec<i64> = edges
        .flat_map(|[start, end]| [start].into_iter().chain((clock(start) <= clock(end)).then_some(end)))
        .collect();
    times.sort_by_key(|&time| clock(time));
    times
}

/// The server's spans, of which one in ten has one of several rare names.
pub fn spans_with_rare_operations(calls: &[Call], clock: impl Fn(i64) -> i64) -> Side {
    let spans = calls.iter().enumerate().map(|(number, call)| {
        let mut span = span(number, call, true, &clock);
        span["name"] =
            json!(if number % 10 == 0 { format!("rare {}", number % 130) } else { "query".into() });
        span
    });
    (file_of_spans("db", spans.collect()), span_times(calls, true, clock))
}

/// Each call comes with the number that gives its ids.
pub fn spans_on<'a>(
    host: &str,
    calls: impl Iterator<Item = (usize, &'a Call)>,
    is_server: bool,
    clock: impl Fn(i64) -> i64,
    failed: impl Fn(usize) -> bool,
) -> Input {
    let spans = calls.map(|(number, call)| {
        let mut span = span(number, call, is_server, &clock);
        span["status"] = json!({ "code": if !is_server && failed(number) { 2 } else { 0 } });
        span
    });
    file_of_spans(host, spans.collect())
}

fn span(number: usize, call: &Call, is_server: bool, clock: impl Fn(i64) -> i64) -> Value {
    let ([start, end], id) =
        (ends(call, is_server).map(clock), |side: usize| format!("{:016x}", 2 * number + side));
    json!({
        "traceId": format!("{:032x}", number + 1),
        "spanId": id(1 + usize::from(is_server)),
        "parentSpanId": if is_server { id(1) } else { String::new() },
        "name": "query",
        "kind": if is_server { 2 } else { 3 },
        "startTimeUnixNano": start.to_string(),
        "endTimeUnixNano": end.to_string(),
    })
}

fn request(host: &str, service: &str, spans: Vec<Value>) -> Value {
    let attribute = |key: &str, text: &str| json!({ "key": key, "value": { "stringValue": text } });
    json!({ "resourceSpans": [{
        "resource": { "attributes": [attribute("host.name", host), attribute("service.name", service)] },
        "scopeSpans": [{ "spans": spans }],
    }]})
}

fn file_of_spans(host: &str, spans: Vec<Value>) -> Input {
    opened(&format!("{host}.otlp.jsonl"), request(host, host, spans).to_string().as_bytes())
}
