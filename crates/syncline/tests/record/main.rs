//! `syncline record`, against stand-ins. Nothing here needs root, traces a kernel or reaches another machine.

mod contents;
mod endings;
mod refusals;
mod stand_in;
