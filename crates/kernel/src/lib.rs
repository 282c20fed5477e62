//! One set of types for the kernel events of all tracers, and which thread ran on which CPU.
//!
//! ftrace, perf and LTTng record the same tracepoints under different names and in different forms. A
//! [`Vocabulary`] reads them all as [`KernelEvent`]s.

mod activity;
mod architecture;
mod block_threads;
mod coverage;
mod event;
mod event_fields;
mod exit_fields;
mod exit_reason;
mod fields;
mod schedule;
mod segment;
mod syscall;
mod task_state;
mod threads;
mod vocabulary;

pub use activity::{Activity, FixedActivity, HandlerKind, SOFTIRQS, SocketBuffer, vector_name};
pub use architecture::{KvmEvents, kvm_events};
pub use block_threads::{BlockThreads, Switching};
pub use coverage::{Coverage, PauseSearch, Run};
pub use event::{KernelEvent, Topic, WakeStage, is_timer_register};
pub use exit_reason::ExitReason;
pub use schedule::{Schedule, Switch};
pub use syscall::{Syscall, SyscallName};
pub use task_state::TaskState;
pub use threads::{Sightings, Threads, is_kernel_thread};
pub use vocabulary::Vocabulary;
