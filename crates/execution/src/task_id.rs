//! How the model refers to a task.

/// An index into [`Machine::tasks`](crate::Machine::tasks).
pub type TaskId = u32;
pub const IDLE: TaskId = 0;
