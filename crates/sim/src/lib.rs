//! Simulated recordings with a known answer, for Syncline's tests and benchmarks.
