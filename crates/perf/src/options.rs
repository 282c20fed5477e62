//! What the user can say about a perf.data.

use std::path::PathBuf;

/// Where to find the names of functions, besides the files whose build id is the recorded one.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A copy of the recorded machine's file system.
    pub symfs: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
}
