//! One input, with what was read from it and what the user said of it.

use std::path::Path;

use syncline_clock::{Curve, Interval, Link, Ticks};
use syncline_event::{About, ClockKind, Completion, Domain, Format, Input, Rounding, Tid};
use syncline_kernel::Topic;

use crate::collect::{Collected, Facts, Reader, stamps};
use crate::drift::Pace;
use crate::epochs::in_epoch;
use crate::facts::{ClockSettings, Host, TcpJumps};

pub(crate) struct Trace<'a> {
    pub input: &'a Input,
    pub reader: Reader<'a>,
    pub read: Collected,
    pub pace: Pace,
    /// Its [`Declared::doubt`](syncline_event::Declared::doubt), or one that the other inputs raise.
    pub doubt: Option<&'static str>,
    /// From `--name`, or from the folder that `syncline record` put it in.
    pub given_name: Option<&'a str>,
    /// From `--log-tz`, `--log-year` and `--log-date`.
    pub given_calendar: Completion,
}

impl<'a> Trace<'a> {
    pub fn name(&self) -> &'a str {
        &self.input.name
    }

    pub fn file_stem(&self) -> Option<&'a str> {
        Path::new(self.name()).file_stem()?.to_str()
    }

    /// Its name, and which of the file's clocks it is.
    pub fn label(&self) -> String {
        self.input.label()
    }

    pub fn about(&self) -> &'a About {
        self.input.about()
    }

    pub fn facts<F: Facts>(&self) -> Option<&F> {
        self.read.facts()
    }

    /// What it saw of guests, if anything.
    pub fn host(&self) -> Option<&Host> {
        self.facts::<Host>().filter(|host| !host.is_empty())
    }

    /// The sorted times within which a system call set the wall clock.
    pub fn clock_settings(&self) -> &[Interval] {
        self.facts::<ClockSettings>().map_or(&[], |settings| &settings.0)
    }

    /// The stamps of `epoch` between which it jumps against TCP's timestamps.
    pub fn tcp_jumps(&self, epoch: u32) -> impl Iterator<Item = Interval> {
        in_epoch(self.facts::<TcpJumps>().map_or(&[], |it| &it.steps), epoch)
    }

    /// Those in which it drifts fast against them.
    pub fn tcp_slews(&self, epoch: u32) -> impl Iterator<Item = Interval> {
        in_epoch(self.facts::<TcpJumps>().map_or(&[], |it| &it.slews), epoch)
    }

    /// The last name that the thread had.
    /// For a clock log: the stamps between which its machine was suspended.
    pub fn logged_suspends(&self) -> impl Iterator<Item = Interval> + use<'a> {
        let steps = self.about().declared.steps.iter().filter(|step| step.clock == ClockKind::Boot);
        steps.map(|step| Interval::new(step.after.get(), step.before.get()))
    }

    pub fn thread_name(&self, tid: Tid) -> Option<&str> {
        let from_events = || self.read.threads.name(tid, self.read.survey.span?.1);
        self.reader.source.thread_name(tid).or_else(from_events)
    }

    pub fn recorded(&self, topic: Topic) -> bool {
        self.reader.vocabulary.recorded(&self.read.survey, topic)
    }

    /// The earliest and the latest stamp.
    pub fn span(&self) -> Option<Interval> {
        self.read.survey.span.map(stamps)
    }

    pub fn is_kernel(&self) -> bool {
        self.reader.is_kernel()
    }

    pub fn is_log(&self) -> bool {
        self.about().domain == Domain::Log
    }

    pub fn is_clock_log(&self) -> bool {
        self.about().format == Format::ClockLog
    }

    /// Whether a program wrote it that knows its threads and not their CPUs: a log, spans or slices.
    pub fn is_applications(&self) -> bool {
        self.is_log() || (self.about().has_spans && !self.is_kernel())
    }

    /// Whether it is a log, a capture or a file of spans whose stamps are times of day.
    pub fn is_wall_stamped(&self) -> bool {
        (self.is_applications() || self.about().domain == Domain::Capture)
            && self.pace.kind == ClockKind::Realtime
            && self.span().is_some()
    }

    /// Whether it is a log that does not say which machine it is of, as dmesg does not.
    pub fn is_nameless_log(&self) -> bool {
        let machine = &self.about().machine;
        self.is_log() && machine.hostname.is_none() && machine.boot_id.is_none()
    }

    /// So many nanoseconds on its clock. Ticks of an unknown rate count as nanoseconds.
    pub fn ticks(&self, nanoseconds: i64) -> Ticks {
        Ticks(nanoseconds).scaled(1.0 / self.pace.rate.map_or(1.0, |rate| rate.to_f64()))
    }

    /// The step from its stamps to the readings that they stand for, unless they are those very readings.
    pub fn rounding(&self) -> Option<Link> {
        let slack = self.reader.slack();
        let link = match self.about().clock.rounding {
            Rounding::Down => Link::within(Curve::offset(0), Ticks(0), slack),
            Rounding::Either => Link::within(Curve::offset(0), slack, slack),
            Rounding::Stale => {
                let half = Ticks(slack.0 / 2 + 1);
                Link::within(Curve::offset(half.0), half, half)
            }
        };
        match self.doubt {
            Some(_) => Some(Link::assumed(link.estimate)),
            None => (slack > Ticks(0)).then_some(link),
        }
    }
}
