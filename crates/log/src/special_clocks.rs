//! Recognises programs whose stamps look like plain clock readings, but are not.

use std::ops::Range;

use syncline_event::{About, Block, ClockKind, Gaps, LONGEST_TICK, ReadError, Rounding, Source, scan};

use crate::index::Index;
use crate::layout::{Anchor, Layout};
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::written::SECOND;

const DMESG: &str = "its dates are right. They look like the output of `dmesg -T`, which estimates the time of boot and can be seconds off";
const JOURNAL: &str = "its timestamps are from the monotonic clock. journalctl shows the kernel's lines on printk's clock, which can be a second off";
const CACHED: &str = "its timestamps are fresh clock readings. Many lines have the same one to the microsecond, so the program seems to reuse a time that it read earlier";

const MICROSECOND: u64 = 1000;
/// In nanoseconds: a little over Windows' tick.
const LONGEST_OF_ANY_KERNEL: u64 = 16_000_000;
/// In nanoseconds: SQL Server rounds its times to the nearest three-hundredth of a second.
const ROUNDED_TICK: Range<u64> = 3_300_000..3_400_000;

/// This many bytes at the start of a log are enough to show which program wrote it.
pub const TELLING_BYTES: u64 = 512;

/// Corrects what `about` says of the clock, if the log's `start`, from its first record on, shows such a program.
pub fn allow_for(layout: &Layout, start: &[u8], about: &mut About) {
    let first = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_dmesg_t = layout.notation == Notation::Known(Spelling::MonthName)
        && layout.anchor == Anchor::Column { index: 0, opener: b'[' }
        && about.clock.resolution == SECOND as u64;
    match about.clock.kind {
        ClockKind::Perf => about.machine.kernel_release = release_in_banner(start),
        ClockKind::Realtime if is_dmesg_t || first.split(u8::is_ascii_whitespace).any(is_dmesg_iso) => {
            (about.declared.doubt, about.clock.rounding) = (Some(DMESG), Rounding::Either);
        }
        ClockKind::Realtime if memchr::memmem::find(first, b"msg=audit(").is_some() => {
            about.declared.unit_is_guessed = false;
            about.clock.allow_for_tick(LONGEST_TICK);
        }
        _ => {}
    }
}

/// Corrects what `about` says of the clock, if the gaps between the stamps show that they are not fresh. The file
/// has one clock, so the worst of its threads decides.
pub fn allow_for_staleness(Index { samples, has_audit_stamps, .. }: &Index, about: &mut About) {
    let resolution = about.clock.resolution;
    // If the unit is a guess, so is the length of a tick. But Unix times in seconds are often round numbers.
    let coarsest = if about.clock.kind == ClockKind::Realtime { 1e3 } else { 1e6 };
    let is_possible = |scale: &f64| {
        about.declared.unit_is_guessed && (0.9..coarsest * 1.1).contains(&(resolution as f64 * scale))
    };
    let scales: Vec<f64> =
        [1.0].into_iter().chain([1e3, 1e6, 1e-3, 1e-6, 1e-9].into_iter().filter(is_possible)).collect();
    // printk gives all lines of one message the same stamp.
    let may_be_cached = about.clock.name != "printk";
    let tick_of = |gaps: &Gaps| scales.iter().filter_map(|&scale| gaps.scaled_tick(resolution, scale)).max();
    let all = || samples.gaps();
    // A thread that logs seldom can skip the same number of ticks each time, so the whole file's tick goes first.
    let tick = all().next().and_then(tick_of).or_else(|| all().skip(1).filter_map(tick_of).max());
    let is_fine = resolution <= MICROSECOND;
    // In milliseconds, the lines of a task that runs at round times look the same, and would give a long tick.
    let by_word = || {
        let ticks = samples.gaps_by_word().filter_map(|gaps| gaps.tick(resolution));
        ticks.filter(|&tick| is_fine || tick <= LONGEST_OF_ANY_KERNEL).max()
    };
    // A slow counter puts some stamps on any grid.
    let of_some = || all().next().filter(|_| is_fine && !samples.counter.is_slow())?.tick_of_some();
    let tick = tick.or_else(by_word).or_else(of_some);
    let is_cached = |gaps: &Gaps| gaps.show_a_cached_time(resolution) && tick_of(gaps).is_none();
    // A collector can give one stamp to all lines that it reads from a program at once.
    let judged = if about.declared.relayed { 1 } else { usize::MAX };
    if may_be_cached && all().take(judged).any(is_cached) {
        about.declared.doubt.get_or_insert(CACHED);
    }
    match tick.max(has_audit_stamps.then_some(LONGEST_TICK)) {
        Some(tick) => about.clock.allow_for_tick(tick),
        None if is_fine => samples.counter.allow_for(&mut about.clock),
        None => {}
    }
    if !is_fine && tick.is_some_and(|tick| ROUNDED_TICK.contains(&tick)) {
        about.clock.rounding = Rounding::Either;
    }
}

/// What [`Declared::doubt`](syncline_event::Declared::doubt) is for a journal in monotonic time.
pub fn of_journal(log: &dyn Source) -> Result<Option<&'static str>, ReadError> {
    let mut has_kernel_lines = false;
    let is_kernels = |message: &str| message.split_whitespace().nth(1) == Some("kernel:");
    let work =
        |_, block: &Block| block.events().any(|event| log.field(event, 0).as_text().is_some_and(is_kernels));
    scan(log, work, |found| has_kernel_lines |= found)?;
    Ok(has_kernel_lines.then_some(JOURNAL))
}

/// From `Linux version 6.1.0-50-amd64 (…`, which tells a dmesg from that of another kernel.
fn release_in_banner(start: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(start).split_once("Linux version ")?.1.split_once(' ')?.0.into())
}

/// Only `dmesg --time-format iso` writes `2023-06-07T08:09:10,123456+00:00`.
fn is_dmesg_iso(word: &[u8]) -> bool {
    matches!([10, 19, 26].map(|index| word.get(index)), [Some(b'T'), Some(b','), Some(b'+' | b'-')])
}
