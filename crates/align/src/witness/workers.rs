//! Many logs name only the process, and many traces do not say which threads it has. A worker may then have written the
//! lines, just after or before the main thread ran. It also happens that the main thread writes lines about its workers.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::windows::Windows;
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{Block, Event, Survey, Tid};

use crate::collect::{Facts, Reader};
use crate::edge::Edge;
use crate::epochs::Epochs;
use crate::facts::{Pool, RunWindows, UserEvents};
use crate::inputs::Trace;
use crate::remark::Note;

/// About so many lines are held against a pool's windows.
const LINES: usize = 256;
/// So many of a pool's windows on each side of a line are tried as its place.
const NEAREST: usize = 4;
/// A pool is busy if it runs for this share of the time.
const BUSY: f64 = 0.5;
/// A busy pool counts only if the lines are this unlikely to fit it by chance...
const UNLIKELY: f64 = 1e-3;
/// ...where so many lines count as one, since they come in bursts.
const LINES_OF_A_BURST: f64 = 4.0;
/// A wake-up is close to a line if it is within one part in so many of the mean time between wake-ups...
const CLOSE: i64 = 16;
/// ...and three in four of so many lines are not that close by chance.
const FEWEST_WAKEUPS: usize = 8;

/// What the numbers are that a log's lines give as their threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ids {
    Threads,
    Processes,
    /// They are in the text of the lines, whose header names this process. Its main thread may have written them.
    Mentioned {
        process: Tid,
    },
}

impl Facts for Ids {
    /// That of the first line with an id in some block.
    type Item = Self;
    type Builder = Vec<Self>;

    fn items(&Reader { source, .. }: &Reader<'_>, _: usize, block: &Block) -> Vec<Self> {
        let first = block.events().find_map(|event| Some((event, event.record.tid?)));
        let of_line = |(event, tid): (Event<'_>, Tid)| {
            let field = |name| source.kind(event).field_index(name);
            let pid = field("pid").and_then(|pid| Tid::try_from(source.integer(event, pid)?).ok());
            let message = field("message").map(|message| source.field(event, message));
            let is_in_text = message
                .is_some_and(|it| it.as_text().is_some_and(|text| text.contains(&format!("tid={tid}"))));
            match pid {
                Some(pid) if pid == tid => Self::Processes,
                Some(process) if is_in_text => Self::Mentioned { process },
                _ => Self::Threads,
            }
        };
        first.map(of_line).into_iter().collect()
    }

    fn finish(all: Vec<Self>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        let with_threads = all.iter().find(|&&ids| ids != Self::Processes);
        with_threads.copied().unwrap_or(Self::Processes)
    }
}

/// Unless the log tells threads of one name apart, any thread of that name may have written its lines.
pub(super) fn add_namesakes(
    members: &mut FxHashMap<Tid, Vec<Tid>>,
    log: &Trace<'_>,
    kernel: &Trace<'_>,
    end: Stamp,
) {
    let (threads, named) = (&kernel.read.threads, named_ids(log));
    let names_processes = log.facts::<Ids>() == Some(&Ids::Processes);
    let mut by_name: FxHashMap<&str, Vec<Tid>> = FxHashMap::default();
    for &tid in members.keys().filter(|&&tid| threads.process(tid, end).is_none()) {
        threads.name(tid, end).into_iter().for_each(|name| by_name.entry(name).or_default().push(tid));
    }
    for namesakes in by_name.into_values() {
        let (processes, others): (Vec<Tid>, Vec<Tid>) = namesakes.iter().partition(|tid| named.contains(tid));
        // Of several processes of one program, any can own the other threads.
        if processes.len() == 1 || names_processes {
            processes.iter().for_each(|&process| members.entry(process).or_default().extend(&others));
        }
    }
}

fn named_ids(log: &Trace<'_>) -> FxHashSet<Tid> {
    log.facts::<UserEvents>().iter().flat_map(|all| &all.places).filter_map(|place| place.tid).collect()
}

/// Widens the bound of a `log` whose lines may not name their writers, so that it also holds if some other threads whose
/// runs fit the lines wrote them.
pub(super) fn allow_for(log: &Trace<'_>, kernel: &Trace<'_>, edge: &mut Edge) -> Option<()> {
    let &ids = log.facts::<Ids>().filter(|&&ids| ids != Ids::Threads)?;
    let (events, bounds) = (edge.grounds.first()?.events.as_ref()?, edge.common.bounds.as_ref()?);
    let (allowed, slack) = (events.windows.allowed(), log.reader.slack().scaled(edge.rate?));
    let (traced, (_, end)) = kernel.span().zip(kernel.read.survey.span)?;
    let inside =
        traced.map(|time| events.stamps.partition_point(|stamp| edge.common.estimate.at(stamp) < time));
    let mut by_process = vec![Vec::new(); allowed.sets().len()];
    for line in (inside.start..inside.end).step_by((inside.end - inside.start) / LINES + 1) {
        by_process[allowed.of(line).0].push(bounds.at(events.stamps.at(line)).widened(slack));
    }
    // A shift must suit every id, so it is enough to find those that suit one.
    let lines = by_process.into_iter().max_by_key(Vec::len)?;

    let named = named_ids(log);
    let (runs, threads) = (kernel.facts::<RunWindows>()?, &kernel.read.threads);
    let (pools, note): (&[Pool], fn(String) -> Note) = match ids {
        Ids::Mentioned { process } => {
            let name = format!("{}-{process}", threads.name(process, end).unwrap_or("<...>"));
            (&[runs.pool(&name, vec![process])?], Note::HeadersThread)
        }
        _ => (runs.pools(threads, end), Note::OtherThread),
    };
    // Another process can have read the clock only if it was started for that, as a script starts `date` for each line.
    let may_have_written = |pool: &&Pool| !pool.are_processes || 2 * pool.threads.len() >= lines.len();
    let is_unlikely = |chance: f64| chance.powf(lines.len() as f64 / LINES_OF_A_BURST) < UNLIKELY;
    let others = pools
        .iter()
        .filter(may_have_written)
        .filter(|pool| pool.load < BUSY || is_unlikely(pool.load) || wakes_at(&lines, &pool.wakeups))
        .filter(|pool| !pool.threads.iter().any(|tid| named.contains(tid)));
    let farthest = |pool: &Pool| {
        let shifts = fitting_shifts(&lines, &pool.windows).into_iter();
        shifts.map(|shift| shift.start.saturating_abs().max(shift.end.saturating_abs())).max()
    };
    let (margin, pool) = others.filter_map(|pool| Some((farthest(pool)?, pool))).max_by_key(|each| each.0)?;
    edge.widen(Ticks(margin), note(pool.name.clone()));
    Some(())
}

/// Whether one of the sorted `wakeups` is close to most of the `lines`. Long runs fit any lines, but their starts do not.
fn wakes_at(lines: &[Interval], wakeups: &[i64]) -> bool {
    let &[first, .., last] = wakeups else { return false };
    let reach = Ticks((last - first) / wakeups.len() as i64 / CLOSE);
    let has_wakeup = |near: &Interval| {
        wakeups.get(wakeups.partition_point(|&time| time < near.start)).is_some_and(|&time| time <= near.end)
    };
    let close = lines.iter().map(|line| line.widened(reach)).filter(has_wakeup).count();
    lines.len() >= FEWEST_WAKEUPS && 4 * close > 3 * lines.len()
}

/// The shifts that put each of the `lines`, which is somewhere in its range of times, into `windows`.
fn fitting_shifts(lines: &[Interval], windows: &Windows) -> Vec<Interval> {
    let shifts_into = |window: Interval, line: Interval| {
        Interval::new(window.start.saturating_sub(line.end), window.end.saturating_sub(line.start))
    };
    let Some(&middle) = lines.get(lines.len() / 2) else { return Vec::new() };
    let fits_all = |window: Interval| {
        let (mut shifts, mut checked, mut hint) = (shifts_into(window, middle), 0, 0);
        for &line in lines {
            let times =
                Interval::new(line.start.saturating_add(shifts.start), line.end.saturating_add(shifts.end));
            let span = windows.trim(times, &mut hint)?;
            shifts = shifts.intersection(shifts_into(span.times, line));
            checked += usize::from(span.is_window);
        }
        // Anything fits where nothing was recorded.
        (2 * checked > lines.len()).then_some(shifts)
    };
    windows.near(middle.middle(), NEAREST).filter_map(fits_all).collect()
}
