//! Accounting, against answers that are known.

mod baseline;
mod guest;
mod nested;
mod one_machine;
mod simulated;
mod support;
