//! What a source of OpenTelemetry spans keeps of its file, so that the spans can be written back.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// The text of a file of spans, as it was when it was opened.
pub struct OtlpFile {
    pub(crate) path: PathBuf,
    pub(crate) file: File,
    pub(crate) length: u64,
    pub(crate) spans: u64,
    /// Each host's index, by its `Resource::clock_key`.
    pub(crate) hosts: FxHashMap<String, u16>,
}

/// Which host of which file a source is.
pub struct OtlpHost {
    pub file: Arc<OtlpFile>,
    pub index: usize,
}
