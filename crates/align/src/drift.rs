//! What to assume of two clocks' rates, from what kind of clocks they are.

use syncline_clock::{HEADROOM, Interval, Model, Point, Rate, Rates, Ticks};
use syncline_event::{About, ClockKind, Declared, Domain, Reading};

/// The kernel holds the frequency that NTP sets within this fraction. A correction of the phase adds to it.
pub(crate) const STEERING: f64 = 500e-6;
/// A smaller change of a logged rate can be NTP's usual correction of the frequency.
const NOTICEABLE: f64 = 100e-6;
/// chrony slews at up to a twelfth, and the kernel's own loop corrects 0.5 s in no less than four.
pub(crate) const FASTEST_SLEW: f64 = 0.125;
/// Each limit that is tried is so many times the one before.
pub(crate) const LOOSENING: f64 = 3.0;
/// Nanoseconds per tick of a CPU's counter, from 6.5 GHz to 0.5 GHz.
const COUNTERS: Rates = Rates { least: 1.0 / 6.5, most: 2.0 };
/// A declared rate that its own events put off by more than this is wrong.
pub(crate) const RATE_TOLERANCE: f64 = 0.002;
/// The spacing of the rates that a search tries when it does not know the rate.
const GRID_STEP: f64 = 0.004;

/// How fast one input's clock runs.
#[derive(Clone, Debug)]
pub(crate) struct Pace {
    pub kind: ClockKind,
    /// Nanoseconds per unit.
    pub rate: Option<Rate>,
    pub origin: Origin,
    /// The fraction by which it may be steered.
    steering: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// The user, or a kernel, gave the rate.
    Trusted,
    /// A user-space tracer declared it, and those take it from a plugin that may have guessed.
    Declared,
    /// From the timer readings that the trace carries, to within this fraction.
    Measured(f64),
}

impl Pace {
    /// `measured` is the rate by the trace's timers, and the fraction by which that may be off.
    pub fn of(about: &About, measured: Option<(f64, f64)>) -> Self {
        let (kind, rate) = (about.clock.kind, about.clock.rate);
        let is_system_clock =
            kind == ClockKind::Monotonic || (kind == ClockKind::Realtime && !about.declared.unit_is_guessed);
        let is_trusted = about.domain == Domain::Kernel || is_system_clock;
        let origin = if is_trusted { Origin::Trusted } else { Origin::Declared };
        let declared = Self { kind, rate, origin, steering: STEERING };
        let is_wrong = |&(seen, doubt): &(f64, f64)| {
            // The readings are of a clock that may be slewed, so a clock in nanoseconds gets the benefit of that.
            let tolerance = if kind == ClockKind::Cycles { RATE_TOLERANCE + doubt } else { FASTEST_SLEW };
            kind != ClockKind::Sequence
                && rate.is_none_or(|rate| (rate.to_f64() / seen - 1.0).abs() > tolerance)
        };
        measured.filter(is_wrong).map_or(declared.clone(), |(seen, doubt)| Self {
            kind: ClockKind::Cycles,
            rate: Some(Rate::from_f64(seen)),
            origin: Origin::Measured(doubt),
            ..declared
        })
    }

    pub fn set_hertz(&mut self, hertz: f64) {
        (self.rate, self.origin) = (Some(Rate::from_f64(1e9 / hertz)), Origin::Trusted);
    }

    /// Allows for its machine's monotonic clock having been slewed by this fraction.
    pub fn note_slew(&mut self, slew: f64) {
        if slew > STEERING && self.may_be_slewed() {
            self.steering = self.steering.max((slew / HEADROOM).min(FASTEST_SLEW));
        }
    }

    /// Whether a slew of its kernel's monotonic clock can be one of it too.
    pub fn may_be_slewed(&self) -> bool {
        self.follows_ntp() || self.kind == ClockKind::Unknown
    }

    /// Whether it ticks with its kernel's monotonic clock.
    pub fn follows_ntp(&self) -> bool {
        matches!(self.kind, ClockKind::Monotonic | ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime)
    }

    /// The scheduler's clock counts as steered: it follows kvmclock in a guest, and the monotonic clock
    /// where the counter is unstable.
    fn is_steered(&self) -> bool {
        !matches!(self.kind, ClockKind::Cycles | ClockKind::MonotonicRaw)
    }

    /// Whether two CPUs can show different values at one instant.
    pub fn is_per_cpu(&self) -> bool {
        matches!(self.kind, ClockKind::Cycles | ClockKind::Local | ClockKind::Perf | ClockKind::Unknown)
    }

    /// The nanoseconds per unit that it could really have.
    fn plausible(&self) -> Rates {
        match (self.rate.map(Rate::to_f64), self.origin) {
            (None, _) => COUNTERS,
            (Some(rate), Origin::Declared) => {
                Rates { least: (rate / 2.0).min(COUNTERS.least).max(rate / 8.0), most: rate * 2.0 }
            }
            (Some(rate), _) => Rates::around(rate, if self.is_steered() { FASTEST_SLEW / 2.0 } else { 0.0 }),
        }
    }
}

/// The fraction by which a clock log's monotonic clock certainly ran faster than the raw one, from each
/// reading of that to the next, with the times between the two.
pub(crate) fn logged_rates(declared: &Declared) -> Vec<(Interval, f64)> {
    let raw: Vec<&Reading> =
        declared.readings.iter().filter(|each| each.clock == ClockKind::MonotonicRaw).collect();
    let rates = raw.array_windows().filter(|[old, new]| old.value < new.value).map(|[old, new]| {
        let rate = |from: i64, to: i64| Point::new(old.value, from).slope_to(Point::new(new.value, to)) - 1.0;
        let certain = rate(old.after.get(), new.before.get()).max(0.0)
            + rate(old.before.get(), new.after.get()).min(0.0);
        (Interval::new(old.after.get(), new.before.get()), certain)
    });
    rates.collect()
}

/// A slew that may fill no whole period between two readings. The log has only its mean rate, which no limit can rest on.
#[derive(Debug, PartialEq)]
pub(crate) struct BriefSlew {
    pub times: Interval,
    /// By how much it moved the clock. `None` at an end of the log, where it may go on.
    pub size: Option<Ticks>,
}

pub(crate) fn brief_slews(declared: &Declared) -> Vec<BriefSlew> {
    let rates = logged_rates(declared);
    let stands_out = |run: &&[(Interval, f64)]| {
        let [(_, before), inner @ .., (_, after)] = run else { return false };
        let apart = |(_, rate): &(Interval, f64)| (rate - before).abs().min((rate - after).abs());
        inner.iter().map(apart).all(|apart| apart > NOTICEABLE.max((before - after).abs()))
    };
    let measured = |run: &[(Interval, f64)]| {
        let inner = &run[1..run.len() - 1];
        let gains = inner.iter().map(|(times, rate)| times.length().scaled((rate - run[0].1).abs()));
        BriefSlew { times: inner[0].0.hull(inner[inner.len() - 1].0), size: gains.reduce(|a, b| a + b) }
    };
    let ends = rates
        .first_chunk()
        .copied()
        .into_iter()
        .chain(rates.last_chunk().map(|&[inner, outer]| [outer, inner]));
    let at_ends = ends.filter(|[(_, outer), (_, inner)]| outer.abs() > inner.abs() + NOTICEABLE);
    let inside = rates.windows(3).chain(rates.windows(4)).filter(stands_out).map(measured);
    inside.chain(at_ends.map(|[(times, _), _]| BriefSlew { times, size: None })).collect()
}

/// The fastest slew that a clock log saw, as a fraction.
pub(crate) fn logged_slew(declared: &Declared) -> f64 {
    let listed = declared.rate_changes.iter().map(|change| change.ppb as f64 * 1e-9);
    listed.chain(logged_rates(declared).into_iter().map(|(_, rate)| rate)).map(f64::abs).fold(0.0, f64::max)
}

/// How one clock's rate may lie against another's, in the second's units per unit of the first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Drift {
    /// What the two declared or measured rates make of it.
    pub nominal: Option<f64>,
    limit: f64,
    /// How far `nominal` may be off beyond `limit`.
    doubt: f64,
    steered: [bool; 2],
    /// Whether each is the scheduler's clock.
    local: [bool; 2],
    both_counters: bool,
    is_locked: bool,
    /// Whether nothing but a slew can put `nominal` off.
    pub is_trusted: bool,
    plausible: Rates,
}

impl Drift {
    pub fn between(from: &Pace, to: &Pace, limit_ppm: Option<f64>) -> Self {
        let doubt = |pace: &Pace| if let Origin::Measured(doubt) = pace.origin { doubt } else { 0.0 };
        let (own, other) = (from.plausible(), to.plausible());
        let plausible = match (from.rate, to.rate) {
            (None, None) => Rates { least: 0.5, most: 2.0 },
            _ => Rates { least: own.least / other.most, most: own.most / other.least },
        };
        let nominal = from.rate.zip(to.rate).map(|(from, to)| from.to_f64() / to.to_f64());
        let logged = from.steering + to.steering - 2.0 * STEERING;
        Self {
            nominal,
            limit: limit_ppm.map_or(2.0 * STEERING, |ppm| ppm * 1e-6) + logged,
            doubt: doubt(from) + doubt(to),
            steered: [from.is_steered(), to.is_steered()],
            local: [from, to]
                .map(|pace| matches!(pace.kind, ClockKind::Local | ClockKind::Perf | ClockKind::Global)),
            both_counters: from.kind == ClockKind::Cycles && to.kind == ClockKind::Cycles,
            is_locked: false,
            is_trusted: nominal.is_some()
                && [from, to].iter().all(|pace| pace.origin == Origin::Trusted && pace.is_steered()),
            plausible,
        }
    }

    /// The widest limit that is tried before any slew is seen.
    pub fn usual_rates(self) -> Option<Rates> {
        self.models().last().map(|model| model.rates)
    }

    /// The usual rates, if a slew can be why the clocks were `seen` to have others.
    pub fn usual_rates_if_slewed(self, seen: Rates) -> Option<Rates> {
        let nominal = self.nominal.filter(|&nominal| self.wander() > 0.0 && !seen.contains(nominal))?;
        seen.overlaps(Rates::around(nominal, FASTEST_SLEW)).then(|| Rates::around(nominal, self.limit))
    }

    /// For clocks of separate machines, which have an oscillator each and so wander whatever they are.
    pub fn on_two_oscillators(self) -> Self {
        Self { steered: [true; 2], both_counters: false, ..self }
    }

    /// For clocks of one kernel, where the scheduler's clock is the CPU's counter, scaled. Where it is
    /// not, the evidence breaks the constant ratio, and the fit lets it wander after all.
    pub fn in_one_kernel(self) -> Self {
        Self { steered: [0, 1].map(|side| self.steered[side] && !self.local[side]), ..self }
    }

    /// For clocks that tick together and can only be set, if they `are` that.
    pub fn locked_if(self, are: bool) -> Self {
        Self { is_locked: are && self.nominal.is_some(), ..self }
    }

    /// For stamps whose unit is `factor` times what was taken.
    pub fn rescaled(self, factor: f64) -> Self {
        let plausible = Rates { least: self.plausible.least * factor, most: self.plausible.most * factor };
        Self { nominal: self.nominal.map(|rate| rate * factor), plausible, ..self }
    }

    /// How much the ratio can change during a recording.
    fn wander(self) -> f64 {
        self.steered.iter().filter(|&&steered| steered).count() as f64 * self.limit
    }

    /// What the clocks' kinds and declared rates suggest, narrowest first.
    pub fn models(self) -> Vec<Model> {
        let is_one_counter = self.both_counters
            && self.nominal.is_none_or(|nominal| (nominal - 1.0).abs() < RATE_TOLERANCE + self.doubt);
        let declared = self.nominal.map(|nominal| match self.wander() {
            _ if self.is_locked => Model::locked(nominal),
            wander if self.doubt > 0.0 => {
                Model::unknown_ratio(Rates::around(nominal, self.limit + wander + self.doubt), wander)
            }
            0.0 => Model::constant_ratio(nominal, self.limit.max(2.0 * STEERING)),
            _ => Model::wandering(nominal, self.limit),
        });
        is_one_counter.then(|| Self::same_counter(1.0)).into_iter().chain(declared).collect()
    }

    /// One counter, which KVM may scale by `ratio`. So narrow a range keeps a bound from slipping
    /// over gaps of under a microsecond.
    pub fn same_counter(ratio: f64) -> Model {
        Model::constant_ratio(ratio, 1e-5)
    }

    /// The models for a rate that was `seen`, narrowest first. Empty if these clocks cannot have it.
    pub fn models_near(self, seen: Rates) -> Vec<Model> {
        let mut models = self.models();
        models.retain(|model| self.is_locked || model.rates.overlaps(seen));
        let is_possible = !self.is_trusted || self.plausible.overlaps(seen);
        if is_possible && models.iter().all(|&model| model == Self::same_counter(1.0)) {
            models.push(Model::unknown_ratio(seen.widened(self.limit + self.wander()), self.wander()));
        }
        models
    }

    /// Ranges of rates that overlap by enough for any plausible clock to stay within one of them.
    pub fn grid(self) -> Vec<Rates> {
        let steps = ((self.plausible.most / self.plausible.least).ln() / GRID_STEP).ceil() as u32;
        let middle = |step: u32| self.plausible.least * ((f64::from(step) + 0.5) * GRID_STEP).exp();
        (0..steps).map(|step| Rates::around(middle(step), GRID_STEP / 2.0 + self.limit)).collect()
    }

    /// The model for a match in one range of the [`grid`](Self::grid).
    pub fn model_in(self, cell: Rates) -> Model {
        Model::unknown_ratio(cell.widened(GRID_STEP / 2.0), self.wander())
    }

    /// `models`, and then ever looser ones, for when the evidence shows a clock to be slewed faster.
    pub fn loosened(self, models: &[Model]) -> Vec<Model> {
        let Some(&last) = models.last().filter(|_| !self.is_locked) else { return models.to_vec() };
        let next =
            |&limit: &f64| (limit < FASTEST_SLEW * 0.99).then(|| (limit * LOOSENING).min(FASTEST_SLEW));
        let limits = std::iter::successors(Some(self.limit.max(STEERING / 2.5)), next);
        // A slew can have passed for part of the rate that was seen.
        let rate = self.nominal.filter(|_| self.is_trusted).unwrap_or(last.rates.middle());
        let looser = limits.map(|limit| Model { nominal: last.nominal, ..Model::wandering(rate, limit) });
        let holds_more = |model: &Model| {
            model.rates.least < last.rates.least * 0.999_999 && last.rates.most < model.rates.most
        };
        models.iter().copied().chain(looser.filter(holds_more)).collect()
    }
}

/// The slopes between points an eighth of `sorted` apart, in order.
fn slopes(sorted: &[Point]) -> Vec<f64> {
    const MOST: usize = 4096;
    let pairs = sorted.iter().zip(&sorted[sorted.len().div_ceil(8)..]).step_by(sorted.len() / MOST + 1);
    let mut slopes: Vec<f64> = pairs.filter(|(a, b)| a.x < b.x).map(|(a, b)| a.slope_to(*b)).collect();
    slopes.sort_unstable_by(f64::total_cmp);
    slopes
}

/// The slope of most of `sorted`. Outliers and a few jumps do not move it.
pub(crate) fn median_slope(sorted: &[Point]) -> Option<f64> {
    rates_seen(sorted).map(Rates::middle)
}

/// The [`median_slope`], give or take what most slopes differ from it by.
pub(crate) fn rates_seen(sorted: &[Point]) -> Option<Rates> {
    let slopes = slopes(sorted);
    let median =
        *slopes.get(slopes.len().checked_sub(1)? / 2).filter(|slope| (1e-9..1e9).contains(*slope))?;
    let mut misses: Vec<f64> = slopes.iter().map(|slope| (slope / median - 1.0).abs()).collect();
    let usual = *misses.select_nth_unstable_by(slopes.len() / 2, f64::total_cmp).1;
    Some(Rates::around(median, (3.0 * usual).min(FASTEST_SLEW)))
}

#[cfg(test)]
mod tests {
    use syncline_clock::Stamp;

    use super::*;

    /// A clock log with a reading each second, whose monotonic clock gains so many microseconds in each.
    fn gaining(microseconds: &[i64]) -> Declared {
        let reading = |count: usize| {
            let value = count as i64 * 1_000_000_000;
            let stamp = Stamp::new(value + 1000 * microseconds[..count].iter().sum::<i64>()).unwrap();
            Reading { clock: ClockKind::MonotonicRaw, cpu: None, value, before: stamp, after: stamp }
        };
        Declared { readings: (0..=microseconds.len()).map(reading).collect(), ..Declared::default() }
    }

    #[test]
    fn a_slew_is_brief_if_it_fills_no_whole_period_between_readings() {
        let times = Interval::new(2_000_000_000, 3_000_800_000);
        let [BriefSlew { times: found, size: Some(Ticks(size)) }] =
            brief_slews(&gaining(&[0, 0, 800, 0, 0]))[..]
        else {
            panic!()
        };
        assert!(found == times && (799_000..802_000).contains(&size));
        assert_eq!(brief_slews(&gaining(&[0, 0, 800])), [BriefSlew { times, size: None }]);
        assert_eq!(brief_slews(&gaining(&[0, 800, 800, 800, 0])), []);
        assert_eq!(brief_slews(&gaining(&[0, 0, 50, 0, 0])), []);
    }
}
