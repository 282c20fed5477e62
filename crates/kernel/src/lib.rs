//! One vocabulary for every tracer's kernel events, and who ran where.
//!
//! ftrace, perf and LTTng record the same tracepoints under different names and in different forms.
//! A [`Vocabulary`] reads them all as [`KernelEvent`]s.

mod event;
mod exit_reason;
mod phrase;
mod segment;
mod syscall;
mod task_state;
mod vocabulary;

pub use event::{KernelEvent, Topic, WakeStage};
pub use exit_reason::ExitReason;
pub use segment::Segment;
pub use syscall::Syscall;
pub use task_state::TaskState;
pub use vocabulary::Vocabulary;
