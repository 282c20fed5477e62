//! The kernel's side of a recording, from an empty instance to the last part of its trace.dat.

use std::fs;
use std::path::Path;
use std::time::Duration;

use syncline_event::text::duration;
use syncline_event::{ClockKind, Reading};
use syncline_tracepoint::{Abi, ByteOrder};

use super::connection::Output;
use super::instance::Instance;
use super::pages::Drain;
use super::tracefs::Tracefs;
use super::worker::Worker;
use super::{Result, identity};
use crate::clocks::Clocks;
use crate::machine;
use crate::protocol::{Layout, Report, TraceClock, TracePart, TracePlan};

const CPUS_PER_THREAD: usize = 8;
/// The buffers are read often enough for a CPU that writes this many bytes a second.
const FASTEST_CPU: f64 = 160e6;
/// In nanoseconds. Readings this far apart give the TSC's rate to about 1 ppm.
const CALIBRATION: i64 = 200_000_000;

pub struct Trace<'a> {
    tracefs: &'a Tracefs,
    instance: Instance,
    output: Output,
    clock: TraceClock,
    clocks: Clocks,
    /// The frequency of the trace's clock.
    hertz: f64,
    pause: Duration,
    idle: Vec<Drain>,
    running: Vec<Worker<Option<Drain>>>,
    /// For a flight recorder: the stamps from which it keeps events, and at which it stopped.
    kept: Option<(u64, u64)>,
}

impl<'a> Trace<'a> {
    /// Sends everything that a trace.dat needs except its pages, so that it can be written however the recording
    /// ends.
    pub fn prepare(
        tracefs: &'a Tracefs,
        folder: &Path,
        plan: &TracePlan,
        id: u64,
        output: &Output,
    ) -> Result<Self> {
        let mut clocks = Clocks::open();
        let before = counter_and_raw(&mut clocks);
        let instance = Instance::configure(folder, plan)?;
        let ((long_bytes, page_bytes), is_big_endian) = (instance.sizes()?, cfg!(target_endian = "big"));
        let formats = tracefs.formats(&plan.events)?;
        send_table(output, TracePart::Symbols, &functions());
        send_table(output, TracePart::Strings, tracefs.read("printk_formats").unwrap_or_default().as_bytes());
        let tsc_hertz = match plan.clock {
            TraceClock::Tsc => Some(tsc_hertz(&mut clocks, before).ok_or("cannot read the TSC")?),
            _ => None,
        };
        let (machine, clock) = (identity(), plan.clock);
        let layout = Layout { id, machine, is_big_endian, long_bytes, page_bytes, clock, tsc_hertz, formats };
        output.send(&Report::Trace(TracePart::Layout(layout)), &[]);

        let abi = Abi { order: if is_big_endian { ByteOrder::Big } else { ByteOrder::Little }, long_bytes };
        let (mut buffers, mut idle) = (instance.open_buffers()?, Vec::new());
        while !buffers.is_empty() {
            let some = buffers.split_off(buffers.len().saturating_sub(CPUS_PER_THREAD));
            idle.push(Drain::new(some, abi, page_bytes, output).map_err(unreadable)?);
        }
        Ok(Self {
            tracefs,
            instance,
            output: output.clone(),
            clock,
            clocks,
            hertz: tsc_hertz.map_or(1e9, |hertz| hertz as f64),
            pause: Duration::from_secs_f64((plan.buffer_bytes as f64 / FASTEST_CPU).clamp(0.005, 0.1)),
            idle,
            running: Vec::new(),
            kept: None,
        })
    }

    /// A flight recorder leaves the events in the buffers, where new ones overwrite old ones.
    pub fn start(&mut self, is_flight_recorder: bool) -> Result<()> {
        self.instance.set_tracing(true)?;
        for mut drain in self.idle.extract_if(.., |_| !is_flight_recorder) {
            let (pause, output) = (self.pause, self.output.clone());
            self.running.push(Worker::spawn(move |end| {
                let report = |cause| output.send(&Report::Failed(unreadable(cause)), &[]);
                drain.keep_up(pause, &end).map_err(report).ok().map(|()| drain)
            }));
        }
        Ok(())
    }

    pub fn stop(&mut self, keep: Option<Duration>) -> Result<()> {
        self.instance.set_tracing(false)?;
        let now = match self.clock {
            TraceClock::Monotonic => Some(self.clocks.now().get()),
            TraceClock::Raw => self.clocks.read(ClockKind::MonotonicRaw).map(|reading| reading.value),
            TraceClock::Tsc => self.clocks.read(ClockKind::Cycles).map(|reading| reading.value),
        };
        let now = now.unwrap_or(0) as u64;
        self.kept = keep.map(|keep| (now.saturating_sub((keep.as_secs_f64() * self.hertz) as u64), now));
        Ok(())
    }

    /// Closes the instance's files, and gives the number of events that were lost.
    pub fn finish(mut self) -> Result<u64> {
        self.idle.extend(self.running.drain(..).filter_map(|worker| worker.finish()?));
        let mut whole_from = None;
        for drain in &mut self.idle {
            whole_from =
                whole_from.max(drain.empty(self.kept.map_or(0, |(since, _)| since)).map_err(unreadable)?);
        }
        let names = self.tracefs.read("saved_cmdlines").unwrap_or_default();
        send_table(&self.output, TracePart::ThreadNames, names.as_bytes());
        if let Some(((_, end), start)) = self.kept.zip(whole_from) {
            let held = duration(end.saturating_sub(start) as f64 / self.hertz * 1e9);
            self.output.notice(format!(
                "the busiest CPU's buffer held only the last {held}. Give a larger --buffer"
            ));
        }
        let losses = self.instance.losses();
        Ok(losses.dropped + if self.kept.is_some() { 0 } else { losses.overwritten })
    }
}

fn unreadable(cause: std::io::Error) -> String {
    format!("cannot read the ring buffer: {cause}")
}

fn send_table(output: &Output, part: TracePart, text: &[u8]) {
    zstd::bulk::compress(text, 1).iter().for_each(|body| output.send(&Report::Trace(part.clone()), body));
}

/// The lines of kallsyms that are functions.
fn functions() -> Vec<u8> {
    let all = fs::read(machine::path("/proc/kallsyms")).unwrap_or_default();
    let is_function = |line: &&[u8]| {
        let mut words = line.split(|&byte| byte == b' ').skip(1);
        matches!(words.next(), Some(b"t" | b"T" | b"w" | b"W"))
            && words.next().is_some_and(|name| !name.starts_with(b"__pfx_"))
    };
    all.split_inclusive(|&byte| byte == b'\n').filter(is_function).collect::<Vec<_>>().concat()
}

/// The counter, and what the raw clock showed at that moment.
fn counter_and_raw(clocks: &mut Clocks) -> Option<(i64, i64)> {
    let middle = |reading: Reading| reading.before.get().midpoint(reading.after.get());
    let (counter, raw) = (clocks.read(ClockKind::Cycles)?, clocks.read(ClockKind::MonotonicRaw)?);
    Some((counter.value, raw.value - (middle(raw) - middle(counter))))
}

fn tsc_hertz(clocks: &mut Clocks, before: Option<(i64, i64)>) -> Option<u64> {
    let (before, passed) = (before?, counter_and_raw(clocks)?.1 - before?.1);
    std::thread::sleep(Duration::from_nanos((CALIBRATION - passed).max(0) as u64));
    let after = counter_and_raw(clocks)?;
    Some(((after.0 - before.0) as f64 / (after.1 - before.1) as f64 * 1e9) as u64)
}
