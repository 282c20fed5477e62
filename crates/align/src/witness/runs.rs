//! Run windows: a user-space event, or the stamp of a log's line, lies where its thread was on a CPU, outside
//! system calls and interrupts.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_clock::{Curve, Interval, Rate, Readings, Ticks};
use syncline_event::{ClockKind, Domain, QUARTER_HOUR, SortShort, Tid};
use syncline_kernel::{Topic, is_kernel_thread};

use super::contract::{Context, Pairs, Witness};
use super::{workers, writes};
use crate::claim::Claim;
use crate::collect::Plan;
use crate::edge::{Edge, Failure, Relation};
use crate::epochs::in_epoch;
use crate::events::{Events, WindowSets};
use crate::facts::{ClockSettings, Place, RunWindows, Timers, UserEvents, WholeRuns};
use crate::finding::Basis;
use crate::ids::{ClockId, InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::remark::Says;
use crate::testimony::{Lane, Observed, Round, Settings, Testimony, Windowed};
use crate::wall::{GRACE, READINGS_AGREE, UNUSUAL_SILENCE};

/// Beyond this many pairs of a CPU and a thread, only the CPU is used.
const MOST_PLACES: usize = 4096;
/// Only the lines of so many threads are used, the most talkative ones'.
const MOST_THREADS: usize = 256;
/// What the true unit of a bare number can be, as a multiple of the one that its size suggested.
const UNITS: [f64; 6] = [1e3, 1e-3, 1e-6, 1e6, 1e-9, 1e9];
/// In nanoseconds: how far from a claimed alignment to look before looking anywhere.
const NEAR: i64 = 50_000_000;
/// In nanoseconds: a probe on a context switch can run after the tracer's own, with interrupts off. It takes a few
/// microseconds, and tens if it walks the stack.
const SWITCHING: i64 = 50_000;

pub(super) struct Runs;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// each timestamp is a fresh clock reading, taken by the thread or process that the event names
    OwnStamps,
    /// all of its processes count time from one origin
    OneOrigin,
    /// it names the same clock as the kernel trace, but has an offset from it. It may have run in a time namespace
    TimeNamespace,
    /// it has no bound. Its lines match the times when their threads ran, but that is {0:.1} ms from where the tracer's time of day puts them, and no clock step was recorded
    OtherTimeOfDay(f64),
}

impl Says for Said {}

impl Witness for Runs {
    fn collect(&self, plan: &mut Plan<'_>) {
        let (about, knows) = (plan.input.about(), |topic| plan.input.vocabulary.knows(topic));
        let (has_switches, has_calls) =
            (knows(Topic::Switch), knows(Topic::SyscallEnter) || knows(Topic::SyscallExit));
        // printk's lines are the kernel's own, and a daemon's stamps are not those of the threads that it names.
        let is_own_log =
            about.domain == Domain::Log && !about.declared.relayed && about.clock.kind != ClockKind::Perf;
        plan.add::<RunWindows>(plan.input.is_kernel() && has_switches && plan.company.has_user_space);
        plan.add::<WholeRuns>(plan.input.is_kernel() && has_switches && plan.company.has_kernel_stamps);
        plan.add::<ClockSettings>(has_calls);
        let has_kernel = plan.company.some_kernel_recorded(Topic::Switch);
        plan.add::<UserEvents>((is_own_log || about.domain == Domain::User) && has_kernel);
        plan.add::<workers::Ids>(is_own_log && has_kernel);
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Clues, Round::AnyOffset, Round::AnyRate]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let mut kernels = inputs.such(has_run_windows);
        // System calls narrow the windows.
        kernels.sort_short_by_key(|&kernel| !inputs[kernel].recorded(Topic::SyscallEnter));
        let users = inputs.such(|trace| trace.facts::<UserEvents>().is_some());
        let with = move |kernel: InputId| {
            users
                .clone()
                .into_iter()
                .flat_map(|user| inputs.clocks(user))
                .map(move |from| Pair { from, to: kernel.clock() })
        };
        Box::new(kernels.into_iter().flat_map(with))
    }

    /// A tracer's events are held against every trace of their kernel, and a log's lines against one.
    fn is_wanted(&self, Context { inputs, graph, round, .. }: Context<'_>, pair: Pair) -> bool {
        let (user, kernel) = inputs.both(pair);
        let is_enough = |edge: &Edge| {
            user.is_applications()
                || round == Round::AnyRate
                || edge.pair.to == pair.to
                || !graph.machines.together(edge.pair.to.input, pair.to.input)
        };
        // Machines from one image give their threads the same ids. A container's log names no traced machine.
        let is_elsewhere = || {
            let named = inputs.kernels.iter().filter(|&&other| user.names_machine_of(&inputs[other]));
            let mut are_this = named.map(|&other| graph.machines.together(other, pair.to.input)).peekable();
            user.is_applications() && are_this.peek().is_some() && !are_this.any(|is_this| is_this)
        };
        user.same_boot(kernel) != Some(false)
            && !graph.edges_from(pair.from).any(is_enough)
            && !is_elsewhere()
    }

    fn are_independent(&self, _: &Inputs<'_>, first: Pair, second: Pair) -> bool {
        first.to == second.to
    }

    fn testify(&self, Context { inputs, round, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let ((user, kernel), drift) = (inputs.both(pair), inputs.drift(pair));
        let claim = Claim::given(inputs, pair).or_else(|| Claim::same_kind_of_clock(user, kernel));
        let may_have_any_rate = !user.is_applications() || drift.nominal.is_none();
        let units: &[f64] = match round {
            Round::Clues if claim.is_none() => &[],
            Round::AnyRate if !may_have_any_rate && user.about().declared.unit_is_guessed => &UNITS,
            Round::AnyRate if !may_have_any_rate => &[],
            _ => &[1.0],
        };
        let testimonies = units.iter().flat_map(|&unit| {
            let drift = drift
                .rescaled(unit)
                .locked_if(unit == 1.0 && user.is_wall_stamped() && kernel.pace.follows_ntp());
            let slack = Ticks(user.reader.slack().scaled(drift.nominal.unwrap_or(1.0)).0.min(1 << 50))
                + Ticks((unit > 1.0).into()).scaled(unit);
            let views = if user.is_applications() {
                lines(inputs, pair, slack).into_iter().collect()
            } else {
                views(inputs, pair, slack, round)
            };
            let claim = claim.clone().filter(|_| unit == 1.0);
            views.into_iter().map(move |Events { stamps, windows }| {
                let pairs = if unit == 1.0 && user.is_applications() {
                    writes::certain_limits(inputs, pair)
                } else {
                    Vec::new()
                };
                let timers = kernel.facts::<Timers>().filter(|_| user.pace.kind == ClockKind::Monotonic);
                let hints = (
                    "timer reading",
                    timers.map_or(Vec::new(), |timers| timers.evidence(kernel.reader.slack())),
                );
                let writes = pairs.len();
                let may_have_origins =
                    user.about().clock.kind == ClockKind::Unknown && windows.sets.len() > 1;
                let reversals = in_epoch(&user.read.epochs.reversals, pair.from.epoch).collect();
                let windowed = Windowed {
                    numbers: Default::default(),
                    lanes: vec![Lane {
                        stamps,
                        named: Some((0, true)),
                        pairs,
                        hints,
                        reversals,
                        ..Lane::default()
                    }],
                    candidates: vec![(0, windows)],
                    names: ["run window", ""],
                    near: kernel.ticks(NEAR),
                    expected: None,
                    is_declared: false,
                    may_have_any_rate,
                };
                let settings = if unit == 1.0 && user.is_wall_stamped() {
                    Settings::of(inputs, pair)
                } else {
                    Settings::default()
                };
                let testimony =
                    Testimony::new(inputs, pair, Relation::SameMachine, Observed::Windows(windowed))
                        .counting("write", writes);
                let testimony =
                    if user.is_applications() { testimony.assuming(Said::OwnStamps) } else { testimony };
                let testimony =
                    if may_have_origins { testimony.assuming(Said::OneOrigin) } else { testimony };

                Testimony { drift, claim: claim.clone(), settings, ..testimony }
            })
        });
        testimonies.collect()
    }

    fn rivals(&self, context @ Context { inputs, graph, .. }: Context<'_>, pair: Pair) -> Vec<ClockId> {
        let (user, kernel) = inputs.both(pair);
        let is_rival = |&other: &InputId| {
            !graph.machines.together(other, pair.to.input)
                && inputs[other].same_machine(kernel) != Some(true)
                && self.is_wanted(context, Pair { to: other.clock(), ..pair })
        };
        let others = inputs.such(|trace| user.is_applications() && has_run_windows(trace));
        others.into_iter().filter(is_rival).map(InputId::clock).collect()
    }

    fn review(
        &self,
        Context { inputs, .. }: Context<'_>,
        testimony: &Testimony,
        edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        let (user, kernel) = inputs.both(edge.pair);
        edge.remarks.notes.extend((edge.basis == Basis::Repaired).then(|| Said::TimeNamespace.into()));
        if user.is_wall_stamped()
            && testimony.drift.nominal == inputs.drift(edge.pair).nominal
            && !edge.is_binding()
        {
            let back = edge.common.estimate.inverse();
            let traced = kernel.span().unwrap_or_default();
            edge.common.limit_to(traced.widened(kernel.ticks(GRACE)).map(|time| back.at(time)));
            let lines = edge.grounds.first().and_then(|grounds| grounds.events.as_ref());
            let steady = lines.and_then(|lines| {
                without_leaps(&lines.stamps, traced.map(|time| back.at(time)), &edge.merged_breaks())
            });
            edge.common.limit_to(steady.unwrap_or(Interval::ALL));
            weigh_time_of_day(kernel, edge);
        }
        workers::allow_for(user, kernel, edge);
        Ok(())
    }
}

fn has_run_windows(trace: &Trace<'_>) -> bool {
    trace.facts::<RunWindows>().is_some()
        && trace.recorded(Topic::Switch)
        && !trace.read.epochs.was_set_back()
}

/// A tracer's events by their threads, and then by their CPUs alone, since thread ids can be from a PID namespace.
fn views(inputs: &Inputs<'_>, pair: Pair, slack: Ticks, round: Round) -> Vec<Events> {
    let (user, kernel) = inputs.both(pair);
    let Some((all, runs)) = user.facts::<UserEvents>().zip(kernel.facts::<RunWindows>()) else {
        return Vec::new();
    };
    let Some(events) = all.epochs.get(&pair.from.epoch) else { return Vec::new() };
    let view = |sets, set_of| Events {
        stamps: events.stamps.clone(),
        windows: WindowSets { sets: Arc::new(sets), set_of: Some(set_of) },
    };
    let has_threads = all.places.len() <= MOST_PLACES
        && all.places.iter().any(|place| place.tid.is_some_and(|tid| runs.has_thread(tid)));
    let by_thread = has_threads.then(|| {
        let windows =
            |&Place { cpu, tid }: &Place| runs.windows(cpu, tid.as_ref().map(std::slice::from_ref), slack);
        view(all.places.iter().map(windows).collect(), events.places.clone())
    });
    // A CPU that is always busy fits any offset, so it counts only once the threads have been searched.
    let by_cpu = (!has_threads || round > Round::Clues).then(|| {
        let mut cpus: Vec<Option<u32>> = all.places.iter().map(|place| place.cpu).collect();
        cpus.sort_short();
        cpus.dedup();
        let set_of = events
            .places
            .iter()
            .map(|&place| cpus.partition_point(|&cpu| cpu < all.places[place as usize].cpu) as u32);
        view(cpus.iter().map(|&cpu| runs.windows(cpu, None, slack)).collect(), Arc::new(set_of.collect()))
    });
    by_thread.into_iter().chain(by_cpu).collect()
}

/// The lines that name a thread which the kernel's trace shows running, or its process.
fn lines(inputs: &Inputs<'_>, pair: Pair, slack: Ticks) -> Option<Events> {
    let (log, kernel) = inputs.both(pair);
    let (runs, slack) = match log.about().declared.has_kernel_stamps {
        true => (&kernel.facts::<WholeRuns>()?.0, slack + kernel.ticks(SWITCHING)),
        false => (kernel.facts::<RunWindows>()?, slack),
    };
    let all = log.facts::<UserEvents>()?;
    let (events, (_, end)) = all.epochs.get(&pair.from.epoch).zip(kernel.read.survey.span)?;
    let mut members: FxHashMap<Tid, Vec<Tid>> = FxHashMap::default();
    for tid in runs.threads().filter(|_| all.places.iter().any(|place| place.tid.is_some())) {
        let process = kernel.read.threads.process(tid, end).filter(|&process| process != tid);
        [tid].into_iter().chain(process).for_each(|id| members.entry(id).or_default().push(tid));
    }
    workers::add_namesakes(&mut members, log, kernel, end);
    // An id from a PID namespace is often a kernel thread's on the host, and a `kworker` passes each line to a terminal.
    members.retain(|&id, _| !kernel.thread_name(id).is_some_and(is_kernel_thread));
    let mut counts = vec![0usize; all.places.len()];
    events.places.iter().for_each(|&place| counts[place as usize] += 1);
    let threads_of = |place: usize| members.get(&all.places[place].tid?).filter(|_| counts[place] > 0);
    let mut used: Vec<(usize, &Vec<Tid>)> =
        (0..counts.len()).filter_map(|place| Some((place, threads_of(place)?))).collect();
    used.sort_short_by_key(|&(place, _)| Reverse(counts[place]));
    used.truncate(MOST_THREADS);
    used.sort_short_by_key(|&(place, _)| place);
    let sets = Arc::new(used.iter().map(|(_, threads)| runs.windows(None, Some(threads), slack)).collect());

    let (stamps, set_of) = if used.len() == all.places.len() {
        (events.stamps.clone(), events.places.clone())
    } else {
        let set_of = |place: u32| {
            used.binary_search_by_key(&(place as usize), |each| each.0).ok().map(|set| set as u32)
        };
        let kept = events
            .stamps
            .iter()
            .zip(events.places.iter())
            .filter_map(|(stamp, &place)| Some((stamp, set_of(place)?)));
        let (stamps, set_of) = kept.unzip();
        (Arc::new(stamps), Arc::new(set_of))
    };
    (!used.is_empty()).then_some(Events { stamps, windows: WindowSets { sets, set_of: Some(set_of) } })
}

/// The stamps up to the first unusual silence beyond each end of those that were `traced`. Such a silence can be a step
/// forward, which no window checks there. Those at `breaks` may be steps too, and are not usual.
fn without_leaps(stamps: &Readings, traced: Interval, breaks: &[Interval]) -> Option<Interval> {
    let Interval { start, end } = traced.map(|end| stamps.partition_point(|stamp| stamp < end));
    let silence = |line: usize| stamps.at(line) - stamps.at(line - 1);
    let longest = (start + 1..end)
        .filter(|&line| !Interval::new(stamps.at(line - 1), stamps.at(line)).overlaps_any(breaks))
        .map(silence)
        .max()?;
    let is_leap = |line: &usize| silence(*line) / UNUSUAL_SILENCE > longest;
    Some(Interval::new(
        (1..=start).rfind(is_leap).map_or(i64::MIN, |line| stamps.at(line - 1).midpoint(stamps.at(line))),
        (end..stamps.len())
            .find(is_leap)
            .map_or(i64::MAX, |line| stamps.at(line - 1).midpoint(stamps.at(line))),
    ))
}

/// Holds a log's match against the tracer's own reading of the wall clock, in whichever zone comes nearest. That
/// reading is the better estimate if the lines bear it out, and evidence against them if they are far from it.
fn weigh_time_of_day(kernel: &Trace<'_>, edge: &mut Edge) -> Option<()> {
    let (about, span) = (kernel.about(), kernel.span()?);
    let rate = about.clock.rate.filter(|&rate| Some(rate) == kernel.pace.rate)?;
    let ([offset], first) = (&about.declared.wall_offsets[..], edge.evidence.first()?.x) else { return None };
    let time = edge.common.estimate.at(first);
    let behind = rate.apply(time).saturating_add(offset.nanoseconds).saturating_sub(first);
    let off = (behind.saturating_add(QUARTER_HOUR / 2)).rem_euclid(QUARTER_HOUR) - QUARTER_HOUR / 2;
    let claimed =
        Curve::line(offset.nanoseconds.saturating_sub(behind - off), 0, Rate::from_f64(1.0 / rate.to_f64()));
    if edge.basis == Basis::Found && edge.allows(&claimed) {
        (edge.common.estimate, edge.basis) = (claimed, Basis::Confirmed);
        return Some(());
    }
    let since = Interval::new(offset.measured_at.map_or(span.start, |stamp| stamp.get()), time);
    let drift = if kernel.pace.follows_ntp() {
        0.0
    } else {
        rate.apply(since.length().0.saturating_abs()) as f64 * 1e-3
    };
    let width = edge.common.bounds.as_ref().map_or(0, |bounds| rate.apply(bounds.at(first).length().0));
    let was_set = edge.pair.from.epoch > 0
        || edge.breaks.iter().any(|each| each.within.start < first)
        || since.overlaps_any(kernel.clock_settings());
    if off.abs() as f64 > READINGS_AGREE + drift + width as f64 && !was_set {
        edge.disprove(Said::OtherTimeOfDay(off.abs() as f64 / 1e6));
    }
    Some(())
}
