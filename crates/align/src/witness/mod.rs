//! Witnesses turn the events of two inputs into an [`Edge`] between them. Each knows one thing about
//! how events cause each other, and none knows how a link is fitted.

pub(crate) mod clock_log;
pub(crate) mod declared;
pub(crate) mod packets;
mod printk;
pub(crate) mod runs;
pub(crate) mod searching;
pub(crate) mod twins;
pub(crate) mod vm;
pub(crate) mod windowed;

use syncline_clock::windows::NoMatch;
use syncline_event::ReadError;

pub(crate) use searching::Effort;

use crate::edge::Edge;

/// What a witness has to say of two inputs.
pub(crate) enum Testimony {
    Linked(Box<Edge>),
    /// They lack the events that it needs.
    Silent,
    /// It looked, and found no alignment that stands out.
    NoMatch(NoMatch),
    /// The events rule out what the files claim.
    Contradicts {
        method: String,
        checked: u64,
        impossible: u64,
    },
}

impl From<Edge> for Testimony {
    fn from(edge: Edge) -> Self {
        Self::Linked(Box::new(edge))
    }
}

pub(crate) type Heard = Result<Testimony, ReadError>;
