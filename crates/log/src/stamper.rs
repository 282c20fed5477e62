//! Programs whose stamps look like plain readings of a clock, and are not.

use syncline_event::{About, ClockKind, Rounding};

use crate::layout::{Anchor, Layout, Notation};
use crate::spelling::{SECOND, Spelling};

const DMESG: &str = "dmesg's dates are right. It adds printk's clock to a guess at the time of boot, which can be seconds off";
const JOURNAL: &str =
    "its stamps are monotonic. journalctl gives the kernel's lines printk's clock, which can be a second off";
/// In nanoseconds: the longest tick of the kernel, which audit's clock moves by.
const LONGEST_TICK: u64 = 10_000_000;

/// So much of the first record shows who wrote it.
pub const TELLING_BYTES: u64 = 128;

/// Corrects what `about` says of the clock, if the start of the `first` record shows such a program.
pub fn allow_for(layout: &Layout, first: &[u8], about: &mut About) {
    let is_dmesg_t = layout.notation == Notation::Known(Spelling::MonthName)
        && layout.anchor == Anchor::Column { index: 0, opener: b'[' }
        && about.clock.resolution == SECOND as u64;
    match about.clock.kind {
        ClockKind::Monotonic => about.declared.resemblance = Some(JOURNAL),
        ClockKind::Realtime if is_dmesg_t || first.split(u8::is_ascii_whitespace).any(is_dmesg_iso) => {
            (about.declared.resemblance, about.clock.rounding) = (Some(DMESG), Rounding::Either);
        }
        ClockKind::Realtime if memchr::memmem::find(first, b"msg=audit(").is_some() => {
            about.clock.resolution += LONGEST_TICK;
        }
        _ => {}
    }
}

/// Only `dmesg --time-format iso` writes `2023-06-07T08:09:10,123456+00:00`.
fn is_dmesg_iso(word: &[u8]) -> bool {
    matches!([10, 19, 26].map(|index| word.get(index)), [Some(b'T'), Some(b','), Some(b'+' | b'-')])
}
