//! The options that both versions share.

use syncline_event::{Guest, HostShift, Machine, ShiftSample};

use super::Header;
use super::bytes::Bytes;
use crate::dat::options::{CPUCOUNT, DATE, GUEST, OFFSET, TIME_SHIFT, TRACECLOCK, TRACEID, TSC2NSEC, UNAME};

impl Bytes {
    pub fn option(&mut self, id: u16, body: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let body = Self::of(self.order, body);
        self.number(2, id.into()).sized(4, &body)
    }
}

pub(super) fn shared<'a>(out: &'a mut Bytes, header: &Header, cpus: u32) -> &'a mut Bytes {
    let declared = &header.declared;
    out.option(CPUCOUNT, |body| body.number(4, cpus.into()));
    // trace-cmd decides how to print stamps when it meets the clock, so the rate comes first.
    if let Some((mult, shift)) = header.tsc_rate.map(|rate| rate.mult_shift()) {
        out.option(TSC2NSEC, |body| body.number(4, mult).number(4, shift.into()).number(8, 0));
    }
    out.option(TRACECLOCK, |body| body.name(&trace_clock(&header.buffers[0].clock)));
    if let Some(uname) = uname(&header.machine) {
        out.option(UNAME, |body| body.name(&uname));
    }
    if let Some(wall) = declared.wall_offsets.first() {
        out.option(DATE, |body| body.name(&format!("{:#x}", wall.nanoseconds as u64 / 1000)));
    }
    if declared.offset != 0 {
        out.option(OFFSET, |body| body.name(&declared.offset.to_string()));
    }
    out.each(declared.trace_id, |out, id| out.option(TRACEID, |body| body.number(8, id)))
        .each(&declared.host_shift, |out, shift| out.option(TIME_SHIFT, |body| time_shift(body, shift)))
        .each(&declared.guests, |out, described| out.option(GUEST, |body| guest(body, described)))
}

pub(super) fn trace_clock(name: &str) -> String {
    format!("[{name}]\n")
}

fn uname(machine: &Machine) -> Option<String> {
    let hostname = machine.hostname.as_deref().unwrap_or("(none)");
    Some(format!("Linux {hostname} {} {}", machine.kernel_release.as_ref()?, machine.architecture.as_ref()?))
}

fn time_shift<'a>(out: &'a mut Bytes, shift: &HostShift) -> &'a mut Bytes {
    let column = |out: &mut Bytes, samples: &[ShiftSample], value: fn(&ShiftSample) -> u64| {
        out.each(samples, |out, sample| out.number(8, value(sample)));
    };
    out.number(8, shift.host_trace_id).number(4, shift.interpolate.into()).number(4, shift.cpus.len() as u64);
    for samples in &shift.cpus {
        out.number(4, samples.len() as u64);
        column(out, samples, |sample| sample.stamp as u64);
        column(out, samples, |sample| sample.offset as u64);
        column(out, samples, |sample| sample.scaling);
    }
    for samples in &shift.cpus {
        column(out, samples, |sample| sample.fraction_bits.into());
    }
    out
}

fn guest<'a>(out: &'a mut Bytes, guest: &Guest) -> &'a mut Bytes {
    out.name(&guest.name).number(8, guest.trace_id).number(4, guest.vcpus.len() as u64);
    out.each(&guest.vcpus, |out, &(cpu, tid)| out.number(4, cpu.into()).number(4, tid as u64))
}
