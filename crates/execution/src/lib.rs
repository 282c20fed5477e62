//! Who ran where and who woke whom, through every level of nesting.
//!
//! A [`Model`] is read once from aligned inputs, and holds times on the timeline only. It is the one place
//! where VM entries are paired with exits and where holes in a record are found. What it cannot tell is
//! marked as not recorded, which includes all time outside a machine's [`span`](Machine::span).

mod cobalt;
mod cpu_event;
mod gather;
mod history;
mod interrupts;
mod life;
mod machine;
mod main_trace;
mod model;
mod origin;
mod replay;
mod timers;
mod track;
mod untraced_gap;
mod vm;
mod walk;

pub use history::{Doing, History, Life, OnCpu};
pub use interrupts::{Handled, Handler, HandlerId};
pub use life::{Exit, Mode, Status};
pub use machine::{Cpu, IDLE, Machine, Recorded, Task, TaskId};
pub use main_trace::{MainTraces, main_trace};
pub use model::Model;
pub use origin::{Context, DiskRequest, Origin, Packet, Trigger};
pub use timers::Timer;
pub use track::{Period, Track};
pub use vm::{Identity, Vm};
pub use walk::{Relation, Rival, State};
