//! Twins: two tracers on one machine recorded the same context switches.
//!
//! The two stamps of a switch are not simultaneous, since one probe runs after the other. But each lies
//! between the events that the other tracer recorded on that CPU before and after the switch.

use std::collections::BTreeMap;

use syncline_clock::{Curve, Evidence, Fit, Rate};
use syncline_event::{Block, EventKind, ReadError, scan};
use syncline_kernel::{KernelEvent, Topic};

use super::{Heard, Testimony};
use crate::case::Case;
use crate::claim::Claim;
use crate::drift::{FASTEST_SLEW, median_slope};
use crate::edge::Relation;
use crate::facts::{Trace, keep_unique};
use crate::fitting::{CpuFit, Fitted, fit_loosening};

/// So many switches in a row make a phrase, and a phrase that each trace has once anchors a match.
const PHRASE: usize = 8;
const FEWEST_TWINS: usize = 24;
/// In nanoseconds: most twins are nearer to each other than this.
const TRAIL: f64 = 3e5;

#[derive(Clone, Copy, Debug)]
struct Switch {
    /// The two threads.
    key: u64,
    stamp: i64,
    previous: Option<i64>,
    next: Option<i64>,
    /// Whether switches may be missing between the one before and this.
    after_hole: bool,
    /// Whether the tracer said so.
    after_loss: bool,
}

/// Each CPU's context switches.
pub(crate) struct Switches(BTreeMap<u32, Vec<Switch>>);

impl Switches {
    pub fn read(trace: &Trace<'_>) -> Result<Self, ReadError> {
        let (source, vocabulary) = (&*trace.input.source, &trace.vocabulary);
        // Left out: what a probe can cause itself, and what an NMI can record in the midst of one.
        let is_landmark = |(id, kind): (u32, &EventKind)| {
            kind.name.starts_with("sched_")
                || vocabulary.topic(id).is_some_and(|topic| topic != Topic::GuestMsrWrite)
        };
        let landmarks: Vec<bool> = (0..).zip(&trace.about().kinds).map(is_landmark).collect();
        let work = |_, block: &Block| {
            let events =
                block.events().filter(|event| landmarks[event.record.kind as usize]).filter_map(|event| {
                    let switch = (vocabulary.topic(event.record.kind) == Some(Topic::Switch))
                        .then(|| vocabulary.read(source, event));
                    let key = match switch.flatten() {
                        Some(KernelEvent::Switch { prev, next, .. }) => {
                            u64::from(prev as u32) << 32 | u64::from(next as u32)
                        }
                        _ => 0,
                    };
                    Some((event.record.cpu?, event.record.stamp?.get(), key))
                });
            events.collect::<Vec<_>>()
        };
        let mut cpus: BTreeMap<u32, Vec<(i64, u64)>> = BTreeMap::new();
        scan(source, work, |events| {
            events.into_iter().for_each(|(cpu, stamp, key)| cpus.entry(cpu).or_default().push((stamp, key)))
        })?;

        let switches = |(cpu, mut events): (u32, Vec<(i64, u64)>)| {
            events.sort_by_key(|event| event.0);
            let lost = trace.survey.losses.iter().filter(|loss| loss.cpu.is_none_or(|its| its == cpu));
            let mut lost: Vec<i64> = lost.filter_map(|loss| Some(loss.after?.get())).collect();
            lost.sort_unstable();
            let mut switches: Vec<Switch> = Vec::new();
            for (index, &(stamp, key)) in events.iter().enumerate().filter(|(_, event)| event.1 != 0) {
                let losses_before = |stamp| lost.partition_point(|&loss| loss < stamp);
                let after_loss =
                    switches.last().is_some_and(|last| losses_before(last.stamp) != losses_before(stamp));
                let after_hole =
                    after_loss || switches.last().is_none_or(|last| last.key as u32 != (key >> 32) as u32);
                let other = |event: &&(i64, u64)| event.1 != key;
                let previous = index
                    .checked_sub(1)
                    .and_then(|index| events.get(index))
                    .filter(other)
                    .map(|event| event.0);
                switches.push(Switch {
                    key,
                    stamp,
                    previous,
                    next: events.get(index + 1).filter(other).map(|event| event.0),
                    after_hole,
                    after_loss,
                });
            }
            (cpu, switches)
        };
        Ok(Self(cpus.into_iter().map(switches).collect()))
    }
}

/// Whether two inputs could be kernel traces of one machine, and have the events to tell.
pub(crate) fn applies(case: &Case<'_>, a: usize, b: usize) -> bool {
    let [own, other] = [a, b].map(|input| &case.traces[input]);
    [own, other].iter().all(|trace| trace.is_kernel() && trace.recorded(Topic::Switch))
        && ![case.same_boot(a, b), case.same_hostname(a, b), case.same_release(a, b)].contains(&Some(false))
}

/// The pairs of switches that are one and the same.
fn twins<'s>(own: &'s [Switch], other: &'s [Switch]) -> Vec<(&'s Switch, &'s Switch)> {
    let phrases = |switches: &[Switch]| {
        let hash = |phrase: &[Switch]| {
            phrase.iter().fold(0u64, |hash, each| {
                (hash.rotate_left(23) ^ each.key).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            })
        };
        let mut phrases: Vec<(u64, usize)> = switches.windows(PHRASE).map(hash).zip(0..).collect();
        keep_unique(&mut phrases, |phrase| phrase.0);
        phrases
    };
    let theirs = phrases(other);
    let anchors = phrases(own).into_iter().filter_map(|(hash, index)| {
        Some((index, theirs[theirs.binary_search_by_key(&hash, |phrase| phrase.0).ok()?].1))
    });
    let mut anchors: Vec<(usize, usize)> = anchors.collect();
    anchors.sort_unstable();

    let (mut pairs, mut done) = (Vec::new(), (0, 0));
    for (i, j) in anchors {
        if i < done.0 || j < done.1 {
            continue;
        }
        let same = |(a, b): &(&Switch, &Switch)| a.key == b.key && !a.after_hole && !b.after_hole;
        let back = own[done.0..i].iter().rev().zip(other[done.1..j].iter().rev()).take_while(same).count();
        let back = if own[i].after_hole || other[j].after_hole { 0 } else { back };
        let on = 1 + own[i + 1..].iter().zip(&other[j + 1..]).take_while(same).count();
        // True twins run on to a hole or an end. A run that stops at a difference was a coincidence.
        let differs =
            own.get(i + on).zip(other.get(j + on)).is_some_and(|(a, b)| !a.after_hole && !b.after_hole);
        if back + on >= PHRASE && (!differs || back + on >= 16 * PHRASE) {
            pairs.extend(own[i - back..i + on].iter().zip(&other[j - back..j + on]));
            done = (i + on, j + on);
        }
    }
    pairs
}

pub(crate) fn testify(
    case: &Case<'_>,
    (from, own): (usize, &Switches),
    (to, other): (usize, &Switches),
) -> Heard {
    let lanes = own.0.iter().filter_map(|(&cpu, own)| Some((cpu, twins(own, other.0.get(&cpu)?))));
    let lanes: Vec<_> = lanes.filter(|(_, pairs)| !pairs.is_empty()).collect();
    let mut points: Vec<(i64, i64)> =
        lanes.iter().flat_map(|(_, pairs)| pairs).map(|(a, b)| (a.stamp, b.stamp)).collect();
    points.sort_unstable();
    let claim = Claim::given(case, from, to).or_else(|| Claim::same_kind_of_clock(case, from, to));
    let drift = case.drift(from, to).in_one_kernel();
    let is_one_kind = Claim::same_kind_of_clock(case, from, to).is_some();
    let is_sound =
        |&rate: &f64| points.len() >= FEWEST_TWINS && (!is_one_kind || (rate - 1.0).abs() < FASTEST_SLEW);
    let Some(rate) = median_slope(&points).filter(is_sound) else {
        return Ok(without_twins(case, claim, own, other, from, to));
    };

    let slack = case.slack(from, to, rate);
    let length = (points[points.len() - 1].0 - points[0].0) as f64;
    let model = drift.model_near(rate, (4.0 / points.len() as f64).min(2e5 / length).max(1e-5));
    let fits = lanes.iter().filter_map(|(cpu, pairs)| {
        let evidence = pairs.iter().flat_map(|(a, b)| {
            let lower = [b.previous.map(|y| (a.stamp, y)), a.next.map(|x| (x, b.stamp))];
            let upper = [b.next.map(|y| (a.stamp, y)), a.previous.map(|x| (x, b.stamp))];
            let lower = lower.into_iter().flatten().map(|(x, y)| Evidence::at_least(x, y - slack));
            lower.chain(upper.into_iter().flatten().map(|(x, y)| Evidence::at_most(x, y + slack)))
        });
        let fit = fit_loosening(&evidence.collect::<Vec<_>>(), model, drift)?;
        let sound = fit.set_aside as usize <= pairs.len() / 8 && fit.jumps.len() <= 1 + pairs.len() / 256;
        sound.then_some(CpuFit { cpu: *cpu, fit, breaks: Vec::new() })
    });
    let per_cpu = case.paces[from].is_per_cpu() || case.paces[to].is_per_cpu();
    let Some(mut fitted) = Fitted::pool(fits.collect(), model, per_cpu) else {
        return Ok(without_twins(case, claim, own, other, from, to));
    };
    centre_on_twins(&mut fitted.common, &points);
    let reach = slack + (TRAIL / case.paces[to].rate.map_or(0.25, Rate::to_f64)) as i64;
    if !explains_overlap(&fitted, own, other, reach) {
        return Ok(without_twins(case, claim, own, other, from, to));
    }

    let agrees = claim.as_ref().is_some_and(|claim| fitted.allows(claim));
    let mut edge = fitted.into_edge(from, to, Relation::SameMachine);
    claim.into_iter().filter(|claim| agrees || claim.binding).for_each(|claim| edge.weigh(claim, agrees));
    edge.witnesses.push(("shared context switch", points.len() as u64));
    Ok(edge.into())
}

/// Whether most switches of the sparser trace have a twin within `reach`, where the two overlap. In a filtered
/// trace a few phrases match by chance, at times that the rest of it belies.
fn explains_overlap(fitted: &Fitted, own: &Switches, other: &Switches, reach: i64) -> bool {
    let (mut echoed, mut expected) = (0, 0);
    for (cpu, own) in &own.0 {
        let (mut estimate, theirs) =
            (fitted.estimating(*cpu).link.estimate.cursor(), other.0.get(cpu).map_or(&[][..], Vec::as_slice));
        let own: Vec<_> =
            own.iter().map(|&switch| Switch { stamp: estimate.at(switch.stamp), ..switch }).collect();
        let has_twin = |switch: &&Switch| {
            around(theirs, switch.stamp, reach).iter().any(|their| their.key == switch.key)
        };
        echoed += own.iter().filter(has_twin).count();
        expected += while_recording(&own, theirs).min(while_recording(theirs, &own));
    }
    2 * echoed >= expected
}

fn around(switches: &[Switch], time: i64, reach: i64) -> &[Switch] {
    let index_of = |time: i64| switches.partition_point(|switch| switch.stamp < time);
    &switches[index_of(time.saturating_sub(reach))..index_of(time.saturating_add(reach))]
}

/// How many of `own` lie between two of `theirs` with no loss announced between them.
fn while_recording(own: &[Switch], theirs: &[Switch]) -> usize {
    let is_recorded = |switch: &&Switch| {
        let next = theirs.partition_point(|their| their.stamp < switch.stamp);
        next > 0 && theirs.get(next).is_some_and(|next| !next.after_loss)
    };
    own.iter().filter(is_recorded).count()
}

/// Traces of one machine on one clock would have had twins, if they overlap on it.
fn without_twins(
    case: &Case<'_>,
    claim: Option<Claim>,
    own: &Switches,
    other: &Switches,
    from: usize,
    to: usize,
) -> Testimony {
    let (Some(claim), slack) = (claim, case.slack(from, to, 1.0) + 1_000_000) else {
        return Testimony::Silent;
    };
    let (mut checked, mut impossible) = (0, 0);
    for (cpu, own) in &own.0 {
        let theirs = other.0.get(cpu).map_or(&[][..], Vec::as_slice);
        for switch in own {
            let time = claim.common.at(switch.stamp);
            let index_of = |time: i64| theirs.partition_point(|their| their.stamp < time);
            let near = index_of(time.saturating_sub(slack))..index_of(time.saturating_add(slack));
            if near.start > 0 && theirs.get(near.end).is_some_and(|next| !next.after_hole) {
                checked += 1;
                impossible += u64::from(!theirs[near].iter().any(|their| their.key == switch.key));
            }
        }
    }
    if impossible > 2 + checked / 2 {
        Testimony::Contradicts { method: claim.method, checked, impossible }
    } else {
        Testimony::Silent
    }
}

/// The neighbours of a switch are far nearer on one side than on the other, so the middle of the bounds
/// is a poor estimate. The twins themselves are a good one.
fn centre_on_twins(fit: &mut Fit, points: &[(i64, i64)]) {
    const TWINS_PER_CORNER: usize = 512;
    let estimate = &fit.link.estimate;
    let corner = |chunk: &[(i64, i64)]| {
        let mut misses: Vec<i64> = chunk.iter().map(|&(x, y)| y - estimate.at(x)).collect();
        let x = chunk[chunk.len() / 2].0;
        (x, estimate.at(x) + *misses.select_nth_unstable(chunk.len() / 2).1)
    };
    let size = points.len().div_ceil((points.len() / TWINS_PER_CORNER).max(2));
    let rate = Rate::from_f64(fit.rate);
    if fit.jumps.is_empty() {
        fit.link.estimate = Curve::through(points.chunks(size).map(corner).collect::<Vec<_>>(), rate, rate);
        fit.steer(&[]);
    }
}
