//! The kinds of span that some inputs have.

use std::cmp::Reverse;

use serde::Serialize;
use syncline_event::SortShort;
use syncline_execution::{Detail, Execution, Model, Period};
use syncline_timeline::{Error, Timeline};

use crate::collect::{ListedSyscalls, kernel};
use crate::{By, Distribution, Keep, Lengths, Request, SpanKind, collect};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Offer {
    #[serde(flatten)]
    pub kind: SpanKind,
    pub count: u64,
    pub median: u64,
    pub max: u64,
}

/// Each name of a span or slice, the commonest first, and then the kernel's kinds. Patterns are not listed.
pub fn offers(timeline: &Timeline, execution: Execution<'_>) -> Result<Vec<Offer>, Error> {
    let offer = |kind, lengths: &Lengths| {
        let Distribution { count, median, max, .. } = lengths.distribution()?;
        Some(Offer { kind, count, median, max })
    };
    let lengths = |kind, by| {
        let request = Request { by, keep: Keep::longest(0), ..Request::of(kind) };
        collect(timeline, execution, &request).map(|found| found.lengths)
    };
    let named = match lengths(SpanKind::Named { name: "*".into() }, vec![By::Name]) {
        // No input has any.
        Err(Error::Usage(_)) => Default::default(),
        found => found?,
    };
    let named = named.iter().filter_map(|(name, all)| offer(SpanKind::Named { name: name.to_string() }, all));
    let mut offers: Vec<Offer> = named.collect();
    offers.sort_short_by_key(|offer| Reverse(offer.count));

    let ((mut syscalls, listed), mut of_kinds) =
        (ListedSyscalls::new(timeline), kernel::KINDS.map(|_| Lengths::default()));
    let of_window = |model: &Model, periods: &[Period]| {
        let listed: Vec<_> = model.machines.iter().map(|machine| machine.listed.clone()).collect();
        Ok::<_, Error>((kernel::KINDS.map(|it| lengths_in(model, periods, it.find)), listed))
    };
    let detail = Detail { walks: false, errors: false, listed: &listed, ..Detail::ALL };
    execution.with_detail(detail).sweep(&[Period::ALWAYS], of_window, |(later, listed)| {
        of_kinds.iter_mut().zip(later).for_each(|(all, later)| all.append(later));
        listed.into_iter().flatten().for_each(|event| syscalls.add(event));
        Ok(())
    })?;
    for (kernel::Kind { kind, .. }, mut all) in kernel::KINDS.into_iter().zip(of_kinds) {
        all.compact();
        offers.extend(offer(kind, &all));
    }
    let syscalls = match syscalls.finish() {
        Some(all) => all,
        None => lengths(SpanKind::Syscalls, Vec::new())?.into_values().next().unwrap_or_default(),
    };
    offers.extend(offer(SpanKind::Syscalls, &syscalls));
    Ok(offers)
}

fn lengths_in(model: &Model, periods: &[Period], find: kernel::Find) -> Lengths {
    let mut lengths = Lengths::default();
    for machine in &model.machines {
        kernel::find_during(machine, periods, find, |found| {
            found.period.into_iter().for_each(|period| lengths.add(period.length()))
        });
    }
    lengths.compact();
    lengths
}
