//! A bundle of one CPU's kernel events.

use syncline_clock::Stamp;
use syncline_event::Tid;

use crate::clocks::ClockKey;
use crate::context::Context;
use crate::fault::{Fault, Result};
use crate::ftrace::compact::{Compact, Running};
use crate::ftrace::layout::Rows;
use crate::ftrace::marker;
use crate::limits;
use crate::parts::{PartKey, Writer};
use crate::row::{self, Cell};
use crate::wire::{self, Wire};

/// The field of `FtraceEvent`.
const SCHED_SWITCH: u32 = 4;

/// An `FtraceEventBundle`.
#[derive(Default)]
struct Bundle<'a> {
    cpu: Option<u64>,
    items: Vec<(u64, Item<'a>)>,
    follows_a_loss: bool,
    compact: Option<&'a [u8]>,
    clock: u64,
    ftrace_timestamp: Option<Stamp>,
    boot_timestamp: Option<Stamp>,
    /// The stamp of the CPU's last event before this bundle, or 0. Perfetto 47 added it.
    previous_end: Option<u64>,
    descriptors: Vec<&'a [u8]>,
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Event {
        tid: Option<Tid>,
        number: u32,
        message: &'a [u8],
    },
    /// Perfetto could not parse the rest of a page of the kernel's.
    Unparsed,
    Waking(usize),
    Switch(usize),
}

impl<'a> Bundle<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut bundle = Self::default();
        for field in wire::fields(bytes) {
            match field? {
                (1, Wire::Number(cpu)) => bundle.cpu = Some(cpu),
                (2, Wire::Bytes(event)) => bundle.items.push(parse_event(event)?),
                (3, Wire::Number(is_lost)) => bundle.follows_a_loss = is_lost != 0,
                (4, Wire::Bytes(compact)) => bundle.compact = Some(compact),
                (5, Wire::Number(clock)) => bundle.clock = clock,
                (6, Wire::Number(stamp)) => bundle.ftrace_timestamp = Stamp::new(stamp),
                (7, Wire::Number(stamp)) => bundle.boot_timestamp = Stamp::new(stamp),
                // This stamp is the page's. So the parse error came after it, and before the next event that was
                // read.
                (8, Wire::Bytes(_)) => {
                    bundle.items.push((bundle.items.last().map_or(0, |item| item.0), Item::Unparsed))
                }
                (10, Wire::Number(stamp)) => bundle.previous_end = Some(stamp),
                (11, Wire::Bytes(descriptor)) => bundle.descriptors.push(descriptor),
                _ => {}
            }
            if bundle.items.len() + bundle.descriptors.len() > limits::BUNDLE_EVENTS {
                return Err(Fault::Refused(format!(
                    "a bundle has more than {} events",
                    limits::BUNDLE_EVENTS
                )));
            }
        }
        Ok(bundle)
    }
}

fn parse_event(bytes: &[u8]) -> Result<(u64, Item<'_>)> {
    let (mut stamp, mut tid, mut tracepoint) = (None, None, None);
    for field in wire::fields(bytes) {
        match field? {
            (1, Wire::Number(number)) => stamp = Some(number),
            (2, Wire::Number(number)) => tid = Some(number as Tid),
            (number, Wire::Bytes(message)) => tracepoint = Some((number, message)),
            _ => {}
        }
    }
    let (stamp, (number, message)) = stamp.zip(tracepoint).ok_or(Fault::Damaged)?;
    Ok((stamp, Item::Event { tid, number, message }))
}

pub fn add(context: Context, bytes: &[u8]) -> Result {
    let Context { machine, sequence, parts, blocks, budget, row, .. } = context;
    let mut bundle = Bundle::parse(bytes)?;
    let cpu = bundle
        .cpu
        .and_then(|cpu| u32::try_from(cpu).ok())
        .filter(|&cpu| cpu < limits::CPUS)
        .ok_or(Fault::Damaged)?;
    if let Some((boot, ftrace)) = bundle.boot_timestamp.zip(bundle.ftrace_timestamp) {
        machine.snapshots.add_ftrace_pair(boot, ftrace, budget)?;
    }
    let clock = ClockKey::of_ftrace(bundle.clock);
    let part =
        parts.get(PartKey { input: context.input, machine: machine.index, is_track_events: false, clock })?;
    let compact = bundle
        .compact
        .map(|bytes| Compact::new(wire::decode(bytes)?, &mut part.kinds, budget))
        .transpose()?;
    // We cannot tell where among the compact events a page failed to parse, so we do not track the running thread
    // through them.
    let is_broken = compact.is_some() && bundle.items.iter().any(|item| matches!(item.1, Item::Unparsed));
    if let Some(compact) = &compact {
        // Among equal stamps a wake-up comes before a switch, which it may have caused.
        bundle.items.extend(compact.waking_stamps().zip((0..).map(Item::Waking)));
        bundle.items.extend(compact.switch_stamps().zip((0..).map(Item::Switch)));
        bundle.items.sort_by_key(|item| item.0);
    }
    let (Writer { stream, running, shows_missing_start, .. }, has_gap) =
        Writer::of(&mut part.writers, (Some(cpu), context.sequence_id), sequence.gaps(), budget)?;
    *shows_missing_start |= bundle.previous_end.is_some();
    let latest = stream.latest.map_or(0, |stamp| stamp.get() as u64);
    if bundle.follows_a_loss || bundle.previous_end.map_or(has_gap, |end| end > latest) {
        *running = Running::default();
        blocks.mark_loss(stream, budget)?;
    }
    // An export has the numbers that its input had.
    if context.input.is_none() {
        part.addresses.start_bundle();
    }
    let (layouts, kinds, addresses) = (&mut part.layouts, &mut part.kinds, &mut part.addresses);
    let mut rows = Rows { layouts, kinds, addresses, state: &sequence.state, budget };
    bundle.descriptors.iter().try_for_each(|descriptor| rows.describe(descriptor))?;
    for (stamp, item) in bundle.items {
        row.clear();
        let mut tid = running.tid;
        let kind = match (item, &compact) {
            (Item::Event { tid: named, number, message }, _) => {
                let kind = rows.fill(row, number, message)?;
                tid = named;
                running.see(tid);
                let field = |name| row::cell(row, rows.kinds.all[kind as usize].field_index(name)?);
                if number == SCHED_SWITCH
                    && let Some(Cell::Signed(next)) = field("next_pid")
                {
                    running.see_switch_to(next as Tid);
                    if let Some(Cell::Text(name)) = field("next_comm") {
                        machine.threads.see_switched(next as Tid, name, rows.budget)?;
                    }
                } else if !part.has_spans {
                    part.has_spans = marker::edge(&rows.kinds.all[kind as usize], row).is_some();
                }
                Some(kind)
            }
            (Item::Switch(at), Some(compact)) => {
                let (next, name) = compact.next(at);
                machine.threads.see_switched(next, name, rows.budget)?;
                compact.fill_switch(row, at, running)
            }
            (Item::Waking(at), Some(compact)) => compact.fill_waking(row, at),
            _ => None,
        };
        if let Some(kind) = kind {
            blocks.add(stream, (Stamp::new(stamp).ok_or(Fault::Damaged)?, kind, tid), row, rows.budget)?;
        }
        if kind.is_none() || is_broken {
            *running = Running::default();
            blocks.mark_loss(stream, rows.budget)?;
        }
    }
    Ok(())
}
