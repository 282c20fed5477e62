//! One file of the export: the selected events of one buffer instance of one input.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncline_event::{Declared, Guest, HostShift, ShiftSample, Source};
use syncline_ftrace::TraceDat;
use syncline_ftrace::write::{Buffer, Header};

use super::shift::{ShiftFit, sample};

/// With more than these, a file would be slow to open, and its stamps are rewritten instead.
const MOST_SAMPLES: usize = 100_000;

pub(super) struct FileCopy<'t> {
    pub input: usize,
    pub machine: usize,
    pub trace: &'t TraceDat,
    /// Any of the instance's streams.
    pub stream: u32,
    pub events: u64,
    pub vm_entries: u64,
    /// Each CPU's offsets. `None` if the stamps are rewritten.
    pub fits: Option<BTreeMap<u32, ShiftFit>>,
    pub samples: usize,
    pub cpus: u32,
}

impl FileCopy<'_> {
    pub fn instance(&self) -> Option<&str> {
        self.trace.instance(self.stream)
    }

    pub fn add(&mut self, cpu: u32, stamp: i64, time: u64) {
        self.events += 1;
        self.cpus = self.cpus.max(cpu + 1);
        let Some(fit) = self.fits.as_mut().map(|fits| fits.entry(cpu).or_default()) else { return };
        let before = fit.len();
        let fits = fit.add(stamp, (time as i64).wrapping_sub(stamp));
        self.samples += fit.len() - before;
        if !fits || self.samples > MOST_SAMPLES {
            self.fits = None;
        }
    }

    /// Not the input's own id, so that no tool pairs a copy with an original.
    pub fn trace_id(&self) -> u64 {
        let own = self.trace.about().declared.trace_id;
        FxBuildHasher.hash_one((own, self.input, self.stream, self.events)) | 1
    }

    /// Whether any event's stored stamp differs from its time.
    pub fn needs_shift(&self) -> bool {
        self.fits
            .iter()
            .flat_map(BTreeMap::values)
            .flat_map(ShiftFit::samples)
            .any(|sample| sample.offset != 0)
    }

    pub fn shift(&self, host_trace_id: u64) -> HostShift {
        // trace-cmd reads out of bounds if a CPU has no sample.
        let samples = |cpu| -> Vec<ShiftSample> {
            let fit = self.fits.as_ref().and_then(|fits| fits.get(&cpu).or(fits.values().next()));
            fit.map_or(vec![sample(0, 0)], ShiftFit::samples)
        };
        HostShift { host_trace_id, interpolate: true, cpus: (0..self.cpus).map(samples).collect() }
    }

    /// `counts` has the input's number of events of each kind, and `clock` names rewritten stamps.
    pub fn header(
        &self,
        counts: &[u64],
        clock: &str,
        host_shift: Option<HostShift>,
        guests: Vec<Guest>,
    ) -> Header {
        let (about, tracepoints) = (self.trace.about(), self.trace.tracepoints());
        let formats = tracepoints.formats().iter().zip(counts);
        let formats = formats.filter(|(format, count)| **count > 0 || format.system == "ftrace");
        let mut buffer = Buffer::new("", if self.fits.is_some() { &about.clock.name } else { clock });
        buffer.page_bytes = self.trace.page_bytes(self.stream).unwrap_or(buffer.page_bytes);
        Header {
            abi: tracepoints.abi(),
            formats: formats.map(|(format, _)| format.clone()).collect(),
            machine: about.machine.clone(),
            declared: Declared { trace_id: Some(self.trace_id()), host_shift, guests, ..Declared::default() },
            buffers: vec![buffer],
            ..Header::default()
        }
    }
}
