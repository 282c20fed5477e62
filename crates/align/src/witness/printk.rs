//! dmesg against a trace on ftrace's `local`. The two clocks tick together, but x86 adds a constant to
//! printk's, which it fixes at boot and which can be seconds.

use syncline_clock::{Curve, Link};
use syncline_event::{Block, ClockKind, Domain, Survey};

use super::boots;
use super::contract::{Context, Witness};
use crate::collect::{Facts, Plan, Reader};
use crate::edge::Relation;
use crate::epochs::Epochs;
use crate::ids::{InputId, Pair};
use crate::inputs::Inputs;
use crate::remark::Says;
use crate::testimony::{Observed, Testimony};

/// The kernel says what it adds while it boots, so only so many blocks of a log are searched.
const BOOT_BLOCKS: usize = 16;

pub(super) struct Printk;

#[derive(Debug, displaydoc::Display)]
enum Assumes {
    /// both are from one boot, and its `sched_clock: Marking stable` line says how their clocks differ
    BootLine,
    /// both are from one boot, and printk's clock is `local`. On x86 they can be seconds apart: give dmesg's output from the start of the boot, or record with `-C perf`
    OneClock,
}

impl Says for Assumes {}

/// The last number of `sched_clock: Marking stable (1052004, 3000)->(1200000, -144996)`.
struct AddedAtBoot(Option<i64>);

impl Facts for AddedAtBoot {
    type Item = i64;
    type Builder = Vec<i64>;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<i64> {
        let added = |event| {
            let mut text = Vec::new();
            reader.source.write_text(event, &mut text);
            let text = String::from_utf8_lossy(&text);
            let (_, numbers) = text.split_once("sched_clock: Marking stable")?;
            numbers.split_once("->")?.1.split([',', ')']).nth(1)?.trim().parse().ok()
        };
        block.events().filter(|_| index < BOOT_BLOCKS).filter_map(added).collect()
    }

    fn finish(added: Vec<i64>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        Self(added.first().copied())
    }
}

impl Witness for Printk {
    fn collect(&self, plan: &mut Plan<'_>) {
        let about = plan.input.about();
        plan.add::<AddedAtBoot>(
            (about.domain, about.clock.kind) == (Domain::Log, ClockKind::Perf)
                && !plan.company.kernels.is_empty(),
        );
    }

    fn doubt(&self, inputs: &Inputs<'_>, input: InputId) -> Option<&'static str> {
        boots::doubt(&inputs[input], &inputs.traces)
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (log, to) = inputs.both(pair);
        let added = log.facts().filter(|_| to.pace.kind == ClockKind::Local && log.seems_one_boot(to));
        let Some(&AddedAtBoot(added)) = added else { return Vec::new() };
        let curve = Curve::offset(added.unwrap_or(0).saturating_neg());
        if log.span().zip(to.span()).is_none_or(|(own, theirs)| !own.map(|x| curve.at(x)).overlaps(theirs)) {
            return Vec::new();
        }
        let testimony = Testimony::of_inputs(
            inputs,
            pair,
            Relation::SameMachine,
            Observed::Declared(Link::assumed(curve)),
        );
        vec![testimony.assuming(if added.is_some() { Assumes::BootLine } else { Assumes::OneClock })]
    }
}
