//! What one thread did, as its own kernel saw it.

use std::collections::BTreeSet;

use syncline_clock::Time;
use syncline_kernel::{ExitReason, TaskState, WakeStage};

use crate::gather::{Crossing, Nudge, Stay};
use crate::track::{Holes, Span, Track};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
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
pub(crate) enum Mode {
    #[default]
    Unknown,
    Guest,
    Exited(ExitReason),
}

/// What a machine's record offers for following its threads while they are off the CPUs.
pub(crate) struct Record {
    pub span: Span,
    /// When a thread could have run or been woken unseen.
    pub holes: Holes,
    pub has_migrations: bool,
    /// CPUs that threads were sent to, and of which nothing was recorded.
    pub unseen_cpus: BTreeSet<u32>,
}

impl Record {
    /// `stays` and `nudges` are one thread's, in order.
    pub fn statuses(&self, stays: &[Stay], nudges: &[Nudge]) -> Track<Status> {
        let mut track = Track::default();
        let mut previous: Option<&Stay> = None;
        for next in stays.iter().map(Some).chain([None]) {
            let start = previous.map_or(self.span.start, |stay| stay.span.end);
            // Clocks of two CPUs can differ by enough to show a thread on both.
            let end = next.map_or(self.span.end, |stay| stay.span.start).max(start);
            self.fill_gap(&mut track, Span::new(start, end), previous, next, nudges);
            track.set(end, next.map_or(Status::Unknown, |stay| Status::On(stay.cpu)));
            previous = next;
        }
        track
    }

    fn fill_gap(
        &self,
        track: &mut Track<Status>,
        gap: Span,
        previous: Option<&Stay>,
        next: Option<&Stay>,
        all: &[Nudge],
    ) {
        let nudges = during(all, gap);
        let next_cpu = next.filter(|stay| stay.switched_in).map(|stay| stay.cpu);
        let hole = self.holes.within(gap).into_iter().chain(self.ran_unseen(gap, nudges)).reduce(Span::hull);
        let before_hole = Span::new(gap.start, hole.map_or(gap.end, |hole| hole.start));
        let left = previous.and_then(|stay| Some((stay, stay.switched_out?)));
        track.set(gap.start, Status::Unknown);
        match left {
            Some((stay, TaskState::Runnable)) => {
                track.set(gap.start, Status::Preempted(stay.cpu));
                follow_migrations(track, during(nudges, before_hole), Status::Preempted);
            }
            Some((_, TaskState::Unknown)) | None => {
                // Only a sleeping thread is woken.
                if previous.is_none() && first_wake(during(nudges, before_hole)).is_some() {
                    track.set(gap.start, Status::Asleep);
                }
                self.wake(track, during(nudges, before_hole), next_cpu.filter(|_| hole.is_none()));
            }
            Some((stay, state)) => {
                track.set(
                    gap.start,
                    if state == TaskState::Blocked { Status::Blocked } else { Status::Asleep },
                );
                self.wake(track, during(nudges, before_hole), next_cpu.filter(|_| hole.is_none()));
                // The waker can be stamped while the thread is still on its way off the CPU.
                let raced = first_wake(nudges).is_none() && first_wake(during(all, stay.span)).is_some();
                if let Some(cpu) = next_cpu.filter(|_| raced && hole.is_none()) {
                    track.set(gap.start, Status::Woken(cpu));
                }
            }
        }
        if let Some(hole) = hole {
            track.set(hole.start, Status::Unknown);
            self.wake(track, during(nudges, Span::new(hole.end, gap.end)), next_cpu);
        }
    }

    /// When the wake-ups themselves show that the thread may have run: it is woken twice, or elsewhere.
    fn ran_unseen(&self, gap: Span, nudges: &[Nudge]) -> Option<Span> {
        if nudges.iter().any(|nudge| nudge.target_cpu.is_some_and(|cpu| self.unseen_cpus.contains(&cpu))) {
            return Some(gap);
        }
        let mut wakes = nudges.iter().filter(|nudge| nudge.stage == Some(WakeStage::Begun));
        wakes.next().and(wakes.next_back()).map(|last| Span::new(gap.start, last.time))
    }

    /// Marks the wait that follows the first wake-up among `nudges`.
    fn wake(&self, track: &mut Track<Status>, nudges: &[Nudge], next_cpu: Option<u32>) {
        let Some(first) = first_wake(nudges) else { return };
        let queued =
            nudges.iter().position(|nudge| matches!(nudge.stage, Some(WakeStage::Queued | WakeStage::New)));
        // `sched_waking` fires before a CPU is chosen: by itself, the one that ran the thread next is the best guess.
        let cpu = match queued {
            Some(queued) => nudges[queued].target_cpu.or(next_cpu),
            None if self.has_migrations => nudges[first].target_cpu.or(next_cpu),
            None => next_cpu.or(nudges[first].target_cpu),
        };
        track.set(nudges[first].time, cpu.map_or(Status::Unknown, Status::Woken));
        follow_migrations(track, &nudges[queued.unwrap_or(first)..], Status::Woken);
    }
}

/// Both ends are included.
fn during(nudges: &[Nudge], span: Span) -> &[Nudge] {
    let later = &nudges[nudges.partition_point(|nudge| nudge.time < span.start)..];
    &later[..later.partition_point(|nudge| nudge.time <= span.end)]
}

fn first_wake(nudges: &[Nudge]) -> Option<usize> {
    nudges.iter().position(|nudge| nudge.stage.is_some())
}

fn follow_migrations(track: &mut Track<Status>, nudges: &[Nudge], waiting: fn(u32) -> Status) {
    for nudge in nudges.iter().filter(|nudge| nudge.stage.is_none()) {
        track.set(nudge.time, nudge.target_cpu.map_or(Status::Unknown, waiting));
    }
}

/// For a host whose switches were not recorded: the thread is taken to stay where it last crossed.
pub(crate) fn statuses_from_crossings(crossings: &[Crossing], span: Span) -> Track<Status> {
    let mut track = Track::default();
    for (index, crossing) in crossings.iter().enumerate() {
        track.set(if index == 0 { span.start } else { crossing.time }, Status::On(crossing.by.cpu));
    }
    track.set(span.end, Status::Unknown);
    track
}

/// `crossings` are one thread's, in order. `holes` are those of their trace that `statuses` does not show.
pub(crate) fn modes(crossings: &[Crossing], statuses: &Track<Status>, holes: &Holes) -> Track<Mode> {
    let mut track = Track::default();
    let mut previous: Option<&Crossing> = None;
    for next in crossings.iter().map(Some).chain([None]) {
        let time = |crossing: Option<&Crossing>, or: Time| crossing.map_or(or, |crossing| crossing.time);
        let gap = Span::new(time(previous, Span::ALWAYS.start), time(next, Span::ALWAYS.end));
        let since =
            previous.map_or(Mode::Unknown, |crossing| crossing.exit.map_or(Mode::Guest, Mode::Exited));
        let until = next.map_or(Mode::Unknown, |crossing| match crossing.exit {
            Some(reason) if !reason.follows_an_exit() => Mode::Guest,
            _ => Mode::Exited(ExitReason::UNKNOWN),
        });
        let unknown =
            statuses.slices(gap).filter(|&(_, status)| status == Status::Unknown).map(|(span, _)| span);
        let mut set = |span: Span, mode| {
            // No thread is switched while in its guest: if it seems so, a crossing is missing.
            let possible = mode != Mode::Guest || statuses.slices(span).nth(1).is_none();
            track.set_during(span, if possible { mode } else { Mode::Unknown });
        };
        match unknown.chain(holes.within(gap)).reduce(Span::hull) {
            Some(hole) => {
                set(Span::new(gap.start, hole.start), since);
                set(Span::new(hole.end, gap.end), until);
            }
            None if (since == Mode::Guest) == (until == Mode::Guest) => set(gap, since),
            None => {}
        }
        previous = next;
    }
    track
}
