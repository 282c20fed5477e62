//! The one pass over a text that opening it takes: for its kinds, its threads and where blocks start.

use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::text::{counted, grouped};
use syncline_event::{
    About, Block, Clock, Domain, EventKind, Format, Interrupt, KindId, Place, Rounding, Tid,
};

use super::claims::Claims;
use super::columns::Printed;
use super::fields::Grammar;
use super::instances::Instances;
use super::line::{EventLine, Flags, Layout, Line};
use super::parse::has_stamp;
use super::{perf_line, perf_sample, without_ending};
use crate::coarse_clock::CoarseClock;
use crate::{clock, limits};

#[derive(Default)]
pub(super) struct Survey {
    /// Where each block starts, and then where the last ends.
    pub borders: Vec<u64>,
    pub kind_by_name: FxHashMap<Vec<u8>, KindId>,
    /// `None` for a kind of perf's samples.
    pub grammars: Vec<Option<Grammar>>,
    /// Set by the first event.
    pub layout: Option<Layout>,
    pub thread_names: FxHashMap<Tid, String>,
    pub processes: FxHashMap<Tid, Tid>,
    kinds: Vec<EventKind>,
    name: Vec<u8>,
    claims: Claims,
    instances: Instances,
    files: usize,
    /// Set by the first stamp: the coarsest step of the stamps, or `None` for ticks.
    step: Option<Option<u64>>,
    /// What holds of any line.
    flags: Flags,
    /// The first stamp and the latest.
    stamps: Option<(u64, u64)>,
    /// How many stamps are less than the one before, and how many are not.
    steps: [u64; 2],
    coarse_clock: CoarseClock,
    has_untimed_calls: bool,
    has_unread_stamp: bool,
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
            let parsed = Line::parse(without_ending(&line), survey.layout);
            // A stack's frames stay with their event, within reason.
            let full =
                if matches!(parsed, Line::Continuation) { limits::LINE_BYTES } else { Block::TYPICAL_BYTES };
            if block_bytes >= full {
                Interrupt::check_current().map_err(|stop| fault(stop.to_string()))?;
                survey.borders.push(offset);
                block_bytes = 0;
            }
            survey.ends_inside_line = !line.ends_with(b"\n") && !matches!(parsed, Line::Ignored);
            survey.note(&parsed, without_ending(&line), number).map_err(fault)?;
            (offset, block_bytes) = (offset + line.len() as u64, block_bytes + line.len());
        }
        survey.borders.push(offset);
        survey.refusal().map_or(Ok(survey), |cause| Err((Place::File, cause.to_owned())))
    }

    pub fn about(&mut self) -> About {
        let step = self.step.unwrap_or(Some(1));
        // The kernel and trace-cmd round to the nearest microsecond; older versions cut.
        let rounding = if step > Some(1) { Rounding::Either } else { Rounding::Down };
        let mut clock = Clock { resolution: step.unwrap_or(1), rounding, ..clock::unnamed(step.is_none()) };
        self.coarse_clock.allow_for(&mut clock);
        let mut about = About::new(Format::FtraceText, Domain::Kernel, clock);
        std::mem::take(&mut self.claims).add_to(&mut about, matches!(self.stamps, Some((0, _))));
        about.kinds = std::mem::take(&mut self.kinds);
        about.declared.doubt = self.instances.have_different_clocks().then_some(
            "its buffer instances have one clock, although one has events of threads that by another were not running",
        );
        if self.layout == Some(Layout::PerfScript) {
            (about.format, about.format_detail) = (Format::Perf, "as perf script's text".into());
            perf_line::drop_needless_modifiers(&mut about.kinds);
        }
        if self.layout.is_some() && self.step.is_none() {
            about.notices.push(
                "Its events have no times. Record with `perf record -T`, and print the field `time`.".into(),
            );
        }
        if self.unknown_lines > 0 {
            let (lines, first) = (counted(self.unknown_lines, "line"), self.first_unknown_line);
            about.notices.push(format!("Skipped {lines} that held no event, starting with line {first}."));
        }
        if self.ends_inside_line {
            about
                .notices
                .push("The last line has no newline, so the file may have been cut short.".to_owned());
        }
        about
    }

    fn refusal(&self) -> Option<&'static str> {
        match self.layout {
            _ if self.files > 1 => Some(
                "this is trace-cmd's report of several files, whose machines and clocks it mixes; \
                 give those files instead, or a report of each",
            ),
            _ if self.flags.touch_stamp && !self.flags.have_last => Some(
                "its flags run into its stamps, so it does not show where a stamp begins; \
                 give the trace.dat instead, or a report without -l and -R",
            ),
            Some(Layout::PerfScript) if self.steps[0] > 1 + self.steps[1] / 4 => Some(
                "its stamps keep going back, as the differences of `perf script --deltatime` do; \
                 print it without that option",
            ),
            None if self.has_untimed_calls => Some(
                "this is the function_graph tracer's text, with no stamps; \
                 print it with the options funcgraph-abstime and funcgraph-proc",
            ),
            None if self.unknown_lines > 0 => Some(
                "no line has a thread, a CPU and a timestamp; print the trace with the option context-info",
            ),
            _ => None,
        }
    }

    fn note(&mut self, line: &Line, text: &[u8], number: u64) -> Result<(), String> {
        match *line {
            Line::Event(ref event) => {
                if self.layout.replace(event.layout).is_none() && !self.has_unread_stamp {
                    // What came before is a title.
                    self.unknown_lines = 0;
                }
                if event.cpu.is_some_and(|cpu| u64::from(cpu) > limits::CPUS) {
                    return Err(format!("its CPU exceeds the limit of {}", limits::CPUS));
                }
                self.flags.touch_stamp |= event.flags.touch_stamp;
                self.flags.have_last |= event.flags.have_last;
                event.stamp.map_or(Ok(()), |stamp| self.note_stamp(stamp))?;
                self.note_thread(event);
                self.note_kind(event)?;
            }
            Line::CpuCount { count, of_named_file } => {
                self.claims.machine.cpus = Some(count).filter(|&count| u64::from(count) <= limits::CPUS);
                self.files += usize::from(of_named_file && self.layout.is_none());
            }
            Line::Comment(comment) => self.claims.note_comment(comment),
            Line::UntimedCall if self.layout.is_none() => self.has_untimed_calls = true,
            Line::Unknown | Line::Continuation if self.layout.is_some() && has_other_layout(text) => {
                return Err("this line is from a different tool than the first event, so its clock may differ; save each tool's output in its own file".into());
            }
            Line::Continuation if self.layout.is_some() => {}
            Line::Unknown | Line::Continuation | Line::UntimedCall => {
                if self.unknown_lines == 0 {
                    self.first_unknown_line = number;
                }
                self.unknown_lines += 1;
                self.has_unread_stamp |= has_stamp(text);
            }
            Line::Lost { .. } => self.instances.note_loss(),
            Line::Ignored => {}
        }
        Ok(())
    }

    fn note_stamp(&mut self, stamp: Printed) -> Result<(), String> {
        let step = self.step.get_or_insert(stamp.step);
        if step.is_some() != stamp.step.is_some() {
            return Err(
                "some timestamps are in seconds and others in ticks; save each buffer's events in their own file".to_owned()
            );
        }
        *step = stamp.step.max(*step);
        let (_, latest) = self.stamps.get_or_insert((stamp.value, stamp.value));
        self.steps[usize::from(stamp.value >= std::mem::replace(latest, stamp.value))] += 1;
        self.coarse_clock.add(Stamp::new(stamp.value).ok_or("its timestamp is out of range")?.get());
        Ok(())
    }

    fn note_thread(&mut self, event: &EventLine) {
        let Some(tid) = event.tid else { return };
        let known = self.thread_names.get(&tid).map(String::as_bytes);
        if let Some(comm) = event.comm.filter(|&comm| known != Some(comm)) {
            self.thread_names.insert(tid, String::from_utf8_lossy(comm).into_owned());
        }
        self.processes.extend(event.tgid.map(|tgid| (tid, tgid)));
    }

    fn note_kind(&mut self, event: &EventLine) -> Result<(), String> {
        let (name, text) = event.name_and_text();
        let kind = match kind_named(&self.kind_by_name, name, &mut self.name) {
            Some(kind) => kind as usize,
            None => self.add_kind()?,
        };
        if let (b"print", Some(stamp)) = (name[0], event.stamp) {
            self.claims.note_marker(text, stamp);
        }
        let Some(grammar) = &self.grammars[kind] else { return Ok(()) };
        if let Some((tid, stamp)) = event.tid.zip(event.stamp) {
            let next = || (name[0] == b"sched_switch").then(|| next_thread(grammar, text)).flatten();
            self.instances.add(event.instance, tid, stamp.value, next);
        }
        let (fields, mut next) = (&mut self.kinds[kind].fields, 0);
        grammar.scan(text, |found| {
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
            return Err(format!("the kinds of event exceed the limit of {}", limits::TEXT_KINDS));
        }
        let text = |name| String::from_utf8_lossy(name).into_owned();
        let tracepoint = match self.layout {
            Some(Layout::PerfScript) => perf_line::tracepoint(&self.name),
            _ => Some((&b""[..], &self.name[..])),
        };
        self.kind_by_name.insert(self.name.clone(), self.kinds.len() as KindId);
        self.grammars.push(tracepoint.map(|(_, name)| Grammar::of(&text(name))));
        self.kinds.push(match tracepoint {
            Some((system, name)) => EventKind { system: text(system), name: text(name), fields: Vec::new() },
            None => EventKind {
                system: String::new(),
                name: text(&self.name),
                fields: perf_sample::FIELDS.map(String::from).into(),
            },
        });
        Ok(self.kinds.len() - 1)
    }
}

fn next_thread(grammar: &Grammar, switch: &[u8]) -> Option<Tid> {
    let value = grammar.scan(switch, |found| match found.name {
        b"next_pid" => ControlFlow::Break(found.value()),
        _ => ControlFlow::Continue(()),
    });
    value?.as_integer()?.try_into().ok()
}

/// Whether a line that is no event in the text's own layout is one in another.
fn has_other_layout(line: &[u8]) -> bool {
    !line.starts_with(b"\t") && matches!(Line::parse(line, None), Line::Event(event) if event.stamp.is_some())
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
