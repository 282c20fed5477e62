//! Gives each line of a log the stretch of the wall clock that stamped it.

use syncline_clock::{Chain, Curve, Link};

use super::lines::Line;
use crate::wall::{History, Worth};

/// In nanoseconds: how far out of order lines can be, when their order has to settle a repeated time.
const DISORDER: f64 = 1e8;
/// In nanoseconds: how far beyond the kernel's trace the bound of a log that it witnessed still holds.
const GRACE: f64 = 1e9;

/// How a run of lines is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Way {
    stretch: usize,
    /// From the raw stamp to the reading that the stretch takes.
    shift: i64,
    /// How far below and above the stretch's own bounds the time can be. `None`: there is no bound.
    doubt: Option<(i64, i64)>,
}

pub(super) struct Placed {
    /// From each ordinal on, the way from raw stamps to those of the history's input.
    pub runs: Vec<(u64, Chain)>,
    /// The link itself, if one serves every line.
    pub single: Option<Link>,
    /// The times after which the log shows the clock set back, and the history does not.
    pub unexplained: Vec<i64>,
}

/// `epochs` has the epoch of each stretch, if they were fitted to this log's own lines.
pub(super) fn place(lines: &[Line], history: &History, epochs: Option<&[u32]>, bounded: bool) -> Placed {
    let chains: Vec<Chain> = history.stretches.iter().map(|stretch| stretch.link.clone().into()).collect();
    let [disorder, grace] =
        [DISORDER, if epochs.is_some() { GRACE } else { 0.0 }].map(|length| (length * history.rate) as i64);
    let time = |stretch: usize, wall: i64| history.stretches[stretch].link.estimate.at(wall);
    // How far a line is from the times that a stretch can have held, less its own error.
    let outside = |stretch: usize, line: &Line| {
        let (mapped, (from, to)) = (chains[stretch].map(line.wall), history.stretches[stretch].possible);
        let (least, most) = mapped.bounds.unwrap_or((mapped.estimate, mapped.estimate));
        from.saturating_sub(most).max(least.saturating_sub(to)).max(0)
    };
    let is_own = |stretch: usize, line: &Line| epochs.is_none_or(|epochs| epochs[stretch] == line.epoch);
    let candidates =
        |line: Line| (0..chains.len()).filter(move |&each| is_own(each, &line) && outside(each, &line) == 0);

    // The latest that each line can be, by those that follow it.
    let mut ceilings = vec![i64::MAX; if chains.len() > 1 { lines.len() } else { 0 }];
    for index in (1..ceilings.len()).rev() {
        let times = candidates(lines[index]).map(|each| time(each, lines[index].wall));
        let latest = times.filter(|&time| time <= ceilings[index].saturating_add(disorder)).max();
        ceilings[index - 1] = ceilings[index].min(latest.unwrap_or(i64::MAX));
    }

    // A step back before the clock was watched leaves the earlier lines with stamps that only seem to be covered.
    let steps_back_unwatched =
        |[early, late]: &[Line; 2]| early.epoch < late.epoch && time(0, late.wall) < history.watched.0;
    let first_sound = lines
        .array_windows()
        .rposition(steps_back_unwatched)
        .filter(|_| epochs.is_none())
        .map_or(0, |index| index + 1);

    let sees_every_step =
        history.worth == Worth::Watched && history.steps.iter().all(|step| step.size.is_some());
    let (mut ways, mut unexplained) = (Vec::<(u64, Way)>::new(), Vec::new());
    let (mut floor, mut previous) = (i64::MIN, None::<(u32, usize, i64)>);
    // An epoch that no stretch explains, and what is added to its stamps to keep them after the others.
    let mut adrift: Option<(u32, i64)> = None;
    for (index, line) in lines.iter().enumerate() {
        let ceiling = ceilings.get(index).map_or(i64::MAX, |ceiling| ceiling.saturating_add(disorder));
        let mut options: Vec<usize> = candidates(*line).collect();
        let in_order =
            |each: &usize| (floor.saturating_sub(disorder)..=ceiling).contains(&time(*each, line.wall));
        if options.iter().any(in_order) {
            options.retain(in_order);
        }
        if let Some((epoch, stretch, at)) = previous.filter(|previous| line.epoch > previous.0) {
            let is_disorder = sees_every_step && at < history.watched.1;
            let is_explained = is_disorder
                || (adrift.is_none() || epochs.is_some())
                    && options.iter().any(|&each| each > stretch || epochs.is_some());
            let behind = (at.saturating_sub(time(stretch, line.wall)) as f64 / history.rate) as i64;
            adrift = (!is_explained).then_some((epoch + 1, behind.max(0)));
            unexplained.extend(adrift.map(|_| at));
        }
        let adrift = adrift.filter(|&(epoch, _)| line.epoch >= epoch);
        let nearest =
            || (0..chains.len()).min_by_key(|&each| (!is_own(each, line), outside(each, line))).unwrap_or(0);
        let stretch = match (adrift, previous) {
            (Some(_), Some((_, stretch, _))) => stretch,
            _ => options
                .iter()
                .copied()
                .find(|&each| previous.is_none_or(|previous| each >= previous.1))
                .or(options.last().copied())
                .unwrap_or_else(nearest),
        };
        let extra = adrift.map_or(0, |(_, behind)| behind);
        let at = time(stretch, line.wall.saturating_add(extra));

        let times = || options.iter().map(|&each| time(each, line.wall));
        let is_watched =
            history.watched.0.saturating_sub(grace) <= at && at <= history.watched.1.saturating_add(grace);
        let extremes = times()
            .min()
            .zip(times().max())
            .filter(|_| bounded && index >= first_sound && is_watched && adrift.is_none());
        // In whole powers of two, so that neighbouring lines share a chain.
        let rounded = |distance: i64| {
            if distance == 0 { 0 } else { (distance.min(1 << 60) as u64 * 2).next_power_of_two() as i64 }
        };
        let doubt = extremes.map(|(least, most)| (rounded(at - least), rounded(most - at)));
        let way = Way { stretch, shift: (line.wall - line.raw).saturating_add(extra), doubt };
        if ways.last().is_none_or(|last| last.1 != way) {
            ways.push((index as u64, way));
        }
        floor = floor.max(extremes.map_or(times().min().unwrap_or(floor), |(least, _)| least));
        if previous.is_none_or(|previous| line.epoch >= previous.0) {
            previous = Some((line.epoch, stretch, at));
        }
    }

    let link = |way: Way| {
        let mut stretch = history.stretches[way.stretch].clone();
        stretch.shift(-way.shift);
        Link { bounds: stretch.link.bounds.filter(|_| way.doubt.is_some()), ..stretch.link }
    };
    let chain = |way: Way| {
        let last = match way.doubt {
            Some((0, 0)) => Chain::default(),
            Some((below, above)) => Link::within(Curve::offset(0), below, above).into(),
            None => Link::assumed(Curve::offset(0)).into(),
        };
        Chain::from(Link::exact(Curve::offset(way.shift))).then(&chains[way.stretch]).then(&last)
    };
    let is_single =
        ways.iter().all(|(_, way)| (way.stretch, way.shift) == (ways[0].1.stretch, ways[0].1.shift));
    let loosest = ways.iter().map(|(_, way)| *way).min_by_key(|way| way.doubt == Some((0, 0)));
    Placed {
        single: loosest
            .filter(|_| is_single)
            .map(|way| link(Way { doubt: way.doubt.filter(|doubt| *doubt == (0, 0)), ..way })),
        runs: ways.into_iter().map(|(ordinal, way)| (ordinal, chain(way))).collect(),
        unexplained,
    }
}
