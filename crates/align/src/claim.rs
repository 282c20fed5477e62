//! An alignment that a file or the user asserts, which the evidence then confirms or contradicts.

use std::collections::BTreeMap;

use syncline_clock::{Curve, Rate};
use syncline_event::text::counted;
use syncline_event::{ClockKind, ShiftSample, Tid, Vcpu};

use crate::case::Case;
use crate::witness::declared::{may_share_boot, overlap};

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    /// For people: "ptp, 2 samples".
    pub method: String,
    pub kind: ClaimKind,
    /// The user's word, which stands even against the evidence.
    pub binding: bool,
    pub common: Curve,
    pub cpus: BTreeMap<u32, Curve>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClaimKind {
    Offset,
    /// The two were stamped by one clock, so that if it holds there is no error at all.
    SameClock,
}

impl Claim {
    pub fn new(method: &str, kind: ClaimKind, curve: Curve) -> Self {
        Self { method: method.into(), kind, binding: false, common: curve, cpus: BTreeMap::new() }
    }

    pub fn curve(&self, cpu: u32) -> &Curve {
        self.cpus.get(&cpu).unwrap_or(&self.common)
    }

    /// What the user said of `from` against `to`.
    pub fn given(case: &Case<'_>, from: usize, to: usize) -> Option<Self> {
        let same_clock = &case.options.same_clock;
        let claim = if same_clock.contains(&(from, to)) || same_clock.contains(&(to, from)) {
            Self::new("--same-clock", ClaimKind::SameClock, Curve::offset(0))
        } else {
            let anchor = offset_anchor(case)?;
            let curve = [(from, to), (to, from)].into_iter().filter(|pair| pair.1 == anchor).find_map(
                |(moved, _)| {
                    let &(_, offset) = case.options.offsets.iter().rfind(|(input, _)| *input == moved)?;
                    let curve = in_nanoseconds(
                        case,
                        moved,
                        anchor,
                        offset.saturating_sub(case.traces[anchor].about().declared.offset),
                    );
                    Some(if moved == from { curve } else { curve.inverse() })
                },
            );
            Self::new("--offset", ClaimKind::Offset, curve?)
        };
        Some(Self { binding: true, ..claim })
    }

    /// What trace-cmd's agent recorded of the guest `from`, if it names `to` as its host.
    pub fn recorded(case: &Case<'_>, from: usize, to: usize) -> Option<Self> {
        let (host, claim) = Self::towards_host(case, from)?;
        (Some(host) == case.traces[to].about().declared.trace_id).then_some(claim)
    }

    /// What the agent recorded of a guest, with the trace id of its host.
    pub fn towards_host(case: &Case<'_>, guest: usize) -> Option<(u64, Self)> {
        let shift =
            case.traces[guest].about().declared.host_shift.as_ref().filter(|_| !case.options.blind)?;
        let sampled = (0..).zip(&shift.cpus).filter(|(_, samples)| !samples.is_empty());
        let cpus: BTreeMap<u32, Curve> =
            sampled.map(|(cpu, samples)| (cpu, shift_curve(shift.interpolate, samples))).collect();
        let samples = shift.cpus.iter().map(Vec::len).max()? as u64;
        let method =
            format!("{}, {}", if shift.interpolate { "ptp" } else { "kvm" }, counted(samples, "sample"));
        let claim = Self::new(&method, ClaimKind::Offset, cpus.values().next()?.clone());
        Some((shift.host_trace_id, Self { cpus, ..claim }))
    }

    /// KVM's offsets and threads from a clock log of the host, if just one of its VMs' counters fits the guest's stamps.
    pub fn logged(case: &Case<'_>, guest: usize, host: usize) -> Option<(Self, BTreeMap<u32, Tid>)> {
        if case.options.blind
            || [guest, host].iter().any(|&input| case.paces[input].kind != ClockKind::Cycles)
        {
            return None;
        }
        let logs = case.order.iter().filter(|&&log| may_share_boot(case, log, host));
        let mut machines: BTreeMap<Tid, BTreeMap<u32, &Vcpu>> = BTreeMap::new();
        for vcpu in logs.flat_map(|&log| &case.traces[log].about().declared.vcpus) {
            machines.entry(vcpu.process).or_default().entry(vcpu.index).or_insert(vcpu);
        }
        let curve = |vcpu: &Vcpu| {
            let sample = ShiftSample {
                stamp: 0,
                offset: vcpu.tsc_offset.wrapping_neg(),
                scaling: vcpu.scaling,
                fraction_bits: vcpu.fraction_bits,
            };
            shift_curve(false, &[sample])
        };
        let (first, last) = case.traces[guest].span()?;
        let mut fitting = machines.values().filter_map(|vcpus| {
            let common = curve(vcpus.values().next()?);
            overlap(Some((common.at(first), common.at(last))), case.traces[host].span())
                .then_some((common, vcpus))
        });
        let (common, vcpus) = fitting.next().filter(|_| fitting.next().is_none())?;
        // KVM's ids can have gaps, and the guest numbers its CPUs in their order.
        let numbered = || (0..).zip(vcpus.values());
        let cpus = numbered().map(|(cpu, vcpu)| (cpu, curve(vcpu))).collect();
        let threads = numbered().filter_map(|(cpu, vcpu)| Some((cpu, vcpu.tid?))).collect();
        Some((
            Self { cpus, ..Self::new("KVM's offsets in the clock log", ClaimKind::Offset, common) },
            threads,
        ))
    }

    /// That two inputs of one machine, which name the same clock, were stamped by it.
    pub fn same_kind_of_clock(case: &Case<'_>, from: usize, to: usize) -> Option<Self> {
        let [own, other] = [from, to].map(|input| &case.traces[input].about().clock);
        let same = match [from, to].map(|input| case.paces[input].kind) {
            [ClockKind::Sequence, _] => false,
            [ClockKind::Unknown, ClockKind::Unknown] => {
                case.same_boot(from, to) == Some(true) && (&own.name, own.rate) == (&other.name, other.rate)
            }
            [ClockKind::Cycles, ClockKind::Cycles] => true,
            [a, b] => a == b && own.rate == other.rate,
        };
        same.then(|| Self::new("same clock", ClaimKind::SameClock, Curve::offset(0)))
    }
}

/// The input that `--offset` counts from: the reference, or the likeliest one that has no offset itself.
pub(crate) fn offset_anchor(case: &Case<'_>) -> Option<usize> {
    let options = case.options;
    let unmoved =
        case.order.iter().copied().filter(|input| options.offsets.iter().all(|(moved, _)| moved != input));
    let likeliest = unmoved.min_by_key(|&input| std::cmp::Reverse(case.traces[input].host.window_count()));
    options.reference.or(likeliest).filter(|_| !options.offsets.is_empty())
}

/// The line on which `from`'s time in nanoseconds, plus `offset`, is `to`'s. A clock of unknown rate is
/// taken to tick like the other.
pub(crate) fn in_nanoseconds(case: &Case<'_>, from: usize, to: usize, offset: i64) -> Curve {
    let [own, other] = [from, to].map(|input| case.paces[input].rate);
    let (own, other) = (own.or(other).unwrap_or(Rate::ONE), other.or(own).unwrap_or(Rate::ONE));
    let start = case.traces[from].span().map_or(0, |span| span.0);
    let to_units = Rate::from_f64(1.0 / other.to_f64());
    let slope = Rate::from_f64(own.to_f64() / other.to_f64());
    Curve::line(start, to_units.apply(own.apply(start).saturating_add(offset)), slope)
}

/// The host's ticks per tick of the guest. KVM scales the host's counter and then adds its offset.
fn host_per_guest(sample: &ShiftSample) -> Rate {
    let one = 1u64.checked_shl(sample.fraction_bits);
    one.and_then(|one| Rate::from_ratio(one, sample.scaling)).unwrap_or(Rate::ONE)
}

/// `samples` is not empty.
fn shift_curve(interpolate: bool, samples: &[ShiftSample]) -> Curve {
    let point = |sample: &ShiftSample, stamp: i64| {
        (stamp, host_per_guest(sample).apply(stamp.saturating_add(sample.offset)))
    };
    let (first, last) = (&samples[0], &samples[samples.len() - 1]);
    if interpolate && samples.len() > 1 {
        let points: Vec<_> = samples.iter().map(|sample| point(sample, sample.stamp)).collect();
        let slope = |pair: &[(i64, i64)]| {
            Rate::from_f64((pair[1].1 - pair[0].1) as f64 / pair[1].0.saturating_sub(pair[0].0) as f64)
        };
        let (before, after) = (slope(&points[..2]), slope(&points[points.len() - 2..]));
        return Curve::through(points, before, after);
    }
    let changes = samples.array_windows().filter(|[old, new]| point(old, 0) != point(new, 0));
    let steps = changes.flat_map(|[old, new]| [point(old, new.stamp), point(new, new.stamp)]);
    Curve::through(
        [point(first, first.stamp)].into_iter().chain(steps),
        host_per_guest(first),
        host_per_guest(last),
    )
}
