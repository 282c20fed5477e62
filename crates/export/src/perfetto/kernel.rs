//! Kernel events as Perfetto's ftrace events, from which it draws scheduling, interrupts and system calls.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Time;
use syncline_event::{EventKind, Format, KindId, Source, Tid, Value};
use syncline_kernel::{KernelEvent, TaskState};
use syncline_timeline::Entry;

use super::packets::{Packets, as_text};
use super::proto::Message;
use super::schema::{bundle, ftrace_event, generic, generic_field, packet, sched_switch};

/// Perfetto drops the events of higher CPUs.
pub(super) const CPU_LIMIT: u32 = 1024;
const BUNDLE_BYTES: usize = 8 << 10;
/// LTTng subtracts this from a priority.
const REALTIME_PRIORITIES: i64 = 100;

/// A tracepoint that Perfetto has a message for.
struct Known {
    /// In ftrace and in LTTng.
    names: &'static [&'static str],
    /// Its field of `FtraceEvent`.
    number: u32,
    /// For the message's fields 1, 2 and so on, the names that they have in the event.
    fields: &'static [&'static [&'static str]],
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Alone,
    /// It begins a slice of its CPU or thread, which the event with the next number ends.
    Begins(Scope),
    Ends(Scope),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Cpu,
    Thread,
}

const WAKE_UP: &[&[&str]] = &[&["comm"], &["tid", "pid"], &["prio"], &[], &["target_cpu"]];
const POWER: &[&[&str]] = &[&["state"], &["cpu_id"]];

#[rustfmt::skip]
const KNOWN: &[Known] = {
    use {Role::*, Scope::*};
    &[
        Known { names: &["cpu_frequency", "power_cpu_frequency"], number: 11, fields: POWER, role: Alone },
        Known { names: &["cpu_idle", "power_cpu_idle"], number: 13, fields: POWER, role: Alone },
        Known { names: &["sched_wakeup"], number: 17, fields: WAKE_UP, role: Alone },
        Known { names: &["sched_waking"], number: 20, fields: WAKE_UP, role: Alone },
        Known { names: &["softirq_entry", "irq_softirq_entry"], number: 24, fields: &[&["vec"]], role: Begins(Cpu) },
        Known { names: &["softirq_exit", "irq_softirq_exit"], number: 25, fields: &[&["vec"]], role: Ends(Cpu) },
        Known { names: &["irq_handler_entry"], number: 36, fields: &[&["irq"], &["name"]], role: Begins(Cpu) },
        Known { names: &["irq_handler_exit"], number: 37, fields: &[&["irq"], &["ret"]], role: Ends(Cpu) },
        Known { names: &["sys_enter"], number: 329, fields: &[&["id"], &["args"]], role: Begins(Thread) },
        Known { names: &["sys_exit"], number: 330, fields: &[&["id"], &["ret"]], role: Ends(Thread) },
    ]
};

/// A kind's message, and where in the event each of the message's fields is.
type Translation = (&'static Known, Vec<Option<usize>>);

/// How one input's kinds of event are written.
pub(super) struct Dialect {
    /// For each kind that Perfetto should draw.
    known: Vec<Option<Translation>>,
    /// For each kind, whether Perfetto should draw it if it is a context switch.
    switches: Vec<bool>,
    priority_base: i64,
    /// Perfetto decodes the kernel's own `prev_state` by the release.
    has_raw_states: bool,
}

impl Dialect {
    /// `is_drawn` tells the kinds that are exported whole, and that no other input draws.
    pub fn of(source: &dyn Source, is_drawn: impl Fn(KindId) -> bool) -> Self {
        let about = source.about();
        let drawn = || (0..).zip(&about.kinds).map(|(id, kind)| Some(kind).filter(|_| is_drawn(id)));
        let known = |kind: &EventKind| KNOWN.iter().find(|known| known.names.contains(&&*kind.name));
        let numbers: Vec<u32> = drawn().filter_map(|kind| Some(known(kind?)?.number)).collect();
        let message = |kind: Option<&EventKind>| {
            let (kind, known) = (kind?, known(kind?)?);
            let find = |names: &&[&str]| names.iter().find_map(|name| kind.field_index(name));
            let is_whole = !matches!(known.role, Role::Begins(_)) || numbers.contains(&(known.number + 1));
            let fields: Vec<_> = known.fields.iter().map(find).collect();
            (is_whole && fields[0].is_some()).then_some((known, fields))
        };
        let is_lttng = about.format == Format::Ctf
            && about.kinds.iter().any(|kind| kind.field_index("prev_tid").is_some());
        Self {
            known: drawn().map(message).collect(),
            switches: drawn().map(|kind| kind.is_some()).collect(),
            priority_base: if is_lttng { REALTIME_PRIORITIES } else { 0 },
            has_raw_states: !is_lttng && about.machine.kernel_release.is_some(),
        }
    }
}

/// Events that wait to fill a packet, which holds those of one CPU.
#[derive(Default)]
pub(super) struct Bundles {
    /// By machine and CPU.
    waiting: FxHashMap<(usize, u32), Message>,
    /// The machine, the number of the event that will end it, and the CPU or thread, of each open slice.
    open: FxHashSet<(usize, u32, i64)>,
}

/// A kernel event that has a time and a CPU.
pub(super) struct Located<'a> {
    pub entry: &'a Entry<'a>,
    pub time: Time,
    pub cpu: u32,
    pub tid: Option<Tid>,
    pub meaning: Option<KernelEvent>,
}

impl Bundles {
    pub fn add(&mut self, packets: &mut Packets, dialect: &Dialect, event: &Located) {
        let Located { entry, time, cpu, tid, meaning } = *event;
        let (machine, kind, tid) = (entry.machine(), entry.event.record.kind as usize, tid.unwrap_or(0));
        let owner = |scope| if scope == Scope::Cpu { i64::from(cpu) } else { i64::from(tid) };
        // The end of a slice that began before the recording would count as an error.
        let known = dialect.known[kind].as_ref().filter(|(known, fields)| match known.role {
            Role::Alone => true,
            Role::Begins(scope) => {
                let is_number =
                    fields[0].and_then(|index| entry.source().integer(entry.event, index)).is_some();
                is_number && self.open.insert((machine, known.number + 1, owner(scope)))
            }
            Role::Ends(scope) => self.open.remove(&(machine, known.number, owner(scope))),
        });
        let waiting = self.waiting.entry((machine, cpu)).or_default();
        waiting.nested(bundle::EVENT, |out| {
            out.unsigned(ftrace_event::TIMESTAMP, packets.lift.apply(time));
            out.signed(ftrace_event::PID, tid.max(0));
            match (meaning, known) {
                (Some(KernelEvent::Switch { prev, next, prev_state }), _) if dialect.switches[kind] => out
                    .nested(ftrace_event::SCHED_SWITCH, |out| {
                        switch(out, entry, dialect, [prev, next], prev_state)
                    }),
                (_, Some((known, fields))) => out.nested(known.number, |out| typed(out, entry, fields)),
                _ => out.nested(ftrace_event::GENERIC, |out| untyped(out, entry)),
            }
        });
        if waiting.0.len() >= BUNDLE_BYTES {
            send(packets, machine, cpu, waiting);
        }
    }

    pub fn finish(self, packets: &mut Packets) {
        for ((machine, cpu), mut waiting) in self.waiting {
            send(packets, machine, cpu, &mut waiting);
        }
    }
}

fn send(packets: &mut Packets, machine: usize, cpu: u32, waiting: &mut Message) {
    packets.add(machine, None, |out| {
        out.nested(packet::FTRACE_EVENTS, |out| out.signed(bundle::CPU, cpu).raw(&waiting.0))
    });
    waiting.0.clear();
}

fn switch<'m>(
    out: &'m mut Message,
    entry: &Entry,
    dialect: &Dialect,
    [prev, next]: [Tid; 2],
    state: TaskState,
) -> &'m mut Message {
    let field = |name| super::field(entry, name);
    // These bits have meant the same in every release.
    let state = field("prev_state").as_integer().filter(|_| dialect.has_raw_states).unwrap_or(match state {
        TaskState::Runnable => 0,
        TaskState::Sleeping | TaskState::Unknown => 1,
        TaskState::Blocked => 2,
        TaskState::Stopped => 4,
        TaskState::Dead => 0x20,
    });
    for (number, name) in [(sched_switch::PREV_COMM, "prev_comm"), (sched_switch::NEXT_COMM, "next_comm")] {
        out.each(field(name).as_text(), |out, comm| out.text(number, comm));
    }
    for (number, name) in [(sched_switch::PREV_PRIO, "prev_prio"), (sched_switch::NEXT_PRIO, "next_prio")] {
        out.each(field(name).as_integer(), |out, prio| {
            out.signed(number, prio.saturating_add(dialect.priority_base))
        });
    }
    out.signed(sched_switch::PREV_PID, prev)
        .signed(sched_switch::NEXT_PID, next)
        .signed(sched_switch::PREV_STATE, state)
}

fn typed<'m>(out: &'m mut Message, entry: &Entry, fields: &[Option<usize>]) -> &'m mut Message {
    for (number, &index) in (1..).zip(fields) {
        let Some(index) = index else { continue };
        let is_text = matches!(&*entry.kind().fields[index], "comm" | "name");
        match entry.source().field(entry.event, index) {
            value if is_text => out.text(number, &as_text(&value)),
            Value::List(items) => {
                out.each(items.iter().filter_map(Value::as_integer), |out, item| out.signed(number, item))
            }
            value => out.each(value.as_integer(), |out, value| out.signed(number, value)),
        };
    }
    out
}

fn untyped<'m>(out: &'m mut Message, entry: &Entry) -> &'m mut Message {
    out.text(generic::NAME, &entry.kind().name);
    entry.source().visit_fields(entry.event, &mut |name, value| {
        out.nested(generic::FIELD, |out| {
            out.text(generic_field::NAME, name);
            match value {
                Value::Signed(number) => out.signed(generic_field::SIGNED, number),
                Value::Unsigned(number) => out.unsigned(generic_field::UNSIGNED, number),
                _ => out.text(generic_field::TEXT, &as_text(&value)),
            }
        });
    });
    out
}
