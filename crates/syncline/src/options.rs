//! What the user can say about the inputs before they are opened.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use syncline_event::{ClockKind, Tid};
use syncline_input::{DateOrder, TimeUnit};
use syncline_timeline::{Length, parse_hertz};

use crate::naming::{Named, PerLog};
use crate::observer::{Observer, Silent};

/// How to read and align the inputs. Most recordings need none of these.
///
/// Each method stands for the command's flag of the same name. An `input` is named as on the command line: by its
/// path, by the end of that path (`guest.dat`), as `FILE:PART`, or by a folder above it. Where a method takes
/// `log: Option<&str>`, `None` stands for every log. What you state is a claim, and the events still check it.
///
/// ```
/// use syncline::{Options, Recording};
///
/// let options = Options::new().reference("host-web.dat").name("host.dat", "metal").max_error("1ms".parse()?);
/// let recording = Recording::open(&["../../samples/ptp-slew"], &options)?;
/// assert_eq!(recording.alignment().machines[0].name, "metal");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) time_format: Option<String>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) log_unit: PerLog<TimeUnit>,
    pub(crate) log_clock: PerLog<ClockKind>,
    pub(crate) symfs: Option<PathBuf>,
    pub(crate) kallsyms: Option<PathBuf>,
    pub(crate) reference: Option<String>,
    pub(crate) blind: bool,
    pub(crate) max_error: Option<Length>,
    pub(crate) max_drift: Option<Ppm>,
    pub(crate) offsets: Vec<Named<Length>>,
    pub(crate) rates: Vec<Named<Hertz>>,
    pub(crate) same_clock: Vec<Vec<String>>,
    pub(crate) vcpus: Vec<Named<Vcpu>>,
    pub(crate) pairs: Vec<[String; 2]>,
    pub(crate) log_tz: PerLog<TimeZone>,
    pub(crate) log_year: PerLog<i16>,
    pub(crate) log_date: PerLog<Date>,
    pub(crate) names: Vec<Named<String>>,
    pub(crate) index_while_opening: bool,
    observer: Option<Arc<dyn Observer>>,
}

/// How many times a second a clock ticks. It is parsed from text such as `2.6GHz`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hertz(pub f64);

/// A difference between two clocks' rates, in parts per million. It is parsed from text such as `50ppm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ppm(pub f64);

/// A CPU of a guest, and the thread of its host that ran it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vcpu {
    /// The CPU's number in the guest.
    pub cpu: u32,
    /// The thread's id on the host.
    pub tid: Tid,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How a log spells its times, if that is not recognised: `%d.%m.%Y %H:%M:%S%.f`.
    pub fn time_format(self, format: impl Into<String>) -> Self {
        Self { time_format: Some(format.into()), ..self }
    }

    /// How to read a log's dates such as 01/02/2024.
    pub fn date_order(self, order: DateOrder) -> Self {
        Self { date_order: Some(order), ..self }
    }

    /// What a log's timestamps count, if they are bare numbers.
    pub fn log_unit(mut self, log: Option<&str>, unit: TimeUnit) -> Self {
        self.log_unit.set(log, unit);
        self
    }

    /// The clock that a log's timestamps were read from.
    pub fn log_clock(mut self, log: Option<&str>, clock: ClockKind) -> Self {
        self.log_clock.set(log, clock);
        self
    }

    /// The zone of a log whose timestamps have none.
    pub fn log_tz(mut self, log: Option<&str>, zone: TimeZone) -> Self {
        self.log_tz.set(log, zone);
        self
    }

    /// The year of the first line of a log whose timestamps have none.
    pub fn log_year(mut self, log: Option<&str>, year: i16) -> Self {
        self.log_year.set(log, year);
        self
    }

    /// The date of the first line of a log whose timestamps have none.
    pub fn log_date(mut self, log: Option<&str>, date: Date) -> Self {
        self.log_date.set(log, date);
        self
    }

    /// A copy of the recorded machine's files, to name the functions in perf's samples.
    pub fn symfs(self, folder: impl Into<PathBuf>) -> Self {
        Self { symfs: Some(folder.into()), ..self }
    }

    /// A copy of the recorded kernel's `/proc/kallsyms`, for perf's samples.
    pub fn kallsyms(self, file: impl Into<PathBuf>) -> Self {
        Self { kallsyms: Some(file.into()), ..self }
    }

    /// The input whose clock is the timeline. The default is the outermost host's kernel trace.
    pub fn reference(self, input: impl Into<String>) -> Self {
        Self { reference: Some(input.into()), ..self }
    }

    /// Whether to ignore the offsets and vCPU pairings that the files record.
    pub fn blind(self, blind: bool) -> Self {
        Self { blind, ..self }
    }

    /// Makes a query, an analysis or an export fail with [`Error::OverLimit`](crate::Error::OverLimit) if any event
    /// in its time range may be off by more than this, or has no bound.
    pub fn max_error(self, limit: Length) -> Self {
        Self { max_error: Some(limit), ..self }
    }

    /// How far the rates of two steered clocks may differ. The default is 1000 ppm.
    pub fn max_drift(self, limit: Ppm) -> Self {
        Self { max_drift: Some(limit), ..self }
    }

    /// What to add to the input's times to get the reference's.
    pub fn offset(mut self, input: impl Into<String>, offset: Length) -> Self {
        self.offsets.push(Named::new(input, offset));
        self
    }

    /// The frequency of the input's clock.
    pub fn rate(mut self, input: impl Into<String>, rate: Hertz) -> Self {
        self.rates.push(Named::new(input, rate));
        self
    }

    /// States that two or more inputs were stamped by one clock.
    pub fn same_clock(mut self, inputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.same_clock.push(inputs.into_iter().map(Into::into).collect());
        self
    }

    /// States which thread of the host ran a CPU of the guest whose trace is `input`.
    pub fn vcpu(mut self, input: impl Into<String>, vcpu: Vcpu) -> Self {
        self.vcpus.push(Named::new(input, vcpu));
        self
    }

    /// States that an event whose text matches the regular expression `first` came before the one that matches
    /// `then` with the same first capture group. A bound needs one pair for each direction.
    pub fn pair(mut self, first: impl Into<String>, then: impl Into<String>) -> Self {
        self.pairs.push([first.into(), then.into()]);
        self
    }

    /// The name of the input's machine.
    pub fn name(mut self, input: impl Into<String>, machine: impl Into<String>) -> Self {
        self.names.push(Named::new(input, machine.into()));
        self
    }

    /// Whether to index the kernel traces in the pass that aligns them. That makes opening a little slower, and
    /// saves the first analysis of stalls or spans a pass of its own.
    pub fn index_while_opening(self, index_while_opening: bool) -> Self {
        Self { index_while_opening, ..self }
    }

    /// Who receives the notices and the progress of every call on the recording. By default they are dropped.
    pub fn observer(self, observer: impl Observer + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    pub(crate) fn observer_or_silent(&self) -> &dyn Observer {
        self.observer.as_deref().unwrap_or(&Silent)
    }
}

impl FromStr for Hertz {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_hertz(text).map(Self)
    }
}

impl FromStr for Ppm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ppm = text.to_lowercase().trim_end_matches("ppm").trim().parse();
        ppm.map(Self).map_err(|_| "expected parts per million, such as 50ppm".into())
    }
}
