//! Carries the earliest and the latest possible time along a sequence of events, in one direction.

use std::collections::VecDeque;

use super::Allowed;
use super::anchors::Anchors;
use crate::{Evidence, Rates, Side};

/// A wrong alignment is not expected to earn this many nats between two contradictions.
const TRUST: f32 = 16.0;
/// What agreeing with a point from another witness earns.
const CORROBORATION: f32 = 2.0;
/// The alignment is lost after so many contradictions that trust was not regained between.
const PATIENCE: usize = 6;
/// So few impossible events are faults of their own, and say nothing of the alignment.
const ODD_EVENTS: u64 = 1;
/// Events that leave the record after a silence of so many times the most windows that any other spanned,
/// and so many more, have leapt there: the other clock saw their CPU run on.
const LEAP: (usize, usize) = (8, 64);

/// Where tracking starts: an event, and for each side a stamp near it with the limit on its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed {
    pub event: usize,
    pub earliest: (i64, i64),
    pub latest: (i64, i64),
}

/// Events to be tracked among their windows.
#[derive(Clone, Copy)]
pub struct Tracker<'a> {
    /// Sorted.
    pub stamps: &'a [i64],
    pub allowed: Allowed<'a>,
    /// Sorted evidence from other witnesses, which keeps the limits from slipping over narrow gaps.
    pub known: &'a [Evidence],
    pub rates: Rates,
    /// The stamps' span is cut into so many slots, and only each one's tightest evidence is kept.
    /// That can only widen the bound, and keeps memory from growing with the recording.
    pub slots: usize,
}

/// A stretch in which more than the odd event contradicted the alignment, though it fits on both sides.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lapse {
    /// The stamps between which it cannot be trusted.
    pub stretch: (i64, i64),
    /// The gaps that held events: each one's set, and its ends.
    pub gaps: Vec<(usize, (i64, i64))>,
}

pub(super) struct Tracked {
    /// Only from events up to `trusted`.
    pub evidence: Vec<Evidence>,
    /// The last event that the alignment can be trusted for, with its limits.
    pub trusted: Seed,
    /// Whether the events after that contradict it.
    pub failed: bool,
    pub first_contradiction: Option<usize>,
    pub lapses: Vec<Lapse>,
}

/// Contradictions that the alignment has not yet made up for.
struct Doubt {
    trusted: Seed,
    contradictions: usize,
    events: u64,
    earned_since: f32,
    gaps: Vec<(usize, (i64, i64))>,
}

impl Tracker<'_> {
    /// Tracks from `seed` through `events`, which run forwards or backwards from it.
    pub(super) fn track(&self, seed: Seed, events: impl Iterator<Item = usize>) -> Tracked {
        let rates = self.rates;
        let slot = (self.stamps[self.stamps.len() - 1] - self.stamps[0]) / self.slots.max(1) as i64 + 1;
        let mut earliest = Anchors::new(seed.earliest, Side::Lower, rates.middle(), slot);
        let mut latest = Anchors::new(seed.latest, Side::Upper, rates.middle(), slot);
        let mut at = vec![(0, 0); self.allowed.sets().len()];
        let (mut visited, mut longest_silence, mut has_leapt) = (vec![false; at.len()], 0, false);
        let mut open_gap = vec![usize::MAX; at.len()];
        let mut known = self.known.partition_point(|point| point.x < self.stamps[seed.event]);
        let mut previous = self.stamps[seed.event];
        // The events of the last TRUST nats, each with the score up to it.
        let mut recent = VecDeque::from([(seed, 0.0)]);
        let (mut score, mut in_window) = (0f64, seed);
        let (mut doubt, mut lapses, mut first_contradiction) = (None::<Doubt>, Vec::new(), None);

        for event in events {
            let (stamp, (set, windows)) = (self.stamps[event], self.allowed.of(event));
            let passed = known;
            while self.known.get(known).is_some_and(|point| point.x < stamp) {
                known += 1;
            }
            while known > 0 && self.known[known - 1].x >= stamp {
                known -= 1;
            }
            let (mut earned, mut denied) = (0.0, false);
            for point in &self.known[passed.min(known)..passed.max(known)] {
                let (least, most) =
                    (rates.floor(earliest.last(), point.x), rates.ceiling(latest.last(), point.x));
                match point.side {
                    Side::Lower if point.y > most => denied = true,
                    Side::Upper if point.y < least => denied = true,
                    Side::Lower if point.y > least => earliest.push((point.x, point.y)),
                    Side::Upper if point.y < most => latest.push((point.x, point.y)),
                    _ => {}
                }
                earned += CORROBORATION;
            }

            let (least, most) = (rates.floor(earliest.last(), stamp), rates.ceiling(latest.last(), stamp));
            let step = std::mem::replace(&mut previous, stamp).abs_diff(stamp);
            let (start, end) = windows.spans[at[set].0];
            if start <= least && most <= end && earned == 0.0 {
                if windows.recorded[at[set].0] {
                    in_window = Seed { event, earliest: earliest.last(), latest: latest.last() };
                }
                continue;
            }
            let spans = match windows.touched(least, most.max(least), at[set].0) {
                Ok(spans) if !denied => spans,
                touched => {
                    let doubt = doubt.get_or_insert(Doubt {
                        trusted: recent[0].0,
                        contradictions: 0,
                        events: 0,
                        earned_since: 0.0,
                        gaps: Vec::new(),
                    });
                    doubt.events += 1;
                    first_contradiction.get_or_insert(event);
                    if let Err(next) = touched {
                        if std::mem::replace(&mut open_gap[set], next) == next && !denied {
                            continue;
                        }
                        earliest.retract_from(windows.spans[next].0);
                        latest.retract_from(windows.spans[next - 1].1);
                        doubt.gaps.push((set, (windows.spans[next - 1].1, windows.spans[next].0)));
                    }
                    // This event may be the false one, or either of the two that set the limits.
                    earliest.retract();
                    latest.retract();
                    (doubt.contradictions, doubt.earned_since) = (doubt.contradictions + 1, 0.0);
                    if doubt.contradictions == PATIENCE {
                        break;
                    }
                    continue;
                }
            };
            let (start, end) = (windows.spans[spans.0].0, windows.spans[spans.1].1);
            if start > least && open_gap[set] != spans.0 {
                earliest.push((stamp, start));
            }
            if end < most && open_gap[set] != spans.1 + 1 {
                latest.push((stamp, end));
            }
            let here = Seed { event, earliest: earliest.last(), latest: latest.last() };
            if windows.recorded[spans.0] || windows.recorded[spans.1] {
                in_window = here;
            }
            let before = std::mem::replace(&mut at[set], spans);
            let silence =
                if std::mem::replace(&mut visited[set], true) { spans.0.abs_diff(before.0) } else { 0 };
            if spans.0 == spans.1 && [0, windows.spans.len() - 1].contains(&spans.0) {
                has_leapt |= at.len() == 1 && silence > LEAP.0 * longest_silence + LEAP.1;
            } else {
                longest_silence = longest_silence.max(silence);
            }
            if spans.0 > before.1 || spans.1 < before.0 {
                earned += windows.surprise(spans, most - least, (step as f64 * rates.most) as i64);
            }
            if earned == 0.0 {
                continue;
            }
            score += f64::from(earned);
            recent.push_back((here, score));
            while recent.get(1).is_some_and(|&(_, then)| score - then >= f64::from(TRUST)) {
                recent.pop_front();
            }
            let overcome = doubt.take_if(|doubt| {
                doubt.earned_since += earned;
                doubt.earned_since >= TRUST * doubt.contradictions as f32
            });
            if let Some(Doubt { trusted, gaps, .. }) = overcome.filter(|doubt| doubt.events > ODD_EVENTS) {
                let since = self.stamps[trusted.event];
                lapses.push(Lapse { stretch: (since.min(stamp), since.max(stamp)), gaps });
            }
        }

        let (trusted, failed) = doubt.map_or((in_window, has_leapt), |doubt| (doubt.trusted, true));
        let ends = [seed.event, trusted.event].map(|event| self.stamps[event]);
        let within = ends[0].min(ends[1])..=ends[0].max(ends[1]);
        let evidence = earliest.into_evidence(&within).chain(latest.into_evidence(&within)).collect();
        Tracked { evidence, trusted, failed, first_contradiction, lapses }
    }
}
