//! Says where the routes put each input and on what grounds, or why there is none. It changes no bound.

mod assemble;
mod findings;
mod machines;
mod measure;
mod rates;
mod refusal;
mod shared_ids;
mod spread;
mod time_of_day;
mod timeline;
mod warnings;

pub(crate) use assemble::Reported;
pub(crate) use refusal::cannot_be_reference;
pub(crate) use timeline::Report;
