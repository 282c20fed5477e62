//! One span.

use std::borrow::Cow;

use base64::Engine;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use syncline_clock::Stamp;
use syncline_event::{ClockKind, ClockStep, SpanId, SpanRole, Tid};

use super::attributes::Attributes;
use super::resource::Resource;
use crate::damage::Flaw;
use crate::fields::FieldWriter;
use crate::json::{integer, scaled, text};
use crate::payload::Header;
use crate::sorter::Timing;

pub const OWN_FIELDS: [&str; 10] = [
    "name",
    "role",
    "trace_id",
    "span_id",
    "parent_span_id",
    "failed",
    "status_message",
    "events",
    "scope",
    "duration",
];

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"), rename_all = "camelCase")]
struct StoredSpan<'a> {
    #[serde(alias = "trace_id")]
    trace_id: Option<&'a RawValue>,
    #[serde(alias = "span_id")]
    span_id: Option<&'a RawValue>,
    #[serde(alias = "parent_span_id")]
    parent_span_id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    kind: Option<&'a RawValue>,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Option<&'a RawValue>,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Option<&'a RawValue>,
    #[serde(default)]
    attributes: Attributes<'a>,
    events: Option<Vec<SpanEvent<'a>>>,
    links: Option<&'a RawValue>,
    status: Option<Status<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"), rename_all = "camelCase")]
struct Link<'a> {
    #[serde(alias = "trace_id")]
    trace_id: Option<&'a RawValue>,
    #[serde(alias = "span_id")]
    span_id: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct SpanEvent<'a> {
    name: Option<&'a RawValue>,
    #[serde(default)]
    attributes: Attributes<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Status<'a> {
    code: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
}

pub struct Span<'a> {
    stored: StoredSpan<'a>,
    /// Each key, and its value as plain JSON.
    attributes: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// A span whose end is missing or too early is only its begin.
    pub timing: Timing,
    /// Set if it ends before it begins.
    pub step_back: Option<ClockStep>,
    /// The trace, the span and the parent. Each is 0 if it is missing.
    ids: (u128, u64, u64),
    failed: bool,
}

/// A Unix time in nanoseconds. 0 stands for none.
pub fn stamp(stored: &RawValue) -> Option<Stamp> {
    Stamp::new(scaled(stored.get(), 0).filter(|&stamp| stamp > 0)?)
}

impl<'a> Span<'a> {
    /// As it is stored.
    pub fn name(&self) -> Option<&'a str> {
        self.stored.name.map(RawValue::get)
    }

    pub fn is_root(&self) -> bool {
        self.ids.2 == 0
    }

    /// Whether it is the first of a request in its process.
    pub fn starts_a_request(&self) -> bool {
        self.is_root() || matches!(self.role().0, SpanRole::Server | SpanRole::Consumer)
    }

    pub fn parse(json: &'a RawValue) -> Result<Self, Flaw> {
        let stored: StoredSpan = serde_json::from_str(json.get()).map_err(|_| Flaw::Malformed)?;
        let start = stored.start_time_unix_nano.and_then(stamp).ok_or(Flaw::NoTime)?;
        let (begin, end) = (start.get(), stored.end_time_unix_nano.and_then(stamp));
        let step_back = end.filter(|&end| end < start).map(|after| ClockStep {
            clock: ClockKind::Realtime,
            after,
            before: start,
        });
        let timing = match end.map(Stamp::get) {
            Some(end) if end >= begin => Timing::Span { begin, end, kind: 0 },
            _ => Timing::Point { stamp: begin, kind: 0 },
        };
        let ids =
            (id(stored.trace_id, 16), id(stored.span_id, 8) as u64, id(stored.parent_span_id, 8) as u64);
        let attributes: Vec<_> = stored.attributes.iter().collect();
        let code = stored.status.as_ref().and_then(|status| status.code);
        let failed = code.is_some_and(|code| is_variant(code, 2, "STATUS_CODE_", "ERROR"))
            || stored.exceptions().next().is_some()
            || attributes.iter().any(|(key, json)| shows_failure(key, &text(json)))
            || matches!(timing, Timing::Point { .. });
        Ok(Self { stored, attributes, timing, step_back, ids, failed })
    }

    pub fn attribute(&self, key: &str) -> Option<Cow<'_, str>> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, json)| text(json))
    }

    pub fn processes_a_message(&self) -> bool {
        ["messaging.operation.type", "messaging.operation"]
            .iter()
            .any(|key| self.attribute(key).is_some_and(|it| it == "process"))
    }

    /// Whether its start is a JSON number that looks like the shortest decimal of a float, or is a float exactly.
    pub fn may_be_float(&self) -> bool {
        self.stored.start_time_unix_nano.is_some_and(|start| {
            let is_multiple = |step| stamp(start).is_some_and(|stamp| stamp.get() % step == 0);
            is_multiple(256) || is_multiple(100) && !start.get().starts_with('"')
        })
    }

    fn role(&self) -> (SpanRole, Option<&'static str>) {
        let roles = [
            (2, SpanRole::Server, "server"),
            (3, SpanRole::Client, "client"),
            (4, SpanRole::Producer, "producer"),
            (5, SpanRole::Consumer, "consumer"),
        ];
        let is_kind =
            |number, name| self.stored.kind.is_some_and(|it| is_variant(it, number, "SPAN_KIND_", name));
        let found = roles.into_iter().find(|&(number, _, name)| is_kind(number, name));
        found.map_or((SpanRole::Internal, None), |(_, role, name)| (role, Some(name)))
    }

    pub fn header(&self, context: u32, tid: Option<Tid>, serial: u64) -> Header {
        // A span with no ids must still be paired with its own end, but must not become another span's parent or
        // child.
        let (trace, span, parent) =
            if self.ids.0 == 0 || self.ids.1 == 0 { (0, serial + 1, 0) } else { self.ids };
        let (tid, role) = (tid.unwrap_or(0), self.role().0);
        Header {
            context,
            tid,
            serial,
            trace,
            span,
            parent,
            link: self.first_link(),
            role,
            failed: self.failed,
            may_wait: role == SpanRole::Consumer && !self.processes_a_message(),
        }
    }

    /// Links are no fields, so a span is kept even if they are malformed.
    fn first_link(&self) -> Option<SpanId> {
        let links: Vec<Link<'_>> = serde_json::from_str(self.stored.links?.get()).ok()?;
        let link = links.first()?;
        Some(SpanId { trace: id(link.trace_id, 16), span: id(link.span_id, 8) as u64 })
            .filter(|it| it.span != 0)
    }

    pub fn write_fields(&self, resource: &Resource, scope: Option<&str>, fields: &mut FieldWriter) {
        let (stored, (trace, span, parent)) = (&self.stored, self.ids);
        fields.start_list();
        stored.name.inspect(|name| fields.own("name", name.get()));
        if let Some(service) =
            resource.json("service.name").filter(|_| self.attribute("service.name").is_none())
        {
            fields.attribute("service.name", service);
        }
        self.role().1.inspect(|role| fields.own("role", &format!("\"{role}\"")));
        let ids =
            [("trace_id", trace, 32), ("span_id", span.into(), 16), ("parent_span_id", parent.into(), 16)];
        for (name, id, digits) in ids.into_iter().filter(|&(_, id, _)| id != 0) {
            fields.own(name, &format!("\"{id:0digits$x}\""));
        }
        if self.failed {
            fields.own("failed", "true");
        }
        let message = stored.status.as_ref().and_then(|status| status.message);
        message
            .filter(|it| it.get() != "\"\"")
            .inspect(|message| fields.own("status_message", message.get()));
        self.attributes.iter().for_each(|(key, json)| fields.attribute(key, json));
        for (key, json) in stored.exceptions().flat_map(|event| event.attributes.iter()) {
            if key == "exception.type" || key == "exception.message" {
                fields.attribute(&key, &json);
            }
        }
        let events = Vec::from_iter(stored.events.iter().flatten().filter_map(|event| event.name));
        if !events.is_empty() {
            fields
                .own("events", &format!("[{}]", Vec::from_iter(events.iter().map(|it| it.get())).join(",")));
        }
        scope.inspect(|scope| fields.own("scope", &json!(scope).to_string()));
        if let Timing::Span { begin, end, .. } = self.timing {
            fields.own("duration", &(end - begin).to_string());
        }
    }
}

impl<'a> StoredSpan<'a> {
    fn exceptions(&self) -> impl Iterator<Item = &SpanEvent<'a>> {
        self.events
            .iter()
            .flatten()
            .filter(|event| event.name.is_some_and(|name| name.get() == "\"exception\""))
    }
}

/// An enumeration's value is its number, or its name with or without the prefix.
fn is_variant(stored: &RawValue, number: i64, prefix: &str, name: &str) -> bool {
    let word = stored.get().trim_matches('"');
    integer(word) == Some(number) || word.trim_start_matches(prefix).eq_ignore_ascii_case(name)
}

/// An id of `bytes` bytes, or 0. OTLP writes it in hexadecimal, but protobuf's own JSON uses base64.
fn id(stored: Option<&RawValue>, bytes: usize) -> u128 {
    let digits = stored.map_or("".into(), |stored| text(stored.get()));
    let hexadecimal = u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() <= 2 * bytes);
    let from_base64 = || {
        let decoded =
            base64::prelude::BASE64_STANDARD.decode(&*digits).ok().filter(|id| id.len() == bytes)?;
        Some(decoded.into_iter().fold(0, |id, byte| id << 8 | u128::from(byte)))
    };
    hexadecimal.or_else(from_base64).unwrap_or(0)
}

/// Whether an attribute tells of an error, or of a caller that stopped waiting.
fn shows_failure(key: &str, value: &str) -> bool {
    match key {
        "error.type" | "exception.type" => !value.is_empty(),
        "error" => value == "true",
        "otel.status_code" => value == "ERROR",
        "http.response.status_code" | "http.status_code" => matches!(value, "408" | "499" | "504"),
        "rpc.grpc.status_code"
        | "grpc.status_code"
        | "rpc.response.status_code"
        | "rpc.connect_rpc.error_code" => {
            let codes = ["1", "4", "cancelled", "canceled", "deadline_exceeded", "deadlineexceeded"];
            codes.iter().any(|code| value.eq_ignore_ascii_case(code))
        }
        _ => false,
    }
}
