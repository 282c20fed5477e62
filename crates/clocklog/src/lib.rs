//! Reads and writes Syncline's clock log.
