//! From the reference's raw stamps to the timeline's unit.

use syncline_clock::{Rate, Time};

use crate::Unit;
use crate::case::Case;
use crate::drift::{Origin, RATE_TOLERANCE};
use crate::routes::Route;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub unit: Unit,
    pub rate: Rate,
    pub offset: i64,
}

impl Scale {
    /// By the reference's own rate, unless it has none or another input's shows it to be wrong.
    pub fn of(case: &Case<'_>, routes: &[Option<Route>], reference: usize) -> Self {
        let implied = case.order.iter().filter(|&&input| input != reference).filter_map(|&input| {
            let pace = &case.paces[input];
            Some((pace.origin, pace.rate?.to_f64() / routes[input].as_ref()?.rate?))
        });
        let implied = implied.min_by_key(|(origin, _)| match origin {
            Origin::Trusted => 0,
            Origin::Measured(_) => 1,
            Origin::Declared => 2,
        });
        let own = &case.paces[reference];
        let rate = match (own.rate, implied) {
            (Some(rate), Some((origin, implied)))
                if own.origin == Origin::Declared
                    && origin != Origin::Declared
                    && (rate.to_f64() / implied - 1.0).abs() > RATE_TOLERANCE =>
            {
                Some(Rate::from_f64(implied))
            }
            _ => own.rate.or(implied.map(|(_, implied)| Rate::from_f64(implied))),
        };
        let offset = if rate.is_some() { case.traces[reference].about().declared.offset } else { 0 };
        Self {
            unit: if rate.is_some() { Unit::Nanoseconds } else { Unit::Ticks },
            rate: rate.unwrap_or(Rate::ONE),
            offset,
        }
    }

    pub fn time(self, raw: i64) -> Time {
        Time(self.rate.apply(raw).saturating_add(self.offset))
    }
}
