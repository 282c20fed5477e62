//! Who ran where and who woke whom, through every level of nesting.
//!
//! A [`Model`] tells what every machine did during one period, and holds times on the timeline only. It is the
//! one place where VM entries are paired with exits and where holes in a trace are found. What it cannot tell is
//! marked as not recorded, which includes all time outside a machine's [`span`](Machine::span).
//!
//! One pass over the traces makes an [`Index`]. With that, an [`Execution`] gives the model of any period, or
//! sweeps over a long one in windows, and reads only the blocks that it needs.

mod awaited;
mod by_task;
mod checkpoints;
mod cobalt;
mod cpu_event;
mod decode;
mod detail;
mod execution;
mod granularity;
mod history;
mod index;
mod indexing;
mod interrupts;
mod keepable;
mod kept;
mod life;
mod machine;
mod machine_index;
mod main_trace;
mod model;
mod origin;
mod packed_kept;
mod pipeline;
mod portions;
mod reader;
mod replay;
mod sequence;
mod slots;
mod state;
mod stays;
mod summary;
mod task_id;
mod timers;
mod trace;
mod track;
mod untraced_gap;
mod vcpu_states;
mod vm;
mod walk;
mod window;

pub use cpu_event::Listed;
pub use detail::Detail;
pub use execution::Execution;
pub use granularity::Granularity;
pub use history::{Doing, History, Life, OnCpu};
pub use index::Index;
pub use interrupts::{Handled, Handler, HandlerId};
pub use life::{Exit, Mode, Status};
pub use machine::{Cpu, Machine, Recorded, Task, task_label};
pub use main_trace::{MainTraces, main_trace};
pub use model::Model;
pub use origin::{Context, DiskRequest, Origin, Packet, Trigger};
pub use state::{Relation, Rival, State};
pub use summary::Summaries;
pub use task_id::{IDLE, TaskId};
pub use timers::Timer;
pub use track::{Cursor, Period, Slices, Track};
pub use vcpu_states::VcpuStates;
pub use vm::{Identity, Vm};
pub use walk::Step;
