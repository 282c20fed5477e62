//! The packets of a trace, and the tracks that they draw on.

use std::borrow::Cow;

use syncline_clock::Time;
use syncline_event::Value;

use super::proto::Message;
use super::schema::{annotation, counter, event_type, ordering, packet, trace, track, track_event};
use crate::lift::Lift;

/// Packets that are yet to be written out.
#[derive(Default)]
pub(super) struct Packets {
    pub bytes: Message,
    pub lift: Lift,
    last_id: u32,
}

/// Perfetto keeps machines apart: a track's parent and its events must be on the track's machine.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    machine: usize,
    uuid: u64,
}

/// A track whose slices follow one another.
pub(super) struct Lane {
    track: Track,
    is_open: bool,
}

impl Packets {
    /// Adds a packet to the machine's own sequence.
    pub fn add(
        &mut self,
        machine: usize,
        time: Option<Time>,
        fill: impl FnOnce(&mut Message) -> &mut Message,
    ) {
        self.add_to(u32::MAX - machine as u32, machine, time, fill);
    }

    pub fn add_to(
        &mut self,
        sequence: u32,
        machine: usize,
        time: Option<Time>,
        fill: impl FnOnce(&mut Message) -> &mut Message,
    ) {
        self.bytes.nested(trace::PACKET, |out| {
            out.each(time, |out, time| out.unsigned(packet::TIMESTAMP, self.lift.apply(time)));
            // The machine with no id is the host.
            out.each((machine > 0).then_some(machine), |out, id| out.unsigned(packet::MACHINE_ID, id as u64));
            fill(out.signed(packet::SEQUENCE_ID, sequence))
        });
    }

    /// A number that no other track or sequence has.
    pub fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn describe(&mut self, machine: usize, fill: impl FnOnce(&mut Message) -> &mut Message) -> Track {
        let uuid = self.new_id().into();
        self.add(machine, None, |out| {
            out.nested(packet::TRACK_DESCRIPTOR, |out| fill(out.unsigned(track::UUID, uuid)))
        });
        Track { machine, uuid }
    }

    /// A group at the top of the page, whose tracks are in the order that they were made.
    pub fn group(&mut self, name: &str) -> Track {
        self.describe(0, |out| out.text(track::NAME, name).signed(track::CHILD_ORDERING, ordering::EXPLICIT))
    }

    /// A track of slices, or with a `unit` a counter.
    pub fn child(&mut self, group: Track, name: &str, unit: Option<&str>) -> Track {
        let rank = self.last_id;
        self.describe(group.machine, |out| {
            out.text(track::NAME, name).unsigned(track::PARENT, group.uuid).signed(track::RANK, rank);
            out.each(unit, |out, unit| out.nested(track::COUNTER, |out| out.text(counter::UNIT_NAME, unit)))
        })
    }

    pub fn lane(&mut self, group: Track, name: &str) -> Lane {
        Lane { track: self.child(group, name, None), is_open: false }
    }

    /// Ends the lane's slice, and begins one with this name.
    pub fn turn(&mut self, lane: &mut Lane, time: Time, name: Option<&str>) {
        if std::mem::replace(&mut lane.is_open, name.is_some()) {
            self.event(lane.track, time, event_type::END, |out| out);
        }
        if let Some(name) = name {
            self.event(lane.track, time, event_type::BEGIN, |out| out.text(track_event::NAME, name));
        }
    }

    pub fn event(
        &mut self,
        on: Track,
        time: Time,
        kind: u32,
        fill: impl FnOnce(&mut Message) -> &mut Message,
    ) {
        self.add(on.machine, Some(time), |out| {
            out.nested(packet::TRACK_EVENT, |out| {
                fill(out.signed(track_event::TYPE, kind).unsigned(track_event::TRACK, on.uuid))
            })
        });
    }
}

/// Adds a field to a track event.
pub(super) fn annotate(out: &mut Message, name: &str, value: &Value) {
    out.nested(track_event::ANNOTATIONS, |out| {
        out.text(annotation::NAME, name);
        match *value {
            Value::Signed(number) => out.signed(annotation::SIGNED, number),
            Value::Unsigned(number) => out.unsigned(annotation::UNSIGNED, number),
            Value::Float(number) => out.double(annotation::DOUBLE, number),
            _ => out.text(annotation::TEXT, &as_text(value)),
        }
    });
}

/// A text or a label as it is, and anything else as JSON.
pub(super) fn as_text<'a>(value: &'a Value) -> Cow<'a, str> {
    value.as_text().map_or_else(|| serde_json::to_string(value).unwrap_or_default().into(), Cow::Borrowed)
}
