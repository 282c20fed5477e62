//! Accounts for the time of tasks and vCPUs through every level of nesting.
//!
//! [`account`] gives a [`Report`] for any [`Query`].
//!
//! ```
//! use syncline_execution::{Execution, Index};
//! use syncline_sim::{Script, state};
//! use syncline_stalls::{Query, account};
//!
//! let mut trace = Script::kernel("trace.dat");
//! trace.thread(7, "editor").thread(8, "make");
//! trace.sched_switch(0, 0, 0, state::RUNNABLE, 7).sched_switch(100, 0, 7, state::PREEMPTED, 8);
//! trace.sched_switch(400, 0, 8, state::SLEEPING, 7);
//! let inputs = [trace.input()];
//! let alignment = syncline_align::align(&inputs, &Default::default())?;
//!
//! let index = Index::build(&inputs, &alignment)?;
//! let report = account(Execution::new(&inputs, &alignment, &index), &Query::default())?;
//! let worst = &report.machines[0].tasks[0];
//! assert_eq!((worst.name.as_str(), worst.parts.preempted), ("editor", Some(300)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod account;
mod baseline;
mod counter;
mod longest;
mod missing;
mod query;
mod report;
mod sums;
mod tally;
mod text;
mod wording;

pub use account::{Account, account};
pub use baseline::{BaselineError, Change, Scope};
pub use query::{Query, ThreadFilter};
pub use report::{
    Cause, Culprit, FORMAT_VERSION, Group, MachineReport, Missing, Part, Parts, Ran, Report, Row, Share,
    Stall, TaskName,
};
pub use text::{Document, Section, Style};
