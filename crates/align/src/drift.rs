//! What to assume of two clocks' rates, from what kind of clocks they are.

use syncline_clock::{Model, Rate, Rates};
use syncline_event::{ClockKind, Domain};

use crate::facts::Trace;

/// The kernel lets NTP set a clock's rate within 500 ppm, and two clocks can be set opposite ways.
const DEFAULT_DRIFT_PPM: f64 = 1000.0;
/// chrony slews at up to a twelfth.
pub(crate) const FASTEST_SLEW: f64 = 0.1;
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
    pub fn of(trace: &Trace<'_>, hertz: Option<f64>) -> Self {
        let clock = &trace.about().clock;
        let (kind, rate) = (clock.kind, clock.rate);
        let is_wrong = |seen: f64, doubt: f64| {
            // The readings are of a clock that may be slewed, so a clock in nanoseconds gets the benefit of that.
            let tolerance = if kind == ClockKind::Cycles { RATE_TOLERANCE + doubt } else { FASTEST_SLEW };
            rate.is_none_or(|rate| (rate.to_f64() / seen - 1.0).abs() > tolerance)
        };
        match (hertz, trace.timers.rate) {
            (Some(hertz), _) => {
                Self { kind, rate: Some(Rate::from_f64(1e9 / hertz)), origin: Origin::Trusted }
            }
            (_, Some((seen, doubt))) if kind != ClockKind::Sequence && is_wrong(seen, doubt) => Self {
                kind: ClockKind::Cycles,
                rate: Some(Rate::from_f64(seen)),
                origin: Origin::Measured(doubt),
            },
            _ if trace.about().domain == Domain::Kernel || kind == ClockKind::Monotonic => {
                Self { kind, rate, origin: Origin::Trusted }
            }
            _ => Self { kind, rate, origin: Origin::Declared },
        }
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
    plausible: Rates,
}

impl Drift {
    pub fn between(from: &Pace, to: &Pace, limit_ppm: Option<f64>) -> Self {
        let doubt = |pace: &Pace| match pace.origin {
            Origin::Measured(doubt) => doubt,
            _ => 0.0,
        };
        let (own, other) = (from.plausible(), to.plausible());
        let plausible = match (from.rate, to.rate) {
            (None, None) => Rates { least: 0.5, most: 2.0 },
            _ => Rates { least: own.least / other.most, most: own.most / other.least },
        };
        Self {
            nominal: from.rate.zip(to.rate).map(|(from, to)| from.to_f64() / to.to_f64()),
            limit: limit_ppm.unwrap_or(DEFAULT_DRIFT_PPM) * 1e-6,
            doubt: doubt(from) + doubt(to),
            steered: [from.is_steered(), to.is_steered()],
            local: [from, to]
                .map(|pace| matches!(pace.kind, ClockKind::Local | ClockKind::Perf | ClockKind::Global)),
            both_counters: from.kind == ClockKind::Cycles && to.kind == ClockKind::Cycles,
            plausible,
        }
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

    /// How much the ratio can change during a recording.
    fn wander(self) -> f64 {
        self.steered.iter().filter(|&&steered| steered).count() as f64 * self.limit
    }

    /// The models to try, narrowest first.
    pub fn models(self) -> Vec<Model> {
        let mut models = Vec::new();
        if self.both_counters
            && self.nominal.is_none_or(|nominal| (nominal - 1.0).abs() < RATE_TOLERANCE + self.doubt)
        {
            models.push(Self::same_counter(1.0));
        }
        models.extend(self.nominal.map(|nominal| match self.wander() {
            wander if self.doubt > 0.0 => {
                Model::unknown_ratio(Rates::around(nominal, self.limit + wander + self.doubt), wander)
            }
            0.0 => Model::constant_ratio(nominal, self.limit.max(DEFAULT_DRIFT_PPM * 1e-6)),
            _ => Model::wandering(nominal, self.limit),
        }));
        models
    }

    /// One counter, which KVM may scale by `ratio`. So narrow a range keeps a bound from slipping
    /// over gaps of under a microsecond.
    pub fn same_counter(ratio: f64) -> Model {
        Model::constant_ratio(ratio, 1e-5)
    }

    /// The model for a rate that was seen to be about `rate`, give or take the fraction `doubt`.
    pub fn model_near(self, rate: f64, doubt: f64) -> Model {
        let seen = Rates::around(rate, doubt);
        let fits = |model: &Model| model.rates.least <= seen.most && seen.least <= model.rates.most;
        let found = || Model::unknown_ratio(seen.widened(self.limit + self.wander()), self.wander());
        self.models().into_iter().find(fits).unwrap_or_else(found)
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

    /// `model`, and then ever looser ones, for when the evidence shows a clock to be slewed faster.
    pub fn loosened(self, model: Model) -> impl Iterator<Item = Model> {
        let limits = [1.0, 10.0, 100.0].map(|times| (times * self.limit.max(1e-4)).min(FASTEST_SLEW));
        let looser = limits
            .into_iter()
            .filter(move |limit| model.rates.middle() * (1.0 + limit * 0.99) > model.rates.most);
        let looser = looser.map(move |limit| Model {
            nominal: model.nominal,
            ..Model::wandering(model.rates.middle(), limit)
        });
        [model].into_iter().chain(looser)
    }
}

/// The slope of most of `points`, which are sorted. Outliers and a few jumps do not move it.
pub(crate) fn median_slope(points: &[(i64, i64)]) -> Option<f64> {
    let pairs = points.iter().zip(&points[points.len().div_ceil(8)..]).filter(|(a, b)| a.0 < b.0);
    let mut slopes: Vec<f64> = pairs.map(|(a, b)| (b.1 as f64 - a.1 as f64) / (b.0 - a.0) as f64).collect();
    let middle = slopes.len().checked_sub(1)? / 2;
    Some(*slopes.select_nth_unstable_by(middle, f64::total_cmp).1).filter(|slope| (1e-9..1e9).contains(slope))
}

/// What a bound that was fitted under `model` assumes, to complete "assumes that …".
pub(crate) fn assumption(model: Model) -> String {
    let ppm = (model.rates.most / model.rates.middle() - 1.0) * 1e6;
    if model.nominal == Some(model.rates.least) && model.wander == 0.0 && ppm == 0.0 {
        "the two clocks tick together, and were set only where that shows".into()
    } else if model.wander == 0.0 {
        "the two clocks keep a constant ratio".into()
    } else {
        format!("the clocks' ratio stays within ±{ppm:.0} ppm")
    }
}

/// A rate as a frequency: "2.596 GHz".
pub(crate) fn frequency(nanoseconds_per_tick: f64) -> String {
    let hertz = 1e9 / nanoseconds_per_tick;
    let (size, unit) = [(1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz")]
        .into_iter()
        .find(|(size, _)| hertz >= size * 0.9995)
        .unwrap_or((1.0, "Hz"));
    format!("{} {unit}", (hertz / size * 1e3).round() / 1e3)
}
