//! Logs whose messages are themselves a log, as when Docker stamps a program's stamped output.

use syncline_event::{Block, COLLECTOR_DELAY, Declared, QUARTER_HOUR, ReadError, SortShort, Source};

use crate::date::DateOrder;
use crate::layout::Layout;
use crate::precision::Precision;
use crate::spelling::Spelling;
use crate::stamp_builder::{Convention, StampBuilder};
use crate::{Options, detect};

const LATE: &str = "its lines were received as they were printed. The timestamps in its messages show that many came later, as from a buffer. Give the program's own log";
const EARLY: &str = "its lines were received on the machine that printed them. The timestamps in its messages are later than their receipt, so they are from another clock. Give the program's own log";

/// So many records show the layout of the messages.
const TELLING_RECORDS: usize = 16;
/// A message's own stamp starts within so many bytes. A container runtime puts the name of the stream before it.
const LONGEST_PREFIX: usize = 12;
/// Syslog puts the names of the host and the program before it.
const LONGEST_HEADER: usize = 96;
/// Fewer lines than this can be late by chance.
const FEWEST_LINES: usize = 20;

pub struct Wrapped {
    inner: Layout,
    /// Of the first block: each record's stamp, and the first line of its message.
    records: Vec<(i64, String)>,
    resolution: u64,
}

impl Wrapped {
    pub fn of(log: &dyn Source) -> Result<Option<Self>, ReadError> {
        let mut block = Block::default();
        log.read_block(0, &mut block)?;
        let records = || {
            block.events().filter_map(|event| {
                let message = log.field(event, 0);
                let line = message.as_text().and_then(|text| text.lines().next()).unwrap_or_default();
                Some((event.record.stamp?.get(), line.to_owned()))
            })
        };
        let first: String = records().take(TELLING_RECORDS).map(|(_, line)| line + "\n").collect();
        // Messages often start with a count or a duration.
        let is_amount =
            |spelling| matches!(spelling, Spelling::Count | Spelling::Suffixed | Spelling::Number(_));
        let inner = detect::layout(first.as_bytes(), true, &Options::default()).ok().map(|it| it.layout);
        let resolution = log.about().clock.resolution;
        let inner = inner.filter(|inner| !inner.notation.is(is_amount));
        Ok(inner.map(|inner| Self { inner, records: records().collect(), resolution }))
    }

    /// Adds what the stamps in its messages show to what the log has `declared`.
    pub fn describe(&self, declared: &mut Declared) {
        let (stamps, precision) = self.stamps();
        let within = |longest| Vec::from_iter(stamps.iter().filter(|it| it.0 <= longest).map(|it| it.1));
        let late = self.are_late(&within(LONGEST_PREFIX), precision).then_some(LATE);
        let early = || self.are_early(&within(LONGEST_HEADER), precision).then_some(EARLY);
        (declared.relayed, declared.doubt) = (true, declared.doubt.or(late).or_else(early));
        let delays = self.delays(&within(usize::MAX));
        declared.relay_delay = delays.map_or(0, |[_, most]| most.saturating_sub_unsigned(precision).max(0));
    }

    /// Where each message's own stamp starts, and when it was printed and received. Also the resolution of its own.
    fn stamps(&self) -> (Vec<(usize, [i64; 2])>, u64) {
        let convention = Convention::new(DateOrder::ALL[0]);
        let (mut builder, mut precision) = (StampBuilder::default(), Precision::new());
        let stamps = self.records.iter().filter_map(|(received, line)| {
            let line = line.as_bytes();
            self.inner.head(
                line,
                |_| (),
                |written, head| {
                    let printed = builder.stamp(&convention.settle(written)?, convention)?;
                    precision.add(&written);
                    Some((head.range(line).start, [printed.get(), *received]))
                },
            )
        });
        (stamps.collect(), precision.resolution())
    }

    /// The [`usual`] times from printing to receipt, whatever zones the two stamps are in.
    fn delays(&self, stamps: &[[i64; 2]]) -> Option<[i64; 2]> {
        let delay = |[printed, received]: &[i64; 2]| {
            (received - printed + QUARTER_HOUR / 2).rem_euclid(QUARTER_HOUR) - QUARTER_HOUR / 2
        };
        // A time since boot has nothing to do with the time of receipt.
        let is_since_start =
            |it| matches!(it, Spelling::Uptime | Spelling::Kmsg | Spelling::Seconds | Spelling::Elapsed);
        usual(stamps.iter().map(delay)).filter(|_| !self.inner.notation.is(is_since_start))
    }

    /// Whether nearly all messages seem to be received before they are printed, by about the same time.
    fn are_early(&self, stamps: &[[i64; 2]], precision: u64) -> bool {
        let rounding = self.resolution + precision;
        self.delays(stamps).is_some_and(|[least, most]| {
            most < -rounding.cast_signed()
                && most.abs_diff(least) <= COLLECTOR_DELAY.unsigned_abs() + rounding
        })
    }

    /// Whether the time from a message's own stamp to its record's varies by more than a collector explains, and lines
    /// arrive in bursts. Without those, the message's stamp can be the start of a request that has just ended.
    fn are_late(&self, stamps: &[[i64; 2]], precision: u64) -> bool {
        let gaps = stamps
            .array_windows()
            .map(|[a, b]| (b[0] - a[0], b[1] - a[1]))
            .filter(|&(printed, _)| printed != 0);
        let in_bursts =
            gaps.clone().filter(|&(printed, received)| (0..printed / 2).contains(&received)).count();
        let explained = COLLECTOR_DELAY.unsigned_abs() + self.resolution + precision;
        let delays = usual(stamps.iter().map(|[printed, received]| received - printed));
        2 * in_bursts > gaps.count() && delays.is_some_and(|[least, most]| most.abs_diff(least) > explained)
    }
}

/// The least and the greatest of enough `delays`, but for a tenth at each end, which can be from beyond a step of the clock.
fn usual(delays: impl Iterator<Item = i64>) -> Option<[i64; 2]> {
    let mut delays = Vec::from_iter(delays);
    delays.sort_short();
    let tenth = delays.len() / 10;
    (delays.len() >= FEWEST_LINES).then(|| [delays[tenth], delays[delays.len() - 1 - tenth]])
}
