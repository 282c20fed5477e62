//! The sorted events of either format, as a source.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{
    About, Block, Event, EventKind, Place, ReadError, Record, Side, Source, SpanEdge, Spool, Tid, Value,
};

use crate::fields::{self, NAME};
use crate::json::{text, typed};
use crate::otlp_file::OtlpHost;
use crate::payload::Header;
use crate::sorter::Extent;

/// The name of a kind of event, and which end of a span it is.
pub(crate) type Kind = (&'static str, Option<Side>);

pub(crate) fn event_kinds(system: &str, kinds: &[Kind], fields: &[String]) -> Vec<EventKind> {
    let kind =
        |&(name, _): &Kind| EventKind { system: system.into(), name: name.into(), fields: fields.to_vec() };
    kinds.iter().map(kind).collect()
}

/// The number, if it is a valid Linux thread or process id.
pub(crate) fn linux_id(number: i64) -> Option<Tid> {
    const PID_MAX_LIMIT: i64 = 4 << 20;
    (1..PID_MAX_LIMIT).contains(&number).then_some(number as Tid)
}

/// What several events share: an OpenTelemetry resource, or a track of a Chrome trace.
#[derive(Default)]
pub(crate) struct Context {
    /// The thread of all its events.
    pub tid: Option<Tid>,
    /// Shown in place of a thread's name, for events with no thread.
    pub label: Option<String>,
    pub fields: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub name: Option<String>,
    pub process: Option<Tid>,
}

/// What the sources of one file share.
pub(crate) struct Store {
    pub path: PathBuf,
    pub spool: Spool,
    pub kinds: &'static [Kind],
    pub contexts: Vec<Context>,
    /// What the stamps count from.
    pub base: i64,
}

/// A Chrome trace or its work on devices, or one host's OpenTelemetry spans.
pub struct Spans {
    pub(crate) about: About,
    pub(crate) store: Arc<Store>,
    pub(crate) blocks: Vec<Extent>,
    pub(crate) threads: FxHashMap<Tid, Thread>,
    pub(crate) otlp: Option<OtlpHost>,
}

impl Spans {
    /// Set for OpenTelemetry spans.
    pub fn otlp(&self) -> Option<&OtlpHost> {
        self.otlp.as_ref()
    }

    /// How many spans of any host come before this event's in the file.
    pub fn serial(&self, event: Event<'_>) -> u64 {
        split(event).0.serial
    }

    fn context(&self, header: &Header) -> Option<&Context> {
        self.store.contexts.get(header.context as usize)
    }

    /// The event's own fields, and then its context's.
    fn fields<'a>(&'a self, event: Event<'a>) -> impl Iterator<Item = (usize, &'a [u8])> {
        let (header, own) = split(event);
        fields::read(own).chain(fields::read(self.context(&header).map_or(&[], |context| &context.fields)))
    }

    fn side(&self, event: Event<'_>) -> Option<Side> {
        self.store.kinds[event.record.kind as usize].1
    }
}

fn split(event: Event<'_>) -> (Header, &[u8]) {
    Header::read(event.payload()).unwrap_or_default()
}

fn as_json(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or("null")
}

impl Source for Spans {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let extent = self.blocks[index];
        block.reset(extent.run);
        let Block { records, bytes, .. } = block;
        (self.store.spool.read(extent.offset, extent.length as usize, bytes))
            .map_err(|error| ReadError::new(&self.store.path, Place::File, error))?;
        records.extend(extent.entries(bytes).map(|(stamp, kind, payload)| {
            let (header, _) = Header::read(&bytes[payload.start as usize..]).unwrap_or_default();
            let tid = Some(header.tid).filter(|&tid| tid != 0).or_else(|| self.context(&header)?.tid);
            Record { stamp: Stamp::new(stamp + self.store.base), kind, cpu: None, tid, payload }
        }));
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        self.fields(event)
            .find(|field| field.0 == index)
            .map_or(Value::Null, |(_, json)| typed(as_json(json)))
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let names = &self.kind(event).fields;
        let mut seen = [false; crate::limits::FIELDS];
        for (index, json) in self.fields(event) {
            if !std::mem::replace(&mut seen[index], true) {
                visit(&names[index], typed(as_json(json)));
            }
        }
    }

    /// `begin pay role=server http.route=/cart`. A context's fields would repeat on every line, and are left out.
    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        let (start, names) = (out.len(), &self.kind(event).fields);
        out.extend_from_slice(match self.side(event) {
            Some(Side::Begin) => b"begin",
            Some(Side::End) => b"end",
            None => b"",
        });
        for (index, json) in fields::read(split(event).1) {
            if out.len() > start {
                out.push(b' ');
            }
            if index != NAME {
                out.extend_from_slice(names[index].as_bytes());
                out.push(b'=');
            }
            out.extend_from_slice(text(as_json(json)).as_bytes());
        }
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        match event.record.tid {
            Some(tid) => self.thread_name(tid).map(Cow::Borrowed),
            None => self.context(&split(event).0)?.label.as_deref().map(Cow::Borrowed),
        }
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        self.threads.get(&tid)?.name.as_deref()
    }

    fn process_of(&self, tid: Tid) -> Option<Tid> {
        self.threads.get(&tid)?.process
    }

    fn span_edge<'a>(&'a self, event: Event<'a>) -> Option<SpanEdge<'a>> {
        let (side, (header, own)) = (self.side(event)?, split(event));
        let name = fields::read(own).next().filter(|field| field.0 == NAME);
        // An end that names no span closes the latest begin of its thread, or else of its track.
        let of_track =
            || header.id(u64::MAX - u64::from(header.context)).filter(|_| event.record.tid.is_none());
        Some(SpanEdge {
            side,
            name: name.map_or("".into(), |(_, json)| text(as_json(json))),
            id: header.id(header.span).or_else(of_track),
            parent: header.id(header.parent),
            link: header.link,
            role: header.role,
            resource: header.context,
            failed: header.failed,
            may_wait: header.may_wait,
        })
    }
}
