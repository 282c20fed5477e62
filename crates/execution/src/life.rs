//! What one thread did, as its own kernel saw it.

use std::cell::Cell;
use std::collections::BTreeSet;

use syncline_clock::Time;
use syncline_kernel::{ExitReason, TaskState, WakeStage};

use crate::HandlerId;
use crate::by_task::TaskCrossings;
use crate::cpu_event::{Crossing, WakeOrMigrate};
use crate::stays::Stay;
use crate::track::{CpuCursor, Holes, Period, Track, leading};

/// In nanoseconds: how long a thread can take to leave its CPU once it has decided to sleep. That is usually
/// microseconds, but a guest's CPU can be preempted on the way.
const LONGEST_WAY_TO_SLEEP: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Unknown,
    On(u32),
    /// On the run queue of this CPU, as is `Woken`.
    Preempted(u32),
    Woken(u32),
    Blocked,
    /// Or not yet born, or dead.
    Asleep,
}

/// Which side of a VM entry a vCPU's thread is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Unknown,
    Guest,
    /// The number tells one exit from the next.
    Exited(ExitReason, u32),
}

/// From a `kvm_exit` to the next `kvm_entry`, whether or not the thread had a CPU.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub start: Time,
    /// `None` if the entry is missing, or an earlier one may be.
    pub end: Option<Time>,
    /// Whether the thread has no later entry or exit.
    pub is_last_crossing: bool,
    pub reason: ExitReason,
    pub cpu: u32,
}

/// What a machine's record offers for following its threads while they are off the CPUs.
pub(crate) struct Record<'a> {
    pub span: Period,
    /// When a thread could have run or been woken unseen: in the whole trace, and more exactly nearby.
    pub holes: [&'a Holes; 2],
    pub has_migrations: bool,
    /// CPUs that threads were sent to, and of which nothing was recorded.
    pub unseen_cpus: &'a BTreeSet<u32>,
}

impl Record<'_> {
    pub fn hole_within(&self, span: Period) -> Option<Period> {
        self.holes.iter().filter_map(|holes| holes.within(span)).reduce(Period::hull)
    }

    /// `stays` and `wakes` are one thread's, in order.
    pub fn statuses(&self, stays: &[Stay], mut wakes: &[WakeOrMigrate]) -> Track<Status> {
        let mut track = Track::with_capacity(3 * stays.len());
        let mut previous: Option<&Stay> = None;
        for next in stays.iter().map(Some).chain([None]) {
            let start = previous.map_or(self.span.start, |stay| stay.span.end);
            // Clocks of two CPUs can differ by enough to show a thread on both.
            let end = next.map_or(self.span.end, |stay| stay.span.start).max(start);
            self.fill_gap(&mut track, Period::new(start, end), previous, next, wakes);
            track.set(end, next.map_or(Status::Unknown, |stay| Status::On(stay.cpu)));
            wakes = &wakes[leading(wakes, |wake| next.is_some_and(|stay| wake.time() < stay.span.start))..];
            previous = next;
        }
        track
    }

    fn fill_gap(
        &self,
        track: &mut Track<Status>,
        gap: Period,
        previous: Option<&Stay>,
        next: Option<&Stay>,
        all: &[WakeOrMigrate],
    ) {
        let wakes = during(all, gap);
        let next_cpu = next.filter(|stay| stay.switched_in).map(|stay| stay.cpu);
        let hole = self.hole_within(gap).into_iter().chain(self.ran_unseen(gap, wakes)).reduce(Period::hull);
        let before_hole = Period::new(gap.start, hole.map_or(gap.end, |hole| hole.start));
        let left = previous.and_then(|stay| Some((stay, stay.switched_out?)));
        track.set(gap.start, Status::Unknown);
        match left {
            Some((stay, TaskState::Runnable)) => {
                track.set(gap.start, Status::Preempted(stay.cpu));
                follow_migrations(track, during(wakes, before_hole), Status::Preempted);
            }
            Some((_, TaskState::Unknown)) | None => {
                // Only a sleeping thread is woken.
                if previous.is_none() && first_wake(during(wakes, before_hole)).is_some() {
                    track.set(gap.start, Status::Asleep);
                }
                self.wake(track, during(wakes, before_hole), next_cpu.filter(|_| hole.is_none()));
            }
            Some((stay, state)) => {
                track.set(
                    gap.start,
                    if state == TaskState::Blocked { Status::Blocked } else { Status::Asleep },
                );
                self.wake(track, during(wakes, before_hole), next_cpu.filter(|_| hole.is_none()));
                // The wake-up can be traced while the thread is still on its way off the CPU.
                let leaving = Time(stay.span.end.0.saturating_sub_unsigned(LONGEST_WAY_TO_SLEEP));
                let leaving = Period::new(leaving.max(stay.span.start), stay.span.end);
                let raced = || first_wake(wakes).is_none() && first_wake(during(all, leaving)).is_some();
                if let Some(cpu) = next_cpu.filter(|_| hole.is_none() && raced()) {
                    track.set(gap.start, Status::Woken(cpu));
                }
            }
        }
        if let Some(hole) = hole {
            track.set(hole.start, Status::Unknown);
            self.wake(track, during(wakes, Period::new(hole.end, gap.end)), next_cpu);
        }
    }

    /// When the wake-ups themselves show that the thread may have run: it is woken twice, or elsewhere.
    fn ran_unseen(&self, gap: Period, wakes: &[WakeOrMigrate]) -> Option<Period> {
        if wakes.iter().any(|wake| wake.target_cpu.is_some_and(|cpu| self.unseen_cpus.contains(&cpu))) {
            return Some(gap);
        }
        let mut wakes = wakes.iter().filter(|wake| wake.stage == Some(WakeStage::Begun));
        wakes.next().and(wakes.next_back()).map(|last| Period::new(gap.start, last.time()))
    }

    /// Marks the wait that follows the first wake-up among `wakes`.
    fn wake(&self, track: &mut Track<Status>, wakes: &[WakeOrMigrate], next_cpu: Option<u32>) {
        let Some(first) = first_wake(wakes) else { return };
        let queued =
            wakes.iter().position(|wake| matches!(wake.stage, Some(WakeStage::Queued | WakeStage::New)));
        // `sched_waking` fires before a CPU is chosen: by itself, the one that ran the thread next is the best guess.
        let cpu = match queued {
            Some(queued) => wakes[queued].target_cpu.or(next_cpu),
            None if self.has_migrations => wakes[first].target_cpu.or(next_cpu),
            None => next_cpu.or(wakes[first].target_cpu),
        };
        track.set(wakes[first].time(), cpu.map_or(Status::Unknown, Status::Woken));
        follow_migrations(track, &wakes[queued.unwrap_or(first)..], Status::Woken);
    }
}

/// Both ends are included.
fn during(wakes: &[WakeOrMigrate], span: Period) -> &[WakeOrMigrate] {
    let later = &wakes[leading(wakes, |wake| wake.time() < span.start)..];
    &later[..leading(later, |wake| wake.time() <= span.end)]
}

fn first_wake(wakes: &[WakeOrMigrate]) -> Option<usize> {
    wakes.iter().position(|wake| wake.stage.is_some())
}

fn follow_migrations(track: &mut Track<Status>, wakes: &[WakeOrMigrate], waiting: fn(u32) -> Status) {
    for wake in wakes.iter().filter(|wake| wake.stage.is_none()) {
        track.set(wake.time(), wake.target_cpu.map_or(Status::Unknown, waiting));
    }
}

/// For a host whose switches were not recorded: the thread is taken to stay where it last crossed.
pub(crate) fn statuses_from_crossings(crossings: &TaskCrossings<'_>, span: Period) -> Track<Status> {
    let mut track = Track::default();
    for (index, crossing) in crossings.iter().enumerate() {
        track.set(if index == 0 { span.start } else { crossing.time }, Status::On(crossing.cpu));
    }
    track.set(span.end, Status::Unknown);
    track
}

/// When it is not known whether a thread entered or left its guest.
pub(crate) struct Unknown<'a> {
    statuses: Holes,
    /// Those of the trace with the crossings, if that is not the one with the switches.
    holes: &'a Holes,
    /// A time with no hole, which most of the next questions are about.
    clear: Cell<Period>,
}

impl<'a> Unknown<'a> {
    /// `statuses` count only during `trusted`.
    pub fn new(statuses: &Track<Status>, trusted: &[Period], holes: &'a Holes) -> Self {
        let slices = trusted.iter().flat_map(|&span| statuses.slices(span));
        let unknown = slices.filter(|&(_, status)| status == Status::Unknown).map(|(span, _)| span);
        Self {
            statuses: Holes::new(unknown),
            holes,
            clear: Cell::new(Period::new(Period::ALWAYS.end, Period::ALWAYS.start)),
        }
    }

    /// From the first such time in `span` to the last.
    #[inline(always)]
    fn within(&self, span: Period) -> Option<Period> {
        let clear = self.clear.get();
        if clear.start <= span.start && span.end <= clear.end { None } else { self.search(span) }
    }

    fn search(&self, span: Period) -> Option<Period> {
        let until = self.statuses.clear_until(span.start).min(self.holes.clear_until(span.start));
        self.clear.set(Period::new(span.start, until));
        let unknown = self.statuses.within(span).filter(|hole| !hole.is_empty());
        unknown.into_iter().chain(self.holes.within(span)).reduce(Period::hull)
    }
}

pub(crate) fn exits(crossings: &TaskCrossings<'_>, unknown: &Unknown<'_>) -> Vec<Exit> {
    let mut exits = Vec::<Exit>::with_capacity(crossings.count() / 2 + 1);
    for Crossing { time, exit, cpu, .. } in crossings.iter().copied() {
        let open = exits.last_mut().filter(|open| open.end.is_none());
        match (exit, open) {
            (Some(reason), Some(open)) if reason.follows_an_exit() => open.reason = reason,
            (Some(reason), _) => {
                exits.push(Exit { start: time, end: None, is_last_crossing: false, reason, cpu })
            }
            (None, Some(open)) => open.end = Some(time),
            (None, None) => {}
        }
    }
    if let Some(last) = exits.last_mut() {
        last.is_last_crossing = last.end.is_none();
    }
    for exit in &mut exits {
        exit.end.take_if(|end| unknown.within(Period::new(exit.start, *end)).is_some());
    }
    exits
}

/// `interrupts_of` gives the handlers of a CPU.
pub(crate) fn modes<'t>(
    crossings: &TaskCrossings<'_>,
    statuses: &Track<Status>,
    unknown: &Unknown<'_>,
    interrupts_of: impl Fn(u32) -> &'t Track<Option<HandlerId>>,
) -> Track<Mode> {
    let (mut track, mut statuses) =
        (Track::with_capacity(crossings.count() * 5 / 4), statuses.cursor(Period::ALWAYS.start));
    let mut interrupts = CpuCursor::new(interrupts_of);
    let (mut start, mut number, mut since, mut cpu) = (Period::ALWAYS.start, u32::MAX, Mode::Unknown, 0);
    // Each mode is set until further notice, since the next one follows at once.
    let mut set = |span: Period, mode| {
        if !span.is_empty() {
            // No thread is switched while in its guest: if it seems so, a crossing is missing.
            let is_possible = mode != Mode::Guest || span.end <= statuses.at(span.start).1;
            track.set(span.start, if is_possible { mode } else { Mode::Unknown });
        }
    };
    for next in crossings.iter().map(Some).chain([None]) {
        let gap = Period::new(start, next.map_or(Period::ALWAYS.end, |crossing| crossing.time));
        let leaves_guest = next.and_then(|next| next.exit).filter(|reason| !reason.follows_an_exit());
        match (unknown.within(gap), since, leaves_guest) {
            (Some(hole), ..) => {
                let until = match (next, leaves_guest) {
                    (None, _) => Mode::Unknown,
                    (_, Some(_)) => Mode::Guest,
                    (_, None) => Mode::Exited(ExitReason::UNKNOWN, number),
                };
                set(Period::new(gap.start, hole.start), since);
                set(hole, Mode::Unknown);
                set(Period::new(hole.end, gap.end), until);
            }
            // On arm64, and on AMD in Linux 6.1, the host handles its interrupts before it traces the exit.
            (None, Mode::Guest, Some(reason)) => {
                let (handler, until) = interrupts.on(cpu, gap.start).at(gap.start);
                let left = if handler.is_some() { gap.start } else { until.min(gap.end) };
                set(Period::new(gap.start, left), Mode::Guest);
                set(Period::new(left, gap.end), Mode::Exited(reason, next.map_or(u32::MAX, Crossing::id)));
            }
            (None, Mode::Exited(..), None) => set(gap, since),
            (None, ..) => set(gap, Mode::Unknown),
        }
        if let Some(next) = next {
            (start, number, cpu) = (next.time, next.id(), next.cpu);
            since = next.exit.map_or(Mode::Guest, |reason| Mode::Exited(reason, number));
        }
    }
    track.set(Period::ALWAYS.end, Mode::Unknown);
    track
}
