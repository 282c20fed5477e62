//! ftrace's text: the kernel's `trace` and `trace_pipe`, and what `trace-cmd report` prints.

mod fields;
mod line;
mod spellings;
mod survey;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use syncline_clock::Stamp;
use syncline_event::{About, Block, Event, Loss, Place, ReadError, Record, Source, Tid, Value, read_at};

use line::{EventLine, Line};
use survey::{Survey, kind_named};

/// What ftrace prints for a thread whose name it no longer has.
const UNNAMED: &[u8] = b"<...>";

/// The events of a text, as one stream. Its clock is unknown: the text does not name it.
///
/// ```
/// use std::io::Write;
/// use syncline_event::{Block, Source};
/// use syncline_ftrace::FtraceText;
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let mut file = tempfile::tempfile()?;
/// writeln!(file, "<idle>-0 [001] d..1. 12.000345: write_msr: 6e0, value ff")?;
/// let trace = FtraceText::open("trace".as_ref(), file)?;
///
/// let mut block = Block::default();
/// trace.read_block(0, &mut block)?;
/// let event = block.event(0);
/// assert_eq!(event.record.stamp.unwrap().get(), 12_000_345_000);
/// assert_eq!(trace.integer(event, trace.kind(event).field_index("val").unwrap()), Some(255));
/// # Ok(()) }
/// ```
pub struct FtraceText {
    about: About,
    path: PathBuf,
    file: File,
    survey: Survey,
}

/// Whether a file that starts with `head` is ftrace text.
pub fn recognises_text(head: &[u8]) -> bool {
    let (mut text, mut events, mut others) = (Vec::new(), 0, 0);
    // Reading from memory cannot fail.
    let _ = decoded(head).read_to_end(&mut text);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match Line::parse(without_ending(line)) {
            Line::Tracer(_) => return true,
            Line::CpuCount { of_named_file: false, .. } if line.starts_with(b"cpus=") && others == 0 => {
                events += 1
            }
            Line::Ignored if line.starts_with(b"CPU ") => events += 1,
            Line::Event(_) => events += 1,
            Line::Unknown => others += 1,
            _ => {}
        }
    }
    events > 0 && events >= others
}

impl FtraceText {
    /// Reads the whole text once, to learn its kinds of event.
    pub fn open(path: &Path, file: File) -> Result<Self, ReadError> {
        let file = without_byte_order_mark(file).map_err(|error| ReadError::new(path, Place::File, error))?;
        let survey = Survey::of(BufReader::with_capacity(Block::TYPICAL_BYTES, &file));
        let mut survey = survey.map_err(|(place, cause)| ReadError::new(path, place, cause))?;
        Ok(Self { about: survey.about(), path: path.to_owned(), file, survey })
    }

    fn parse_lines(&self, block: &mut Block) -> Option<()> {
        let (mut name, mut start, mut in_event) = (Vec::new(), 0, false);
        for end in memchr::memchr_iter(b'\n', &block.bytes).chain([block.bytes.len()]) {
            let line = without_ending(&block.bytes[start..end]);
            let line_end = (start + line.len()) as u32;
            let parsed = Line::parse(line);
            match (&parsed, block.records.last_mut()) {
                (Line::Event(event), _) => {
                    let (kind, text) = event.name_and_text();
                    let text_start = (text.as_ptr().addr() - block.bytes.as_ptr().addr()) as u32;
                    block.records.push(Record {
                        stamp: Some(Stamp::new(event.stamp)?),
                        kind: kind_named(&self.survey.kind_by_name, kind, &mut name)?,
                        cpu: Some(event.cpu),
                        tid: Some(event.tid),
                        payload: text_start..text_start + text.len() as u32,
                    });
                }
                (Line::Continuation, Some(record)) if in_event => record.payload.end = line_end,
                (&Line::Lost { cpu, count }, _) => {
                    let position = block.records.len();
                    block.losses.push(Loss { cpu: Some(cpu), after: None, before: None, position, count });
                }
                _ => {}
            }
            in_event = matches!(parsed, Line::Event(_)) || in_event && matches!(parsed, Line::Continuation);
            start = end + 1;
        }
        Some(())
    }
}

impl Source for FtraceText {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.survey.borders.len() - 1
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let (start, end) = (self.survey.borders[index], self.survey.borders[index + 1]);
        let fault = |cause: &dyn std::fmt::Display| ReadError::new(&self.path, Place::Byte(start), cause);
        block.reset(0);
        block.bytes.resize((end - start) as usize, 0);
        read_at(&self.file, &mut block.bytes, start).map_err(|error| fault(&error))?;
        self.parse_lines(block).ok_or_else(|| fault(&"the file changed while it was being read"))
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        let Some(name) = self.kind(event).fields.get(index) else { return Value::Null };
        let found = self.survey.grammars[event.record.kind as usize].scan(event.payload(), |found| {
            if found.name == name.as_bytes() { ControlFlow::Break(found) } else { ControlFlow::Continue(()) }
        });
        found.map_or(Value::Null, |found| found.value())
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let (names, mut seen) = (&self.kind(event).fields, [false; crate::limits::TEXT_FIELDS]);
        self.survey.grammars[event.record.kind as usize].scan(event.payload(), |found| {
            if let Some(index) = names.iter().position(|name| name.as_bytes() == found.name)
                && !std::mem::replace(&mut seen[index], true)
            {
                visit(&names[index], found.value());
            }
            ControlFlow::<()>::Continue(())
        });
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        for (index, line) in event.payload().split(|&byte| byte == b'\n').enumerate() {
            out.extend((index > 0).then_some(b'\n'));
            out.extend_from_slice(without_ending(line));
        }
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        let before = event.bytes.get(..event.record.payload.start as usize)?;
        let line = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        match EventLine::parse(line).filter(|line| line.comm != UNNAMED) {
            Some(line) => Some(String::from_utf8_lossy(line.comm)),
            None => self.thread_name(event.record.tid?).map(Cow::Borrowed),
        }
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        self.survey.thread_names.get(&tid).map(String::as_str)
    }

    fn process_of(&self, tid: Tid) -> Option<Tid> {
        self.survey.processes.get(&tid).copied()
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.iter().rev().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()]
}

fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Blocks are read by position, so a file that needs decoding is first copied, as UTF-8.
fn without_byte_order_mark(mut file: File) -> io::Result<File> {
    let mut first = [0];
    file.read_at(&mut first, 0)?;
    file.rewind()?;
    if first[0].is_ascii() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut decoded(file), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}
