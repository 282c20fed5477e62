//! What to record next time, so that a wide bound gets tighter.

use syncline_align::{Aligned, Basis, ErrorSpread, Unit};
use syncline_event::{ClockKind, Domain, Format, SortShort};

use super::Checked;
use crate::words::listed;

/// In nanoseconds: a step towards the reference is worth improving if it adds this much to the median bound...
const WIDE: u64 = 100_000;
/// ...or this much to the largest bound.
const WIDE_AT_WORST: u64 = 1_000_000;
/// Beyond the evidence, the bound grows by one part in 1000. Events outside the other input explain a bound if they
/// are far enough outside to add a quarter of it.
const OUTSIDE_PER_BOUND: u64 = 1000 / 4;
/// Further inputs with the same advice are only counted.
const MOST_NAMED: usize = 3;

/// The advice for all inputs, with its heading. It is empty if there is none.
pub(super) fn section(checked: &Checked) -> Vec<String> {
    let mut order: Vec<usize> = (0..checked.inputs.len()).collect();
    order.sort_short_by_key(|&index| checked.inputs[index].label());
    let mut all: Vec<(String, Vec<String>)> = Vec::new();
    for index in order {
        for advice in for_input(checked, index).unwrap_or_default() {
            let label = checked.inputs[index].label();
            match all.iter_mut().find(|(known, _)| *known == advice) {
                Some((_, labels)) => labels.push(label),
                None => all.push((advice, vec![label])),
            }
        }
    }
    let heading = all.first().map(|_| "To tighten the bounds:".to_owned());
    let items = all.into_iter().map(|(advice, labels)| {
        let rest = (labels.len() > MOST_NAMED).then(|| format!("{} more", labels.len() - MOST_NAMED));
        format!("  {}: {advice}", listed(labels.into_iter().take(MOST_NAMED).chain(rest)))
    });
    heading.into_iter().chain(items).collect()
}

/// Of the events that have a bound.
fn spread(aligned: &Aligned) -> Option<ErrorSpread> {
    aligned.finding.error.or(aligned.finding.partly_bounded.map(|(_, spread)| spread))
}

/// An input inherits the bound of the one that it was aligned with, so only what it adds to that counts.
fn for_input(checked: &Checked, index: usize) -> Option<Vec<String>> {
    let aligned = &checked.alignment.inputs[index];
    let is_measured = matches!(aligned.finding.basis, Basis::Found | Basis::Confirmed | Basis::Repaired);
    let via = aligned.finding.via.filter(|_| is_measured && checked.alignment.unit == Unit::Nanoseconds)?;
    let (own, inherited) = (spread(aligned)?, spread(&checked.alignment.inputs[via]).unwrap_or_default());
    let (added, added_at_worst) =
        (own.median.saturating_sub(inherited.median), own.max.saturating_sub(inherited.max));
    let mut advice = match aligned.finding.error {
        // A clock log is meant to start before the tracer and to end after it.
        _ if checked.inputs[index].about().format == Format::ClockLog => Vec::new(),
        None => on_coverage(checked, index, via, 0),
        Some(_) if added_at_worst >= WIDE_AT_WORST => on_coverage(checked, index, via, added_at_worst),
        Some(_) => Vec::new(),
    };
    if added >= WIDE {
        advice.extend(
            on_resolution(checked, index, added).or_else(|| on_evidence(checked, index).map(Into::into)),
        );
    }
    Some(advice)
}

/// For a bound that is wide in places, because the other input has no evidence there. `added` is the bound to explain.
fn on_coverage(checked: &Checked, index: usize, via: usize, added: u64) -> Vec<String> {
    let [own, other] = [index, via].map(|each| &checked.alignment.inputs[each]);
    let name = checked.inputs[via].label();
    let outside = own.span().zip(other.span()).map_or(0, |((first, last), (start, end))| {
        start.0.saturating_sub(first.0).max(last.0.saturating_sub(end.0)).max(0).unsigned_abs()
    });
    let reaches_beyond = outside > added.saturating_mul(OUTSIDE_PER_BOUND);
    let longer = reaches_beyond.then(|| {
        format!("Some events are from before or after {name}. Start that recording first and stop it last.")
    });
    let larger = (!other.survey.losses.is_empty())
        .then(|| format!("Events were lost in {name}. Record it with larger buffers."));
    longer.into_iter().chain(larger).collect()
}

/// For a log whose timestamps are so coarse that better evidence would not help.
fn on_resolution(checked: &Checked, index: usize, added: u64) -> Option<String> {
    let about = checked.inputs[index].about();
    (about.domain == Domain::Log && about.clock.resolution >= added / 2).then(|| {
        let resolution = checked.alignment.unit.length(about.clock.resolution as f64);
        format!("The timestamps have a resolution of {resolution}. Log microseconds from a precise clock.")
    })
}

fn on_evidence(checked: &Checked, index: usize) -> Option<&'static str> {
    let Checked { inputs, alignment, .. } = checked;
    let aligned = &alignment.inputs[index];
    let used = |name: &str| aligned.finding.witnesses.iter().any(|&(each, count)| each == name && count > 0);
    let mut on_its_machine =
        inputs.iter().zip(&alignment.inputs).filter(|(_, each)| each.machine == aligned.machine);
    let lacks_clock_log = inputs[index].about().clock.kind == ClockKind::Realtime
        && on_its_machine.all(|(input, _)| input.about().format != Format::ClockLog);
    Some(match aligned.finding.witnesses.first()?.0 {
        "VM window" if !used("MSR key") => {
            "Record more guest events near VM entries and exits: `-e irq -e timer`, and on x86 `-e msr:write_msr`."
        }
        "run window" | "net event" if lacks_clock_log => {
            "Run `syncline clocks` on the same machine while you record, or use `syncline record`."
        }
        "run window" => "Also record system calls on the same machine, such as with `-e raw_syscalls`.",
        "span edge" | "pair" => {
            "Capture the packets on both machines with tcpdump. They are closer to the wire."
        }
        "TCP segment" | "packet" | "round trip" if alignment.machines[aligned.machine].parent.is_none() => {
            "The network's delay limits the bound. If the machines are KVM guests, trace them and their host."
        }
        "shared context switch" | "timer reading" => {
            "Record with the monotonic clock: `trace-cmd record -C mono`, `perf record -k mono`."
        }
        "clock reading" => "Read the clocks more often, as with `syncline clocks --interval 20ms`.",
        _ => return None,
    })
}
