//! The lines of a kernel's log that show the time of day, and so tell one boot from another.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::cursor::{Cursor, decimal};
use crate::written::SECOND;

/// When the machine booted, by a `message` with this `stamp`. Audit's have `audit(1686125350.379:2)`, and the hardware
/// clock's has `setting system clock to 2023-06-07T08:09:10 UTC (1686125350)`.
#[inline]
pub fn boot_time(message: &[u8], stamp: i64) -> Option<i64> {
    static AUDIT: LazyLock<Finder> = LazyLock::new(|| Finder::new(" audit("));
    static SETTING: LazyLock<Finder> = LazyLock::new(|| Finder::new("setting system clock to "));
    let line = &message[AUDIT.find(message).or_else(|| SETTING.find(message))?..];
    let digits = Cursor(&line[memchr::memchr(b'(', line)? + 1..]).digits();
    // A clock that was never set shows a time before 2001, which has fewer digits.
    (decimal(Some(digits).filter(|it| it.len() == 10)?) as i64).checked_mul(SECOND)?.checked_sub(stamp)
}
