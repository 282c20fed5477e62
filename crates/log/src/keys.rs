//! What the name of a key or a column suggests about the time that it holds.

use crate::number::TimeUnit;

/// The keys that hold a record's own time, best first.
const OWN: [&str; 17] = [
    "__REALTIME_TIMESTAMP",
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "@t",
    "t",
    "datetime",
    "asctime",
    "date",
    "timeMillis",
    "timeUnixNano",
    "instant",
    "eventTime",
    "_time",
    "date_time",
    "created",
];
const TIME_WORDS: [&str; 15] = [
    "t", "ts", "at", "date", "when", "epoch", "unix", "utc", "clock", "logged", "zeit", "datum", "fecha",
    "hora", "heure",
];
/// Prefixes of words that mark the time when a collector received a record.
const COLLECTOR_WORDS: [&str; 8] =
    ["receiv", "recv", "ingest", "observ", "collect", "insert", "index", "arriv"];
/// Prefixes of words that mark some other time, such as a deadline.
const OTHER_WORDS: [&str; 12] =
    ["expir", "due", "until", "deadline", "next", "last", "prev", "build", "boot", "modif", "valid", "birth"];

/// How likely a time is to be its record's own, from its key or its place. The likeliest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    Own,
    Possible,
    Collector,
    Unlikely,
}

/// The words of `eventTime_ms` are `event`, `time` and `ms`.
fn words(key: &[u8]) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in String::from_utf8_lossy(key).chars() {
        if std::mem::replace(&mut after_lower, letter.is_lowercase()) && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Its position among the keys that are known to hold a record's own time. Unknown keys come last.
pub fn rank(key: &[u8]) -> usize {
    OWN.iter().position(|own| key.eq_ignore_ascii_case(own.as_bytes())).unwrap_or(OWN.len())
}

pub fn likelihood(key: &[u8]) -> Likelihood {
    let words = words(key);
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let is_time =
        |word: &String| TIME_WORDS.contains(&&**word) || word.ends_with("time") || word.contains("stamp");
    let is_unit = |word: &String| word.len() > 2 && TimeUnit::named(word).is_some();
    match &words[..] {
        _ if rank(key) < OWN.len() => Likelihood::Own,
        [name, unit] if rank(name.as_bytes()) < OWN.len() && TimeUnit::named(unit).is_some() => {
            Likelihood::Own
        }
        [word] if is_unit(word) => Likelihood::Possible,
        _ if !words.iter().any(is_time) || has(&OTHER_WORDS) => Likelihood::Unlikely,
        _ if has(&COLLECTOR_WORDS) => Likelihood::Collector,
        _ => Likelihood::Possible,
    }
}

/// The unit in `time_ms`, `TIME(s)`, `nanoOfSecond` or `secs_since_epoch`.
pub fn unit(key: &[u8]) -> Option<TimeUnit> {
    words(key).iter().find_map(|word| TimeUnit::named(word))
}

/// The unit of `sibling`, if it holds the rest of the whole seconds under `key`: `nanos` beside `seconds`, or
/// `time_usec` beside `time`.
pub fn fraction_unit(key: &[u8], sibling: &[u8]) -> Option<TimeUnit> {
    let stem = |key| {
        let is_filler =
            |word: &String| ["of", "since", "epoch"].contains(&&**word) || TimeUnit::named(word).is_some();
        words(key).into_iter().filter(|word| !is_filler(word)).collect::<Vec<_>>()
    };
    // A plain `ms` or `millis` beside `time` is as likely to be how long something took.
    let is_fraction_word =
        ["usec", "nsec", "msecs", "nanos"].iter().any(|word| sibling.eq_ignore_ascii_case(word.as_bytes()));
    unit(sibling)
        .filter(|&unit| unit != TimeUnit::Seconds && (stem(key) == stem(sibling) || is_fraction_word))
}

pub fn names_a_date(key: &[u8]) -> bool {
    key.eq_ignore_ascii_case(b"day")
        || likelihood(key) != Likelihood::Unlikely
            && words(key).iter().any(|word| ["date", "datum", "fecha"].contains(&&**word))
}

pub fn names_a_zone(key: &[u8]) -> bool {
    ["tz", "timezone", "zone", "utcoffset"].contains(&&*words(key).concat())
}
