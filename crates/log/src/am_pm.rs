//! AM/PM markers in many languages, and detection of a 12-hour clock that has no marker.

use std::ops::Range;

use crate::cursor::Cursor;
use crate::written::{Day, SECOND, Written};

const HOUR: i64 = 3600 * SECOND;
/// What a 12-hour clock shows.
const DIAL: Range<i64> = HOUR..13 * HOUR;

/// Markers for AM and PM, alternating. A word must come before any shorter word that is a prefix of it.
const ASCII: &[&str] = &[
    "am",
    "pm",
    "a.m.",
    "p.m.",
    "a.m",
    "p.m",
    "a. m.",
    "p. m.",
    "vorm.",
    "nachm.",
    "vormittags",
    "nachmittags",
    "f.m.",
    "e.m.",
    "dop.",
    "odp.",
    "dop.",
    "pop.",
    "ap.",
    "ip.",
    "vm.",
    "nm.",
    "de.",
    "du.",
    "f.h.",
    "e.h.",
    "r.n.",
    "i.n.",
    "p.d.",
    "m.d.",
    "N.U.",
    "N.H.",
    "priešpiet",
    "popiet",
    "priekšp.",
    "pēcp.",
    "asubuhi",
    "alasiri",
];
/// The same, for words that start with a non-ASCII letter. They are in a separate list to keep searches short.
const OTHERS: &[&str] = &[
    "上午",
    "下午",
    "凌晨",
    "晚上",
    "清晨",
    "中午",
    "上晝",
    "下晝",
    "午前",
    "午後",
    "오전",
    "오후",
    "π.μ.",
    "μ.μ.",
    "πμ",
    "μμ",
    "ÖÖ",
    "ÖS",
    "дп",
    "пп",
    "претпл.",
    "попл.",
    "ү.ө.",
    "ү.х.",
    "ق.ظ.",
    "ب.ظ.",
    "صبح",
    "شام",
    "ص",
    "م",
    "पूर्वाह्न",
    "अपराह्न",
    "পূর্বাহ্ণ",
    "অপরাহ্ণ",
    "ਸਵੇਰੇ",
    "ਸ਼ਾਮ",
    "સવારે",
    "સાંજે",
    "காலை",
    "மாலை",
    "ఉ.",
    "సా.",
    "ಪೂರ್ವಾಹ್ನ",
    "ಅಪರಾಹ್ನ",
    "രാവിലെ",
    "വൈകു",
    "පෙ.ව.",
    "ප.ව.",
    "ก่อนเที่ยง",
    "หลังเที่ยง",
    "ព្រឹក",
    "ល្ងាច",
    "နံနက်",
    "ညနေ",
    "ጥዋት",
    "ከሰዓት",
];
/// Markers from the locales of glibc and CLDR that could also start a message, as in `VM started`. They are never
/// read as markers, but can cause a log to be refused.
const AMBIGUOUS: &[&str] = &[
    "SA", "CH", "PG", "PTG", "VM", "NM", "vm", "nm", "fm", "em", "fh", "eh", "PD", "MD", "WD", "WB", "GH",
    "GD", "TO", "TK", "SF", "YM", "BN", "PN", "FT", "MD", "AN", "EW", "atm", "ptm", "a", "p",
];

#[inline]
pub fn is_afternoon(text: &mut Cursor) -> Option<bool> {
    let index = match text.peek() {
        // Most stamps end here, and need no search.
        0 | b'+' | b'-' | b'Z' | b']' => return None,
        first => text.any_of(if first.is_ascii() { ASCII } else { OTHERS })?,
    };
    (!text.peek().is_ascii_alphabetic() && text.peek().is_ascii()).then_some(index % 2 == 1)
}

/// Whether `word` means PM, if some locale uses it as a marker.
pub fn may_be_afternoon(word: &[u8]) -> Option<bool> {
    let mut text = Cursor(word);
    let ambiguous = || AMBIGUOUS.iter().position(|half| half.as_bytes() == word).map(|index| index % 2 == 1);
    is_afternoon(&mut text).filter(|_| text.0.is_empty()).or_else(ambiguous)
}

/// Whether a 12-hour clock could show this time.
#[inline]
pub fn fits_twelve_hours(written: &Written) -> bool {
    DIAL.contains(&written.nanoseconds) && !matches!(written.day, Day::Epoch | Day::Origin)
}

/// Whether `is_afternoon` changes what the time means.
pub fn changes(written: &Written, is_afternoon: bool) -> bool {
    is_afternoon != (written.nanoseconds >= 12 * HOUR)
}

/// Watches for hours that start again at 1 within a day, as those of Java's `hh` or of `%I` do.
#[derive(Default)]
pub struct HourWrap {
    has_other_hours: bool,
    previous: Option<(Day, i64)>,
    line: Option<u64>,
}

impl HourWrap {
    #[inline]
    pub fn add(&mut self, written: &Written, line: u64) {
        self.has_other_hours = self.has_other_hours || !fits_twelve_hours(written);
        if !self.has_other_hours
            && let Some((day, time)) = self.previous.replace((written.day, written.nanoseconds))
            // On a 12-hour clock, the way forward is then the shorter one.
            && time - written.nanoseconds > 6 * HOUR
            && day == written.day
        {
            self.line.get_or_insert(line);
        }
    }

    /// The line where the hours first restart, unless the file has an hour that only a 24-hour clock shows.
    pub fn line(&self) -> Option<u64> {
        self.line.filter(|_| !self.has_other_hours)
    }
}
