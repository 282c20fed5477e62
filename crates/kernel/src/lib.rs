//! One vocabulary for every tracer's kernel events, and who ran where.
