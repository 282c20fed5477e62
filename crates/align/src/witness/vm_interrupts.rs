//! KVM usually delivers a guest's timer interrupt at a VM entry. A busy vCPU's windows are so long that they hide a fast
//! slew, but its timer interrupts then come where the bounds hold no entry.

use syncline_clock::windows::Spot;
use syncline_clock::{Bounds, Interval, Ticks};

use crate::facts::HostThread;

/// So many interrupts with the narrowest bounds show how long after an entry one comes.
const TELLING: usize = 32;
/// So many will do if the others' bounds are so many times as wide.
const FEWEST_TELLING: usize = 8;
const WIDER: i64 = 4;
/// An interrupt comes late if the guest had masked it, but not so many in a row.
const FEWEST_MISSES: usize = 4;

pub(super) struct Interrupt {
    stamp: i64,
    /// Of the bounds.
    width: Ticks,
    /// The least time since a VM entry that the bounds allow.
    delay: Ticks,
}

/// Those of a CPU's sorted `interrupts` that its `bounds` put in a window of its `thread`.
pub(super) fn measure(interrupts: &[i64], bounds: &Bounds, thread: &HostThread) -> Vec<Interrupt> {
    let (windows, hidden, mut hint) = (&thread.windows[0], &thread.hidden_entries, 0);
    let measured = |&stamp: &i64| {
        let times = bounds.at(stamp);
        let latest = windows.trim(times, &mut hint).filter(|span| span.is_window)?.times.end;
        let entry = (windows.spot(latest, &mut hint) == Spot::Window).then(|| windows.span(hint).start)?;
        let entry =
            hidden[..hidden.partition_point(|&it| it <= latest)].last().map_or(entry, |&it| it.max(entry));
        Some(Interrupt { stamp, width: times.length(), delay: Ticks((times.start - entry).max(0)) })
    };
    interrupts.iter().filter(|&&it| bounds.valid.contains(it)).filter_map(measured).collect()
}

/// Whether most of a CPU's interrupts come later than the `usual` delay of another's. It then has a clock of its own.
pub(super) fn are_late(all: &[Interrupt], usual: Ticks) -> bool {
    all.len() >= TELLING && 2 * all.iter().filter(|it| it.delay > usual).count() > all.len()
}

/// The stretches of stamps in which a CPU's interrupts contradict its bounds. Each reaches to where the bounds are narrow
/// again.
pub(super) fn unexplained(all: &[Interrupt]) -> Vec<Interval> {
    let Some(usual) = usual_delay(all) else { return Vec::new() };
    let is_miss = |it: &Interrupt| it.delay > usual;
    let is_sure = |it: &Interrupt| it.width <= usual && !is_miss(it);

    let (mut found, mut start, mut in_a_row, mut is_contradicted) = (Vec::new(), i64::MIN, 0, false);
    for interrupt in all {
        in_a_row = if is_miss(interrupt) && interrupt.width > usual { in_a_row + 1 } else { 0 };
        is_contradicted |= in_a_row >= FEWEST_MISSES;
        if is_sure(interrupt) {
            found.extend(is_contradicted.then_some(Interval::new(start, interrupt.stamp)));
            (start, is_contradicted) = (interrupt.stamp, false);
        }
    }
    found.extend(is_contradicted.then_some(Interval::new(start, i64::MAX)));
    found
}

/// Twice the delay that most of the narrowest bounds allow. It is long if the hardware delivers them with no entry.
pub(super) fn usual_delay(all: &[Interrupt]) -> Option<Ticks> {
    let mut by_width = Vec::from_iter(all.iter().map(|it| (it.width, it.delay)));
    by_width.sort_unstable();
    let narrow = by_width.get(..TELLING)?;
    let narrow = narrow.iter().filter(|(width, _)| width.0 / WIDER <= narrow[FEWEST_TELLING - 1].0.0);
    let mut delays = Vec::from_iter(narrow.map(|&(width, delay)| width + delay));
    let rank = delays.len() * 7 / 8;
    let most = *delays.select_nth_unstable(rank).1;
    Some(most + most)
}
