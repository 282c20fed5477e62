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
    /// The distance from the estimate to the farther bound.
    #[inline]
    pub fn error(self) -> Option<u64> {
        self.bounds.map(|(least, most)| self.estimate.abs_diff(least).max(self.estimate.abs_diff(most)))
    }
}

/// Links applied one after another. Their errors add up. With no links it is the identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain(Vec<Arc<Link>>);

/// Where the last reading fell on each curve, which makes mapping a stream linear in time.
#[derive(Clone, Debug, Default)]
pub struct Hints([[usize; 3]; 8]);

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
        self.map_near(reading, &mut Hints::default())
    }

    #[inline]
    pub fn map_near(&self, reading: i64, hints: &mut Hints) -> Mapped {
        let mut mapped = Mapped { estimate: reading, bounds: Some((reading, reading)) };
        for (depth, link) in self.0.iter().enumerate() {
            let [estimate, lower, upper] = &mut hints.0[depth % 8];
            mapped = Mapped {
                estimate: link.estimate.at_near(mapped.estimate, estimate),
                bounds: mapped.bounds.zip(link.bounds.as_ref()).and_then(|((least, most), bounds)| {
                    let valid = *bounds.valid.start() <= least && most <= *bounds.valid.end();
                    valid.then(|| (bounds.lower.at_near(least, lower), bounds.upper.at_near(most, upper)))
                }),
            };
        }
        mapped
    }
}
