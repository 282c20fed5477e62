//! Reads and writes trace-cmd's trace.dat, and reads ftrace text.
