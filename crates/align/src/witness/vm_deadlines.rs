//! A guest's timer deadlines are values of its TSC, which no slew changes. They show a slew of its trace's clock
//! before or after its host's trace.

use syncline_clock::{Interval, Link, Point, Stamp, Ticks};

use crate::drift::{STEERING, median_slope};
use crate::edge::short_of_contradictions;
use crate::facts::GuestCpu;

/// Of so many deadlines in a row, one is usually close to the time of its write, and another has just expired.
const GROUP: usize = 8;
const FEWEST_GROUPS: usize = 4;
/// TSC ticks in a nanosecond, or in a tick of the host's TSC. The APIC's counts are relative, and have no such rate.
const TSC_RATES: std::ops::Range<f64> = 0.1..10.0;

/// Consecutive writes, and how far their deadlines are ahead of the timeline, in its units.
struct Group {
    /// That of the write whose deadline is least ahead.
    stamp: i64,
    time: f64,
    is_whole: bool,
    /// The least for a write's own deadline, and the least for the deadline before.
    leads: [f64; 2],
}

/// How far the deadlines are ahead while the host's trace vouches for the clock.
struct Usual {
    start: f64,
    length: f64,
    /// The median slope is only as good as the deadlines are regular. The outermost groups correct it by this.
    slope: f64,
    /// The least and the greatest of each of [`Group::leads`].
    ranges: [(f64, f64); 2],
}

/// The stamps that keep a bound from `link`, whose `evidence` spans those stamps. `tick` is the longest on the host's
/// clock. With another workload, every deadline can be up to so much further ahead.
pub(super) fn unslewed(cpu: &GuestCpu, link: &Link, evidence: Interval, tick: Ticks) -> Option<Interval> {
    let (bounds, origin) = (link.bounds.as_ref()?, cpu.keys.first()?.value);
    let mut estimate = link.estimate.cursor();
    let writes = cpu.keys.iter().map(|key| {
        let value = key.value.wrapping_sub(origin).cast_signed().clamp(-Stamp::LIMIT, Stamp::LIMIT);
        (key.within.end, Point::new(estimate.at(key.within.end), value))
    });
    let writes = Vec::from_iter(writes);
    let first = writes.partition_point(|write| write.0 < evidence.start);
    let (earlier, rest) = writes.split_at(first);
    let (inside, later) = rest.split_at(rest.partition_point(|write| write.0 <= evidence.end));
    if earlier.len() + later.len() == 0 || inside.len() < FEWEST_GROUPS * GROUP {
        return None;
    }
    let points = Vec::from_iter(inside.iter().map(|write| write.1));
    let rate = median_slope(&points).filter(|rate| TSC_RATES.contains(rate))?;
    let groups = |writes: &[(i64, Point)]| Vec::from_iter(writes.chunks(GROUP).map(|it| Group::of(it, rate)));

    let usual = Usual::of(&groups(&inside[..inside.len() / GROUP * GROUP]))?;
    let is_off = |group: &Group| usual.rules_out(group, bounds.at(group.stamp).length(), tick);
    let contradicted = [earlier, later].map(|writes| groups(writes).iter().any(is_off));
    Some(short_of_contradictions(evidence, contradicted))
}

impl Usual {
    fn of(groups: &[Group]) -> Option<Self> {
        let (start, end) = (groups.first()?, groups.last()?);
        let length = end.time - start.time;
        let slope = (end.leads[0] - start.leads[0]) / length;
        let mut usual = Self { start: start.time, length, slope, ranges: Default::default() };
        usual.ranges = [0, 1].map(|which| {
            let leads = groups.iter().map(|group| usual.lead(group, which));
            (leads.clone().fold(f64::INFINITY, f64::min), leads.fold(f64::NEG_INFINITY, f64::max))
        });
        Some(usual)
    }

    fn lead(&self, group: &Group, which: usize) -> f64 {
        group.leads[which] - (group.time - self.start) * self.slope
    }

    /// Whether a `group` outside the evidence, where the bounds have this `width`, is too far behind or ahead.
    fn rules_out(&self, group: &Group, width: Ticks, tick: Ticks) -> bool {
        let distance = (self.start - group.time).max(group.time - self.start - self.length);
        let allowed = width.0 as f64 + distance * STEERING;
        let [own, last] = self.ranges;
        let slack = allowed + 2.0 * (own.1 - own.0) * (1.0 + distance / self.length);
        // Where timers expire, the deadline before a write tells the time. One that is not behind that is only nearer.
        let now = if last.1 - last.0 <= slack { last.1 - allowed } else { f64::INFINITY };
        let is_behind = self.lead(group, 0) < (own.0 - slack).min(now);
        // Longer sleeps put only the write's own deadline ahead.
        let is_ahead = |which: usize| self.lead(group, which) > self.ranges[which].1 + slack + tick.0 as f64;
        is_behind || (group.is_whole && is_ahead(0) && is_ahead(1))
    }
}

impl Group {
    /// Each write has its stamp, and its time and value. `rate` is that of the values.
    fn of(writes: &[(i64, Point)], rate: f64) -> Self {
        let lead = |deadline: Point, write: Point| deadline.y as f64 / rate - write.x as f64;
        let own = writes.iter().map(|&(stamp, write)| (lead(write, write), stamp, write.x));
        let (own, stamp, time) = own.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let last = writes.array_windows().map(|[before, write]| lead(before.1, write.1));
        Self {
            stamp,
            time: time as f64,
            is_whole: writes.len() == GROUP,
            leads: [own, last.fold(f64::INFINITY, f64::min)],
        }
    }
}
