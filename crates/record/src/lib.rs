//! Logs a machine's clocks beside a recording.
