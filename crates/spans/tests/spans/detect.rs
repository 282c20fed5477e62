use syncline_spans::Detected::{Chrome, Neither, Otlp, Undecided};
use syncline_spans::detect;

use crate::saved_forms;

#[test]
fn only_the_outermost_keys_tell_a_trace_from_a_log() {
    for (head, expected) in [
        (r#"{"traceEvents": ["#, Chrome),
        (r#"{"schemaVersion": 1, "deviceProperties": [{"id": 0}], "traceEvents": [{"#, Chrome),
        (r#"[{}, {"ph": "M", "pid": 1, "name": "process_name"}, "#, Chrome),
        (r#"{"resourceSpans": [{"#, Otlp),
        (r#"[{"resourceSpans": [{"#, Otlp),
        ("{\"resourceMetrics\": []}\n{\"resourceSpans\": [", Otlp),
        (r#"{"schemaVersion": 1, "deviceProperties": [{"id": 0"#, Undecided),
        (r#"{"resourceLogs": []}"#, Undecided),
        (r#"{"ts": 1800000000.5, "body": {"resourceSpans": []}, "msg": "\"traceEvents\": ["}"#, Neither),
        (r#"{"ts": 1800000000.5, "traceEvents": 12, "ph": "X"}"#, Neither),
        (r#"[{"ts": 1800000000.5, "ph": 7.1}]"#, Neither),
        ("[    1.500000] Linux version", Neither),
        ("[2026-01-01 10:00:00] started", Neither),
    ] {
        for bytes in saved_forms(head).into_iter().chain([head.into()]) {
            assert_eq!(detect(&bytes), expected, "{head}");
        }
    }
}
