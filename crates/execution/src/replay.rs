//! Following each CPU's events in order, to tell in whose context each happened and what set it off.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syncline_clock::Time;
use syncline_event::{IrqContext, Tid};
use syncline_kernel::{SocketBuffer, WakeStage};

use crate::cpu_event::{Counts, CpuEvent, WakeOrMigrate, What};
use crate::timers::{self, Expiry, Start};
use crate::track::Holes;
use crate::{Context, DiskRequest, Handled, Handler, HandlerId, Origin, Packet, Period, Timer, Trigger};

/// In nanoseconds: a softirq that starts within this of a handler's end continues that interrupt.
const SAME_INTERRUPT: u64 = 100_000;
/// In nanoseconds: where no event marks the end of a trigger's handling, it explains wake-ups for this long.
const TRIGGER_REACH: u64 = 1_000_000;
/// Far more than a kernel nests. Beyond it, exits are missing.
const MOST_NESTED: usize = 16;

/// What the events of all CPUs come to.
#[derive(Default)]
pub(crate) struct Replayed {
    pub wakes: Vec<WakeOrMigrate>,
    pub handled: BTreeMap<u32, Vec<Handled>>,
    pub timers: Vec<Timer>,
    pub packets: Vec<Packet>,
    pub disk_requests: Vec<DiskRequest>,
    starts: Vec<Start>,
    expiries: Vec<Expiry>,
    issues: Vec<((u32, u64), Origin)>,
}

/// The task, or a handler on top of it.
#[derive(Clone, Copy)]
struct Level {
    handler: Option<HandlerId>,
    start: Time,
    /// The start of the unbroken series of handlers.
    since: Time,
    /// It is a softirq that does the work of the task below.
    serves_task: bool,
    pending: Option<Pending>,
}

#[derive(Clone, Copy)]
struct Pending {
    trigger: Trigger,
    time: Time,
    context: Option<IrqContext>,
    has_woken: bool,
}

/// What is known of a CPU apart from the events that are followed.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub handlers: &'a [Handler],
    /// The threads that exist to run softirqs.
    pub irq_threads: &'a FxHashSet<Tid>,
    /// Those that the events refer to.
    pub packets: &'a [SocketBuffer],
    /// If not, the events lack what tells a context or a trigger.
    pub finds_causes: bool,
    /// Whether the exits of hard handlers, of softirqs and of timers were recorded.
    pub has_exits: [bool; 3],
    /// The thread that it runs, if the events have no switch to tell.
    pub thread: Option<Tid>,
}

struct Cpu<'a> {
    number: u32,
    setting: Setting<'a>,
    thread: Option<Tid>,
    task: Level,
    stack: Vec<Level>,
    /// The end of the last handler, and the start of its series.
    last_handler: Option<(Time, Time)>,
    /// Whether only the task has raised the pending `NET_RX`, as it does when it sends over loopback.
    raised_by_task: Option<bool>,
    cobalt_due: Option<Time>,
    handled: Vec<Handled>,
    out: &'a mut Replayed,
}

impl Replayed {
    /// Makes room for so many events, and for `more` of any sort.
    pub fn reserve(&mut self, counts: Counts, more: usize) {
        self.wakes.reserve(counts.wakes + more);
        self.starts.reserve(counts.timer_starts + more);
        self.expiries.reserve(counts.timer_expiries + more);
        self.timers.reserve(counts.timer_expiries + more);
    }

    /// `events` are consecutive ones of a CPU, with none lost between them.
    pub fn follow(&mut self, number: u32, events: &[CpuEvent], setting: Setting<'_>) {
        let first_thread = events.iter().find_map(|event| match event.what {
            What::Switch { prev, .. } => Some(prev),
            _ => None,
        });
        let first_wake = self.wakes.len();
        let mut handled = self.handled.remove(&number).unwrap_or_default();
        handled.reserve(events.len() / 2);
        let mut cpu = Cpu {
            number,
            setting,
            thread: first_thread.or(setting.thread),
            task: Level { handler: None, start: Time(0), since: Time(0), serves_task: true, pending: None },
            stack: Vec::new(),
            last_handler: None,
            raised_by_task: None,
            cobalt_due: None,
            handled,
            out: self,
        };
        events.iter().for_each(|event| cpu.follow(event));
        cpu.abandon_handlers(0);
        let handled = cpu.handled;
        self.handled.insert(number, handled);
        number_wakeups(&mut self.wakes[first_wake..]);
    }

    /// Joins what began on one CPU and ended on another. Timers count nanoseconds, and so need `can_date`.
    pub fn finish(&mut self, lost: &Holes, can_date: bool) {
        use std::mem::take;
        if can_date {
            timers::date(&mut self.timers, take(&mut self.starts), take(&mut self.expiries), lost);
        }
        let mut issues = take(&mut self.issues);
        issues.sort_by_key(|&(place, origin)| (place, origin.time));
        for request in &mut self.disk_requests {
            let Some(place) = request.place else { continue };
            let before =
                issues.partition_point(|&(its, origin)| (its, origin.time) <= (place, request.completed));
            let issue = issues[..before].last().filter(|(its, _)| *its == place).map(|&(_, origin)| origin);
            request.issue =
                issue.filter(|issue| lost.within(Period::new(issue.time, request.completed)).is_none());
        }
    }
}

/// Tells each wake-up that follows a batch of packets its place among those that do. `wakes` are one CPU's.
fn number_wakeups(wakes: &mut [WakeOrMigrate]) {
    let follows_batch = |wake: &&mut WakeOrMigrate| {
        wake.stage.is_some()
            && matches!(wake.origin.trigger, Some(Trigger::Packets { first, last, .. }) if first < last)
    };
    let mut all: Vec<_> = wakes.iter_mut().filter(follows_batch).collect();
    all.dedup_by(|next, kept| {
        (kept.stage, next.stage, next.tid) == (Some(WakeStage::Begun), Some(WakeStage::Queued), kept.tid)
    });
    for batch in all.chunk_by_mut(|a, b| a.origin.trigger == b.origin.trigger) {
        let Ok(count) = u8::try_from(batch.len()) else { continue };
        for (index, wake) in (0..count).zip(batch) {
            if let Some(Trigger::Packets { wakeup, .. }) = &mut wake.origin.trigger {
                *wakeup = Some((index, count));
            }
        }
    }
}

impl Cpu<'_> {
    fn follow(&mut self, event: &CpuEvent) {
        let time = event.time;
        match event.what {
            What::Switch { next, .. } => {
                self.abandon_handlers(0);
                (self.thread, self.task.pending, self.last_handler) = (Some(next), None, None);
                self.raised_by_task = self.raised_by_task.map(|_| false);
            }
            What::Wake { tid, stage, target_cpu } => {
                let origin = self.origin(event);
                self.out.wakes.push(WakeOrMigrate { tid, stage, target_cpu, origin });
                if let Some(pending) = self.level().pending.as_mut().filter(|_| stage.is_some()) {
                    pending.has_woken = true;
                }
            }
            What::HandlerEntry { handler, .. } => self.enter(handler, event),
            What::HandlerExit { soft } => self.leave(soft, time),
            What::ReceiveSoftirqRaised => {
                let by_task = self.stack.is_empty() && matches!(self.origin(event).context, Context::Task(_));
                self.raised_by_task = Some(by_task && self.raised_by_task != Some(false));
            }
            What::TimerStart { timer, due, deadline } => {
                self.out.starts.push(Start { timer, time, due, deadline });
            }
            What::TimerExpiry { timer, now, age } => {
                let (index, interrupt) =
                    (self.out.timers.len(), self.stack.last().map_or(time, |it| it.since));
                let read_at = Time(time.0.saturating_sub(age.unwrap_or(0).into()));
                self.out.expiries.push(Expiry { timer, index, time, now, read_at, is_exact: age.is_some() });
                self.add_timer(event, interrupt, None);
            }
            What::TimerExit => self.level().pending = None,
            What::CobaltShot { delay } => self.cobalt_due = Some(Time(time.0.saturating_add(delay.max(0)))),
            What::Packet(index) => {
                let buffer = self.setting.packets[index];
                let (origin, last) = (self.origin(event), self.out.packets.len() as u32);
                self.out.packets.push(Packet { origin, buffer });
                if !buffer.sent {
                    let is_batch =
                        self.level().pending.is_some_and(|it| !it.has_woken) && !self.stack.is_empty();
                    let first = match origin.trigger {
                        Some(Trigger::Packets { first, .. }) if is_batch => first,
                        _ => last,
                    };
                    self.set_trigger(Trigger::Packets { first, last, wakeup: None }, event);
                } else if self.stack.is_empty() && matches!(origin.context, Context::Task(_)) {
                    self.task.pending = None;
                }
            }
            What::DiskIssue(place) => {
                let origin = self.origin(event);
                self.out.issues.extend(place.map(|place| (place, origin)));
            }
            What::DiskCompletion(place) => {
                self.set_trigger(Trigger::Disk(self.out.disk_requests.len() as u32), event);
                self.out.disk_requests.push(DiskRequest { issue: None, completed: time, place });
            }
            What::CobaltSwitch { .. } => {}
        }
    }

    fn level(&mut self) -> &mut Level {
        self.stack.last_mut().unwrap_or(&mut self.task)
    }

    fn is_irq_thread(&self, tid: Tid) -> bool {
        self.setting.irq_threads.contains(&tid)
    }

    fn is_soft(&self, level: &Level) -> bool {
        level.handler.is_some_and(|handler| self.setting.handlers[handler as usize].is_soft())
    }

    fn set_trigger(&mut self, trigger: Trigger, event: &CpuEvent) {
        self.level().pending =
            Some(Pending { trigger, time: event.time, context: event.context, has_woken: false });
    }

    fn add_timer(&mut self, event: &CpuEvent, interrupt: Time, cobalt_due: Option<Time>) {
        self.set_trigger(Trigger::Timer(self.out.timers.len() as u32), event);
        self.out.timers.push(Timer {
            cpu: self.number,
            interrupt,
            expired: event.time,
            due: cobalt_due,
            deadline: cobalt_due,
            is_cobalt: cobalt_due.is_some(),
        });
    }

    fn enter(&mut self, id: HandlerId, event: &CpuEvent) {
        let (handler, time) = (&self.setting.handlers[id as usize], event.time);
        let soft = handler.is_soft();
        if !self.setting.has_exits[usize::from(soft)] {
            return;
        }
        // A softirq interrupts no handler, and no handler interrupts itself.
        if soft || self.stack.len() == MOST_NESTED || self.stack.iter().any(|it| it.handler == Some(id)) {
            self.abandon_handlers(0);
        }
        let mut level =
            Level { handler: Some(id), start: time, since: time, serves_task: false, pending: None };
        if soft {
            let series = self.last_handler.filter(|(end, _)| time.0.abs_diff(end.0) <= SAME_INTERRUPT);
            level.since = series.map_or(time, |(_, since)| since);
            let was_raised_by_task = handler.receives_packets() && self.raised_by_task.take() == Some(true);
            level.serves_task =
                was_raised_by_task || event.tid.or(self.thread).is_some_and(|tid| self.is_irq_thread(tid));
        } else if let Some(outer) = self.stack.last().filter(|outer| !self.is_soft(outer)) {
            (level.since, level.pending) = (outer.since, outer.pending);
        }
        self.stack.push(level);
        if let Some(due) = self.cobalt_due.take_if(|due| !soft && handler.is_timer() && *due <= time) {
            self.add_timer(event, time, Some(due));
        }
    }

    fn leave(&mut self, soft: bool, time: Time) {
        let Some(depth) = self.stack.iter().rposition(|level| self.is_soft(level) == soft) else { return };
        self.abandon_handlers(depth + 1);
        if let Some(Level { handler: Some(handler), start, since, .. }) = self.stack.pop() {
            let run = Handled { span: Period::new(start, time), handler, has_end: true };
            self.handled.push(run);
            self.last_handler = Some((time, since));
        }
    }

    /// Drops those above `depth`, whose exits are missing.
    #[inline]
    fn abandon_handlers(&mut self, depth: usize) {
        if self.stack.len() <= depth {
            return;
        }
        for Level { handler, start, .. } in self.stack.drain(depth..) {
            let run =
                handler.map(|handler| Handled { span: Period::new(start, start), handler, has_end: false });
            self.handled.extend(run);
        }
    }

    fn origin(&self, event: &CpuEvent) -> Origin {
        let (level, time) = (self.stack.last().unwrap_or(&self.task), event.time);
        if !self.setting.finds_causes {
            return Origin { time, cpu: self.number, context: Context::Unknown, trigger: None };
        }
        let trigger = level.pending.filter(|pending| {
            let has_end = !self.stack.is_empty()
                || matches!(pending.trigger, Trigger::Timer(_)) && self.setting.has_exits[2];
            let is_in_interrupt = matches!(event.context, Some(IrqContext::Softirq | IrqContext::Hardirq));
            let is_near =
                time.0.abs_diff(pending.time.0) <= TRIGGER_REACH && (is_in_interrupt || !pending.has_woken);
            let is_interrupted = self.is_soft(level) && event.context == Some(IrqContext::Hardirq);
            let is_same_context =
                if self.stack.is_empty() { pending.context == event.context } else { !is_interrupted };
            is_same_context && (has_end || is_near)
        });
        let since = trigger.map_or(time, |pending| pending.time);
        let unrecorded = Context::Interrupt { handler: None, since };
        let context = match (level.handler, event.context, event.tid.or(self.thread)) {
            (_, Some(IrqContext::Hardirq), _) if level.handler.is_none() || self.is_soft(level) => unrecorded,
            (Some(_), _, Some(tid @ 1..)) if level.serves_task => Context::Task(tid),
            (handler @ Some(_), ..) => Context::Interrupt { handler, since: level.since },
            (None, Some(IrqContext::Softirq), Some(tid)) if self.is_irq_thread(tid) => Context::Task(tid),
            (None, Some(IrqContext::Softirq), _) | (None, _, Some(0)) => unrecorded,
            (None, _, Some(tid)) => Context::Task(tid),
            (None, _, None) => Context::Unknown,
        };
        Origin { time, cpu: self.number, context, trigger: trigger.map(|pending| pending.trigger) }
    }
}
