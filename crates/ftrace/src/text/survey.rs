//! The one pass over a text that opening it takes: for its kinds, its threads and where blocks start.

use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::text::{counted, grouped};
use syncline_event::{About, Block, Clock, Domain, EventKind, Format, KindId, Place, Rounding, Tid};

use super::fields::Grammar;
use super::line::{EventLine, Flags, Line};
use super::{UNNAMED, without_ending};
use crate::{clock, limits};

#[derive(Default)]
pub(super) struct Survey {
    /// Where each block starts, and then where the last ends.
    pub borders: Vec<u64>,
    pub kind_by_name: FxHashMap<Vec<u8>, KindId>,
    pub grammars: Vec<Grammar>,
    pub thread_names: FxHashMap<Tid, String>,
    pub processes: FxHashMap<Tid, Tid>,
    kinds: Vec<EventKind>,
    name: Vec<u8>,
    cpus: Option<u32>,
    files: usize,
    /// Set by the first event: the coarsest step of the stamps, or `None` for ticks.
    step: Option<Option<u64>>,
    /// What holds of any line.
    flags: Flags,
    is_call_graph: bool,
    unknown_lines: u64,
    first_unknown_line: u64,
    ends_inside_line: bool,
}

impl Survey {
    pub fn of(mut input: impl BufRead) -> Result<Self, (Place, String)> {
        let mut survey = Self { borders: vec![0], ..Self::default() };
        let (mut line, mut offset, mut block_bytes) = (Vec::new(), 0, 0);
        for number in 1.. {
            let fault = |cause: String| (Place::Line(number), cause);
            line.clear();
            let mut limited = (&mut input).take(limits::LINE_BYTES as u64 + 1);
            match limited.read_until(b'\n', &mut line).map_err(|error| fault(error.to_string()))? {
                0 => break,
                1..=limits::LINE_BYTES => {}
                _ => {
                    return Err(fault(format!(
                        "it is longer than the limit of {} bytes",
                        grouped(limits::LINE_BYTES as u64)
                    )));
                }
            }
            let parsed = Line::parse(without_ending(&line));
            // A stack's frames stay with their event, within reason.
            let full =
                if matches!(parsed, Line::Continuation) { limits::LINE_BYTES } else { Block::TYPICAL_BYTES };
            if block_bytes >= full {
                survey.borders.push(offset);
                block_bytes = 0;
            }
            survey.ends_inside_line = !line.ends_with(b"\n") && !matches!(parsed, Line::Ignored);
            survey.note(&parsed, number).map_err(fault)?;
            (offset, block_bytes) = (offset + line.len() as u64, block_bytes + line.len());
        }
        survey.borders.push(offset);
        survey.refusal().map_or(Ok(survey), |cause| Err((Place::File, cause.to_owned())))
    }

    pub fn about(&mut self) -> About {
        let step = self.step.unwrap_or(Some(1));
        // The kernel and trace-cmd round to the nearest microsecond; older versions cut.
        let rounding = if step > Some(1) { Rounding::Either } else { Rounding::Down };
        let clock = Clock { resolution: step.unwrap_or(1), rounding, ..clock::unnamed(step.is_none()) };
        let mut about = About::new(Format::FtraceText, Domain::Kernel, clock);
        about.machine.cpus = self.cpus;
        about.kinds = std::mem::take(&mut self.kinds);
        if self.unknown_lines > 0 {
            let (lines, first) = (counted(self.unknown_lines, "line"), self.first_unknown_line);
            about.notices.push(format!("Skipped {lines} that held no event, starting with line {first}."));
        }
        if self.ends_inside_line {
            about.notices.push("The last line has no end, so the file may have been cut short.".to_owned());
        }
        about
    }

    fn refusal(&self) -> Option<&'static str> {
        match self.step {
            _ if self.files > 1 => Some(
                "this is trace-cmd's report of several files, whose machines and clocks it mixes; \
                 give those files instead, or a report of each",
            ),
            _ if self.flags.touch_stamp && !self.flags.have_last => Some(
                "its flags run into its stamps, so it does not show where a stamp begins; \
                 give the trace.dat instead, or a report without -l and -R",
            ),
            None if self.is_call_graph => Some(
                "this is the function_graph tracer's text, which does not have a stamp and a thread \
                 on each line; record it with trace-cmd instead",
            ),
            None if self.unknown_lines > 0 => {
                Some("no line has a thread, a CPU and a stamp; print the trace with the option context-info")
            }
            _ => None,
        }
    }

    fn note(&mut self, line: &Line, number: u64) -> Result<(), String> {
        match *line {
            Line::Event(ref event) => {
                if self.step.is_none() {
                    // What came before is a title.
                    self.unknown_lines = 0;
                }
                self.note_stamp(event)?;
                self.note_thread(event);
                self.note_kind(event)?;
            }
            Line::CpuCount { count, of_named_file } => {
                self.cpus = Some(count).filter(|&count| u64::from(count) <= limits::CPUS);
                self.files += usize::from(of_named_file && self.step.is_none());
            }
            Line::Tracer(name) => self.is_call_graph = name == b"function_graph",
            Line::Continuation if self.step.is_some() => {}
            Line::Unknown | Line::Continuation => {
                if self.unknown_lines == 0 {
                    self.first_unknown_line = number;
                }
                self.unknown_lines += 1;
            }
            Line::Lost { .. } | Line::Ignored => {}
        }
        Ok(())
    }

    fn note_stamp(&mut self, event: &EventLine) -> Result<(), String> {
        let step = self.step.get_or_insert(event.step);
        if step.is_some() != event.step.is_some() {
            return Err(
                "some stamps are in seconds and others in ticks; save each buffer's events apart".to_owned()
            );
        }
        *step = event.step.max(*step);
        self.flags.touch_stamp |= event.flags.touch_stamp;
        self.flags.have_last |= event.flags.have_last;
        if u64::from(event.cpu) > limits::CPUS {
            return Err(format!("its CPU passes the limit of {}", limits::CPUS));
        }
        Stamp::new(event.stamp).map(drop).ok_or_else(|| "its stamp is one that no clock shows".to_owned())
    }

    fn note_thread(&mut self, event: &EventLine) {
        let known = self.thread_names.get(&event.tid).map(String::as_bytes);
        if event.comm != UNNAMED && known != Some(event.comm) {
            self.thread_names.insert(event.tid, String::from_utf8_lossy(event.comm).into_owned());
        }
        self.processes.extend(event.tgid.map(|tgid| (event.tid, tgid)));
    }

    fn note_kind(&mut self, event: &EventLine) -> Result<(), String> {
        let (name, text) = event.name_and_text();
        let kind = match kind_named(&self.kind_by_name, name, &mut self.name) {
            Some(kind) => kind as usize,
            None => self.add_kind()?,
        };
        let (fields, mut next) = (&mut self.kinds[kind].fields, 0);
        self.grammars[kind].scan(text, |found| {
            // Fields nearly always come in the same order.
            let is_found = |field: &String| field.as_bytes() == found.name;
            if !fields.get(next).is_some_and(is_found)
                && !fields.iter().any(is_found)
                && fields.len() < limits::TEXT_FIELDS
            {
                fields.push(String::from_utf8_lossy(found.name).into_owned());
            }
            next += 1;
            ControlFlow::<()>::Continue(())
        });
        Ok(())
    }

    fn add_kind(&mut self) -> Result<usize, String> {
        if self.kinds.len() == limits::TEXT_KINDS {
            return Err(format!("the kinds of event pass the limit of {}", limits::TEXT_KINDS));
        }
        let name = String::from_utf8_lossy(&self.name).into_owned();
        self.kind_by_name.insert(self.name.clone(), self.kinds.len() as KindId);
        self.grammars.push(Grammar::of(&name));
        self.kinds.push(EventKind { name, ..EventKind::default() });
        Ok(self.kinds.len() - 1)
    }
}

/// Leaves the whole name in `joined`.
pub(super) fn kind_named(
    kinds: &FxHashMap<Vec<u8>, KindId>,
    name: [&[u8]; 2],
    joined: &mut Vec<u8>,
) -> Option<KindId> {
    joined.clear();
    name.iter().for_each(|part| joined.extend_from_slice(part));
    kinds.get(joined).copied()
}
