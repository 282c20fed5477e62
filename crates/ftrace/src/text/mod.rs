//! Kernel traces as text: the kernel's `trace` and `trace_pipe`, Android's systrace, and what
//! `trace-cmd report` and `perf script` print.

mod claims;
mod columns;
mod fields;
mod ftrace_line;
mod graph_line;
mod instances;
mod line;
mod parse;
mod perf_line;
mod perf_sample;
mod plain;
mod spellings;
mod survey;
mod systrace;

use std::borrow::Cow;
use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use syncline_clock::Stamp;
use syncline_event::{
    About, Block, Event, Frame, IrqContext, KindId, Loss, Place, ReadError, Record, Source, Tid, Value,
    read_at,
};

use line::{Layout, Line};
use survey::{Survey, kind_named};
pub use systrace::is_page;

/// The events of a text, as one stream. Its clock is unknown, unless perf's header names it.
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

/// Whether a file that starts with `head` is such a text. See also [`is_page`].
pub fn recognises_text(head: &[u8]) -> bool {
    let (text, mut events, mut others, mut layout) = (plain::head(head), 0, 0, None);
    let mut only_perfs_header = false;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match Line::parse(without_ending(line), layout) {
            Line::Comment(comment) if comment.starts_with(b"tracer:") => return true,
            Line::Comment(comment) => only_perfs_header |= comment.starts_with(b"captured on"),
            Line::CpuCount { of_named_file: false, .. } if line.starts_with(b"cpus=") && others == 0 => {
                events += 1
            }
            Line::Ignored if line.starts_with(b"CPU ") => events += 1,
            // `perf script --show-task-events` starts with hundreds of these.
            Line::Ignored if memchr::memmem::find(line, b"PERF_RECORD_").is_some() => events += 1,
            Line::Event(event) => (events, layout) = (events + 1, Some(event.layout)),
            Line::UntimedCall => (events, layout) = (events + 1, Some(Layout::Graph)),
            Line::Continuation => only_perfs_header = false,
            Line::Unknown => others += 1,
            _ => {}
        }
    }
    (events > 0 || only_perfs_header) && events >= others
}

impl FtraceText {
    /// Reads the whole text once, to learn its kinds of event.
    pub fn open(path: &Path, file: File) -> Result<Self, ReadError> {
        let file = plain::file(file).map_err(|error| ReadError::new(path, Place::File, error))?;
        let survey = Survey::of(BufReader::with_capacity(Block::TYPICAL_BYTES, &file));
        let mut survey = survey.map_err(|(place, cause)| ReadError::new(path, place, cause))?;
        Ok(Self { about: survey.about(), path: path.to_owned(), file, survey })
    }

    fn is_from_perf(&self) -> bool {
        self.survey.layout == Some(Layout::PerfScript)
    }

    fn line_of<'a>(&self, event: Event<'a>) -> Option<line::EventLine<'a>> {
        let (before, text) = event.bytes.split_at_checked(event.record.payload.start as usize)?;
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let end = before.len() + memchr::memchr(b'\n', text).unwrap_or(text.len());
        match self.survey.layout?.parse(without_ending(&event.bytes[start..end]))? {
            Line::Event(line) => Some(line),
            _ => None,
        }
    }

    fn parse_lines(&self, block: &mut Block) -> Option<()> {
        let (mut name, mut start, mut in_event) = (Vec::new(), 0, false);
        for end in memchr::memchr_iter(b'\n', &block.bytes).chain([block.bytes.len()]) {
            let line = without_ending(&block.bytes[start..end]);
            let line_end = (start + line.len()) as u32;
            let parsed = Line::parse(line, self.survey.layout);
            match (&parsed, block.records.last_mut()) {
                (Line::Event(event), _) => {
                    let (kind, text) = event.name_and_text();
                    let text_start = (text.as_ptr().addr() - block.bytes.as_ptr().addr()) as u32;
                    block.records.push(Record {
                        stamp: match event.stamp {
                            Some(stamp) => Some(Stamp::new(stamp.value)?),
                            None => None,
                        },
                        kind: kind_named(&self.survey.kind_by_name, kind, &mut name)?,
                        cpu: event.cpu,
                        tid: event.tid,
                        payload: text_start..text_start + text.len() as u32,
                    });
                }
                (Line::Continuation, Some(record)) if in_event => record.payload.end = line_end,
                (&Line::Lost { cpu, count }, _) => {
                    let position = block.records.len();
                    block.losses.push(Loss { cpu, after: None, before: None, position, count });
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
        let Some(grammar) = &self.survey.grammars[event.record.kind as usize] else {
            return perf_sample::field(event.payload(), index).unwrap_or(Value::Null);
        };
        let found = grammar.scan(event.payload(), |found| {
            if found.name == name.as_bytes() { ControlFlow::Break(found) } else { ControlFlow::Continue(()) }
        });
        found.map_or(Value::Null, |found| found.value())
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let (names, mut seen) = (&self.kind(event).fields, [false; crate::limits::TEXT_FIELDS]);
        let Some(grammar) = &self.survey.grammars[event.record.kind as usize] else {
            let values = names
                .iter()
                .enumerate()
                .filter_map(|(index, name)| Some((name, perf_sample::field(event.payload(), index)?)));
            return values.for_each(|(name, value)| visit(name, value));
        };
        grammar.scan(event.payload(), |found| {
            if let Some(index) = names.iter().position(|name| name.as_bytes() == found.name)
                && !std::mem::replace(&mut seen[index], true)
            {
                visit(&names[index], found.value());
            }
            ControlFlow::<()>::Continue(())
        });
    }

    fn shows_bare_hex(&self, kind: KindId, index: usize) -> bool {
        let name = &self.about.kinds[kind as usize].fields[index];
        self.survey.grammars[kind as usize]
            .as_ref()
            .map_or(name == "ip", |grammar| grammar.has_bare_hex(name))
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        if self.survey.grammars[event.record.kind as usize].is_none() {
            return perf_sample::write_text(event.payload(), out);
        }
        // In perf's text, the further lines are the call chain.
        let most = if self.is_from_perf() { 1 } else { usize::MAX };
        for (index, line) in event.payload().split(|&byte| byte == b'\n').take(most).enumerate() {
            out.extend((index > 0).then_some(b'\n'));
            out.extend_from_slice(without_ending(line));
        }
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        let own = self.line_of(event).and_then(|line| line.comm).map(String::from_utf8_lossy);
        own.or_else(|| self.thread_name(event.record.tid?).map(Cow::Borrowed))
    }

    fn irq_context(&self, event: Event<'_>) -> Option<IrqContext> {
        self.line_of(event)?.flags.context
    }

    fn stack<'a>(&'a self, event: Event<'a>) -> Vec<Frame<'a>> {
        if self.is_from_perf() { perf_sample::call_chain(event.payload()).collect() } else { Vec::new() }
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
