//! Forwards the complete lines of a log, and watches for the line that ends the recording.

use std::time::Duration;

use regex::bytes::Regex;

use super::Result;
use super::connection::Output;
use super::sink::Sink;
use crate::protocol::{Plan, Report, Stream};

/// A flight recorder keeps logs this much longer than events, to allow for the time that stopping takes.
const MARGIN: Duration = Duration::from_secs(5);
/// A longer line is passed on in pieces.
const MOST_LINE_BYTES: usize = 1 << 20;
const MOST_QUOTED_CHARACTERS: usize = 200;

pub struct Lines {
    sink: Sink,
    name: String,
    is_journal: bool,
    /// Set to `None` after it has matched.
    stop_on: Option<Regex>,
    output: Output,
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn new(stream: Stream, name: &str, plan: &Plan, output: &Output) -> Result<Self> {
        Ok(Self {
            sink: Sink::new(stream, plan.backlog(MARGIN), output),
            name: name.to_owned(),
            is_journal: stream == Stream::Journal,
            stop_on: plan
                .stop_on
                .as_deref()
                .map(Regex::new)
                .transpose()
                .map_err(|error| error.to_string())?,
            output: output.clone(),
            unfinished: Vec::new(),
        })
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.unfinished.extend_from_slice(bytes);
        let whole = match self.unfinished.iter().rposition(|&byte| byte == b'\n') {
            Some(last) => last + 1,
            None if self.unfinished.len() > MOST_LINE_BYTES => self.unfinished.len(),
            None => return,
        };
        let lines = &self.unfinished[..whole];
        if let Some(line) =
            self.stop_on.as_ref().and_then(|pattern| matching(pattern, lines, self.is_journal))
        {
            let line: String = line.chars().take(MOST_QUOTED_CHARACTERS).collect();
            self.output.send(&Report::Trigger(format!("{} has the line `{line}`", self.name)), &[]);
            self.stop_on = None;
        }
        self.sink.put(lines);
        self.unfinished.drain(..whole);
    }

    /// Ends the last line of a file that will not grow any more.
    pub fn end_line(&mut self) {
        if !self.unfinished.is_empty() {
            self.add(b"\n");
        }
    }
}

/// The first line that matches. Of a journal's entry, only the message counts.
fn matching(pattern: &Regex, lines: &[u8], is_journal: bool) -> Option<String> {
    let test = |text: &[u8]| pattern.is_match(text).then(|| String::from_utf8_lossy(text).into_owned());
    lines.split_inclusive(|&byte| byte == b'\n').find_map(|line| match is_journal {
        true => test(&journal_message(line)?),
        false => test(line.trim_ascii_end()),
    })
}

/// The journal writes a message that has control characters, such as colours, as a list of bytes.
fn journal_message(entry: &[u8]) -> Option<Vec<u8>> {
    match serde_json::from_slice::<serde_json::Value>(entry).ok()?.get_mut("MESSAGE")?.take() {
        serde_json::Value::String(text) => Some(text.into()),
        bytes => serde_json::from_value(bytes).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_sees_one_line_or_one_message() {
        let pattern = Regex::new("^slow$").unwrap();
        assert_eq!(matching(&pattern, b"not slow\r\nslow\r\n", false).as_deref(), Some("slow"));
        assert_eq!(matching(&pattern, b"{\"UNIT\":\"slow\",\"MESSAGE\":\"fine\"}\n", true), None);
        assert_eq!(matching(&pattern, b"{\"MESSAGE\":\"slow\"}\n", true).as_deref(), Some("slow"));
        let coloured = br#"{"MESSAGE":[27,91,49,109,115,108,111,119]}"#;
        assert_eq!(matching(&Regex::new("slow").unwrap(), coloured, true).as_deref(), Some("\x1b[1mslow"));
    }
}
