//! Writes a timeline for Perfetto, trace-cmd and Parquet readers.
