//! Logs whose messages are themselves a log, as when Docker stamps a program's stamped output.

use syncline_event::{Block, ReadError, SortShort, Source};

use crate::date::DateOrder;
use crate::layout::Layout;
use crate::precision::Precision;
use crate::spelling::Spelling;
use crate::stamp_builder::{Convention, StampBuilder};
use crate::written::SECOND;
use crate::{Options, detect};

/// What [`Declared::doubt`](syncline_event::Declared::doubt) is for a log that [is late](Wrapped::is_late).
pub const LATE: &str = "its lines were received as they were printed. The timestamps in its messages show that many came later, as from a buffer. Give the program's own log";

/// So many records show the layout of the messages.
const TELLING_RECORDS: usize = 16;
/// A message's own stamp starts within so many bytes. A container runtime puts the name of the stream before it.
const LONGEST_PREFIX: usize = 12;
/// In nanoseconds: a collector's own delay varies by less than this.
const USUAL_DELAY: i64 = SECOND / 100;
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

    /// Whether the time from a message's own stamp to its record's varies by more than a collector explains, and lines
    /// arrive in bursts. Without those, the message's stamp can be the start of a request that has just ended.
    pub fn is_late(&self) -> bool {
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
                    (head.range(line).start <= LONGEST_PREFIX).then(|| [printed.get(), *received])
                },
            )
        });
        let stamps: Vec<[i64; 2]> = stamps.collect();
        let gaps = stamps
            .array_windows()
            .map(|[a, b]| (b[0] - a[0], b[1] - a[1]))
            .filter(|&(printed, _)| printed != 0);
        let in_bursts =
            gaps.clone().filter(|&(printed, received)| (0..printed / 2).contains(&received)).count();
        if stamps.len() < FEWEST_LINES || 2 * in_bursts <= gaps.count() {
            return false;
        }
        let mut delays = Vec::from_iter(stamps.iter().map(|[printed, received]| received - printed));
        delays.sort_short();
        // A tenth at each end can be from beyond a step of the clock.
        let inner = &delays[delays.len() / 10..delays.len() - delays.len() / 10];
        let explained = USUAL_DELAY.unsigned_abs() + self.resolution + precision.resolution();
        inner.first().zip(inner.last()).is_some_and(|(least, most)| most.abs_diff(*least) > explained)
    }
}
