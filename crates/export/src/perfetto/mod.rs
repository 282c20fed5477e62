//! Perfetto's trace format. Every time is already on the timeline, and is labelled as the boot clock.

mod accuracy;
mod kernel;
mod packets;
mod proto;
mod roles;
mod samples;
mod schema;
mod threads;
mod vcpus;

use std::io::Write;

use rustc_hash::FxHashMap;
use syncline_align::Unit;
use syncline_clock::{Placed, Time};
use syncline_event::text::counted;
use syncline_event::{Domain, KindId, Value};
use syncline_kernel::Topic;
use syncline_timeline::{Entry, Error, Selection, Thread, Timeline};

use crate::Summary;
use crate::lift::Lift;
use crate::relay::Relay;
use accuracy::{Bound, Hole};
use kernel::{Bundles, CPU_LIMIT, Located};
use packets::{Packets, Track, annotate, as_text};
use roles::{Role, is_tracepoint};
use samples::Samples;
use schema::{
    clock, clock_id, event_type, log_event, log_packet, log_priority, packet, snapshot, system_info,
    track_event, utsname,
};
use threads::Threads;
use vcpus::Vcpus;

const BUFFER_BYTES: usize = 1 << 20;
const LONGEST_NAME: usize = 120;

/// Writes the selected events as a trace for Perfetto's UI and its trace processor.
pub fn write_perfetto(
    timeline: &Timeline,
    selection: &Selection,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let write = |bytes: &mut Vec<u8>| out.write_all(bytes).map(|()| bytes.clear());
    let (mut trace, mut unstamped) = (None, 0);
    let mut summary = Relay::run(write, |relay| {
        timeline.visit(selection, |entry| {
            let Some(placed) = entry.placed else {
                unstamped += 1;
                return Ok(());
            };
            let trace = trace.get_or_insert_with(|| Trace::start(timeline, selection, placed.time));
            trace.add(&entry, placed);
            let bytes = &mut trace.packets.bytes.0;
            if bytes.len() >= BUFFER_BYTES { relay.pass(bytes) } else { Ok(()) }
        })?;
        let (mut rest, summary) = trace.map(Trace::finish).unwrap_or_default();
        relay.pass(&mut rest).map(|()| summary)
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
    vcpus: Vcpus,
    holes: Vec<Hole>,
    holes_begun: usize,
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
        let (mut packets, mut vcpus, mut groups) = (Packets::default(), Vcpus::default(), Vec::new());
        packets.lift = Lift::for_first(first);
        let wall = timeline.alignment.wall.at(first).and_then(|wall| u64::try_from(wall.0).ok());
        let first_wall = wall.unwrap_or(packets.lift.apply(first));
        for (index, machine) in timeline.alignment.machines.iter().enumerate() {
            describe_machine(&mut packets, timeline, index, first, first_wall);
            // Perfetto labels the tracks that it makes itself with this number.
            let label = if index == 0 { String::new() } else { format!(" (machine {index})") };
            groups.push(packets.group(&format!("{}{label}", machine.name)));
            vcpus.add_guest(&mut packets, groups[index], index, machine);
        }
        Self {
            timeline,
            packets,
            span: (first, first),
            first_wall,
            groups,
            roles: roles::assign(timeline, selection),
            states: timeline.inputs.iter().map(|_| InputState::default()).collect(),
            samples: FxHashMap::default(),
            bundles: Bundles::default(),
            threads: Threads::default(),
            vcpus,
            holes: accuracy::holes(timeline, selection),
            holes_begun: 0,
            events: 0,
            has_thinned_switches: false,
        }
    }

    fn add(&mut self, entry: &Entry, placed: Placed) {
        let (time, input, machine) = (placed.time, entry.position.input, entry.machine());
        (self.events, self.span.1) = (self.events + 1, time);
        while let Some(hole) = self.holes.get(self.holes_begun).filter(|hole| hole.start < time) {
            let is_cut = |input, cpu| {
                hole.input.is_none_or(|its| its == input) && hole.cpu.is_none_or(|its| its == cpu)
            };
            self.vcpus.cut(&mut self.packets, hole.start, is_cut);
            self.holes_begun += 1;
        }
        let (name, unit) = (&self.roles[input].name, self.timeline.alignment.unit.name());
        self.states[input].bound.follow(&mut self.packets, placed, |packets| {
            packets.child(self.groups[machine], &format!("error bound of {name}"), Some(unit))
        });
        let thread = entry.thread();
        self.threads.introduce(&mut self.packets, machine, time, &thread);

        let about = entry.source().about();
        let kind = entry.event.record.kind;
        if self.roles[input].profiles[kind as usize] {
            self.samples.entry((input, kind)).or_default().add(&mut self.packets, entry, time, &thread);
            if !is_tracepoint(entry.kind()) {
                return;
            }
        }
        match (about.domain, entry.event.record.cpu) {
            (Domain::Kernel, Some(cpu @ ..CPU_LIMIT)) => self.add_kernel_event(entry, time, cpu, &thread),
            (Domain::Log, _) => self.add_log_record(entry, placed, &thread),
            _ => {
                let track = self.threads.track(&mut self.packets, self.timeline, entry, &thread);
                self.add_instant(entry, placed, track, &entry.kind().name, &thread);
            }
        }
    }

    fn add_kernel_event(&mut self, entry: &Entry, time: Time, cpu: u32, thread: &Thread) {
        let role = &self.roles[entry.position.input];
        let topic = role.vocabulary.topic(entry.event.record.kind);
        let matters = matches!(topic, Some(Topic::Switch | Topic::Waking | Topic::VmEntry | Topic::VmExit));
        let meaning = matters.then(|| role.vocabulary.read(entry.source(), entry.event)).flatten();
        let event = Located { entry, time, cpu, tid: thread.tid, meaning };
        self.bundles.add(&mut self.packets, &role.dialect, &event);
        if role.draws_tasks {
            self.vcpus.follow_task(&mut self.packets, &event);
        }
        if role.draws_threads {
            self.vcpus.follow_thread(&mut self.packets, &event);
        }
        self.has_thinned_switches |= role.is_thinned && topic == Some(Topic::Switch);
    }

    /// A mark on the log's track, and a row in Perfetto's panel of logs, which goes by the wall clock.
    fn add_log_record(&mut self, entry: &Entry, placed: Placed, thread: &Thread) {
        let message = field(entry, "message");
        let message = as_text(&message);
        let line = message.lines().next().unwrap_or_default();
        self.add_instant(entry, placed, None, &line[..line.floor_char_boundary(LONGEST_NAME)], thread);
        let wall = self.first_wall.saturating_add(placed.time.0.abs_diff(self.span.0.0));
        let tag = &self.roles[entry.position.input].name;
        self.packets.add(entry.machine(), None, |out| {
            out.nested(packet::ANDROID_LOG, |out| {
                out.nested(log_packet::EVENTS, |out| {
                    out.each(thread.tid.zip(thread.process), |out, (tid, pid)| {
                        out.signed(log_event::TID, tid).signed(log_event::PID, pid)
                    });
                    out.unsigned(log_event::TIMESTAMP, wall).signed(log_event::PRIORITY, log_priority::INFO);
                    out.text(log_event::TAG, tag).text(log_event::MESSAGE, &message)
                })
            })
        });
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
        self.packets.event(track, placed.time, event_type::INSTANT, |out| {
            entry.source().visit_fields(entry.event, &mut |name, value| annotate(out, name, &value));
            if thread.uncertain {
                annotate(out, "thread_uncertain", &Value::Bool(true));
            }
            out.text(track_event::NAME, name)
        });
    }

    fn finish(mut self) -> (Vec<u8>, Summary) {
        self.vcpus.cut(&mut self.packets, self.span.1, |_, _| true);
        self.bundles.finish(&mut self.packets);
        accuracy::mark_holes(&mut self.packets, &self.roles, &self.holes, self.span);
        let ticks = "The timeline counts ticks at an unknown rate, and Perfetto shows each as a nanosecond.";
        let thinned = "The filters leave out some context switches, so the rest are plain events with no scheduling tracks.";
        let notices =
            [(self.timeline.alignment.unit == Unit::Ticks, ticks), (self.has_thinned_switches, thinned)];
        let notices = notices.into_iter().filter(|(holds, _)| *holds).map(|(_, notice)| notice.to_owned());
        let notices = notices.chain(self.packets.lift.notice()).collect();
        (self.packets.bytes.0, Summary { events: self.events, notices })
    }
}

/// Null if the event has no field of this name.
fn field<'a>(entry: &Entry<'a>, name: &str) -> Value<'a> {
    entry.kind().field_index(name).map_or(Value::Null, |index| entry.source().field(entry.event, index))
}

/// Every machine gets the same snapshot: with its own wall clock, Perfetto would shift it a second time.
fn describe_machine(packets: &mut Packets, timeline: &Timeline, index: usize, first: Time, first_wall: u64) {
    let readings = [(clock_id::BOOTTIME, packets.lift.apply(first)), (clock_id::REALTIME, first_wall)];
    packets.add(index, None, |out| {
        out.nested(packet::CLOCK_SNAPSHOT, |out| {
            out.signed(snapshot::PRIMARY_CLOCK, clock_id::BOOTTIME).each(readings, |out, (id, reading)| {
                out.nested(snapshot::CLOCKS, |out| {
                    out.signed(clock::ID, id).unsigned(clock::TIMESTAMP, reading)
                })
            })
        })
    });
    let own = timeline
        .inputs
        .iter()
        .zip(&timeline.alignment.inputs)
        .filter(|(_, aligned)| aligned.machine == index);
    let kernel = own.map(|(input, _)| &input.about().machine).find_map(|machine| {
        Some((machine.kernel_release.as_deref()?, machine.architecture.as_deref().unwrap_or_default()))
    });
    packets.add(index, None, |out| {
        out.nested(packet::SYSTEM_INFO, |out| {
            out.text(system_info::MACHINE_NAME, &timeline.alignment.machines[index].name);
            out.each(kernel, |out, (release, architecture)| {
                out.nested(system_info::UTSNAME, |out| {
                    out.text(utsname::SYSNAME, "Linux")
                        .text(utsname::RELEASE, release)
                        .text(utsname::MACHINE, architecture)
                })
            })
        })
    });
}
