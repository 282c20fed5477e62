//! Reads perf.data.
