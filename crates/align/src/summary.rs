//! Turns the edges of an input into its [`Finding`], in the timeline's terms.

use rayon::prelude::*;
use syncline_clock::{Evidence, Link, Stamp};
use syncline_event::text::{counted, grouped};
use syncline_event::{Block, Domain, ReadError, scan};

use crate::case::Case;
use crate::drift::{RATE_TOLERANCE, frequency};
use crate::edge::{Edge, Relation};
use crate::facts::FOLD_GAP;
use crate::routes::Route;
use crate::scale::Scale;
use crate::spread::Spread;
use crate::witness::vm;
use crate::{Basis, ErrorSpread, Finding, Jump, Offender, Placement, Recorded, Unit};

/// The claim and the alignment are compared at so many stamps, and at their corners.
const COMPARISONS: i64 = 1024;

pub(crate) struct Summary<'a> {
    pub case: &'a Case<'a>,
    pub edges: &'a [Edge],
    pub routes: &'a [Option<Route>],
    pub scale: Scale,
}

impl Summary<'_> {
    pub fn finding(&self, input: usize, route: &Route) -> Result<Finding, ReadError> {
        let mut finding = Finding::default();
        let used = route.edge.map(|index| &self.edges[index]);
        if let Some(edge) = used {
            finding.basis = edge.basis;
            finding.via = Some(if edge.from == input { edge.to } else { edge.from });
            finding.assumptions = edge.assumptions.clone();
            finding.witnesses = edge.witnesses.clone();
        }
        // What was checked of an input stays its own, even if it reaches the reference another way.
        let own = self.edges.iter().filter(|edge| edge.from == input);
        let checked = own.max_by_key(|edge| {
            (edge.impossible.checked > 0, used.is_some_and(|used| std::ptr::eq(used, *edge)))
        });
        if let Some((edge, onward)) = checked.and_then(|edge| Some((edge, self.routes[edge.to].as_ref()?))) {
            finding.impossible = edge.impossible;
            let reversed = onward.edge.is_some_and(|index| std::ptr::eq(&self.edges[index], edge));
            if used.is_some_and(|used| std::ptr::eq(used, edge)) || reversed {
                self.add_details(&mut finding, edge, route, onward)?;
            } else if matches!(edge.relation, Relation::Guest(_)) && edge.impossible.aligned == 0 {
                let back = onward.common.inverse();
                finding.impossible.aligned =
                    vm::recount(self.case, edge, |cpu| route.chain(cpu).then(&back))?;
            }
        }
        finding.notes.extend(self.note_on_rate(input, route));
        Ok(finding)
    }

    fn add_details(
        &self,
        finding: &mut Finding,
        edge: &Edge,
        route: &Route,
        onward: &Route,
    ) -> Result<(), ReadError> {
        let time = |stamp: i64| self.scale.time(route.common.map(stamp).estimate);
        let length = |raw: f64| (raw * onward.rate.unwrap_or(1.0) * self.scale.rate.to_f64()) as i64;
        finding.notes.extend(edge.notes.iter().cloned());
        let start =
            self.routes.iter().position(|route| route.as_ref().is_some_and(|route| route.edge.is_none()));
        let start = start
            .and_then(|reference| self.case.traces[reference].span())
            .map(|span| self.scale.time(span.0));
        if let Some(((at, ppm), start)) = rate_change(edge).zip(start) {
            let since = self.scale.unit.length(time(at).0.saturating_sub(start.0) as f64);
            finding.notes.push(format!("its rate changes by {ppm:+.0} ppm, about {since} in"));
        }
        finding.set_aside = edge.set_aside;
        let on_timeline = |point: &Evidence| Evidence {
            y: self.scale.time(onward.common.map(point.y).estimate).0,
            ..*point
        };
        finding.evidence = edge.evidence.iter().map(on_timeline).collect();

        let folds = self.case.traces[edge.from].lanes_at_hand().map_or(&[][..], |lanes| &lanes.folds);
        let own_length = |raw: i64| length(raw as f64 * edge.rate.unwrap_or(1.0));
        let set_back = folds.iter().filter_map(|fold| fold.set_back).max_by_key(|&(_, size)| size);
        finding.jumps = match set_back {
            Some((at, size)) => {
                vec![Jump { after: time(at - 1), before: time(at + FOLD_GAP), size: Some(own_length(-size)) }]
            }
            None => edge
                .jumps
                .iter()
                .map(|jump| Jump {
                    after: time(jump.after),
                    before: time(jump.before),
                    size: Some(length(-(jump.gain as f64))),
                })
                .collect(),
        };
        if let Some(valid) = edge.common.bounds.as_ref().map(|bounds| &bounds.valid) {
            let ends = [*valid.start(), *valid.end()].into_iter().filter(|&end| Stamp::new(end).is_some());
            for (end, side) in ends.map(|end| (end, if end == *valid.start() { "before" } else { "after" })) {
                finding.jumps.push(Jump { after: time(end), before: time(end), size: None });
                finding.notes.push(format!("the events {side} the jump of unknown size fit no alignment, so their times have no bound"));
            }
        }

        let Some(claim) = &edge.claim else { return Ok(()) };
        let assumed = claim.cpus.iter().map(|(&cpu, curve)| (cpu, Link::assumed(curve.clone())));
        let claimed = onward.after(self.case, edge, Link::assumed(claim.common.clone()), assumed);
        let offenders = edge.offenders.iter().filter_map(|&(cpu, stamp, outside)| {
            let [recorded, aligned] =
                [&claimed, route].map(|route| self.scale.time(route.chain(cpu).map(stamp).estimate));
            Some(Offender {
                cpu,
                stamp: Stamp::new(stamp)?,
                recorded,
                aligned,
                outside: length(outside as f64).unsigned_abs(),
            })
        });
        // Only where there is evidence, since beyond it the estimate is no better than the claim.
        let (first, last) =
            edge.evidence.first().zip(edge.evidence.last()).map_or((0, 0), |(first, last)| (first.x, last.x));
        let off = |(&cpu, _)| {
            let stamps = (0..=COMPARISONS).map(move |step| first + (last - first) / COMPARISONS * step);
            stamps.map(move |stamp| claim.curve(cpu).at(stamp).abs_diff(edge.link(cpu).estimate.at(stamp)))
        };
        let worst = self.case.traces[edge.from].survey.cpus.iter().flat_map(off).max().unwrap_or(0);
        finding.recorded = Some(Recorded {
            method: claim.method.clone(),
            offenders: offenders.collect(),
            placement: self.finish(edge.from, claimed.placement(self.case, edge.from))?,
            worst_off: length(worst as f64).unsigned_abs(),
        });
        Ok(())
    }

    /// Makes a placement in the reference's raw units one on the timeline.
    pub fn finish(&self, input: usize, placement: Placement) -> Result<Placement, ReadError> {
        let trace = &self.case.traces[input];
        placement.scaled(self.scale).measure(&*trace.input.source, &trace.survey)
    }

    /// Says what a clock's rate is, if its file does not, or says it wrongly.
    fn note_on_rate(&self, input: usize, route: &Route) -> Option<String> {
        let about = self.case.traces[input].about();
        let real = route.rate.filter(|_| self.scale.unit == Unit::Nanoseconds)? * self.scale.rate.to_f64();
        let Some(declared) = about.clock.rate.map(|rate| rate.to_f64()) else {
            return Some(format!("its file gives no rate; the clock runs at {}", frequency(real)));
        };
        let advice = match about.domain {
            Domain::User => {
                "; record with the default clock (no LTTNG_UST_CLOCK_PLUGIN), or have the plugin declare the true rate"
            }
            _ => "",
        };
        ((declared / real - 1.0).abs() > RATE_TOLERANCE).then(|| {
            format!("its clock is declared {}, and runs at {}{advice}", frequency(declared), frequency(real))
        })
    }

    /// Sets the median and the greatest error of an input's events, or says how many have none.
    pub fn add_errors(
        &self,
        input: usize,
        placement: &Placement,
        finding: &mut Finding,
    ) -> Result<(), ReadError> {
        let trace = &self.case.traces[input];
        if matches!(finding.basis, Basis::Reference | Basis::Unplaced) {
            finding.error = (finding.basis == Basis::Reference).then(ErrorSpread::default);
            return Ok(());
        }
        let mut spread = Spread::default();
        if let Some(lanes) = trace.lanes_at_hand().filter(|lanes| lanes.folds.is_empty()) {
            let parts = lanes
                .cpus
                .par_iter()
                .flat_map(|(&cpu, lane)| lane.stamps.par_chunks(1 << 16).map(move |stamps| (cpu, stamps)));
            let part = |(cpu, stamps)| placement.errors(cpu, stamps).collect();
            spread = parts.map(part).reduce(Default::default, Spread::merged);
        } else {
            let work = |index: usize, block: &Block| {
                let mut placed = Vec::new();
                placement.place_records(
                    trace.survey.blocks[index].first_ordinal,
                    &block.records,
                    &mut placed,
                );
                placed
            };
            scan(&*trace.input.source, work, |placed| {
                spread.extend(placed.iter().flatten().map(|each| each.error))
            })?;
        }
        finding.error = Some(spread.summary()).filter(|_| spread.unbounded == 0);
        if spread.unbounded > 0 && spread.bounded() > 0 {
            let (those, median) =
                (counted(spread.unbounded, "event"), self.scale.unit.bound(spread.summary().median));
            let why = if trace.about().domain == Domain::Log {
                ", since nothing ties its clock to the others at their time"
            } else {
                ""
            };
            finding.notes.push(format!(
                "no bound for {those}{why}; for the other {}, typically ±{median}",
                grouped(spread.bounded())
            ));
        }
        Ok(())
    }
}

/// The stamp at which the estimate bends most, and by how many parts per million the clock speeds up
/// there. `None` unless the bend is well beyond the bound.
fn rate_change(edge: &Edge) -> Option<(i64, f64)> {
    let (estimate, bounds) =
        (&edge.common.estimate, edge.common.bounds.as_ref().filter(|_| edge.jumps.is_empty())?);
    let (first, last) = (estimate.points().next()?, estimate.points().last()?);
    let slope = |a: (i64, i64), b: (i64, i64)| (b.1 - a.1) as f64 / (b.0 - a.0) as f64;
    let off_chord =
        |(x, y): (i64, i64)| ((y - first.1) as f64 - (x - first.0) as f64 * slope(first, last)).abs();
    let bend = estimate.points().max_by(|&a, &b| off_chord(a).total_cmp(&off_chord(b)))?;
    let widths: i64 = [first, bend, last]
        .iter()
        .map(|&(x, _)| (bounds.upper.at(x) - bounds.lower.at(x)).min(1 << 60))
        .sum();
    (off_chord(bend) > widths as f64).then(|| (bend.0, (slope(first, bend) / slope(bend, last) - 1.0) * 1e6))
}
