//! Gives each line of a log the stretch of the wall clock that stamped it.

use syncline_clock::{Chain, Curve, Link, Mapped};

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
    /// For each stretch, the times of the first and the last line that can only be of it.
    pub seen: Vec<Option<(i64, i64)>>,
}

impl Placed {
    pub fn map(&self, ordinal: u64, line: &Line) -> Mapped {
        self.runs[self.runs.partition_point(|run| run.0 <= ordinal) - 1].1.map(line.raw)
    }
}

/// The line before, in the latest epoch.
#[derive(Clone, Copy)]
struct Previous {
    epoch: u32,
    stretch: usize,
    time: i64,
}

struct Placer<'a> {
    history: &'a History,
    chains: Vec<Chain>,
    /// The epoch of each stretch, if they were fitted to this log's own lines.
    epochs: Option<&'a [u32]>,
    disorder: i64,
}

/// `epochs` has the epoch of each stretch, if they were fitted to this log's own lines.
pub(super) fn place(lines: &[Line], history: &History, epochs: Option<&[u32]>, bounded: bool) -> Placed {
    let chains = history.stretches.iter().map(|stretch| stretch.link.clone().into()).collect();
    let placer = Placer { history, chains, epochs, disorder: (DISORDER * history.rate) as i64 };
    let (ceilings, first_sound) =
        (placer.ceilings(lines), if bounded { placer.first_sound(lines) } else { usize::MAX });
    let (mut ways, mut unexplained, mut seen) =
        (Vec::<(u64, Way)>::new(), Vec::new(), vec![None; history.stretches.len()]);
    let (mut floor, mut previous) = (i64::MIN, None::<Previous>);
    // An epoch that no stretch explains, and what is added to its stamps to keep them after the others.
    let mut adrift: Option<(u32, i64)> = None;

    for (index, line) in lines.iter().enumerate() {
        let options = placer.options(line, floor, ceilings.get(index).copied().unwrap_or(i64::MAX));
        if let Some(previous) = previous.filter(|previous| line.epoch > previous.epoch) {
            let behind =
                previous.time.saturating_sub(placer.time(previous.stretch, line.wall)) as f64 / history.rate;
            let is_explained = placer.explains_step(previous, &options, adrift.is_some());
            adrift = (!is_explained).then_some((previous.epoch + 1, behind.max(0.0) as i64));
            unexplained.extend(adrift.map(|_| previous.time));
        }
        let extra = adrift.filter(|&(epoch, _)| line.epoch >= epoch).map(|(_, behind)| behind);
        let stretch = match previous {
            Some(previous) if extra.is_some() => previous.stretch,
            _ => placer.choose(line, &options, previous.map_or(0, |previous| previous.stretch)),
        };
        let time = placer.time(stretch, line.wall.saturating_add(extra.unwrap_or(0)));

        let times = || options.iter().map(|&each| placer.time(each, line.wall));
        let extremes = times().min().zip(times().max());
        let is_sound = index >= first_sound && extra.is_none() && placer.is_watched(time);
        let doubt = extremes
            .filter(|_| is_sound)
            .map(|(least, most)| (rounded_up(time - least), rounded_up(most - time)));
        if doubt == Some((0, 0)) {
            seen[stretch] = Some(
                seen[stretch]
                    .map_or((time, time), |(first, last): (i64, i64)| (first.min(time), last.max(time))),
            );
        }
        let way = Way { stretch, shift: (line.wall - line.raw).saturating_add(extra.unwrap_or(0)), doubt };
        if ways.last().is_none_or(|last| last.1 != way) {
            ways.push((index as u64, way));
        }
        floor = extremes.map_or(floor, |(least, _)| floor.max(least));
        if previous.is_none_or(|previous| line.epoch >= previous.epoch) {
            previous = Some(Previous { epoch: line.epoch, stretch, time });
        }
    }
    let runs = ways.iter().map(|&(ordinal, way)| (ordinal, placer.chain(way))).collect();
    Placed { runs, single: placer.single(&ways), unexplained, seen }
}

/// Twice as far, for the other stretch's own error, and in powers of two, so that neighbours share a chain.
fn rounded_up(distance: i64) -> i64 {
    if distance == 0 { 0 } else { (distance.min(1 << 60) as u64 * 2).next_power_of_two() as i64 }
}

impl Placer<'_> {
    fn time(&self, stretch: usize, wall: i64) -> i64 {
        self.history.stretches[stretch].link.estimate.at(wall)
    }

    /// How far a line is from the times that a stretch can have held, less its own error.
    fn outside(&self, stretch: usize, line: &Line) -> i64 {
        let (mapped, (from, to)) =
            (self.chains[stretch].map(line.wall), self.history.stretches[stretch].possible);
        let (least, most) = mapped.bounds.unwrap_or((mapped.estimate, mapped.estimate));
        from.saturating_sub(most).max(least.saturating_sub(to)).max(0)
    }

    fn is_own(&self, stretch: usize, line: &Line) -> bool {
        self.epochs.is_none_or(|epochs| epochs[stretch] == line.epoch)
    }

    fn candidates(&self, line: &Line) -> impl Iterator<Item = usize> {
        (0..self.chains.len()).filter(|&each| self.is_own(each, line) && self.outside(each, line) == 0)
    }

    /// The candidates that keep the line between its neighbours, or all of them if none does.
    fn options(&self, line: &Line, floor: i64, ceiling: i64) -> Vec<usize> {
        let allowed = floor.saturating_sub(self.disorder)..=ceiling.saturating_add(self.disorder);
        let in_order = |each: &usize| allowed.contains(&self.time(*each, line.wall));
        let mut options: Vec<usize> = self.candidates(line).collect();
        if options.iter().any(in_order) {
            options.retain(in_order);
        }
        options
    }

    fn choose(&self, line: &Line, options: &[usize], current: usize) -> usize {
        let nearest = || {
            (0..self.chains.len()).min_by_key(|&each| (!self.is_own(each, line), self.outside(each, line)))
        };
        options
            .iter()
            .copied()
            .find(|&each| each >= current)
            .or(options.last().copied())
            .or_else(nearest)
            .unwrap_or(0)
    }

    /// The latest that each line can be, by those that follow it. Empty if there is nothing to choose.
    fn ceilings(&self, lines: &[Line]) -> Vec<i64> {
        let mut ceilings = vec![i64::MAX; if self.chains.len() > 1 { lines.len() } else { 0 }];
        for index in (1..ceilings.len()).rev() {
            let times = self.candidates(&lines[index]).map(|each| self.time(each, lines[index].wall));
            let latest = times.filter(|&time| time <= ceilings[index].saturating_add(self.disorder)).max();
            ceilings[index - 1] = ceilings[index].min(latest.unwrap_or(i64::MAX));
        }
        ceilings
    }

    /// A step back before the clock was watched leaves the earlier lines with stamps that only seem to be covered.
    fn first_sound(&self, lines: &[Line]) -> usize {
        let is_unwatched = |[early, late]: &[Line; 2]| {
            early.epoch < late.epoch && self.time(0, late.wall) < self.history.watched.0
        };
        lines
            .array_windows()
            .rposition(is_unwatched)
            .filter(|_| self.epochs.is_none())
            .map_or(0, |index| index + 1)
    }

    fn is_watched(&self, time: i64) -> bool {
        let grace = if self.epochs.is_some() { (GRACE * self.history.rate) as i64 } else { 0 };
        (self.history.watched.0.saturating_sub(grace)..=self.history.watched.1.saturating_add(grace))
            .contains(&time)
    }

    /// Whether the history accounts for the log going back after `previous`, to a line with these `options`.
    fn explains_step(&self, previous: Previous, options: &[usize], was_adrift: bool) -> bool {
        let History { worth, steps, watched, .. } = self.history;
        // A clock log would have seen a step, so the lines are merely out of order.
        let is_disorder = *worth == Worth::Watched
            && previous.time < watched.1
            && steps.iter().all(|step| step.size.is_some());
        match self.epochs {
            Some(_) => !options.is_empty(),
            None => is_disorder || (!was_adrift && options.iter().any(|&each| each > previous.stretch)),
        }
    }

    fn chain(&self, way: Way) -> Chain {
        let last = match way.doubt {
            Some((0, 0)) => Chain::default(),
            Some((below, above)) => Link::within(Curve::offset(0), below, above).into(),
            None => Link::assumed(Curve::offset(0)).into(),
        };
        Chain::from(Link::exact(Curve::offset(way.shift))).then(&self.chains[way.stretch]).then(&last)
    }

    fn single(&self, ways: &[(u64, Way)]) -> Option<Link> {
        let Way { stretch, shift, .. } = ways.first()?.1;
        let mut only = self.history.stretches[stretch].clone();
        only.shift(-shift);
        only.link.bounds.take_if(|_| ways.iter().all(|(_, way)| way.doubt != Some((0, 0))));
        ways.iter().all(|(_, way)| (way.stretch, way.shift) == (stretch, shift)).then_some(only.link)
    }
}
