//! A path in few enough steps to read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_event::SortShort;
use syncline_event::text::percent;

use crate::{Explanation, Kind, Link, Step};

/// A step keeps a row of its own if it has one part in this many of the span.
const LEAST_SHARE_ALONE: u64 = 20;
/// Another kind of time is named beside a row's main one if it has one part in this many of the row.
const LEAST_SHARE_NAMED: u64 = 10;
const MOST_KINDS_NAMED: usize = 2;

impl Explanation {
    /// Steps that still cover the span, and seldom more than `most`. Each is named after its longest part, and
    /// keeps the link that tells most.
    pub fn outline(&self, most: usize) -> Vec<Step> {
        let is_long = |step: &Step| step.length() >= self.span.length / LEAST_SHARE_ALONE;
        let mut rows: Vec<&[Step]> =
            self.path.chunk_by(|a, b| a.leg == b.leg && !is_long(a) && !is_long(b)).collect();
        let joined = |rows: &[&[Step]], joins: &dyn Fn(&[Step], &[Step]) -> bool| {
            let mut start = 0;
            let lengths =
                rows.chunk_by(|a, b| joins(a, b)).map(|run| run.iter().map(|row| row.len()).sum::<usize>());
            lengths.map(|count| (start += count, &self.path[start - count..start]).1).collect::<Vec<_>>()
        };
        rows = joined(&rows, &|a, b| a[0].leg == b[0].leg && main_part(a).what == main_part(b).what);
        // A host's tick, say, cuts one long delay in two.
        let mut whole = Vec::<&[Step]>::new();
        let mut end = 0;
        for mut row in rows {
            end += row.len();
            if let [.., before, between] = whole[..]
                && before[0].leg == row[0].leg
                && length(between) < self.span.length / LEAST_SHARE_ALONE
                && main_part(before).what == main_part(row).what
            {
                row = &self.path[end - before.len() - between.len() - row.len()..end];
                whole.truncate(whole.len() - 2);
            }
            whole.push(row);
        }
        rows = whole;
        let is_short = |row: &[Step], limit| length(row) < limit;
        let sends = |row: &[Step]| matches!(row[row.len() - 1].link, Some(Link::Packet { .. } | Link::Disk));
        // First the steps of one thread, then those of one machine up to a packet, and at last any.
        type IsAlike<'f> = &'f dyn Fn(&[Step], &[Step]) -> bool;
        let stages: [(u64, IsAlike); 3] = [
            (LEAST_SHARE_ALONE, &|a, b| a[0].leg == b[0].leg),
            (LEAST_SHARE_ALONE, &|a, b| a[0].machine == b[0].machine && !sends(a)),
            (1, &|_, _| true),
        ];
        for (share, is_alike) in stages {
            let mut limit = (self.span.length / 1024).max(1);
            while rows.len() > most {
                let last = limit.min(self.span.length / share);
                rows = joined(&rows, &|a, b| is_short(a, last) && is_short(b, last) && is_alike(a, b));
                if last < limit {
                    break;
                }
                limit = limit.saturating_mul(2);
            }
        }
        rows.into_iter().map(as_one).collect()
    }
}

fn length(steps: &[Step]) -> u64 {
    steps[steps.len() - 1].to.abs_diff(steps[0].from)
}

/// A step of those alike that have most of the time.
fn main_part(steps: &[Step]) -> &Step {
    let mut sums = BTreeMap::<_, (u64, Reverse<usize>)>::new();
    for (index, step) in steps.iter().enumerate() {
        sums.entry((&step.machine, step.tid, &step.what)).or_insert((0, Reverse(index))).0 += step.length();
    }
    &steps[sums.into_values().max().map_or(0, |(_, Reverse(index))| index)]
}

/// The time of one kind that a row's main part does not have.
fn in_general(kind: Kind) -> &'static str {
    match kind {
        Kind::Running => "running",
        Kind::Preempting => "behind other tasks",
        Kind::Interrupt => "in interrupts",
        Kind::Hypervisor => "in the hypervisor",
        Kind::Idle => "CPU still idle",
        Kind::Timer => "waiting for a timer",
        Kind::Network => "waiting for a packet",
        Kind::Disk => "waiting for a disk",
        Kind::Device => "waiting for a device",
        Kind::Unknown => "unknown",
    }
}

/// `60% running, 29% in the hypervisor`, or only the main part if that is nearly all.
fn shares(steps: &[Step], main: &Step) -> String {
    let (mut parts, total) = (BTreeMap::<&str, u64>::new(), length(steps));
    for step in steps {
        let words = if step.what == main.what { main.what.as_str() } else { in_general(step.kind) };
        *parts.entry(words).or_default() += step.length();
    }
    let own = parts.remove(main.what.as_str()).unwrap_or(0);
    if total - own <= total / LEAST_SHARE_NAMED {
        return main.what.clone();
    }
    let mut parts: Vec<_> =
        parts.into_iter().filter(|&(_, length)| length >= total / LEAST_SHARE_NAMED).collect();
    parts.sort_short_by_key(|&(_, length)| Reverse(length));
    parts.truncate(MOST_KINDS_NAMED);
    parts.insert(parts.partition_point(|&(_, length)| length > own), (&main.what, own));
    parts
        .iter()
        .map(|(words, length)| format!("{} {words}", percent(*length, total)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The threads of a row besides the one that it is named after, with a space before them.
fn other_threads(steps: &[Step], main: &Step) -> String {
    let others = steps.iter().filter(|step| step.tid.is_some() && !is_same_place(step, main));
    let others = BTreeMap::from_iter(others.map(|step| ((&step.machine, step.tid), step)));
    match others.values().next() {
        None => String::new(),
        Some(_) if others.len() > 1 => format!(" (also {} other threads)", others.len()),
        Some(only) if only.machine == main.machine => format!(" (also {})", only.place()),
        Some(only) => format!(" (also {}'s {})", only.machine, only.place()),
    }
}

fn is_same_place(a: &Step, b: &Step) -> bool {
    (&a.machine, a.tid) == (&b.machine, b.tid)
}

fn as_one(steps: &[Step]) -> Step {
    let (main, last) = (main_part(steps), &steps[steps.len() - 1]);
    let what = shares(steps, main) + &other_threads(steps, main);
    let last_link = last.link.as_ref().filter(|&link| *link != Link::Sleep || is_same_place(last, main));
    let packet =
        steps.iter().rev().filter_map(|step| step.link.as_ref()).find(|it| matches!(it, Link::Packet { .. }));
    let doubt = steps.iter().filter(|step| step.doubt.is_some()).max_by_key(|step| step.length());
    Step {
        from: steps[0].from,
        to: last.to,
        what,
        link: packet.or(last_link).cloned(),
        doubt: doubt.and_then(|step| step.doubt),
        ..main.clone()
    }
}
