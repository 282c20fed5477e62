//! Run windows: a user-space event lies where a thread was on its CPU, outside system calls and interrupts.

use std::collections::BTreeMap;

use syncline_clock::windows::{Allowed, Found, NoMatch, Windows};
use syncline_clock::{Evidence, Fit, Model, fit};
use syncline_event::{Block, ClockKind, ReadError, Tid, scan};
use syncline_kernel::Topic;

use super::searching::{Effort, Suspect, describe, search_anywhere};
use super::windowed::{Sequence, Tally, Verdict, count_impossible, steer_into_windows};
use super::{Heard, Testimony};
use crate::case::Case;
use crate::claim::{Claim, ClaimKind};
use crate::edge::{Edge, Relation};
use crate::facts::RunWindows;
use crate::fitting::Fitted;

/// With fewer events than this in the kernel's trace, a time namespace could hide.
const FEWEST_CHECKED: u64 = 16;
/// Beyond this many pairs of a CPU and a thread, only the CPU is used.
const MOST_SETS: usize = 4096;

/// A user-space event: its stamp, its CPU and its thread.
type Sighting = (i64, Option<u32>, Option<Tid>);

/// The windows of each event.
struct Whereabouts {
    sets: Vec<Windows>,
    set_of: Vec<u32>,
}

impl Whereabouts {
    fn new(events: &[Sighting], runs: &RunWindows, by_thread: bool, slack: i64) -> Option<Self> {
        let mut numbers = BTreeMap::new();
        let set_of = events.iter().map(|&(_, cpu, tid)| {
            let next = numbers.len() as u32;
            *numbers.entry((cpu, tid.filter(|_| by_thread))).or_insert(next)
        });
        let set_of = set_of.collect();
        let mut places: Vec<_> = numbers.into_iter().collect();
        places.sort_unstable_by_key(|&(_, number)| number);
        let traced = runs.threads();
        let usable = !by_thread
            || (places.len() <= MOST_SETS
                && places.iter().any(|((_, tid), _)| tid.is_some_and(|tid| traced.contains(&tid))));
        let windows = |((cpu, tid), _): ((Option<u32>, Option<Tid>), u32)| {
            runs.windows(cpu, |ran| tid.is_none_or(|tid| tid == ran), slack)
        };
        usable.then(|| Self { sets: places.into_iter().map(windows).collect(), set_of })
    }

    fn allowed(&self) -> Allowed<'_> {
        Allowed::Each { sets: &self.sets, set_of: &self.set_of }
    }
}

fn sightings(case: &Case<'_>, user: usize) -> Result<Vec<Sighting>, ReadError> {
    let mut events = Vec::new();
    let work = |_, block: &Block| {
        block
            .records
            .iter()
            .filter_map(|record| Some((record.stamp?.get(), record.cpu, record.tid)))
            .collect::<Vec<_>>()
    };
    scan(&*case.traces[user].input.source, work, |some| events.extend(some))?;
    events.sort_by_key(|event| event.0);
    Ok(events)
}

pub(crate) fn testify(case: &Case<'_>, user: usize, kernel: usize, effort: Effort) -> Heard {
    if !case.traces[kernel].recorded(Topic::Switch) || case.same_boot(user, kernel) == Some(false) {
        return Ok(Testimony::Silent);
    }
    let (events, runs, drift) =
        (sightings(case, user)?, case.traces[kernel].run_windows()?, case.drift(user, kernel));
    let stamps: Vec<i64> = events.iter().map(|event| event.0).collect();
    let slack = (case.traces[user].slack() as f64 * drift.nominal.unwrap_or(1.0)).ceil() as i64;
    // Thread ids say more than CPUs, unless they are from a PID namespace.
    let views: Vec<_> = [true, false]
        .into_iter()
        .filter_map(|by_thread| Whereabouts::new(&events, runs, by_thread, slack))
        .collect();
    let sequences: Vec<_> = views.iter().map(|view| [Sequence::new(0, &stamps, view.allowed())]).collect();

    let claim = Claim::given(case, user, kernel).or_else(|| Claim::same_kind_of_clock(case, user, kernel));
    let verdicts: Vec<_> =
        claim.iter().flat_map(|claim| sequences.iter().map(|each| Verdict::on(claim, each))).collect();
    let is_one_clock = case.same_boot(user, kernel) == Some(true)
        && claim.as_ref().is_some_and(|claim| claim.kind == ClaimKind::SameClock);

    let mut closest = NoMatch::default();
    for (view, sequence) in sequences.iter().enumerate() {
        let bears_out = |verdict: &Verdict| verdict.tally.checked >= FEWEST_CHECKED && !verdict.contradicts();
        // A busy CPU bears out any shift, so its word counts only once the threads have been searched.
        if is_one_clock && bears_out(&verdicts[view]) && (view == 0 || effort > Effort::Clues) {
            let mut edge = Edge::same_clock(user, kernel);
            count_impossible(&mut edge, sequence, None, None);
            return Ok(edge.into());
        }
        let suspect = Suspect { stamps: &stamps, candidates: &[sequence[0].allowed] };
        match search_anywhere(&[suspect], drift, effort) {
            Ok((_, found, model)) => {
                if let Some(edge) =
                    follow_match(case, (user, kernel), sequence, (found, model), claim.clone())
                {
                    return Ok(edge.into());
                }
            }
            Err(failure) => closest = closest.or(failure),
        }
    }
    Ok(match claim.zip(verdicts.last()).filter(|_| verdicts.iter().all(Verdict::contradicts)) {
        Some((claim, &Verdict { tally: Tally { checked, impossible }, .. })) => {
            Testimony::Contradicts { method: claim.method, checked, impossible }
        }
        None => Testimony::NoMatch(closest),
    })
}

fn follow_match(
    case: &Case<'_>,
    (user, kernel): (usize, usize),
    sequences: &[Sequence<'_>; 1],
    (found, model): (Found, Model),
    claim: Option<Claim>,
) -> Option<Edge> {
    let ([sequence], drift) = (sequences, case.drift(user, kernel));
    let mut tracked = sequence.track(&[found.seed], &[], model, drift)?;
    let readings = carried_readings(case, user, kernel, &tracked.fit.fit);
    if !readings.is_empty() {
        tracked = sequence.track(&[found.seed], &readings, model, drift).unwrap_or(tracked);
    }
    tracked.fit.fit.doubt(tracked.lapses.iter().map(|lapse| lapse.stretch).collect());
    let mut fitted = Fitted::pool(vec![tracked.fit], model, false)?;
    let steered = steer_into_windows(&mut fitted, sequences);

    let agrees = claim.as_ref().is_some_and(|claim| fitted.allows(claim));
    let mut edge = fitted.into_edge(user, kernel, Relation::SameMachine);
    // Without a boot id, that both name one kind of clock claims nothing until the events bear it out.
    if let Some(claim) =
        claim.filter(|claim| agrees || claim.binding || case.same_boot(user, kernel).is_some())
    {
        if !agrees && !claim.binding {
            edge.notes.push(
                "it names the kernel's clock, but is shifted against it, as in a time namespace".into(),
            );
        }
        edge.weigh(claim, agrees);
    }
    let verdict = edge.claim.as_ref().map(|claim| Verdict::on(claim, sequences));
    count_impossible(&mut edge, sequences, verdict, steered);
    edge.witnesses.push(("run window", sequence.allowed.sets().iter().map(|set| set.count() as u64).sum()));
    edge.witnesses.extend((!readings.is_empty()).then_some(("timer reading", readings.len() as u64)));
    edge.notes.push(describe(found.margin));
    Some(edge)
}

/// The kernel's readings of the monotonic clock, if that is the application's clock and they agree with `found`.
fn carried_readings(case: &Case<'_>, user: usize, kernel: usize, found: &Fit) -> Vec<Evidence> {
    let trace = &case.traces[kernel];
    let readings = (case.paces[user].kind == ClockKind::Monotonic)
        .then(|| fit(trace.timers.evidence(trace.slack()), found.model, &[]));
    let Some(readings) = readings.flatten().filter(|readings| readings.link.bounds.is_some()) else {
        return Vec::new();
    };
    let both = fit([&readings.evidence[..], &found.evidence].concat(), found.model, &[]);
    let agree = both.is_some_and(|both| both.set_aside == 0 && both.jumps.is_empty());
    let overlap = readings
        .evidence
        .iter()
        .any(|point| found.evidence[0].x < point.x && point.x < found.evidence[found.evidence.len() - 1].x);
    if agree && overlap { readings.evidence } else { Vec::new() }
}
