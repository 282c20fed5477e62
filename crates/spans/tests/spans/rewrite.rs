use serde_json::{Value, json};
use syncline_clock::{Placed, Stamp, Time};
use syncline_spans::Correction;

use crate::{EPOCH, attributes, otlp, request, span};

/// Adds 5 ns to the first host's times with a bound of 9 ns, and 6 ns to the second's with none.
fn rewritten(text: &str, keeps: Option<&dyn Fn(u64) -> bool>) -> String {
    let place = |host: usize, stamp: Stamp| Placed {
        time: Time(stamp.get() + 5 + host as i64),
        error: (host == 0).then_some(9),
    };
    let mut out = Vec::new();
    otlp(text)[0]
        .otlp()
        .unwrap()
        .file
        .rewrite(&Correction { place: &place, keeps, reference: "web" }, &mut out)
        .unwrap();
    String::from_utf8(out).unwrap()
}

fn spans_of(text: &str) -> Vec<Value> {
    let requests = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let lists = requests.map(|request| request["resourceSpans"][0]["scopeSpans"][0]["spans"].clone());
    lists.flat_map(|list| list.as_array().cloned().unwrap_or_default()).collect()
}

#[test]
fn only_the_times_and_our_attributes_change() {
    let text = r#"{"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": [{"future": 1.10,
        "attributes": [{"key": "a b", "value": {"doubleValue": 1e400}}], "startTimeUnixNano": "1000",
        "endTimeUnixNano": 2000, "events": [{"timeUnixNano": "1500", "name": "\u00e9"}]}], "schemaUrl": "u"}, {}]}]}
        {"resourceLogs": [{"timeUnixNano": "1500"}]}"#;
    let expected = concat!(
        r#"{"resourceSpans":[{"resource":{},"scopeSpans":[{"spans":[{"future":1.10,"#,
        r#""attributes":[{"key":"a b","value":{"doubleValue":1e400}},"#,
        r#"{"key":"syncline.error_ns","value":{"intValue":"9"}},{"key":"syncline.shift_ns","value":{"intValue":"5"}},"#,
        r#"{"key":"syncline.reference","value":{"stringValue":"web"}}],"startTimeUnixNano":"1005","#,
        r#""endTimeUnixNano":2005,"events":[{"timeUnixNano":"1505","name":"\u00e9"}]}],"schemaUrl":"u"},{}]}]}"#,
        "\n",
        r#"{"resourceLogs":[{"timeUnixNano":"1500"}]}"#,
        "\n",
    );
    assert_eq!(rewritten(text, None), expected);
}

#[test]
fn a_span_with_no_bound_loses_the_one_of_an_earlier_export() {
    let stale = span(2, json!({"attributes": attributes(&json!({"syncline.error_ns": 1}))}));
    let text = request(json!({"host.name": "web"}), &[span(1, json!({}))])
        + &request(json!({"host.name": "db"}), &[stale]);
    let span = &spans_of(&rewritten(&text, None))[1];
    let keys =
        Vec::from_iter(span["attributes"].as_array().unwrap().iter().map(|attribute| &attribute["key"]));
    assert_eq!(keys, ["syncline.unbounded", "syncline.shift_ns", "syncline.reference"]);
    assert_eq!(span["startTimeUnixNano"], (EPOCH + 2008).to_string());
}

#[test]
fn a_filter_drops_spans_and_the_requests_that_it_empties() {
    let line = |numbers: [i64; 3]| request(json!({}), &numbers.map(|number| span(number, json!({}))));
    let text = [[1, 2, 3], [4, 5, 6], [7, 8, 9]].map(line).concat();
    let out = rewritten(&text, Some(&|serial| [1, 6, 8].contains(&serial)));
    let ids = Vec::from_iter(
        spans_of(&out).iter().map(|span| span["spanId"].as_str().unwrap().parse::<u8>().unwrap()),
    );
    assert_eq!((ids, out.lines().count()), (vec![2, 7, 9], 2));
}

#[test]
fn a_damaged_file_gives_sound_json_in_which_every_span_is_corrected() {
    let spans = [span(1, json!({})), span(2, json!({}))];
    let line = request(json!({}), &spans).replace("]}]}]}", r#"],"schemaUrl":"u"}]}]}"#);
    for length in 1..line.len() - 1 {
        let whole = spans.iter().filter(|span| line[..length].contains(&span.to_string())).count();
        let out = rewritten(&format!("{}\n{line}{}", &line[..length], &line[..length]), None);
        let counts = [spans_of(&out).len(), out.matches("spanId").count(), out.matches("shift_ns").count()];
        assert_eq!(counts, [2 + 2 * whole; 3], "{out}");
    }
}
