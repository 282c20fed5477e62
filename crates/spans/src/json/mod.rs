//! JSON of any size, a value at a time.

mod cursor;
mod value;

pub use cursor::{Cursor, Fault, Items, as_utf8};
pub use value::{Members, compact, integer, scaled, text, typed};
