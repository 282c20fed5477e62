//! Finds a shift among the outermost limits, which are too few to lie on a line of their own.

use syncline_clock::{Curve, Evidence, Interval, Ticks};

use super::{EVIDENT, Shift, scatter};
use crate::delays::delay;
use crate::edge::Grounds;

/// How many of the outermost limits may be from beyond the shift.
const AFFECTED: [usize; 8] = [1, 2, 4, 8, 16, 24, 32, 48];
/// So many further in show the usual distance from the truth, and no fewer do.
const COMPARED: usize = 24;
const FEWEST_COMPARED: usize = 8;
/// One event can be late in its window by any time, but not so many in a row and all on a line.
const FEWEST_LATE: usize = 3;

/// The limits of one side are given from an end of the evidence `inwards`. Each can be off by `slack`.
pub(super) fn shift(
    inwards: &[Evidence],
    estimate: &Curve,
    grounds: &Grounds,
    slack: Ticks,
) -> Option<Shift> {
    let beyond = |count: usize| {
        let (outer, inner) =
            inwards.split_at_checked(count).filter(|(_, inner)| inner.len() >= FEWEST_COMPARED)?;
        compare(outer, &inner[..inner.len().min(COMPARED)], estimate, grounds, slack)
    };
    AFFECTED.into_iter().filter_map(beyond).max_by_key(|shift| shift.gain)
}

fn compare(
    outer: &[Evidence],
    inner: &[Evidence],
    estimate: &Curve,
    Grounds { events, rates, .. }: &Grounds,
    slack: Ticks,
) -> Option<Shift> {
    let tightest =
        |half: &[Evidence]| half.iter().min_by_key(|it| delay(it, estimate.at(it.x))).map(|it| it.point());
    let (near, far) = inner.split_at(inner.len() / 2);
    let (origin, slope) = (inner[0], tightest(near)?.slope_to(tightest(far)?).clamp(rates.least, rates.most));
    let delay = |limit: &Evidence| delay(limit, origin.y + Ticks(limit.x - origin.x).scaled(slope).0);
    let mut usual = Vec::from_iter(inner.iter().map(delay));
    usual.sort_unstable();
    let [least, median, most] = [0, usual.len() / 2, usual.len() * 7 / 8].map(|rank| usual[rank]);

    let drift = |limit: &Evidence| Ticks((limit.x - origin.x).abs()).scaled(rates.most - rates.middle()).0;
    // Messages crowd above their least delay. A window's first event can be of any kind.
    let evident = slack.0 + if events.is_none() { median - least } else { EVIDENT * (most - least) };
    let quick =
        outer.iter().filter(|it| least - delay(it) - drift(it) > evident).map(|it| least - delay(it)).max();
    // A step that delays the messages in one direction makes the others quicker.
    let late = outer.get(..FEWEST_LATE).filter(|_| events.is_some());
    let late = late.filter(|late| late.iter().all(|it| delay(it) - drift(it) - least > evident));
    let is_line =
        |late: &&[Evidence]| scatter(&Vec::from_iter(late.iter().map(|it| it.point()))) <= evident / 2;
    let late = late.filter(is_line);
    let gain = quick.or_else(|| late?.iter().map(|it| delay(it) - least).max())?;
    let within = Interval::around([outer[0].x, origin.x])?;
    Some(Shift { within, gain, scatter: most - least, may_go_on: events.is_none() })
}
