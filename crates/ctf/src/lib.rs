//! Reads Common Trace Format 1.8 and 2, as LTTng writes them.
