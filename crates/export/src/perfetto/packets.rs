//! The packets of a trace, and the tracks that they draw on.

use std::borrow::Cow;

use prost::Message;
use syncline_clock::Time;
use syncline_event::Value;
use syncline_perfetto::manifest::Manifest;
use syncline_perfetto::proto::direct::SliceEdge;
use syncline_perfetto::proto::{
    AnnotationValue, CounterDescriptor, Data, DebugAnnotation, Trace, TracePacket, TrackDescriptor,
    TrackEvent,
};
use syncline_timeline::{Entry, Thread};

use crate::time_bias::TimeBias;

/// Packets that are yet to be written out.
pub(super) struct Packets {
    pub bytes: Vec<u8>,
    pub bias: TimeBias,
    last_id: u32,
}

/// Perfetto keeps machines apart: a track's parent and its events must be on the track's machine.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    machine: usize,
    uuid: u64,
    sequence: u32,
}

impl Track {
    /// The same track, for events that belong to another sequence than the machine's own.
    pub fn in_sequence(self, sequence: u32) -> Self {
        Self { sequence, ..self }
    }
}

/// A track whose slices follow one another.
pub(super) struct Lane {
    track: Track,
    is_open: bool,
}

impl Packets {
    pub fn new(bias: TimeBias, inputs: usize) -> Self {
        Self { bytes: Vec::new(), bias, last_id: Manifest::sequence_of(inputs) }
    }

    /// Adds a packet to the machine's own sequence.
    pub fn add(&mut self, machine: usize, time: Option<Time>, data: Data) {
        self.add_to(sequence_of_machine(machine), machine, time, holding(data));
    }

    pub fn add_to(&mut self, sequence: u32, machine: usize, time: Option<Time>, mut packet: TracePacket) {
        packet.timestamp = time.map(|time| self.bias.apply(time));
        packet.machine_id = machine_id(machine);
        packet.trusted_packet_sequence_id = Some(sequence);
        append(&Trace { packet: Some(packet) }, &mut self.bytes);
    }

    /// A number that no other track or sequence has.
    pub fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn describe(&mut self, machine: usize, descriptor: TrackDescriptor) -> Track {
        let uuid = self.new_id().into();
        self.add(machine, None, Data::TrackDescriptor(TrackDescriptor { uuid: Some(uuid), ..descriptor }));
        Track { machine, uuid, sequence: sequence_of_machine(machine) }
    }

    /// A group at the top of the page, whose tracks are in the order that they were made.
    pub fn group(&mut self, name: &str) -> Track {
        let child_ordering = Some(TrackDescriptor::EXPLICIT);
        self.describe(0, TrackDescriptor { name: Some(name.into()), child_ordering, ..Default::default() })
    }

    /// A track of slices, or with a `unit` a counter.
    pub fn child(&mut self, group: Track, name: &str, unit: Option<&str>) -> Track {
        let descriptor = TrackDescriptor {
            name: Some(name.into()),
            parent_uuid: Some(group.uuid),
            sibling_order_rank: Some(self.last_id as i32),
            counter: unit
                .map(|unit| CounterDescriptor { unit_name: Some(unit.into()), ..Default::default() }),
            ..Default::default()
        };
        self.describe(group.machine, descriptor)
    }

    pub fn lane(&mut self, group: Track, name: &str) -> Lane {
        Lane { track: self.child(group, name, None), is_open: false }
    }

    /// Ends the lane's slice, and begins one with this name.
    pub fn turn(&mut self, lane: &mut Lane, time: Time, name: Option<&str>) {
        let Track { machine, uuid: track, sequence } = lane.track;
        let (timestamp, machine) = (self.bias.apply(time), machine_id(machine));
        let edge = |r#type, name| SliceEdge { timestamp, sequence, machine, track, r#type, name };
        if std::mem::replace(&mut lane.is_open, name.is_some()) {
            edge(TrackEvent::SLICE_END, "").push(&mut self.bytes);
        }
        if let Some(name) = name {
            edge(TrackEvent::SLICE_BEGIN, name).push(&mut self.bytes);
        }
    }

    pub fn event(&mut self, on: Track, time: Time, kind: i32, mut event: TrackEvent) {
        (event.r#type, event.track_uuid) = (Some(kind), Some(on.uuid));
        self.add_to(on.sequence, on.machine, Some(time), holding(Data::TrackEvent(event)));
    }
}

fn machine_id(machine: usize) -> Option<u32> {
    (machine > 0).then_some(machine as u32)
}

fn sequence_of_machine(machine: usize) -> u32 {
    u32::MAX - machine as u32
}

/// `encode` would first measure the whole message, to see whether a vector has room for it.
pub(super) fn append(message: &impl Message, bytes: &mut Vec<u8>) {
    message.encode_raw(bytes);
}

pub(super) fn holding(data: Data) -> TracePacket {
    TracePacket { data: Some(data), ..Default::default() }
}

pub(super) fn named(name: &str, debug_annotations: Vec<DebugAnnotation>) -> TrackEvent {
    TrackEvent { name: (!name.is_empty()).then(|| name.into()), debug_annotations, ..Default::default() }
}

/// An event's fields, for a track event.
pub(super) fn annotations(entry: &Entry, thread: &Thread) -> Vec<DebugAnnotation> {
    let mut all = Vec::with_capacity(entry.kind().fields.len().min(8));
    entry.source().visit_fields(entry.event, &mut |name, value| all.push(annotation(name, &value)));
    all.extend(thread.uncertain.then(|| annotation("thread_uncertain", &Value::Bool(true))));
    all
}

pub(super) fn annotation(name: &str, value: &Value) -> DebugAnnotation {
    let value = match *value {
        Value::Bool(truth) => AnnotationValue::Bool(truth),
        Value::Signed(number) => AnnotationValue::Int(number),
        Value::Unsigned(number) => AnnotationValue::Uint(number),
        Value::Float(number) => AnnotationValue::Double(number),
        _ => AnnotationValue::String(as_text(value).into_owned().into()),
    };
    DebugAnnotation { name: Some(name.into()), value: Some(value), ..Default::default() }
}

/// A text or a label as it is, and anything else as JSON.
pub(super) fn as_text<'a>(value: &'a Value) -> Cow<'a, str> {
    value.as_text().map_or_else(|| serde_json::to_string(value).unwrap_or_default().into(), Cow::Borrowed)
}
