//! What a simulated machine's file says of itself.

use syncline_event::{About, Domain, Format, Guest, HostShift, ShiftSample};

use super::world::Machine;
use super::{ClockModel, Counter, Recorded, Vm};

pub(super) fn about(machines: &[Machine], index: usize, length: i64) -> About {
    let Machine { vm, parent, trace_id, .. } = machines[index];
    let mut about = About::new(Format::TraceDat, Domain::Kernel, vm.clock.described());
    about.machine.hostname = Some(vm.name.clone());
    about.machine.kernel_release = Some("6.1.0".into());
    about.machine.architecture = Some("x86_64".into());
    about.machine.cpus = Some(vm.cpus);
    about.declared.trace_id = Some(trace_id);
    about.declared.host_shift = parent.and_then(|parent| host_shift(vm, &machines[parent], length));
    about.declared.guests = machines
        .iter()
        .filter(|guest| guest.parent == Some(index) && guest.vm.recorded != Recorded::Nothing)
        .map(|guest| Guest {
            name: guest.vm.name.clone(),
            trace_id: guest.trace_id,
            vcpus: guest.vcpus.clone(),
        })
        .collect();
    about
}

/// One sample where the kvm protocol can describe the two clocks, and else the ptp protocol's.
fn host_shift(guest: &Vm, host: &Machine, length: i64) -> Option<HostShift> {
    let (own, hosts) = (&guest.clock, &host.vm.clock);
    let error = match guest.recorded {
        Recorded::Nothing => return None,
        Recorded::Exact | Recorded::Ends => 0,
        Recorded::Off(nanoseconds) => hosts.in_units(nanoseconds),
    };
    let scaling = fixed_ratio(own, hosts).filter(|_| guest.recorded != Recorded::Ends);
    let mut times = vec![guest.traced.start];
    if scaling.is_none() {
        times.push(guest.traced.end.min(length));
        if guest.recorded != Recorded::Ends {
            times.extend(own.corners().chain(hosts.corners()));
        }
    }
    let (factor, fraction_bits) = scaling.unwrap_or((1, 0));
    let samples = |cpu| {
        let sample = |&time: &i64| {
            let stamp = own.cpu_stamp(cpu, time);
            let scaled = (i128::from(hosts.stamp(time) + error) * i128::from(factor)) >> fraction_bits;
            ShiftSample { stamp, offset: scaled as i64 - stamp, scaling: factor, fraction_bits }
        };
        let mut samples: Vec<_> = times.iter().map(sample).collect();
        samples.sort_by_key(|sample| sample.stamp);
        samples.dedup_by_key(|sample| sample.stamp);
        samples
    };
    let cpus = (0..guest.cpus).map(samples).collect();
    Some(HostShift { host_trace_id: host.trace_id, interpolate: scaling.is_none(), cpus })
}

/// KVM's ratio and its fraction bits, if the guest's clock keeps in step with the host's.
fn fixed_ratio(guest: &ClockModel, host: &ClockModel) -> Option<(u64, u32)> {
    const INTEL_FRACTION_BITS: u32 = 48;
    if guest.drift_ppm != host.drift_ppm || !guest.changes.is_empty() || !host.changes.is_empty() {
        return None;
    }
    match (guest.counter, host.counter) {
        (Counter::Tsc { hertz: guest, .. }, Counter::Tsc { hertz: host, .. }) if guest != host => Some((
            ((u128::from(guest) << INTEL_FRACTION_BITS) / u128::from(host)) as u64,
            INTEL_FRACTION_BITS,
        )),
        (Counter::Tsc { .. }, Counter::Tsc { .. }) => Some((1, 0)),
        (Counter::Tsc { .. }, _) | (_, Counter::Tsc { .. }) => None,
        _ => Some((1, 0)),
    }
}
