use serde_json::{Value, json};
use syncline_event::ClockKind;

use crate::{read, times};

const BOOT: &str = "0123456789abcdef0123456789abcdef";
const START: u64 = 1_686_125_350_000_000;

/// Times in microseconds.
fn entry(wall: u64, monotonic: u64, boot: &str) -> Value {
    json!({
        "__REALTIME_TIMESTAMP": (START + wall).to_string(), "__MONOTONIC_TIMESTAMP": monotonic.to_string(),
        "_BOOT_ID": boot, "_HOSTNAME": "box", "PRIORITY": "4", "_PID": "7", "TID": "8", "_COMM": "shop",
        "MESSAGE": "two\n\nparagraphs",
    })
}

fn as_export(entry: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (key, value) in entry.as_object().unwrap() {
        let value = value.as_str().unwrap();
        bytes.extend(key.bytes());
        if value.contains('\n') {
            bytes.push(b'\n');
            bytes.extend((value.len() as u64).to_le_bytes());
        } else {
            bytes.push(b'=');
        }
        bytes.extend(value.bytes().chain(*b"\n"));
    }
    bytes.push(b'\n');
    bytes
}

/// The same two entries as `json`, `json-pretty`, `json-sse`, `json-seq` and `export`.
pub fn journals() -> [Vec<u8>; 5] {
    let entries = [entry(1, 501, BOOT), entry(22, 522, BOOT)];
    let text = |show: fn(&Value) -> String| entries.iter().map(show).collect::<String>().into_bytes();
    [
        text(|entry| format!("{entry}\n")),
        text(|entry| format!("{entry:#}\n")),
        text(|entry| format!("data: {entry}\n\n")),
        text(|entry| format!("\u{1e}{entry}\n")),
        entries.iter().flat_map(as_export).collect(),
    ]
}

#[test]
fn every_structured_form_of_the_journal_gives_the_same_events() {
    let [first, others @ ..] = journals().map(read);
    let (about, lines) = &first;
    assert_eq!(times(lines), ["2023-06-07T08:09:10.000001", "2023-06-07T08:09:10.000022"]);
    assert_eq!((lines[0].tid, lines[0].comm.as_deref()), (Some(8), Some("shop")));
    assert_eq!((&lines[0].fields["level"], &lines[0].fields["pid"]), (&json!("warning"), &json!(7)));
    assert_eq!(lines[0].text, "shop[7]: two\n\nparagraphs");
    assert_eq!(
        (about.machine.hostname.as_deref(), about.machine.boot_id.as_deref()),
        (Some("box"), Some(BOOT))
    );
    for (other, other_lines) in others {
        assert_eq!((&other_lines, &other.machine, &other.declared), (lines, &about.machine, &about.declared));
    }
}

#[test]
fn an_entry_is_stamped_when_it_was_sent_if_the_journal_knows() {
    let mut sent = entry(900, 1, BOOT);
    sent["_SOURCE_REALTIME_TIMESTAMP"] = (START + 5).to_string().into();
    sent["MESSAGE"] = json!([104, 105]);
    let (about, lines) = read(sent.to_string());
    assert_eq!((lines[0].raw, &lines[0].fields["message"]), ((START as i64 + 5) * 1000, &json!("hi")));
    assert!(about.declared.readings[0].before.get() > lines[0].raw, "the pair is of the time of receipt");
    sent["_TRANSPORT"] = "audit".into();
    assert_eq!(
        read(sent.to_string()).1[0].raw,
        read(entry(900, 1, BOOT).to_string()).1[0].raw,
        "its clock is coarse"
    );
}

#[test]
fn pairs_of_clocks_are_thinned_to_the_ends_of_each_step() {
    let wall = |second: u64| second * 1_000_000 + if second >= 60 { 30_000_000 } else { second % 3 };
    let monotonic = |second: u64| second * 1_000_000 + if second == 20 { 4000 } else { 0 };
    let log: String =
        (1..100).map(|second| format!("{}\n", entry(wall(second), monotonic(second), BOOT))).collect();
    let readings = read(log).0.declared.readings;
    assert_eq!(
        readings.iter().map(|reading| reading.value / 1_000_000_000).collect::<Vec<_>>(),
        [1, 59, 60, 99]
    );
    for reading in readings {
        let truth = (START + wall(reading.value as u64 / 1_000_000_000)) as i64 * 1000;
        assert_eq!(reading.clock, ClockKind::Monotonic);
        assert!((reading.before.get()..reading.after.get()).contains(&truth));
    }
}

#[test]
fn pairs_of_several_boots_are_not_declared() {
    let (about, _) = read(format!("{}\n{}\n", entry(1, 900, BOOT), entry(2, 5, &BOOT.replace('0', "f"))));
    assert_eq!((about.machine.boot_id, about.declared.readings), (None, Vec::new()));
    assert!(about.notices[0].contains("journalctl -b"));
}

#[test]
fn json_keys_are_typed_fields_and_other_lines_continue_the_record() {
    let (_, lines) = read(
        "{\"level\":30,\"time\":1686125350123,\"pid\":17,\"msg\":\"caf\\u00e9\",\"ok\":true,\"req\":{\"time\":1.5}}\n\
         panic: oops\n{\"time\":1686125350124,\"late\":[1,-2]}\n",
    );
    let fields =
        json!({"message": "café\npanic: oops", "level": 30, "pid": 17, "ok": true, "req": {"time": 1.5}});
    assert_eq!((&lines[0].fields, lines[0].tid), (&fields, Some(17)));
    assert_eq!(
        lines[1].fields,
        json!({"message": "{\"time\":1686125350124,\"late\":[1,-2]}", "late": [1, -2]})
    );
}

#[test]
fn a_value_that_is_not_json_or_a_coloured_message_loses_no_record() {
    let (_, lines) = read(r#"{"time":1686125350123,"msg":"\u001b[31mhot\u001b[0m","load":NaN}"#);
    assert_eq!((lines[0].raw, &*lines[0].text), (1_686_125_350_123_000_000, "hot"));
}

#[test]
fn boots_that_overlap_in_time_are_not_of_one_clock() {
    let is_doubted = |boots: [&str; 4]| {
        let entries = (1..).zip(boots).map(|(time, boot)| format!("{}\n", entry(time * 1_237, time, boot)));
        read(String::from_iter(entries)).0.declared.doubt.is_some()
    };
    let clone = "f123456789abcdef0123456789abcdef";
    assert_eq!([[BOOT, BOOT, clone, clone], [BOOT, clone, BOOT, clone]].map(is_doubted), [false, true]);
}

#[test]
fn dockers_json_has_a_collectors_timestamps() {
    let is_relayed = |key: &str| {
        let line = format!(r#"{{"log":"up","{key}":"stdout","time":"2023-06-07T08:09:10.123456789Z"}}"#);
        read(line + "\n").0.declared.relayed
    };
    assert_eq!(["stream", "sink"].map(is_relayed), [true, false]);
}

#[test]
fn a_node_that_every_line_names_may_be_its_host() {
    let labels = |nodes: [&str; 2]| {
        let line =
            |node| format!("{{\"time\":\"2023-06-07T08:09:10.123456789Z\",\"node_name\":\"{node}\"}}\n");
        read(nodes.map(line).concat()).0.declared.labels
    };
    assert_eq!([labels(["web2", "web2"]), labels(["web2", "web3"])], [vec!["web2"], vec![]]);
}
