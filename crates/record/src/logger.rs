//! Decides what goes into the log at each wake-up.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rustix::time::ClockId;
use syncline_clocklog::{Entry, Fact, Header, VcpuState, Zone};
use syncline_event::{ClockKind, Reading, SortShort};

use crate::clocks::{Clocks, nanoseconds};
use crate::rate::RateWatch;
use crate::steps::{LOCKED_CLOCKS, StepWatch};
use crate::{kvm, locked, machine};

/// NTP steers the monotonic clock relative to these, so they are logged at every wake-up.
const FREE_CLOCKS: [ClockKind; 3] = [ClockKind::MonotonicRaw, ClockKind::Cycles, ClockKind::Perf];

/// How often the realtime, TAI and boot clocks are logged and the file is written, if nothing else happens.
const FULL_ROUND: Duration = Duration::from_secs(1);

/// After looking at the vCPUs, wait this many times the CPU time that it took.
const VCPU_PAUSE_FACTOR: u32 = 25_000;

/// Limits the retries, so that a clock that is set continuously cannot stop the logger from handling signals.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Routine,
    ClockWasSet,
    /// The start or the end of the log.
    Edge,
}

/// Entries from other threads. Each is stamped while the lock is held, so none is earlier than a written one.
pub type Inbox = Arc<Mutex<Vec<Entry>>>;

pub struct Logger<W> {
    out: W,
    inbox: Inbox,
    /// These are formatted in one batch, because most of a wake-up's cost comes from cold caches.
    unwritten: Vec<Entry>,
    pub clocks: Clocks,
    steps: StepWatch,
    rate: RateWatch,
    vcpus: Vec<VcpuState>,
    next_full_round: Instant,
    next_vcpu_scan: Instant,
}

/// The first lines of a log of this machine.
pub fn header(id: Option<u64>) -> String {
    let zone = Some(Zone::new(&TimeZone::system(), Timestamp::now()));
    Header { machine: &machine::this_machine(), zone, id }.to_string()
}

impl<W: Write> Logger<W> {
    /// Writes the lines that follow the [`header`].
    pub fn start(out: W, inbox: Inbox) -> io::Result<Self> {
        let mut logger = Self {
            out,
            inbox,
            unwritten: Vec::new(),
            clocks: Clocks::open(),
            steps: StepWatch::default(),
            rate: RateWatch::default(),
            vcpus: Vec::new(),
            next_full_round: Instant::now(),
            next_vcpu_scan: Instant::now(),
        };
        logger.check_for_steps(false);
        logger.round(Occasion::Edge)?;
        Ok(logger)
    }

    pub fn round(&mut self, occasion: Occasion) -> io::Result<()> {
        let now = Instant::now();
        let mut full = occasion != Occasion::Routine || now >= self.next_full_round;
        if occasion == Occasion::ClockWasSet {
            let steps = self.check_for_steps(true);
            self.unwritten.extend(steps);
        }
        for _ in 0..ATTEMPTS {
            let mut readings = self.read(FREE_CLOCKS);
            if full {
                readings.extend(self.read(LOCKED_CLOCKS));
            }
            // A reading is kept only after a later check finds no step, so that no reading lies inside a step's
            // span.
            let steps = self.check_for_steps(false);
            if steps.is_empty() {
                readings.into_iter().for_each(|reading| self.log_reading(reading));
                break;
            }
            self.unwritten.extend(steps);
            full = true;
        }
        if !full {
            // Write round trips promptly. If the recording is cut off, they are needed to align its last events.
            let has_trips = !locked(&self.inbox).is_empty();
            return if has_trips { self.write() } else { Ok(()) };
        }
        if occasion == Occasion::Edge {
            self.vcpus.clear();
        }
        if occasion == Occasion::Edge || now >= self.next_vcpu_scan {
            self.log_vcpus();
        }
        self.next_full_round = now + FULL_ROUND;
        self.write()
    }

    fn write(&mut self) -> io::Result<()> {
        self.unwritten.append(&mut locked(&self.inbox));
        self.unwritten.sort_short_by_key(|entry| entry.to);
        let mut text = Vec::new();
        self.unwritten.drain(..).try_for_each(|entry| writeln!(text, "{entry}"))?;
        self.out.write_all(&text)
    }

    fn read(&mut self, clocks: [ClockKind; 3]) -> Vec<Reading> {
        clocks.into_iter().filter_map(|clock| self.clocks.read(clock)).collect()
    }

    fn check_for_steps(&mut self, was_set: bool) -> Vec<Entry> {
        let readings = self.read(LOCKED_CLOCKS);
        self.steps.check(readings, was_set)
    }

    fn log_reading(&mut self, reading: Reading) {
        let Reading { clock, cpu, value, before, after } = reading;
        self.unwritten.push(Entry { from: before, to: after, fact: Fact::Reading { clock, value, cpu } });
        if clock == ClockKind::MonotonicRaw {
            self.unwritten.extend(self.rate.add(reading));
        }
    }

    fn log_vcpus(&mut self) {
        let (from, cpu_time) = (self.clocks.now(), nanoseconds(ClockId::ThreadCPUTime));
        let vcpus = kvm::vcpus(&machine::path(kvm::FOLDER));
        let cost = Duration::from_nanos(nanoseconds(ClockId::ThreadCPUTime).abs_diff(cpu_time));
        self.next_vcpu_scan = Instant::now() + cost * VCPU_PAUSE_FACTOR;
        let to = self.clocks.now();
        let changed = vcpus.iter().filter(|vcpu| !self.vcpus.contains(vcpu));
        self.unwritten.extend(changed.map(|&vcpu| Entry { from, to, fact: Fact::Vcpu(vcpu) }));
        self.vcpus = vcpus;
    }
}
