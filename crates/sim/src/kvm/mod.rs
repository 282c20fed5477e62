//! A seeded simulation of KVM hosts and their guests.

mod clock;
mod declare;
mod engine;
mod files;
mod kernel;
mod recording;
mod scenario;
mod world;

pub use clock::{Change, ClockModel, Counter};
pub use recording::{Recording, Truth};
pub use scenario::{Events, Load, Recorded, Scenario, Timing, Vm};
