use serde_json::{Value, json};
use syncline_event::{Rounding, Side, Source, SpanId, SpanRole};
use syncline_spans::limits::HOSTS;
use syncline_spans::open_otlp;

use crate::{EPOCH, Edge, attributes, events, file, notices, otlp, request, saved_forms, span, stamps};

fn web(spans: &[Value]) -> String {
    request(json!({"host.name": "web"}), spans)
}

#[test]
fn a_span_is_a_begin_and_an_end_with_typed_fields() {
    let list = json!({"arrayValue": {"values": [{"boolValue": true}, {"doubleValue": 2}, {}]}});
    let map = json!({"kvlistValue": {"values": [{"key": "a", "value": {"intValue": 1}}]}});
    let mut all = attributes(&json!({"thread.id": 139, "thread.name": "pool", "name": "x", "zone": "b"}));
    all.as_array_mut()
        .unwrap()
        .extend([json!({"key": "list", "value": list}), json!({"key": "map", "value": map})]);
    let resource = json!({"service.name": "shop", "host.name": "web", "process.pid": 138, "zone": "a"});
    let hosts = otlp(request(
        resource,
        &[span(3, json!({"kind": 3, "parentSpanId": "00000000000000AB", "attributes": all}))],
    ));
    let seen = events(&hosts[0]);
    assert_eq!(stamps(&hosts[0]), [EPOCH + 3003, EPOCH + 3080]);
    let id = |span| Some(SpanId { trace: 1, span });
    let edge = Edge { side: Side::End, id: id(3), parent: id(0xab), role: SpanRole::Client, failed: false };
    assert_eq!((seen[1].edge, seen[1].tid, seen[1].comm.as_deref()), (Some(edge), Some(139), Some("pool")));
    assert_eq!(hosts[0].process_of(139), Some(138));
    assert_eq!(
        seen[0].text,
        "begin pay service.name=shop role=client trace_id=00000000000000000000000000000001 span_id=0000000000000003 \
         parent_span_id=00000000000000ab thread.id=139 thread.name=pool attributes.name=x zone=b \
         list=[true,2.0,null] map={\"a\":1} duration=77"
    );
    let fields = ["zone", "host.name", "list", "duration"].map(|name| &seen[0].fields[name]);
    assert_eq!(json!(fields), json!(["b", "web", [true, 2.0, null], 77]));
    assert_eq!((hosts[0].about().machine.hostname.as_deref(), &hosts[0].about().part), (Some("web"), &None));
}

#[test]
fn every_spelling_reads_the_same() {
    let usual = web(&[span(1, json!({"kind": 2, "status": {"code": 2}}))]);
    let expected = events(&otlp(&usual)[0]);
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&usual).unwrap()).unwrap();
    let other = r#"{"resourceSpans": [{"instrumentationLibrarySpans": [{"spans": [{"name": "pay", "attributes": null,
        "traceId": "AAAAAAAAAAAAAAAAAAAAAQ==", "span_id": "AAAAAAAAAAE=", "parentSpanId": "0000000000000000",
        "kind": "SPAN_KIND_SERVER", "status": {"code": "STATUS_CODE_ERROR"},
        "startTimeUnixNano": 1800000000000001001, "endTimeUnixNano": 1.800000000000001078e18}]}],
        "resource": {"attributes": [{"key": "host.name", "value": {"stringValue": "web"}}]}}]}"#;
    for bytes in [&usual, &pretty, &format!("[{usual}, {{}}]"), &usual.replace(":2", ":2.0"), other]
        .into_iter()
        .flat_map(saved_forms)
    {
        let hosts = otlp(bytes);
        assert_eq!((events(&hosts[0]), notices(&hosts[0])), (expected.clone(), String::new()));
    }
}

#[test]
fn errors_and_time_outs_are_failures() {
    let with = |plain| json!({"attributes": attributes(&plain)});
    for (members, failed) in [
        (json!({"status": {"code": 1}, "events": [{"name": "retry"}]}), false),
        (with(json!({"http.response.status_code": 404, "rpc.grpc.status_code": 0})), false),
        (json!({"status": {"code": 2}}), true),
        (json!({"events": [{"name": "exception"}]}), true),
        (with(json!({"error.type": "timeout"})), true),
        (with(json!({"http.status_code": "499"})), true),
        (with(json!({"http.response.status_code": 504})), true),
        (with(json!({"rpc.grpc.status_code": 4})), true),
        (with(json!({"rpc.response.status_code": "CANCELLED"})), true),
    ] {
        let seen = events(&otlp(web(&[span(1, members.clone())]))[0]);
        assert_eq!(Vec::from_iter(seen.iter().map(|it| it.edge.unwrap().failed)), [failed; 2], "{members}");
    }
}

#[test]
fn resources_share_a_clock_only_if_they_name_one_machine() {
    let parts = |resources: Value| {
        let lines = resources.as_array().unwrap().iter().map(|it| request(it.clone(), &[span(1, json!({}))]));
        let hosts = otlp(String::from_iter(lines));
        let abouts = hosts.iter().map(|host| host.about().clone());
        let names = abouts.map(|it| [it.part, it.machine.hostname].map(Option::unwrap_or_default).join("="));
        Vec::from_iter(names).join(" ")
    };
    for (resources, expected) in [
        (json!([{"host.name": "a", "service.name": "x"}, {"host.name": "b"}, {"host.name": "a"}]), "a=a b=b"),
        (
            json!([{"k8s.node.name": "n", "host.name": "pod1"}, {"k8s.node.name": "n", "host.name": "pod2"}]),
            "=n",
        ),
        (
            json!([{"k8s.node.name": "n", "k8s.cluster.name": "x"}, {"k8s.node.name": "n", "k8s.cluster.name": "y"}]),
            "n= n-2=",
        ),
        (json!([{"host.name": "a", "host.id": "1"}, {"host.name": "a", "host.id": "2"}]), "a= a-2="),
        (
            json!([{"host.name": "a", "os.type": "linux"}, {"host.name": "a", "os.type": "windows"}]),
            "a= a-2=",
        ),
        (
            json!([{"host.name": "a", "host.arch": "amd64"}, {"host.name": "a", "host.arch": "arm64"}]),
            "a= a-2=",
        ),
        (json!([{"host.name": "a", "host.arch": "amd64"}, {"host.name": "a", "host.arch": "x86_64"}]), "=a"),
        (
            json!([{"host.name": "a", "os.version": "6.1.0-9"}, {"host.name": "a", "os.version": "6.8.0-1"}]),
            "a= a-2=",
        ),
        (
            json!([{"host.name": "a", "os.version": "6.1.0-9"}, {"host.name": "a", "os.version": "3.19.1"}]),
            "=a",
        ),
        (json!([{"host.name": "a", "host.id": "1"}, {"host.name": "b", "host.id": "1"}]), "a=a b=b"),
        (json!([{"host.id": "1", "service.name": "x"}, {"host.id": "1", "service.name": "y"}]), "1="),
        (
            json!([{"host.id": "1", "container.id": "c"}, {"host.id": "1", "container.id": "d"}]),
            "spans@c= spans@d=",
        ),
        (
            json!([{"host.name": "localhost", "service.name": "x"}, {"host.name": "localhost", "service.name": "y"}]),
            "x= y=",
        ),
        (
            json!([{"service.name": "x", "process.pid": 1}, {"service.name": "x", "process.pid": 2}]),
            "x= x-2=",
        ),
    ] {
        assert_eq!(parts(resources), expected);
    }
    let many =
        (0..=HOSTS).map(|number| request(json!({"host.name": format!("h{number}")}), &[span(1, json!({}))]));
    let refusal = open_otlp("spans.jsonl".as_ref(), file(String::from_iter(many))).err().unwrap();
    assert!(refusal.cause.contains("more than 1,024 hosts"));
}

#[test]
fn a_worker_that_processes_jobs_before_they_are_published_is_another_machine() {
    let hosts = |operation: &str| {
        let publish = |number| span(number, json!({"kind": 4}));
        let job = |number: i64| {
            let [begin, end] = [-500, 5_000].map(|after| (EPOCH + 1001 * number + after).to_string());
            let attributes = attributes(&json!({"messaging.operation": operation}));
            span(
                number + 100,
                json!({"kind": 5, "parentSpanId": format!("{number:016x}"), "attributes": attributes,
                "startTimeUnixNano": begin, "endTimeUnixNano": end}),
            )
        };
        let worker = request(json!({"host.name": "web", "service.name": "worker"}), &[1, 2, 3].map(job));
        otlp(web(&[1, 2, 3].map(publish)) + &worker).len()
    };
    assert_eq!(["receive", "process"].map(hosts), [1, 2]);
}

#[test]
fn a_runtimes_own_thread_numbers_are_no_threads() {
    for (resource, number, tid) in [
        (json!({"telemetry.sdk.language": "cpp", "os.type": "linux"}), 41, Some(41)),
        (json!({"telemetry.sdk.language": "java"}), 41, None),
        (json!({"os.type": "windows"}), 41, None),
        (json!({"telemetry.sdk.language": "python"}), 140_737_353_971_520_i64, None),
    ] {
        let hosts = otlp(request(
            resource,
            &[span(1, json!({"attributes": attributes(&json!({"thread.id": number}))}))],
        ));
        assert_eq!(events(&hosts[0])[0].tid, tid);
    }
}

#[test]
fn durations_in_whole_milliseconds_make_the_ends_as_coarse() {
    let timed = |number: i64| {
        let end = EPOCH + 1001 * number + number % 4 * 1_000_000;
        span(number, json!({"endTimeUnixNano": end.to_string()}))
    };
    let clock = otlp(web(&Vec::from_iter((1..50).map(timed))))[0].about().clock.clone();
    assert_eq!((clock.resolution, clock.rounding), (1_000_001, Rounding::Either));
    let timeout = |number: i64| {
        span(number, json!({"endTimeUnixNano": (EPOCH + 1001 * number + 1_000_000_000).to_string()}))
    };
    assert_eq!(otlp(web(&Vec::from_iter((1..50).map(timeout))))[0].about().clock.resolution, 1);
}

#[test]
fn an_end_can_be_the_sum_of_a_start_and_a_duration_in_whole_milliseconds() {
    let timed = |number: i64| {
        let [start, end] = [number, number + number % 4].map(|it| (EPOCH + it * 7_000_000).to_string());
        span(number, json!({"startTimeUnixNano": start, "endTimeUnixNano": end}))
    };
    assert_eq!(otlp(web(&Vec::from_iter((1..50).map(timed))))[0].about().clock.resolution, 2_000_000);
}

#[test]
fn durations_from_a_coarse_clock_make_the_ends_as_coarse() {
    let timed = |number: i64| {
        let end = EPOCH + 1001 * number + (1 + number * number % 23) * 4_000_000;
        span(number, json!({"endTimeUnixNano": end.to_string()}))
    };
    let resolution = otlp(web(&Vec::from_iter((1..50).map(timed))))[0].about().clock.resolution;
    assert_eq!(resolution / 100_000, 40);
}

#[test]
fn a_hosts_resolution_is_that_of_its_coarsest_program() {
    let clock = |start: fn(i64) -> Value| {
        let timed = |number| {
            span(
                number,
                json!({"startTimeUnixNano": start(number), "endTimeUnixNano": (EPOCH + (1 << 40) + 1).to_string()}),
            )
        };
        let fine = web(&Vec::from_iter((1..50).map(|number| span(number, json!({})))));
        let other = request(json!({"host.name": "web", "service.name": "x"}), &[1, 2, 3].map(timed));
        let clock = otlp(fine + &other)[0].about().clock.clone();
        (clock.resolution, clock.rounding)
    };
    assert_eq!(clock(|number| json!((EPOCH + number).to_string())), (1, Rounding::Down));
    assert_eq!(clock(|number| json!((EPOCH + number * 100).to_string())), (100, Rounding::Down));
    assert_eq!(clock(|number| json!((EPOCH + number * 1_000_000).to_string())), (1_000_000, Rounding::Down));
    assert_eq!(clock(|number| json!(EPOCH + number * 100)), (1000, Rounding::Either));
    assert_eq!(clock(|number| json!((EPOCH + number * 256).to_string())), (1000, Rounding::Either));
}

#[test]
fn a_request_that_breaks_off_anywhere_keeps_its_whole_spans_and_the_next_request() {
    let spans = [span(1, json!({})), span(2, json!({}))];
    let (first, next) = (web(&spans), request(json!({"host.name": "db"}), &[span(9, json!({}))]));
    for length in 1..first.len() - 1 {
        let whole = spans.iter().filter(|span| first[..length].contains(&span.to_string())).count();
        let cut = &first[..length];
        for (text, notice) in [
            (format!("{next}{cut}"), "cut short"),
            (format!("{cut}{next}"), "damaged"),
            (format!("{cut}\n{next}"), "damaged"),
        ] {
            let hosts = otlp(&text);
            let count = |name| {
                let named =
                    hosts.iter().filter(|host| host.about().machine.hostname.as_deref() == Some(name));
                named.map(|host| events(host).len()).sum::<usize>()
            };
            assert_eq!((count("web"), count("db"), hosts.len()), (2 * whole, 2, 1 + whole.min(1)), "{text}");
            assert!(notices(&hosts[0]).contains(notice), "{text}");
        }
    }
}

#[test]
fn what_is_no_whole_span_is_named() {
    let spans = [
        span(1, json!({"endTimeUnixNano": EPOCH})),
        span(2, json!({"startTimeUnixNano": "0"})),
        span(3, json!({"attributes": 7})),
    ];
    let hosts = otlp(format!("{{\"resourceLogs\":[{{}}]}}\n{}", web(&spans)));
    assert_eq!(stamps(&hosts[0]), [EPOCH + 1001]);
    for notice in [
        "1 record of logs, metrics or other data, at line 1",
        "only the begin of 1 span",
        "1 span whose time",
        "1 span whose members",
    ] {
        assert!(notices(&hosts[0]).contains(notice), "{notice}");
    }
    let refusal = open_otlp("spans.jsonl".as_ref(), file(web(&[]))).err().unwrap();
    assert_eq!(refusal.to_string(), "spans.jsonl: it holds no whole span.");
}

/// A `client` that calls a `server` 20 times, whose clock is `ahead` of its own in the first `shifted` calls.
fn calls_between(client: Value, server: Value, ahead: i64, shifted: i64) -> String {
    let server_span = |call: i64| {
        let start = EPOCH + 1001 * call + 20 + if call <= shifted { ahead } else { 0 };
        let times =
            json!({"startTimeUnixNano": start.to_string(), "endTimeUnixNano": (start + 30).to_string()});
        let mut span = span(100 + call, times);
        (span["kind"], span["parentSpanId"]) = (json!(2), json!(format!("{call:016x}")));
        span
    };
    request(client, &Vec::from_iter((1..=20).map(|call| span(call, json!({"kind": 3})))))
        + &request(server, &Vec::from_iter((1..=20).map(server_span)))
}

#[test]
fn machines_that_share_a_name_are_told_apart_by_their_calls() {
    let service = |name: &str| json!({"host.name": "ubuntu", "service.name": name});
    let parts = |ahead, shifted| {
        let hosts = otlp(calls_between(service("web"), service("db"), ahead, shifted));
        (Vec::from_iter(hosts.iter().map(|host| host.about().machine.hostname.clone())), notices(&hosts[0]))
    };
    for (ahead, shifted) in [(0, 0), (-5_000, 4)] {
        assert_eq!(parts(ahead, shifted), (vec![Some("ubuntu".into())], String::new()));
    }
    for ahead in [-5_000, 5_000] {
        let (names, notice) = parts(ahead, 20);
        assert!(names == [None, None] && notice.contains("share the name ubuntu"), "{names:?} {notice}");
    }
}

#[test]
fn so_they_are_if_only_some_calls_are_impossible_but_no_one_step_explains_them() {
    let service = |name: &str| json!({"host.name": "ubuntu", "service.name": name});
    let parts = |ahead| otlp(calls_between(service("web"), service("db"), ahead, 6)).len();
    assert_eq!([-300, 600, -5_000].map(parts), [2, 2, 1]);
}

#[test]
fn so_they_are_by_their_only_call_or_by_spans_of_any_role() {
    let parts = |server_start: i64, kinds: [u8; 2]| {
        let start = EPOCH + server_start;
        let child = json!({"kind": kinds[1], "parentSpanId": format!("{:016x}", 1),
            "startTimeUnixNano": start.to_string(), "endTimeUnixNano": (start + 31).to_string()});
        let at = |service: &str| json!({"host.name": "ubuntu", "service.name": service});
        otlp(
            request(at("web"), &[span(1, json!({"kind": kinds[0]}))]) + &request(at("db"), &[span(2, child)]),
        )
        .len()
    };
    for kinds in [[3, 2], [2, 2], [1, 5]] {
        assert_eq!([1_012, -500].map(|start| parts(start, kinds)), [1, 2], "{kinds:?}");
    }
}

#[test]
fn so_they_are_by_consumers_that_end_before_their_producers_begin() {
    let service = |name: &str| json!({"host.name": "ubuntu", "service.name": name});
    let parts = |ahead| {
        let calls = calls_between(service("web"), service("worker"), ahead, 20);
        otlp(calls.replace(r#""kind":3"#, r#""kind":4"#).replace(r#""kind":2"#, r#""kind":5"#)).len()
    };
    assert_eq!([-5_000, -25, 5_000].map(parts), [2, 1, 1]);
    let sent_by_clients = calls_between(service("web"), service("worker"), 5_000, 20);
    assert_eq!(otlp(sent_by_clients.replace(r#""kind":2"#, r#""kind":5"#)).len(), 1);
}

#[test]
fn a_resource_whose_calls_to_itself_are_impossible_is_doubted() {
    let is_doubted = |ahead| {
        let resource = json!({"host.name": "ubuntu"});
        otlp(calls_between(resource.clone(), resource, ahead, 20))[0].about().declared.doubt.is_some()
    };
    assert_eq!([0, 5_000].map(is_doubted), [false, true]);
}

#[test]
fn machines_that_share_a_name_are_told_apart_by_their_addresses() {
    let at = |address: &str| json!({"host.name": "ubuntu", "host.ip": address});
    let parts = |other| otlp(calls_between(at("10.0.0.1"), at(other), 0, 0)).len();
    assert_eq!(["10.0.0.1", "10.0.0.2"].map(parts), [1, 2]);
}

#[test]
fn a_child_that_begins_before_its_parent_shows_a_step_unless_many_do() {
    let steps = |early: i64| {
        let at = |start: i64, mut span: Value| {
            span["startTimeUnixNano"] = json!(start.to_string());
            span["endTimeUnixNano"] = json!((start + 3).to_string());
            span
        };
        let family = |parent: i64| {
            let start = EPOCH + 2_000_001 * parent + parent * parent * 7_919;
            let child = span(100 + parent, json!({"parentSpanId": format!("{parent:016x}")}));
            [
                at(start + if parent <= early { -3_000_001 } else { 1 }, child),
                at(start, span(parent, json!({}))),
            ]
        };
        otlp(web(&Vec::from_iter((1..=20).flat_map(family))))[0].about().declared.steps.len()
    };
    assert_eq!([0, 1, 20].map(steps), [0, 1, 0]);
}

#[test]
fn one_scope_with_a_coarse_clock_makes_its_host_coarse() {
    let of_scope = |name: &str, count: i64, tick: i64| {
        let spans = (1..=count).map(|number| {
            let start =
                1_700_000_000_000_000_123 + (number * number * 7_919_123 + number * 31_000_017) / tick * tick;
            span(number, json!({"startTimeUnixNano": start, "endTimeUnixNano": start + 12_000_000}))
        });
        let mut request: Value = serde_json::from_str(&web(&Vec::from_iter(spans))).unwrap();
        request["resourceSpans"][0]["scopeSpans"][0]["scope"] = json!({"name": name});
        format!("{request}\n")
    };
    let resolution =
        |tick| otlp(of_scope("http", 600, 1) + &of_scope("db", 20, tick))[0].about().clock.resolution;
    assert!(resolution(1) < 1_000 && resolution(4_000_000) >= 4_000_000);
}

#[test]
fn one_operation_whose_begins_are_whole_milliseconds_makes_its_host_coarse() {
    let resolution = |step: i64| {
        let spans = (1..=200).map(|number| {
            let time = 1_700_000_000_000_000_123 + number * number * 7_919_123 + number * 31_000_017;
            let (name, start) = if number % 10 == 0 { ("queue", time / step * step) } else { ("work", time) };
            let parent = if name == "queue" { format!("{:016x}", number - 1) } else { String::new() };
            span(number, json!({"name": name, "parentSpanId": parent, "startTimeUnixNano": start.to_string(), "endTimeUnixNano": time + 12_000_007 + number}))
        });
        otlp(web(&Vec::from_iter(spans)))[0].about().clock.resolution
    };
    assert_eq!([1, 1_000_000].map(resolution), [1, 1_000_000]);
}
