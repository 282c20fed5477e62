//! Merges aligned recordings into one filtered stream of events.
