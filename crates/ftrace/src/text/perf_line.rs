//! An event's line, as `perf script` prints it.
//!
//! ```text
//! comm [pid/]tid [[cpu]] [mode] [time of day] [stamp:] [period] [system:]event: text
//! ```

use rustc_hash::FxHashMap;
use syncline_event::{EventKind, Tid};

use super::columns::{Columns, Printed, unsigned};
use super::ftrace_line::HEAD_BYTES;
use super::line::{EventLine, Layout, Line, Named};
use super::perf_sample::{self, period_and_name};

/// The kind of a sample whose line does not name its event.
const UNNAMED_SAMPLE: &[u8] = b"sample";

pub(super) fn parse(line: &[u8]) -> Option<Line<'_>> {
    if line.starts_with(b"#") {
        return None;
    }
    let Some(event) = stamped(line).or_else(|| unstamped(line)) else {
        return perf_sample::is_frame(line).then_some(Line::Continuation);
    };
    Some(match event.body.strip_prefix(b"PERF_RECORD_") {
        Some(record) if record.starts_with(b"LOST") => {
            let count = Columns::after(record, b"lost ").and_then(|mut count| count.number());
            Line::Lost { cpu: event.cpu, count }
        }
        Some(_) => Line::Ignored,
        None => Line::Event(event),
    })
}

fn stamped(line: &[u8]) -> Option<EventLine<'_>> {
    let stamp_before = |colon: usize| {
        let (head, word) = last_word(&line[..colon]);
        let mut word = Columns(word);
        let stamp =
            word.seconds().filter(|stamp| word.0.is_empty() && matches!(stamp.step, Some(1 | 1000)))?;
        Some((head, stamp, line[colon + 1..].trim_ascii_start()))
    };
    let (head, stamp, body) =
        memchr::memchr_iter(b':', &line[..line.len().min(HEAD_BYTES)]).find_map(stamp_before)?;
    let event = with_columns(head, Some(stamp), body)?;
    // A log can start its lines with a name, an id and a time as well.
    let (period, name, rest) = period_and_name(body);
    let is_perfs = match name {
        Some(name) => event.cpu.is_some() || period.is_some() || name.contains(&b':') || is_generic(name),
        None => body.starts_with(b"PERF_RECORD_") || rest.is_empty() || perf_sample::is_frame(rest),
    };
    is_perfs.then_some(event)
}

/// perf leaves the time out of a recording that does not need it.
fn unstamped(line: &[u8]) -> Option<EventLine<'_>> {
    let (head, name) = last_word(line.trim_ascii_end().strip_suffix(b":")?);
    is_generic(name).then_some(())?;
    let (before_period, period) = last_word(head);
    let with_period =
        unsigned(period, 10).and_then(|_| with_columns(before_period, None, &line[before_period.len()..]));
    with_period.or_else(|| with_columns(head, None, &line[head.len()..]))
}

fn is_generic(name: &[u8]) -> bool {
    const STARTS: [&str; 10] = [
        "cycles",
        "instructions",
        "cpu-",
        "cpu_",
        "cpu/",
        "task-clock",
        "page-faults",
        "context-switches",
        "cache-",
        "branch",
    ];
    STARTS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// `head` is what precedes the stamp. It is read from the right, since a name can hold anything.
fn with_columns<'a>(head: &'a [u8], stamp: Option<Printed>, body: &'a [u8]) -> Option<EventLine<'a>> {
    // `-F +misc,+tod` puts three more words after the CPU.
    let mut words =
        std::iter::successors(Some(last_word(head)), |&(before, _)| Some(last_word(before))).take(4);
    let cpu = words.find_map(|(before, word)| {
        let digits = word.strip_prefix(b"[")?.strip_suffix(b"]").filter(|digits| digits.len() >= 3)?;
        Some((before, if digits == b"-01" { None } else { Some(unsigned(digits, 10)?.try_into().ok()?) }))
    });
    let (head, cpu) = cpu.unwrap_or((head, None));
    let (comm, ids) = last_word(head);
    // perf no longer knows a thread that is ending.
    let id = |text: &[u8]| {
        if text == b"-1" { Some(None) } else { Tid::try_from(unsigned(text, 10)?).ok().map(Some) }
    };
    let (tgid, tid) = match memchr::memchr(b'/', ids) {
        Some(slash) => (id(&ids[..slash])?, id(&ids[slash + 1..])?),
        None => (None, id(ids)?),
    };
    let comm = comm.trim_ascii();
    (comm.len() <= 16).then_some(EventLine {
        layout: Layout::PerfScript,
        instance: b"",
        comm: Some(comm).filter(|comm| !matches!(comm, [] | [b':', b'-' | b'0'..=b'9', ..])),
        tid,
        tgid,
        cpu,
        flags: Default::default(),
        stamp,
        body: body.trim_ascii_start(),
    })
}

/// What precedes the last word, and that word.
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_end();
    text.split_at(memchr::memrchr(b' ', text).map_or(0, |space| space + 1))
}

/// A tracepoint's name keeps its subsystem. A sample's text is the whole body, which holds its period.
pub(super) fn name_and_text(body: &[u8]) -> Named<'_> {
    match period_and_name(body) {
        (_, Some(name), text) if tracepoint(name).is_some() => ([name, b""], text.trim_ascii_start()),
        (_, name, _) => ([name.unwrap_or(UNNAMED_SAMPLE), b""], body),
    }
}

/// The subsystem and the event in `sched:sched_switch`, but not in `cycles:ppp`.
pub(super) fn tracepoint(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut parts = name.split(|&byte| byte == b':' || byte == b'/');
    let (system, event) = (parts.next()?, parts.next()?);
    let is_modifiers = event.iter().all(|letter| b"ukhIGHpPSDWebR".contains(letter));
    (name[system.len()] == b':' && !is_modifiers && system != b"mem").then_some((system, event))
}

/// `cycles:ppp` is `cycles`, as in a perf.data, unless its modifiers are what tells it from another event.
pub(super) fn drop_needless_modifiers(kinds: &mut [EventKind]) {
    fn plain(kind: &EventKind) -> &str {
        // Before a slash stands either an event, or the name of a PMU.
        let first = kind.name.split('/').next().filter(|first| first.contains('-')).unwrap_or(&kind.name);
        first.split(':').next().filter(|name| is_generic(name.as_bytes())).unwrap_or(&kind.name)
    }
    let mut uses = FxHashMap::<String, usize>::default();
    kinds.iter().for_each(|kind| *uses.entry(plain(kind).into()).or_default() += 1);
    kinds.iter_mut().filter(|kind| uses[plain(kind)] == 1).for_each(|kind| kind.name = plain(kind).into());
}
