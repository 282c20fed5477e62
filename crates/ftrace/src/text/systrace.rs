//! The ftrace text inside a page that Android's systrace wrote.

use std::io::{self, BufRead, Read, Write};

use crate::limits;

/// Whether a file that starts with `head` is a web page, which may hold a trace far from its start.
pub fn is_page(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let starts = |mark: &[u8]| head.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark));
    starts(b"<!doctype html") || starts(b"<html")
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Markup,
    /// It may be a list of processes, or JSON.
    Undecided,
    Trace,
    /// Until 2014 the trace was a JavaScript string, whose lines end in `\n\`.
    Quoted,
}

/// Copies the page's trace. Other lines are left empty, so that each keeps its number.
pub(super) fn extract_from_page(mut page: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    let (mut section, mut found, mut line) = (Section::Markup, false, Vec::new());
    // A script's line can be far longer than a trace's, and then comes in pieces.
    while (&mut page).take(limits::LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        let text = line.trim_ascii();
        if section == Section::Undecided && !text.is_empty() && text != b"TRACE:" {
            section = if text.starts_with(b"#") || super::recognises_text(text) {
                Section::Trace
            } else {
                Section::Markup
            };
        }
        let mut kept = if line.ends_with(b"\n") { &b"\n"[..] } else { b"" };
        match section {
            Section::Markup if text.starts_with(b"<script class=\"trace-data\"") => {
                section = Section::Undecided
            }
            Section::Markup if text == b"var linuxPerfData = \"\\" => section = Section::Quoted,
            Section::Markup | Section::Undecided => {}
            Section::Trace => match line.trim_ascii_end().strip_suffix(b"</script>") {
                Some(last) => {
                    section = Section::Markup;
                    out.write_all(last.trim_ascii_end())?;
                }
                None => kept = &line,
            },
            Section::Quoted => match line.trim_ascii_end().strip_suffix(b"\\n\\") {
                Some(text) => out.write_all(text)?,
                None => {
                    section = Section::Markup;
                    let last = line.trim_ascii_end().strip_suffix(b"\";").unwrap_or_default();
                    out.write_all(last.strip_suffix(b"\\n").unwrap_or(last))?;
                }
            },
        }
        found |= matches!(section, Section::Trace | Section::Quoted);
        out.write_all(kept)?;
        line.clear();
    }
    if found { Ok(()) } else { Err(io::Error::other("it is a web page that holds no ftrace text")) }
}
