//! Alignment from events that are known only to lie in *some* window of another clock.
//!
//! A guest's event lies between a VM entry and the next exit, but which? Picking the window that the
//! estimate points to is circular, and gives a tight, wrong bound. Instead the earliest and the latest
//! possible time are carried from event to event. Each is moved only when it falls in a gap between
//! windows, where no event can be, so a window is chosen only once its neighbours are ruled out.
//!
//! A [`Search`] tries that from every window, to find the one alignment that survives. [`follow`] then
//! carries it through the whole recording, and gives the moves as [`Evidence`](crate::Evidence).

mod anchors;
mod excerpt;
mod follow;
mod luck;
mod search;
mod spans;
mod track;

pub use excerpt::Excerpt;
pub use follow::{Followed, follow};
pub use search::{Found, Margin, NoMatch, Origins, Search};
pub use spans::{Allowed, Span, Spot, Windows};
pub use track::{Seed, Tracker};
