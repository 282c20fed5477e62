//! What is known of one clock against another, and of one against a far one through several links.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::Curve;
use crate::curve::in_range;

/// Maps a reading of one clock to the simultaneous reading of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub estimate: Curve,
    /// `None` for a claim that nothing has checked.
    pub bounds: Option<Bounds>,
}

/// The true reading is between these two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub lower: Curve,
    pub upper: Curve,
    /// The readings for which that holds. Outside, the clock did something that nothing explains.
    pub valid: RangeInclusive<i64>,
}

impl Bounds {
    pub fn new(lower: Curve, upper: Curve) -> Self {
        Self { lower, upper, valid: i64::MIN..=i64::MAX }
    }
}

impl Link {
    /// A link with no error at all.
    pub fn exact(curve: Curve) -> Self {
        Self::within(curve, 0, 0)
    }

    /// The truth is at most `below` under `estimate`, and at most `above` over it.
    pub fn within(estimate: Curve, below: i64, above: i64) -> Self {
        let bounds = Bounds::new(estimate.moved(0, -below), estimate.moved(0, above));
        Self { estimate, bounds: Some(bounds) }
    }

    /// A link of unknown error.
    pub fn assumed(estimate: Curve) -> Self {
        Self { estimate, bounds: None }
    }

    /// The link in the other direction.
    pub fn inverse(&self) -> Self {
        let bounds = self.bounds.as_ref().map(|Bounds { lower, upper, valid }| {
            // Curves round down and may jump, so all but an exact link gives way by a tick on each axis.
            let give = i64::from(lower != upper);
            let carried = |end: i64, curve: &Curve| if end == in_range(end) { curve.at(end) } else { end };
            Bounds {
                lower: upper.inverse().moved(give, -give),
                upper: lower.inverse().moved(-give, give),
                valid: carried(*valid.start(), upper)..=carried(*valid.end(), lower),
            }
        });
        Self { estimate: self.estimate.inverse(), bounds }
    }
}

/// A reading carried along a [`Chain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapped {
    pub estimate: i64,
    /// The least and the greatest that the true reading can be.
    pub bounds: Option<(i64, i64)>,
}

impl Mapped {
    /// A reading before any link has carried it.
    #[inline]
    pub fn exact(reading: i64) -> Self {
        Self { estimate: reading, bounds: Some((reading, reading)) }
    }

    /// The distance from the estimate to the farther bound.
    #[inline]
    pub fn error(self) -> Option<u64> {
        self.bounds.map(|(least, most)| self.estimate.abs_diff(least).max(self.estimate.abs_diff(most)))
    }
}

/// Links applied one after another. Their errors add up. With no links it is the identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain(Vec<Arc<Link>>);

impl From<Link> for Chain {
    fn from(link: Link) -> Self {
        Self(vec![Arc::new(link)])
    }
}

impl Chain {
    /// This chain, and then `onward`.
    pub fn then(&self, onward: &Self) -> Self {
        Self(self.0.iter().chain(&onward.0).cloned().collect())
    }

    pub fn inverse(&self) -> Self {
        Self(self.0.iter().rev().map(|link| Arc::new(link.inverse())).collect())
    }

    pub fn is_bounded(&self) -> bool {
        self.0.iter().all(|link| link.bounds.is_some())
    }

    pub fn map(&self, reading: i64) -> Mapped {
        let mut mapped = [Mapped::exact(reading)];
        self.map_all(&mut mapped);
        mapped[0]
    }

    /// Carries each of `readings` along the chain. It takes linear time if they are in order.
    pub fn map_all(&self, readings: &mut [Mapped]) {
        for link in &self.0 {
            let mut estimate = link.estimate.cursor();
            readings.iter_mut().for_each(|each| each.estimate = estimate.at(each.estimate));
            let Some(Bounds { lower, upper, valid }) = &link.bounds else {
                readings.iter_mut().for_each(|each| each.bounds = None);
                continue;
            };
            let (mut lower, mut upper) = (lower.cursor(), upper.cursor());
            for each in &mut *readings {
                let bounds =
                    each.bounds.filter(|(least, most)| valid.start() <= least && most <= valid.end());
                each.bounds = bounds.map(|(least, most)| (lower.at(least), upper.at(most)));
            }
        }
    }
}
