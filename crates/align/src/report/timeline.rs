//! The finished graph in the timeline's terms.

use syncline_clock::{Chain, Rate, Time};

use crate::drift::{Origin, RATE_TOLERANCE};
use crate::graph::Graph;
use crate::ids::{ClockId, InputId};
use crate::inputs::Inputs;
use crate::placement::Placement;
use crate::routes::{Route, Routes};
use crate::unit::{Scale, Unit};
use crate::wall::WallSurvey;

pub(crate) struct Report<'a> {
    pub inputs: &'a Inputs<'a>,
    pub graph: &'a Graph,
    pub wall: &'a WallSurvey,
    pub routes: &'a Routes,
    pub reference: InputId,
    pub scale: Scale,
}

impl<'a> Report<'a> {
    pub fn new(
        inputs: &'a Inputs<'a>,
        graph: &'a Graph,
        wall: &'a WallSurvey,
        routes: &'a Routes,
        reference: InputId,
    ) -> Self {
        Self { inputs, graph, wall, routes, reference, scale: scale(inputs, routes, reference) }
    }

    /// The estimate for a reading of a clock that has a route.
    pub fn time(&self, clock: ClockId, cpu: Option<u32>, reading: i64) -> Time {
        self.scale
            .time(self.routes.get(clock).map_or(reading, |route| route.chain(cpu).map(reading).estimate))
    }

    /// A length on a clock that has this route, in the timeline's unit.
    pub fn length(&self, route: &Route, ticks: f64) -> i64 {
        (ticks * route.rate.unwrap_or(1.0) * self.scale.rate.to_f64()) as i64
    }

    /// Places an input's events by the route that `route_of` gives for each of its clocks.
    pub fn placement<'r>(
        &self,
        input: InputId,
        route_of: impl Fn(ClockId) -> Option<&'r Route>,
    ) -> Option<Placement> {
        let trace = &self.inputs[input];
        let routes: Vec<&Route> = self.inputs.clocks(input).map(route_of).collect::<Option<_>>()?;
        // The timeline is the reference's stamps as they are stored.
        let start =
            trace.rounding().filter(|_| input != self.reference).map_or(Chain::default(), Chain::from);
        let runs = |cpu: Option<u32>| {
            let runs = trace.read.epochs.runs(cpu);
            runs.map(|(ordinal, epoch)| (ordinal, start.then(routes[epoch as usize].chain(cpu)))).collect()
        };
        let cpus = trace.read.survey.cpus.keys().chain(routes.iter().flat_map(|route| route.cpus.keys()));
        Some(Placement::new(cpus.map(|&cpu| (cpu, runs(Some(cpu)))).collect(), runs(None), self.scale))
    }
}

/// By the reference's own rate, unless it has none or another input's shows it to be wrong.
fn scale(inputs: &Inputs<'_>, routes: &Routes, reference: InputId) -> Scale {
    let implied = inputs.order.iter().filter(|&&input| input != reference).filter_map(|&input| {
        let pace = &inputs[input].pace;
        Some((pace.origin, pace.rate?.to_f64() / routes.get(input.clock())?.rate?))
    });
    let implied = implied.min_by_key(|(origin, _)| match origin {
        Origin::Trusted => 0,
        Origin::Measured(_) => 1,
        Origin::Declared => 2,
    });
    let own = &inputs[reference].pace;
    let is_wrong = |rate: Rate| {
        let is_better =
            |&(origin, _): &(Origin, f64)| own.origin == Origin::Declared && origin != Origin::Declared;
        implied
            .filter(is_better)
            .is_some_and(|(_, implied)| (rate.to_f64() / implied - 1.0).abs() > RATE_TOLERANCE)
    };
    match own.rate.filter(|&rate| !is_wrong(rate)).or(implied.map(|(_, implied)| Rate::from_f64(implied))) {
        Some(rate) => {
            Scale { unit: Unit::Nanoseconds, rate, offset: inputs[reference].about().declared.offset }
        }
        None => Scale { unit: Unit::Ticks, ..Scale::IDENTITY },
    }
}
