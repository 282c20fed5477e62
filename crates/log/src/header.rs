//! The words after a line's timestamp that name its host, process, thread and level.

use std::net::IpAddr;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use syncline_event::Tid;

use crate::cursor::Cursor;
use crate::origin::{Origin, thread_id};
use crate::{limits, logcat};

/// How many words of a message can be its header.
const HEADER_WORDS: usize = 5;
const LEVELS: [&str; 17] = [
    "info", "debug", "warn", "warning", "error", "trace", "notice", "fatal", "critical", "crit", "err",
    "alert", "emerg", "panic", "severe", "fine", "log",
];

/// What the words after the stamp are known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    Free,
    /// `name[pid]:`
    Tagged,
    /// `name[pid]:` from the journal, or `stdout F` from a container runtime. Either stamps another process's lines.
    Collected,
    /// `LEVEL: name/pid on host:`, from bunyan or pino-pretty.
    Bunyan,
    /// `host name[pid]:`, where the id can be missing.
    Syslog,
    /// `host name pid id`
    Rfc5424,
    /// `I tid file:line]`, where the letter was part of the stamp.
    Glog,
    /// `pid tid I tag:`, `pid: tid I/tag`, `pid-tid/package I/tag:` or `I/tag(pid):`
    Logcat,
    /// `[pid:tid: INFO:file(line)]`, where the stamp came after the ids.
    Chromium,
    /// `tid@ event`, likewise.
    Qemu,
    /// `tid: level :`
    Libvirt,
    /// `(duration ms): name/tid call(`
    PerfTrace,
    /// `[cpu] name[tid/pid]`, from `perf sched timehist`.
    Timehist,
    /// `tid call(`, where the id came before the stamp.
    Strace,
}

#[inline]
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let header = &text[..text.len().min(limits::STAMP_COLUMN_BYTES)];
    header.split(|&byte| byte == b' ' || byte == b'\t').filter(|word| !word.is_empty()).take(HEADER_WORDS)
}

/// The same without the `<daemon.info>` that FreeBSD's syslogd can write before the host.
#[inline]
fn words_from_host(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).skip_while(|word| matches!(word, [b'<', inside @ .., b'>'] if inside.contains(&b'.')))
}

/// `name[123]:` or `[123]`.
#[inline]
fn tag(word: &[u8]) -> Option<(&[u8], Tid)> {
    let inner = word.strip_suffix(b"]:").or_else(|| word.strip_suffix(b"]").filter(|_| word[0] == b'['))?;
    let open = inner.iter().rposition(|&byte| byte == b'[')?;
    Some((&inner[..open], thread_id(&inner[open + 1..])?))
}

/// The first `[name]` or `name:` among a message's words, or else its first word that is no level, up to any digit. That
/// is often its program's or its logger's.
pub fn writer_tag(message: &[u8]) -> Option<&[u8]> {
    let mut names = words(message)
        .filter_map(|word| word.strip_suffix(b":").or_else(|| word.strip_prefix(b"[")?.strip_suffix(b"]")));
    let is_name = |word: &&[u8]| {
        let value = word.rsplit(|&byte| byte == b'=').next().unwrap_or(word);
        word.iter().any(u8::is_ascii_alphabetic) && !is_level(value)
    };
    names
        .find(|name| !is_level(name))
        .or_else(|| words(message).filter_map(|word| word.split(u8::is_ascii_digit).next()).find(is_name))
}

pub fn is_level(word: &[u8]) -> bool {
    LEVELS.iter().any(|level| word.eq_ignore_ascii_case(level.as_bytes()))
}

/// `daemon.info`, which BusyBox writes after the host.
fn is_priority(word: &[u8]) -> bool {
    const FACILITIES: [&str; 9] =
        ["kern", "user", "daemon", "auth", "syslog", "cron", "mail", "local", "ftp"];
    let mut parts = word.splitn(2, |&byte| byte == b'.');
    parts.next().is_some_and(|it| FACILITIES.iter().any(|name| it.starts_with(name.as_bytes())))
        && parts.next().is_some_and(is_level)
}

pub fn can_be_host(word: &[u8]) -> bool {
    word.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte)) && !is_level(word)
}

pub fn is_address(word: &[u8]) -> bool {
    str::from_utf8(word).is_ok_and(|word| word.parse::<IpAddr>().is_ok())
}

impl Header {
    /// Guesses the header from a message's words, for the headers that the stamp's format does not reveal.
    pub fn of(message: &[u8]) -> Self {
        let mut words = words_from_host(message);
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let is_tag = second == b"kernel:" || tag(second).is_some_and(|(name, _)| !name.is_empty());
        let by_shape = [Self::Logcat, Self::Libvirt, Self::PerfTrace, Self::Timehist];
        if let Some(header) = by_shape.into_iter().find(|header| header.origin(message).tid().is_some()) {
            header
        } else if (is_tag || is_priority(second)) && (can_be_host(first) || is_address(first)) {
            Self::Syslog
        } else if first == b"systemd[1]:" || matches!((first, second), (b"stdout" | b"stderr", b"F" | b"P")) {
            Self::Collected
        } else if tag(first).is_some() {
            Self::Tagged
        } else if bunyan_host(message).is_some() {
            Self::Bunyan
        } else {
            Self::Free
        }
    }

    /// Likewise after a stamp that is written as syslog and the journal write theirs, which makes fewer words enough.
    pub fn after_syslog_stamp(message: &[u8]) -> Self {
        // `GET /cart:` has the same shape.
        let is_name = |word: &[u8]| {
            word.first().is_some_and(u8::is_ascii_alphanumeric)
                && word.iter().any(u8::is_ascii_lowercase)
                && !is_level(word)
        };
        let is_program = |word: &[u8]| {
            let name = word.strip_suffix(b":").filter(|name| is_name(name));
            name.is_some_and(|name| name.split(|&byte| byte == b'/').all(can_be_host))
        };
        let mut words = words_from_host(message);
        match (Self::of(message), words.next(), words.next()) {
            (Self::Tagged, ..) => Self::Collected,
            (Self::Free, Some(host), Some(tag)) if is_name(host) && can_be_host(host) && is_program(tag) => {
                Self::Syslog
            }
            (header, ..) => header,
        }
    }

    /// Whether the process that a line names did not take its stamp.
    pub fn is_relayed(self) -> bool {
        matches!(self, Self::Collected | Self::Syslog | Self::Rfc5424 | Self::Strace)
    }

    #[inline]
    pub fn host(self, message: &[u8]) -> Option<&[u8]> {
        match self {
            Self::Syslog | Self::Rfc5424 => words_from_host(message).next().filter(|&host| host != b"-"),
            Self::Bunyan => bunyan_host(message),
            _ => None,
        }
    }

    /// Whether the journal had the line from the kernel's audit system.
    pub fn is_audit(self, message: &[u8]) -> bool {
        let is_its_tag =
            |word: &[u8]| word == b"audit:" || tag(word).is_some_and(|(name, _)| name == b"audit");
        self == Self::Syslog && words(message).nth(1).is_some_and(is_its_tag)
    }

    /// `message` is a record's first line, without the stamp.
    #[inline]
    pub fn origin(self, message: &[u8]) -> Origin<'_> {
        let mut origin = Origin::default();
        let mut words = words(message);
        match self {
            Self::Glog => {
                let id = words.nth(1).and_then(thread_id);
                // Go has no thread ids, so klog and Go's glog print the process's.
                let is_go = words.next().is_some_and(|place| memchr::memmem::find(place, b".go:").is_some());
                *if is_go { &mut origin.pid } else { &mut origin.thread } = id;
            }
            Self::Logcat => return logcat::header(message).map_or(origin, |(origin, _)| origin),
            Self::Chromium => {
                let inside = message.split(|&byte| byte == b'[').nth(1).unwrap_or_default();
                let mut ids = inside.split(|&byte| byte == b':').take(2).map(thread_id);
                origin.pid = ids.next().flatten();
                origin.thread = origin.pid.and(ids.next().flatten());
            }
            Self::Qemu => origin.thread = words.next().and_then(|id| thread_id(id.strip_suffix(b"@")?)),
            Self::Libvirt => {
                if let [Some([id @ .., b':']), Some(level), Some(b":")] = [(); 3].map(|()| words.next()) {
                    origin.thread = thread_id(id).filter(|_| is_level(level));
                }
            }
            Self::PerfTrace => return perf_trace(message).unwrap_or(origin),
            Self::Timehist => return timehist(message).unwrap_or(origin),
            Self::Strace => {
                let id = words.find(|&word| word != b"[pid");
                origin.thread = id.and_then(|id| thread_id(id.strip_suffix(b"]").unwrap_or(id)));
            }
            Self::Rfc5424 => (origin.comm, origin.pid) = (words.nth(1), words.next().and_then(thread_id)),
            Self::Free | Self::Tagged | Self::Collected | Self::Bunyan | Self::Syslog => {
                for (index, word) in words.enumerate() {
                    match (tag(word), word) {
                        (Some((b"", _)), _) if index > 0 => {}
                        (Some((name, pid)), _) => {
                            (origin.comm, origin.pid) =
                                (Some(name).filter(|name| !name.is_empty()), Some(pid));
                            break;
                        }
                        // nginx's `pid#tid:`.
                        (None, [name @ .., b':']) if !is_level(name) => {
                            if let Some(at) = name.iter().position(|&byte| byte == b'#') {
                                (origin.pid, origin.thread) =
                                    (thread_id(&name[..at]), thread_id(&name[at + 1..]));
                            }
                            break;
                        }
                        _ => {}
                    }
                }
                origin.thread = origin.thread.or_else(|| keyed_thread(message));
            }
        }
        origin
    }

    pub fn level(self, message: &[u8]) -> Option<&[u8]> {
        match self {
            Self::Glog => words(message).next(),
            Self::Logcat => logcat::header(message).map(|(_, level)| level),
            Self::Libvirt => words(message).nth(1).filter(|word| is_level(word)),
            Self::Strace | Self::Qemu | Self::PerfTrace | Self::Timehist => None,
            Self::Free
            | Self::Chromium
            | Self::Tagged
            | Self::Collected
            | Self::Bunyan
            | Self::Syslog
            | Self::Rfc5424 => {
                // A level in lower case is a level only as the first word, in brackets or after a key.
                let mut names = words(message).enumerate().flat_map(|(index, word)| {
                    let marked = index == 0 || word.ends_with(b"]") || word.starts_with(b"level=");
                    let names = word.split(|byte| !byte.is_ascii_alphanumeric() && !b"./_".contains(byte));
                    names.filter(move |name| marked || name.iter().all(u8::is_ascii_uppercase))
                });
                names.find(|name| is_level(name))
            }
        }
    }
}

/// Whether `text` starts like `openat(` or `sched:sched_switch(`.
pub fn is_call(text: &[u8]) -> bool {
    let mut rest = Cursor(text);
    !rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(byte)).is_empty()
        && rest.peek() == b'('
}

/// From `name/pid on host:` or `(pid on host):`.
fn bunyan_host(message: &[u8]) -> Option<&[u8]> {
    let mut words = words(message).peekable();
    let process = std::iter::from_fn(|| words.next_if(|&word| word != b"on")).last()?;
    thread_id(process.rsplit(|byte| b"/(".contains(byte)).next().filter(|id| id.len() < process.len())?)?;
    let host = words.nth(1)?.strip_suffix(b":")?;
    Some(host.strip_suffix(b")").unwrap_or(host)).filter(|host| can_be_host(host))
}

fn perf_trace(message: &[u8]) -> Option<Origin<'_>> {
    let mut text = Cursor(message);
    let has_duration = text.attempt(|text| {
        let _ = (text.one_of(b"(")?, text.take_while(|byte| b" .0123456789".contains(byte)));
        text.any_of(&["ms): ", "): "])
    });
    // A thread's name has 15 bytes at most, and may hold spaces and slashes.
    memchr::memchr_iter(b'/', &text.0[..text.0.len().min(16)]).find_map(|slash| {
        let mut rest = Cursor(&text.0[slash + 1..]);
        let (thread, ()) = (thread_id(rest.digits())?, rest.gap()?);
        let origin = Origin { comm: Some(&text.0[..slash]), pid: None, thread: Some(thread) };
        (has_duration.is_some() || is_call(rest.0)).then_some(origin)
    })
}

fn timehist(message: &[u8]) -> Option<Origin<'_>> {
    let mut text = Cursor(message);
    let _ = (text.any_of(&["[0"])?, text.number(3, 3)?, text.one_of(b"]")?, text.gap()?);
    let (name, _) = (text.take_while(|&byte| byte != b'['), text.one_of(b"[")?);
    let thread = thread_id(text.digits())?;
    let pid = text.one_of(b"/").and_then(|_| thread_id(text.digits()));
    text.one_of(b"]").map(|_| Origin { comm: Some(name), pid, thread: Some(thread) })
}

/// `tid=123`.
#[inline]
fn keyed_thread(message: &[u8]) -> Option<Tid> {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("tid="));
    let at = KEY.find_iter(message).find(|&at| at == 0 || b" \t[(,".contains(&message[at - 1]))?;
    thread_id(Cursor(&message[at + KEY.needle().len()..]).take_while(u8::is_ascii_alphanumeric))
}
