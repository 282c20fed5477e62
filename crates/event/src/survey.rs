//! What one pass over a source learns: counts, losses, and the time range of each block.

use std::collections::BTreeMap;

use syncline_clock::Stamp;

use crate::{Block, KindId, ReadError, SortShort, Source, scan};

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub events: u64,
    /// Indexed by [`KindId`].
    pub events_by_kind: Vec<u64>,
    /// The earliest and the latest stamp.
    pub span: Option<(Stamp, Stamp)>,
    /// The earliest and the latest stamp of each CPU that has events.
    pub cpus: BTreeMap<u32, (Stamp, Stamp)>,
    pub blocks: Vec<BlockSurvey>,
    /// With every place where the `unmarked` events can have been.
    pub losses: Vec<LostSpan>,
    /// For each CPU, how many events the tracer counted that the file neither holds nor marks as lost.
    pub unmarked: BTreeMap<u32, u64>,
    /// The borders between the pages of the current stream.
    page_borders: Vec<LostSpan>,
    /// The last stamp of each CPU so far, which dates a loss at the start of its next block.
    latest: BTreeMap<Option<u32>, Stamp>,
    /// Losses whose end is the next event, which has not come yet.
    open_losses: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockSurvey {
    pub stream: u32,
    /// How many events the earlier blocks hold. With its index in the block, it is an event's *ordinal*.
    pub first_ordinal: u64,
    pub events: u32,
    pub span: Option<(Stamp, Stamp)>,
    /// Set if all of its events are on one CPU.
    pub only_cpu: Option<u32>,
}

/// A [`Loss`](crate::Loss) with its ends filled in from the events around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LostSpan {
    pub cpu: Option<u32>,
    /// `None`: before the CPU's first event.
    pub after: Option<Stamp>,
    /// `None`: after its last.
    pub before: Option<Stamp>,
    pub count: Option<u64>,
    /// The ordinal of the event that follows the notice.
    pub ordinal: u64,
}

/// One block's share of a [`Survey`], which any thread can work out.
pub struct Tally {
    stream: u32,
    events: u32,
    kinds: Vec<(KindId, u32)>,
    cpus: Vec<CpuTally>,
    losses: Vec<LostSpan>,
    page_borders: Vec<LostSpan>,
    stream_total: Option<u64>,
}

struct CpuTally {
    cpu: Option<u32>,
    first: Stamp,
    last: Stamp,
    span: (Stamp, Stamp),
}

fn union(span: Option<(Stamp, Stamp)>, (least, most): (Stamp, Stamp)) -> (Stamp, Stamp) {
    span.map_or((least, most), |span| (span.0.min(least), span.1.max(most)))
}

impl Tally {
    pub fn of(source: &dyn Source, block: &Block) -> Self {
        let mut counts = vec![0; source.about().kinds.len()];
        let mut cpus: Vec<CpuTally> = Vec::new();
        for run in block.records.chunk_by(|a, b| a.cpu == b.cpu) {
            run.iter().for_each(|record| counts[record.kind as usize] += 1);
            let mut stamps = run.iter().filter_map(|record| record.stamp);
            let Some(first) = stamps.next() else { continue };
            let (last, span) = stamps
                .fold((first, (first, first)), |(_, span), stamp| (stamp, union(Some(span), (stamp, stamp))));
            match cpus.iter_mut().find(|tally| tally.cpu == run[0].cpu) {
                Some(tally) => (tally.last, tally.span) = (last, union(Some(tally.span), span)),
                None => cpus.push(CpuTally { cpu: run[0].cpu, first, last, span }),
            }
        }
        let losses = block.losses.iter().map(|loss| {
            let (earlier, later) = block.records.split_at(loss.position.min(block.records.len()));
            let stamp = |record: &crate::Record| {
                record.stamp.filter(|_| record.cpu == loss.cpu || loss.cpu.is_none())
            };
            LostSpan {
                cpu: loss.cpu,
                after: loss.after.or_else(|| earlier.iter().rev().find_map(stamp)),
                before: loss.before.or_else(|| later.iter().find_map(stamp)),
                count: loss.count,
                ordinal: earlier.len() as u64,
            }
        });
        let page_borders = block.page_starts.iter().filter_map(|&start| {
            let next = block.records.get(start)?;
            let after = start.checked_sub(1).and_then(|last| block.records[last].stamp);
            let is_marked = block.losses.iter().any(|loss| loss.position == start);
            (!is_marked).then_some(LostSpan {
                cpu: next.cpu,
                after,
                before: next.stamp,
                count: None,
                ordinal: start as u64,
            })
        });
        Self {
            page_borders: page_borders.collect(),
            stream_total: block.stream_total,
            stream: block.stream,
            events: block.records.len() as u32,
            kinds: (0..).zip(counts).filter(|&(_, count)| count > 0).collect(),
            cpus,
            losses: losses.collect(),
        }
    }
}

impl Survey {
    /// Reads the whole source.
    pub fn of(source: &dyn Source) -> Result<Self, ReadError> {
        let mut survey = Self::empty(source);
        scan(source, |_, block| Tally::of(source, block), |tally| survey.add(tally))?;
        Ok(survey)
    }

    /// For a pass that does other work too, and calls [`add`](Self::add) for each block in order.
    pub fn empty(source: &dyn Source) -> Self {
        Self { events_by_kind: vec![0; source.about().kinds.len()], ..Self::default() }
    }

    pub fn add(&mut self, tally: Tally) {
        if self.blocks.last().is_some_and(|block| block.stream != tally.stream) {
            self.latest.clear();
            self.open_losses.clear();
            self.page_borders.clear();
        }
        for border in tally.page_borders {
            let after = border.after.or(self.latest.get(&border.cpu).copied());
            self.page_borders.push(LostSpan { after, ordinal: self.events + border.ordinal, ..border });
        }
        self.open_losses.retain(|&index| {
            let loss = &mut self.losses[index];
            let next = tally.cpus.iter().find(|next| next.cpu == loss.cpu || loss.cpu.is_none());
            loss.before = next.map(|next| next.first);
            next.is_none()
        });
        for loss in tally.losses {
            if loss.before.is_none() {
                self.open_losses.push(self.losses.len());
            }
            let previous = match loss.cpu {
                Some(_) => self.latest.get(&loss.cpu),
                None => self.latest.values().min(),
            };
            let after = loss.after.or(previous.copied());
            self.losses.push(LostSpan { after, ordinal: self.events + loss.ordinal, ..loss });
        }
        let only_cpu = if let [only] = &tally.cpus[..] { only.cpu } else { None };
        let mut span = None;
        for CpuTally { cpu, last, span: seen, .. } in tally.cpus {
            span = Some(union(span, seen));
            self.span = Some(union(self.span, seen));
            self.latest.insert(cpu, last);
            if let Some(cpu) = cpu {
                self.cpus.insert(cpu, union(self.cpus.get(&cpu).copied(), seen));
            }
        }
        for (kind, count) in tally.kinds {
            self.events_by_kind[kind as usize] += u64::from(count);
        }
        self.blocks.push(BlockSurvey {
            stream: tally.stream,
            first_ordinal: self.events,
            events: tally.events,
            span,
            only_cpu,
        });
        self.events += u64::from(tally.events);
        if let Some(total) = tally.stream_total {
            self.compare_with(total, tally.stream);
        }
    }

    /// If the stream holds fewer events than the tracer counted, marks every border of a page as a possible loss.
    fn compare_with(&mut self, total: u64, stream: u32) {
        let own = self.blocks.iter().rev().take_while(|block| block.stream == stream);
        let missing = total.saturating_sub(own.map(|block| u64::from(block.events)).sum());
        let Some((&Some(cpu), &last)) = self.latest.first_key_value().filter(|_| missing > 0) else { return };
        let known = self.unmarked.entry(cpu).or_default();
        *known = known.saturating_add(missing);
        self.losses.append(&mut self.page_borders);
        // The last place carries the count of them all.
        self.losses.push(LostSpan {
            cpu: Some(cpu),
            after: Some(last),
            before: None,
            count: Some(missing),
            ordinal: self.events,
        });
        self.open_losses.clear();
        self.losses.sort_short_by_key(|loss| loss.ordinal);
    }
}
