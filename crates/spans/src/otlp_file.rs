//! What a source of OpenTelemetry spans keeps of its file, so that the spans can be written back.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::otlp::Resource;

/// The text of a file of spans, as it was when it was opened.
pub struct OtlpFile {
    pub(crate) path: PathBuf,
    pub(crate) file: File,
    pub(crate) length: u64,
    pub(crate) spans: u64,
    /// The index of each resource's host.
    pub(crate) hosts: FxHashMap<Resource, u16>,
}

/// Which host of which file a source is.
pub struct OtlpHost {
    pub file: Arc<OtlpFile>,
    pub index: usize,
}
