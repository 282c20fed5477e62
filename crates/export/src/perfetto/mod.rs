//! Perfetto's trace format. Every time is already on the timeline, and is labelled as the boot clock.

mod accuracy;
mod kernel;
mod machines;
mod packets;
mod paths;
mod roles;
mod samples;
mod slices;
mod threads;
mod vcpus;

use std::io::Write;

use rustc_hash::FxHashMap;
use syncline_align::Unit;
use syncline_clock::{Placed, Time};
use syncline_event::text::counted;
use syncline_event::{Domain, KindId, SpanEdge, Value};
use syncline_execution::Period;
use syncline_kernel::Topic;
use syncline_latency::Explanation;
use syncline_perfetto::manifest::Manifest;
use syncline_perfetto::proto::{AndroidLogPacket, Data, LogEvent, TrackEvent};
use syncline_timeline::{Entry, Error, Selection, Thread, ThreadCache, Timeline};

use crate::Summary;
use crate::background_writer::BackgroundWriter;
use crate::time_bias::TimeBias;
use accuracy::{Bound, Hole};
use kernel::{Bundles, CPU_LIMIT, Located};
use packets::{Packets, Track, annotations, as_text, named};
use roles::{Role, is_tracepoint};
use samples::Samples;
use slices::Slices;
use threads::Threads;
use vcpus::Vcpu;

const BUFFER_BYTES: usize = 1 << 20;
const LONGEST_NAME: usize = 120;

/// Writes the selected events as a trace for Perfetto's UI and its trace processor. The critical paths in
/// `explanations` become flows.
pub fn write_perfetto(
    timeline: &Timeline,
    selection: &Selection,
    explanations: &[Explanation],
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    write(timeline, selection, explanations, &mut out)
}

fn write(
    timeline: &Timeline,
    selection: &Selection,
    explanations: &[Explanation],
    out: &mut (dyn Write + Send),
) -> Result<Summary, Error> {
    let write = |bytes: &mut Vec<u8>| out.write_all(bytes).map(|()| bytes.clear());
    let (mut slices, mut trace, mut unstamped) = (Slices::plan(timeline, selection)?, None, 0);
    let mut threads = ThreadCache::default();
    let mut summary = BackgroundWriter::run(write, |writer| {
        timeline.visit(selection, |entry| {
            let Some(placed) = entry.placed else {
                unstamped += 1;
                return Ok(());
            };
            let trace = trace.get_or_insert_with(|| Trace::start(timeline, selection, placed.time));
            trace.add(&entry, placed, threads.get(&entry, || entry.thread().into_owned()), &mut slices);
            let bytes = &mut trace.packets.bytes;
            if bytes.len() >= BUFFER_BYTES { writer.pass(bytes) } else { Ok(()) }
        })?;
        if let Some(trace) = &mut trace {
            trace.draw_vcpus(selection, |bytes| writer.pass(bytes))?;
            explanations.iter().for_each(|it| paths::draw(&mut trace.packets, it, trace.span));
        }
        let (mut rest, summary) = trace.map(|trace| trace.finish(slices)).unwrap_or_default();
        writer.pass(&mut rest).map(|()| summary)
    })?;
    if unstamped > 0 {
        summary.notices.push(format!("The export lacks {} with no time.", counted(unstamped, "event")));
    }
    Ok(summary)
}

struct Trace<'t> {
    timeline: &'t Timeline<'t>,
    packets: Packets,
    /// The times of the first event and of the latest.
    span: (Time, Time),
    /// What the wall clock showed at the first event, as far as Perfetto is told.
    first_wall: u64,
    /// One for each machine.
    groups: Vec<Track>,
    /// One for each input, as are `states`.
    roles: Vec<Role>,
    states: Vec<InputState>,
    /// By input and kind.
    samples: FxHashMap<(usize, KindId), Samples>,
    bundles: Bundles,
    threads: Threads,
    vcpus: Vec<Vcpu>,
    holes: Vec<Hole>,
    events: u64,
    has_thinned_switches: bool,
}

#[derive(Default)]
struct InputState {
    bound: Bound,
    /// For the events that belong to no thread or CPU.
    track: Option<Track>,
}

impl<'t> Trace<'t> {
    fn start(timeline: &'t Timeline<'t>, selection: &Selection, first: Time) -> Self {
        let mut packets = Packets::new(TimeBias::for_first(first), timeline.inputs.len());
        let (mut vcpus, mut groups, roles) = (Vec::new(), Vec::new(), roles::assign(timeline, selection));
        let wall = timeline.alignment.wall.at(first).and_then(|wall| u64::try_from(wall.0).ok());
        let first_wall = wall.unwrap_or(packets.bias.apply(first));
        let manifest = machines::manifest(timeline, selection, &roles, wall.is_some());
        packets.add(0, None, Data::TraceAttributes(manifest.to_attributes()));
        for (index, machine) in timeline.alignment.machines.iter().enumerate() {
            machines::describe(&mut packets, timeline, index, first, first_wall);
            // Perfetto labels the tracks that it makes itself with this number.
            let label = if index == 0 { String::new() } else { format!(" (machine {index})") };
            groups.push(packets.group(&format!("{}{label}", machine.name)));
            vcpus.extend(Vcpu::all_of(&mut packets, groups[index], timeline, index));
        }
        Self {
            timeline,
            packets,
            span: (first, first),
            first_wall,
            groups,
            roles,
            states: timeline.inputs.iter().map(|_| InputState::default()).collect(),
            samples: FxHashMap::default(),
            bundles: Bundles::default(),
            threads: Threads::default(),
            vcpus,
            holes: accuracy::holes(timeline, selection),
            events: 0,
            has_thinned_switches: false,
        }
    }

    fn add(&mut self, entry: &Entry, placed: Placed, thread: &Thread, slices: &mut Slices) {
        let (time, input, machine) = (placed.time, entry.position.input, entry.machine());
        (self.events, self.span.1) = (self.events + 1, time);
        let (name, unit) = (&self.roles[input].name, self.timeline.alignment.unit.name());
        self.states[input].bound.follow(&mut self.packets, placed, |packets| {
            packets.child(self.groups[machine], &format!("error bound of {name}"), Some(unit))
        });
        self.threads.introduce(&mut self.packets, machine, time, thread);

        let about = entry.source().about();
        let kind = entry.event.record.kind;
        if self.roles[input].profiles[kind as usize] {
            self.samples.entry((input, kind)).or_default().add(&mut self.packets, entry, time, thread);
            if !is_tracepoint(entry.kind()) {
                return;
            }
        }
        let edge = about.has_spans.then(|| entry.source().span_edge(entry.event)).flatten();
        if let Some(edge) = &edge {
            self.add_span_edge(entry, edge, thread, slices);
        }
        match (about.domain, entry.event.record.cpu) {
            (Domain::Kernel, Some(cpu @ ..CPU_LIMIT)) => self.add_kernel_event(entry, time, cpu, thread),
            _ if edge.is_some() => {}
            (Domain::Log, _) => self.add_log_record(entry, placed, thread),
            (Domain::Capture, _) => {
                let mut summary = Vec::new();
                entry.source().write_text(entry.event, &mut summary);
                self.add_instant(entry, placed, None, first_line(&String::from_utf8_lossy(&summary)), thread);
            }
            _ => {
                let track = self.threads.track(&mut self.packets, self.timeline, entry, thread);
                self.add_instant(entry, placed, track, &entry.kind().name, thread);
            }
        }
    }

    /// A thread's own track has its system calls, which need not nest with spans. So spans go below it.
    fn add_span_edge(&mut self, entry: &Entry, edge: &SpanEdge, thread: &Thread, slices: &mut Slices) {
        let input = entry.position.input;
        let is_also_kernel_event = entry.source().about().domain == Domain::Kernel;
        slices.add(&mut self.packets, entry, edge, annotations(entry, thread), |packets| {
            let own = entry
                .event
                .record
                .tid
                .and_then(|_| self.threads.track(packets, self.timeline, entry, thread));
            let track =
                packets.child(own.unwrap_or(self.groups[entry.machine()]), &self.roles[input].name, None);
            if is_also_kernel_event { track } else { track.in_sequence(Manifest::sequence_of(input)) }
        });
    }

    fn add_kernel_event(&mut self, entry: &Entry, time: Time, cpu: u32, thread: &Thread) {
        let role = &self.roles[entry.position.input];
        let topic = role.vocabulary.topic(entry.event.record.kind);
        let event = Located { entry, time, cpu, tid: thread.tid, vocabulary: &role.vocabulary };
        self.bundles.add(&mut self.packets, &role.dialect, &event);
        self.has_thinned_switches |= role.is_thinned && topic == Some(Topic::Switch);
    }

    /// A mark on the log's track, and a row in Perfetto's panel of logs, which goes by the wall clock.
    fn add_log_record(&mut self, entry: &Entry, placed: Placed, thread: &Thread) {
        let message = field(entry, "message");
        let message = as_text(&message);
        self.add_instant(entry, placed, None, first_line(&message), thread);
        let wall = self.first_wall.saturating_add(placed.time.0.abs_diff(self.span.0.0));
        let (tid, pid) = thread.tid.zip(thread.process).unzip();
        let event = LogEvent {
            pid,
            tid,
            timestamp: Some(wall),
            tag: Some(self.roles[entry.position.input].name.clone().into()),
            prio: Some(LogEvent::PRIO_INFO),
            message: Some(message.into_owned().into()),
        };
        self.packets.add(entry.machine(), None, Data::AndroidLog(AndroidLogPacket { events: vec![event] }));
    }

    /// With no `track`, it goes on the input's own.
    fn add_instant(
        &mut self,
        entry: &Entry,
        placed: Placed,
        track: Option<Track>,
        name: &str,
        thread: &Thread,
    ) {
        let input = entry.position.input;
        let own = || self.packets.child(self.groups[entry.machine()], &self.roles[input].name, None);
        let track = track.unwrap_or_else(|| *self.states[input].track.get_or_insert_with(own));
        let track = track.in_sequence(Manifest::sequence_of(input));
        self.packets.event(track, placed.time, TrackEvent::INSTANT, named(name, annotations(entry, thread)));
    }

    /// `flush` takes the bytes now and then.
    fn draw_vcpus(
        &mut self,
        selection: &Selection,
        flush: impl FnMut(&mut Vec<u8>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.vcpus.is_empty() {
            return Ok(());
        }
        let exported = Period::new(self.span.0, self.span.1);
        let spans = selection.ranges().map_or(vec![exported], |ranges| {
            Period::united(ranges.iter().map(|it| Period::new(*it.start(), *it.end()).overlap(exported)))
        });
        let vcpus = std::mem::take(&mut self.vcpus);
        vcpus::draw(vcpus, &mut self.packets, (self.timeline, selection), (&self.roles, &spans), flush)
    }

    fn finish(mut self, slices: Slices) -> (Vec<u8>, Summary) {
        slices.finish(&mut self.packets);
        self.bundles.finish(&mut self.packets);
        accuracy::mark_holes(&mut self.packets, &self.roles, &self.holes, self.span);
        let ticks = "The timeline counts ticks at an unknown rate, and Perfetto shows each as a nanosecond.";
        let thinned = "The filters leave out some context switches, so the rest are plain events with no scheduling tracks.";
        let notices =
            [(self.timeline.alignment.unit == Unit::Ticks, ticks), (self.has_thinned_switches, thinned)];
        let notices = notices.into_iter().filter(|(holds, _)| *holds).map(|(_, notice)| notice.to_owned());
        let notices = notices.chain(self.packets.bias.notice()).collect();
        (self.packets.bytes, Summary { events: self.events, notices })
    }
}

/// Null if the event has no field of this name.
fn field<'a>(entry: &Entry<'a>, name: &str) -> Value<'a> {
    entry.kind().field_index(name).map_or(Value::Null, |index| entry.source().field(entry.event, index))
}

/// As much of a text as serves for a name.
fn first_line(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    &line[..line.floor_char_boundary(LONGEST_NAME)]
}
