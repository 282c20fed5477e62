//! Aligns recordings from their events, and bounds the error.
