//! Reads time-stamped text logs.
