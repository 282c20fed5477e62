//! Recognises which program wrote a log, from the words around its stamps.

use super::seen::Seen;
use crate::header::{Header, is_call};
use crate::layout::Layout;
use crate::notation::Notation;
use crate::origin::thread_id;
use crate::spelling::Spelling;
use crate::starts::priority_length;

/// How many lines are examined.
const LINES: usize = 200;

pub fn of(layout: &Layout, seen: &[Seen]) -> Header {
    let headers: Vec<Header> = seen.iter().take(LINES).map(|seen| of_line(layout, seen)).collect();
    let share = |header| headers.iter().filter(|&&other| other == header).count();
    let is_tagged = |header| matches!(header, Header::Tagged | Header::Collected);
    // Only a collector's file has systemd's own lines among a program's.
    if share(Header::Collected) > 0 && 2 * headers.iter().filter(|&&it| is_tagged(it)).count() > headers.len()
    {
        return Header::Collected;
    }
    let common =
        headers.iter().copied().find(|&header| header != Header::Free && share(header) * 2 > headers.len());
    // strace names no thread while there is only one.
    common.unwrap_or(if share(Header::Strace) > 0 { Header::Strace } else { Header::Free })
}

fn of_line(layout: &Layout, seen: &Seen) -> Header {
    let (before, after) = (seen.before(), seen.after());
    let after = after.strip_prefix(b":").unwrap_or(after).trim_ascii_start();
    let pid_first = before.starts_with(b"[pid ") || thread_id(before.trim_ascii()).is_some();
    match layout.notation {
        Notation::Known(Spelling::Glog) => Header::Glog,
        Notation::Known(Spelling::Chromium) => Header::Chromium,
        _ if before.strip_suffix(b"@").and_then(thread_id).is_some() => Header::Qemu,
        _ if priority_length(before) > 0 && before.ends_with(b">1 ") => Header::Rfc5424,
        _ if pid_first && is_call(after) => Header::Strace,
        _ if before.len() == priority_length(before) && is_syslog_stamp(layout, seen) => {
            Header::after_syslog_stamp(after)
        }
        _ if matches!(before[priority_length(before)..].trim_ascii_end(), b"" | b"[") => Header::of(after),
        _ => Header::Free,
    }
}

/// `Jun  7 08:09:10`, or rsyslog's `2023-06-07T08:09:10.123456+02:00`.
fn is_syslog_stamp(layout: &Layout, seen: &Seen) -> bool {
    let marks = [10, 19, 26, 29].map(|index| seen.stamp_text().get(index));
    layout.notation == Notation::Known(Spelling::Syslog)
        || matches!(marks, [Some(b'T'), Some(b'.'), Some(b'+' | b'-'), Some(b':')])
}
