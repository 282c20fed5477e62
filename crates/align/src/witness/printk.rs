//! dmesg against a trace on ftrace's `local`. The two clocks tick together, but x86 adds a constant to
//! printk's, which it fixes at boot and which can be seconds.

use syncline_clock::Curve;
use syncline_event::{Block, ClockKind, Domain, Source};

use super::declared::{may_be_one_boot, overlap};
use crate::case::Case;
use crate::claim::{Claim, ClaimKind};
use crate::edge::{Edge, Relation};

/// The kernel says what it adds while it boots, so only so many blocks of a log are searched.
const BOOT_BLOCKS: usize = 16;

pub(crate) fn link(case: &Case<'_>, log: usize, to: usize) -> Option<Edge> {
    let trace = &case.traces[log];
    if (trace.about().domain, case.paces[log].kind, case.paces[to].kind)
        != (Domain::Log, ClockKind::Perf, ClockKind::Local)
        || !may_be_one_boot(case, log, to)
    {
        return None;
    }
    let added = added_at_boot(&*trace.input.source);
    let curve = Curve::offset(added.unwrap_or(0).saturating_neg());
    let assumption = match added {
        Some(_) => {
            "both are from one boot, and its `sched_clock: Marking stable` line says how their clocks differ"
        }
        None => {
            "both are from one boot, and printk's clock is `local`. On x86 they can be seconds apart: give dmesg from the boot on, or record with `-C perf`"
        }
    };
    let span = trace.span().map(|(first, last)| (curve.at(first), curve.at(last)));
    let claim = Claim::new("printk's clock", ClaimKind::Offset, curve);
    let edge = Edge::assumed(log, to, Relation::SameMachine, claim, assumption.into());
    overlap(span, case.traces[to].span()).then_some(Edge { claim: None, ..edge })
}

/// The last number of `sched_clock: Marking stable (1052004, 3000)->(1200000, -144996)`.
fn added_at_boot(log: &dyn Source) -> Option<i64> {
    let (mut block, mut text) = (Block::default(), Vec::new());
    for index in 0..log.block_count().min(BOOT_BLOCKS) {
        log.read_block(index, &mut block).ok()?;
        for event in block.events() {
            text.clear();
            log.write_text(event, &mut text);
            if let Some((_, numbers)) =
                String::from_utf8_lossy(&text).split_once("sched_clock: Marking stable")
            {
                return numbers.split_once("->")?.1.split([',', ')']).nth(1)?.trim().parse().ok();
            }
        }
    }
    None
}
