//! The folder of a recording. It has a subfolder for each machine, and only its owner can read it.
//!
//! Every file except the trace.dat is valid at all times. The trace is first written to a spool file. If the
//! coordinator is killed, a shell that outlives it converts the spool to a trace.dat.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use super::budget::{Budget, Verdict};
use super::names::{Machine, unique};
use super::request::Request;
use super::spool::Spool;
use crate::RecordError;
use crate::protocol::{self, Stream, TracePart};

const TRACE: &str = "trace.dat";
const SPOOL: &str = "trace.spool";
const DRAFT: &str = ".trace.draft";
const STREAMS: [(Stream, &str); 4] = [
    (Stream::Clocks, "clocks.log"),
    (Stream::Journal, "journal.json"),
    (Stream::Perf, "perf.data"),
    (Stream::Packets, "packets.pcap"),
];
const RECOVERY_SCRIPT: &str =
    r#"trap '' HUP INT QUIT TERM; read -r _ || exec "$PROGRAM" record --recover --output="$FOLDER""#;

pub struct Folder {
    path: PathBuf,
    budget: Arc<Budget>,
    recovery_shell: Child,
    /// Makes [`recover`] wait until this recording has ended.
    _lock: File,
}

/// One machine's files.
pub struct Store {
    streams: BTreeMap<Stream, StreamFile>,
    spool: StreamFile,
    budget: Arc<Budget>,
}

/// A file that is created when its first bytes arrive, and never has a gap.
struct StreamFile {
    path: PathBuf,
    file: Option<File>,
    has_ended: bool,
}

impl Folder {
    pub fn create(path: &Path, most_bytes: u64) -> Result<Self, RecordError> {
        make_folder(path)?;
        let open = || {
            let (lock, budget) = (File::open(path)?, Arc::new(Budget::new(File::open(path)?, most_bytes)));
            // Not every file system has locks.
            _ = lock.lock();
            let recovery_shell = Command::new("/bin/sh")
                .args(["-c", RECOVERY_SCRIPT])
                .envs([("PROGRAM", &*std::env::current_exe()?), ("FOLDER", path)])
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            Ok(Self { path: path.to_owned(), budget, recovery_shell, _lock: lock })
        };
        open()
            .inspect_err(|_| _ = fs::remove_dir(path))
            .map_err(|cause| RecordError::Write { path: path.into(), cause })
    }

    pub fn most_bytes(&self) -> u64 {
        self.budget.most_bytes
    }

    pub fn store(&self, machine: &Machine, request: &Request) -> Result<Store, RecordError> {
        let folder = self.path.join(&machine.name);
        make_folder(&folder)?;
        let stream_file = |name: &str| StreamFile { path: folder.join(name), file: None, has_ended: false };
        let mut streams: BTreeMap<_, _> =
            STREAMS.iter().map(|&(stream, name)| (stream, stream_file(name))).collect();
        let mut taken =
            STREAMS.iter().map(|(_, name)| name).chain(&[TRACE, SPOOL]).map(|&name| name.into()).collect();
        for (index, path) in machine.logs(request).iter().enumerate() {
            streams.insert(
                Stream::Log(index),
                stream_file(&unique(path.rsplit('/').next().unwrap_or(path), &mut taken)),
            );
        }
        Ok(Store { streams, spool: stream_file(SPOOL), budget: self.budget.clone() })
    }

    /// Writes each trace.dat, and returns the errors.
    pub fn finish(mut self) -> Vec<RecordError> {
        let errors = finish_all(&self.path);
        self.end_recovery_shell();
        errors
    }

    pub fn discard(mut self) {
        self.end_recovery_shell();
        _ = fs::remove_dir_all(&self.path);
    }

    fn end_recovery_shell(&mut self) {
        _ = self.recovery_shell.stdin.take().map(|mut input| input.write_all(b"\n"));
        _ = self.recovery_shell.wait();
    }
}

impl Store {
    /// Returns the reason if the recording must end because it is out of space.
    pub fn append(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<Option<String>> {
        let unknown = || io::Error::new(ErrorKind::InvalidData, "it sent a log that was not asked for");
        Ok(self.streams.get_mut(&stream).ok_or_else(unknown)?.add(bytes, &self.budget))
    }

    /// Returns the same as [`append`](Self::append).
    pub fn spool(&mut self, part: &TracePart, body: &[u8]) -> Option<String> {
        self.spool.add(&protocol::frame(part, body), &self.budget)
    }
}

impl StreamFile {
    fn add(&mut self, bytes: &[u8], budget: &Budget) -> Option<String> {
        if self.has_ended {
            return None;
        }
        let (fits, why) = match budget.take(bytes.len()) {
            Verdict::Fits => (true, None),
            Verdict::Last(why) => (true, Some(why)),
            Verdict::Refused(why) => (false, Some(why)),
        };
        let failure = fits.then(|| self.write(bytes).err()).flatten();
        self.has_ended = !fits || failure.is_some();
        failure.map(|cause| RecordError::Write { path: self.path.clone(), cause }.to_string()).or(why)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| make_file(&self.path), Ok)?;
        self.file.insert(file).write_all(bytes)
    }
}

/// Writes the trace.dat files of a recording that was killed, or that had no room to finish.
/// It waits for one that still runs.
pub fn recover(folder: &Path) -> Vec<RecordError> {
    let lock = File::open(folder);
    _ = lock.as_ref().map(File::lock);
    finish_all(folder)
}

fn finish_all(folder: &Path) -> Vec<RecordError> {
    let machines = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()),
        Err(cause) => return vec![RecordError::Read { path: folder.into(), cause }],
    };
    let failure = |machine: PathBuf| {
        let cause = finish(&machine).err()?;
        _ = fs::remove_file(machine.join(DRAFT));
        Some(RecordError::Unfinished { path: machine.join(TRACE), cause })
    };
    machines.filter(|machine| machine.join(SPOOL).is_file()).filter_map(failure).collect()
}

fn finish(machine: &Path) -> io::Result<()> {
    let [trace, spooled, draft] = [TRACE, SPOOL, DRAFT].map(|name| machine.join(name));
    if let Some(spool) = Spool::read(File::open(&spooled)?)? {
        _ = fs::remove_file(&draft);
        let mut out = BufWriter::with_capacity(1 << 20, make_file(&draft)?);
        spool.write(&mut out)?;
        out.into_inner()?.sync_data()?;
        fs::rename(draft, trace)?;
    }
    fs::remove_file(spooled)
}

fn make_folder(path: &Path) -> Result<(), RecordError> {
    DirBuilder::new().mode(0o700).create(path).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => RecordError::FolderExists(path.into()),
        _ => RecordError::Write { path: path.into(), cause },
    })
}

fn make_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}
