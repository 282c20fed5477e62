//! Accounts for the time of tasks and vCPUs through every level of nesting.
//!
//! A [`Model`] is read once from aligned inputs, and gives a [`Report`] for any [`Query`].
//!
//! ```
//! use syncline_sim::{Script, state};
//! use syncline_stalls::{Model, Query};
//!
//! let mut trace = Script::kernel("trace.dat");
//! trace.thread(7, "editor").thread(8, "make");
//! trace.sched_switch(0, 0, 0, state::RUNNABLE, 7).sched_switch(100, 0, 7, state::PREEMPTED, 8);
//! trace.sched_switch(400, 0, 8, state::SLEEPING, 7);
//! let inputs = [trace.input()];
//! let alignment = syncline_align::align(&inputs, &Default::default())?;
//!
//! let report = Model::build(&inputs, &alignment)?.account(&Query::default());
//! let worst = &report.machines[0].tasks[0];
//! assert_eq!((worst.name.as_str(), worst.parts.preempted), ("editor", Some(300)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod account;
mod baseline;
mod dark;
mod gather;
mod history;
mod life;
mod longest;
mod machine;
mod missing;
mod model;
mod query;
mod report;
mod tally;
mod text;
mod track;
mod vm;
mod walk;
mod wording;

pub use baseline::{BaselineError, Change, Scope};
pub use history::{Doing, History, Life, OnCpu};
pub use model::Model;
pub use query::{Query, ThreadFilter};
pub use report::{
    Cause, Culprit, FORMAT_VERSION, Group, MachineReport, Missing, Part, Parts, Ran, Relation, Report, Row,
    Share, Stall, TaskName,
};
pub use text::{Align, Document, Section, Style, Table};
