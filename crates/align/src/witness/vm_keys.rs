//! MSR keys: a guest's `write_msr` and its host's `kvm_msr` carry one value, and a timer's deadline is
//! nearly unique. They name the vCPU's thread, the offset and the rate without any search.

use std::collections::BTreeMap;

use syncline_clock::{Evidence, Interval, Link, Point, Ticks};
use syncline_event::Tid;

use crate::drift::median_slope;
use crate::facts::{GuestCpu, Host, HostKey};
use crate::testimony::Keys;

const FEWEST_KEYS: usize = 6;
/// If both sides hold so many keys over one stretch of time, they must share some.
const TELLING: usize = 16;

/// Finds keys by their value. Deadlines rise, so the next is most often among those just after the last.
fn finder(keys: &[HostKey]) -> impl FnMut(u64) -> Option<HostKey> {
    let mut next = 0;
    move |value| {
        let near = keys[next..].iter().take(8).position(|other| other.value == value);
        next = near
            .map(|steps| next + steps)
            .or_else(|| keys.binary_search_by_key(&value, |other| other.value).ok())?;
        Some(keys[next])
    }
}

/// Those of the thread that carried out most of a CPU's writes. Of each of so many `slots` of time, only the most
/// closely bracketed write is kept. `slack` gives how far rounding can put one off, at a rate.
pub(super) fn shared(
    cpu: &GuestCpu,
    host: &[HostKey],
    slots: usize,
    slack: impl Fn(f64) -> Ticks,
) -> Option<Keys> {
    let (mut find, mut votes) = (finder(host), BTreeMap::<Tid, u64>::new());
    cpu.keys
        .iter()
        .filter_map(|key| find(key.value))
        .for_each(|other| *votes.entry(other.tid).or_default() += 1);
    let (candidate, count) = votes.into_iter().max_by_key(|&(_, count)| count)?;

    let slot = (cpu.stamps.last()? - cpu.stamps.first()?) / slots as i64 + 1;
    let mut kept: Vec<(Interval, i64)> = Vec::new();
    for key in &cpu.keys {
        let Some(other) = find(key.value).filter(|other| other.tid == candidate) else { continue };
        match kept.last_mut().filter(|last| last.0.end / slot == key.within.end / slot) {
            Some(last) if key.within.length() < last.0.length() => *last = (key.within, other.stamp),
            Some(_) => {}
            None => kept.push((key.within, other.stamp)),
        }
    }
    let points: Vec<_> = kept.iter().map(|&(within, stamp)| Point::new(within.end, stamp)).collect();
    let slack = slack(median_slope(&points).filter(|_| points.len() >= FEWEST_KEYS)?);
    // The guest stamps its write after it resumes, and other exits can come first. So the host's stamp is
    // before that, and only the guest's previous event is before the host's.
    let evidence = kept.iter().flat_map(|&(within, stamp)| {
        [Evidence::at_most(within.start, stamp), Evidence::at_least(within.end, stamp)]
    });
    Some(Keys { candidate, evidence: evidence.map(|point| point.loosened(slack)).collect(), count })
}

/// Whether `link` puts one of a CPU's writes within the host's trace, which `spans` those times, but not at the host's
/// only write of that value.
pub(super) fn contradict(cpu: &GuestCpu, host: &Host, spans: Interval, link: &Link, slack: Ticks) -> bool {
    let (Some(bounds), mut find) = (&link.bounds, finder(&host.keys)) else { return false };
    cpu.keys.iter().any(|key| {
        find(key.value).is_some_and(|other| {
            let times = bounds.at(key.within.start).hull(bounds.at(key.within.end)).widened(slack);
            spans.overlaps(times) && !times.contains(other.stamp)
        })
    })
}

/// How many keys a CPU and a thread should share if `link` is right, where that is telling and they share few.
pub(super) fn missing(cpu: &GuestCpu, host: &Host, thread: Tid, link: &Link, slack: Ticks) -> Option<usize> {
    let both = cpu.halvings.max(*host.halvings.get(&thread)?);
    let theirs: Vec<HostKey> =
        host.keys.iter().filter(|key| key.tid == thread && both.keeps(key.value)).copied().collect();
    let own = Interval::around(cpu.keys.iter().map(|key| key.within.end))?.map(|x| link.estimate.at(x));
    let overlap = Interval::around(theirs.iter().map(|key| key.stamp))?.intersection(own);
    let own: Vec<_> = cpu
        .keys
        .iter()
        .filter(|key| both.keeps(key.value) && overlap.contains(link.estimate.at(key.within.end)))
        .collect();
    let expected = own.len().min(theirs.iter().filter(|key| overlap.contains(key.stamp)).count());

    let mut find = finder(&theirs);
    let times = |within: Interval| {
        link.bounds
            .as_ref()
            .map_or(Interval::ALL, |bounds| bounds.at(within.start).hull(bounds.at(within.end)))
    };
    let shared = own.iter().filter(|key| {
        find(key.value).is_some_and(|other| times(key.within).widened(slack).contains(other.stamp))
    });
    (expected >= TELLING && shared.count() < expected / 4).then_some(expected)
}
