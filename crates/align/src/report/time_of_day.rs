//! The wall clock of the reference's machine, from the best history of it.

use syncline_clock::{Chain, Curve, Link, Time};

use super::timeline::Report;
use crate::finding::Jump;
use crate::ids::InputId;
use crate::time_of_day::WallClock;
use crate::wall::{Dated, History, Origin, Step};

/// Also what the user should know of a time of day that rests on single readings.
pub(super) fn of(report: &Report<'_>) -> (WallClock, Vec<String>) {
    let all = report.wall.histories.iter().enumerate();
    let own = all.filter(|(_, each)| report.graph.machines.together(each.on.input, report.reference));
    let routed = own.filter_map(|(index, history)| Some((index, history, report.routes.get(history.on)?)));
    let best =
        routed.min_by_key(|(_, each, _)| (!each.is_utc, each.origin, each.on.input != report.reference));
    let Some((index, history, route)) = best else { return Default::default() };
    let (mut history, machine) = (history.clone(), history.on.input);
    for &log in report.inputs.order.iter().filter(|&&log| report.graph.machines.together(log, machine)) {
        if let Some(Ok(dated)) = report
            .wall
            .dated
            .get(&log)
            .filter(|dated| dated.as_ref().is_ok_and(|dated| dated.history == Some(index)))
        {
            learn_from(report, log, dated, &mut history);
        }
    }

    let onward =
        route.common.then(&Link::assumed(Curve::line(0, report.scale.offset, report.scale.rate)).into());
    let times = |raw: syncline_clock::Interval| raw.map_closed(|raw| onward.map(raw).estimate).map(Time);
    let pieces = history.epochs.iter().filter(|_| history.is_utc);
    let pieces = pieces.map(|epoch| {
        (times(epoch.sure), Chain::from(Link::assumed(epoch.link.estimate.clone())).then(&onward))
    });
    let jump = |&Step { within, size }: &Step| Jump {
        after: times(within).start,
        before: times(within).end,
        size: size.map(|size| report.length(route, size.0 as f64 * history.rate)),
    };
    (WallClock::new(pieces, history.steps.iter().map(jump).collect()), caveats(report, &history))
}

/// A line that only one epoch can have stamped narrows the steps beside it. And where a log goes back for no known
/// reason, the clock was set.
fn learn_from(report: &Report<'_>, log: InputId, dated: &Dated, history: &mut History) {
    let (epochs, on) = (&report.inputs[log].read.epochs, history.on);
    let link = |epoch: u32| {
        report
            .graph
            .edges_from(log.clock().in_epoch(epoch))
            .find(|edge| edge.pair.to == on)
            .map(|edge| &edge.common)
    };
    for burst in epochs.bursts.iter().filter(|_| !history.steps.is_empty()).copied().collect::<Vec<_>>() {
        let Some(bounds) = link(burst.epoch).and_then(|link| link.bounds.as_ref()) else { continue };
        for x in [burst.stamps.start, burst.stamps.end].into_iter().filter(|&x| bounds.valid.contains(x)) {
            let times =
                history.epochs.iter().map(|epoch| epoch.link.estimate.at(dated.shifts.utc(burst.epoch, x)));
            let fitting: Vec<_> =
                times.enumerate().filter(|&(_, time)| bounds.at(x).contains(time)).collect();
            if let [(epoch, time)] = fitting[..] {
                history.narrow(epoch, time);
            }
        }
    }
    for (epoch, step) in (0..)
        .zip(&epochs.set_backs)
        .filter(|&(epoch, _)| link(epoch + 1).is_none() && on.wall_read_by.is_none())
    {
        link(epoch).into_iter().for_each(|link| history.lose_track(link.estimate.at(step.last_before)));
    }
}

fn caveats(report: &Report<'_>, history: &History) -> Vec<String> {
    let trace = &report.inputs[history.on.input];
    let counts = trace.about().kinds.iter().zip(&trace.read.survey.events_by_kind);
    let is_adjusted = counts.into_iter().any(|(kind, &count)| count > 0 && kind.name.contains("adjtime"));
    let adjusted = "adjtimex or clock_adjtime was called, which can step the wall clock unseen; `syncline clocks` would see it";
    let from_timers =
        (history.origin == Origin::Timers).then(|| format!("the time of day is from {}", history.origin));
    from_timers
        .into_iter()
        .chain((history.origin > Origin::Journal && is_adjusted).then(|| adjusted.into()))
        .collect()
}
