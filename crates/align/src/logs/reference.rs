//! A log as the timeline itself.

use syncline_clock::{Curve, Link};
use syncline_event::ReadError;

use super::LogPlace;
use super::dating::Gaps;
use super::lines::Lines;
use crate::Finding;
use crate::case::Case;
use crate::wall::{History, Stretch, Worth};

/// It is in the time as written, but running on through a change of daylight saving.
pub(crate) fn as_timeline(
    case: &Case<'_>,
    log: usize,
    histories: &mut Vec<History>,
) -> Result<LogPlace, ReadError> {
    let (gaps, span) = (Gaps::of(case, log), case.traces[log].span().unwrap_or_default());
    let (mut shifts, mut finding) = (Vec::<(u64, i64)>::new(), Finding::default());
    let mut is_utc = gaps.options_needed().is_empty();
    if is_utc && case.traces[log].about().declared.calendar.is_some() {
        let mut lines = Lines::read(&case.traces[log])?;
        if let Err(why) = gaps.date(&mut lines.all, None) {
            finding.notes.push(format!("it has no time of day: {why}"));
            is_utc = false;
        }
        shifts.extend((0..).zip(&lines.all).map(|(ordinal, line)| (ordinal, line.wall - line.raw)));
        shifts.dedup_by_key(|(_, shift)| *shift);
    }
    let first = shifts.first().map_or(0, |&(_, shift)| shift);
    let stretches = vec![Stretch::seen(Link::assumed(Curve::offset(-first)), (i64::MIN, i64::MAX))];
    let origin = case.name(log).into();
    histories.push(History {
        on: log,
        rate: 1.0,
        worth: Worth::Declared,
        origin,
        is_utc,
        watched: span,
        stretches,
        steps: Vec::new(),
    });
    let runs = shifts
        .into_iter()
        .map(|(ordinal, shift)| (ordinal, Link::exact(Curve::offset(shift - first)).into()));
    Ok(LogPlace {
        on: log,
        same_machine: true,
        runs: runs.collect(),
        single: None,
        finding,
        second_way: None,
    })
}
