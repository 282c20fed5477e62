//! Unpacking a tar or zip archive into a temporary folder.
//!
//! Only plain files are written, under names that cannot leave the folder. No link is ever made, so none
//! can be followed.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use syncline_event::text::grouped;
use syncline_event::{Interrupt, ReadError, no_temporary_space};
use tempfile::TempDir;

use crate::allowance::Allowance;
use crate::limits::{ARCHIVE_DEPTH, SEARCH_DEPTH};
use crate::search::{Found, search};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Archive {
    Tar,
    Zip,
}

/// An archive's files. The folder is removed as soon as they are open.
pub struct Unpacked {
    folder: TempDir,
    /// The archive's own path, under which its files are shown.
    pub path: PathBuf,
    /// Whether the user named it, so that it must hold a recording.
    pub named: bool,
    /// Its files and traces, under the paths that are shown.
    pub found: Vec<Found>,
    pub allowance: Arc<Allowance>,
    depth: usize,
    pub notices: Vec<String>,
}

impl Archive {
    /// `length` is the archive's size as it was found, which may be compressed. It may be `within` another archive.
    pub fn unpack(
        self,
        path: &Path,
        file: File,
        length: u64,
        named: bool,
        within: Option<&Unpacked>,
    ) -> io::Result<Unpacked> {
        let depth = within.map_or(1, |outer| outer.depth + 1);
        if depth > ARCHIVE_DEPTH {
            return Err(io::Error::other(format!("archives are nested more than {ARCHIVE_DEPTH} deep")));
        }
        let mut unpacked = Unpacked {
            folder: TempDir::with_prefix("syncline-").map_err(no_temporary_space)?,
            path: path.to_owned(),
            allowance: within
                .map_or_else(|| Arc::new(Allowance::for_archive(length)), |it| it.allowance.clone()),
            named,
            found: Vec::new(),
            depth,
            notices: Vec::new(),
        };
        match self {
            Self::Tar => unpacked.add_tar(file)?,
            Self::Zip => unpacked.add_zip(file)?,
        }
        let found = search(&[unpacked.folder.path()]).map_err(|error| io::Error::other(error.cause))?;
        let shown =
            found.into_iter().map(|it| Found { path: Unpacked::shown(Some(&unpacked), &it.path), ..it });
        unpacked.found = shown.collect();
        Ok(unpacked)
    }
}

/// `path`, with its start `from` replaced by `to`.
fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or(path.into(), |rest| to.components().chain(rest.components()).collect())
}

impl Unpacked {
    /// The real location of the file that is shown as `path`.
    pub fn stored(within: Option<&Self>, path: &Path) -> PathBuf {
        within.map_or(path.into(), |it| moved(path, &it.path, it.folder.path()))
    }

    pub fn shown(within: Option<&Self>, stored: &Path) -> PathBuf {
        within.map_or(stored.into(), |it| moved(stored, it.folder.path(), &it.path))
    }

    pub fn show_error(within: Option<&Self>, error: ReadError) -> ReadError {
        ReadError { path: Self::shown(within, &error.path), ..error }
    }

    /// Whether it is already unpacked next to the archive, either directly or in a folder with the archive's name.
    pub fn is_also_beside(&self, archive: &Path) -> bool {
        let stems = std::iter::successors(Some(archive.to_owned()), |path| Some(path.with_extension("")));
        let mut places = stems.skip(1).take(2).chain(archive.parent().map(Path::to_owned));
        places.any(|place| is_copied(self.folder.path(), &place))
    }

    fn add_tar(&mut self, file: File) -> io::Result<()> {
        let mut archive = tar::Archive::new(BufReader::new(file));
        // Zeros end an archive, but `cat` can have put another one after it.
        archive.set_ignore_zeros(true);
        for (count, entry) in archive.entries()?.enumerate() {
            let mut entry = match entry {
                // We have already reported that the last member is truncated.
                Err(_) if !self.notices.is_empty() => break,
                Err(_) if count > 0 => {
                    let count = grouped(count as u64);
                    self.notices.push(format!(
                        "The archive is cut short or damaged after member {count}. The rest was not read."
                    ));
                    break;
                }
                entry => {
                    entry.map_err(|error| io::Error::other(format!("the archive is damaged: {error}")))?
                }
            };
            let kind = entry.header().entry_type();
            let is_file = kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous();
            if is_file && is_pax_sparse(&mut entry)? {
                return Err(io::Error::other(
                    "it holds a sparse file in the pax format, which is not read. Unpack it first.",
                ));
            }
            let (name, size) = (entry.path()?.into_owned(), entry.size());
            self.add(&name, is_file.then_some((&mut entry, size)))?;
        }
        Ok(())
    }

    fn add_zip(&mut self, file: File) -> io::Result<()> {
        let unreadable = |error| io::Error::other(format!("the archive cannot be unpacked: {error}"));
        let mut archive = zip::ZipArchive::new(BufReader::new(file))
            .map_err(|error| io::Error::other(format!("the archive is cut short or damaged: {error}")))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(unreadable)?;
            // Some Windows programs use backslashes between folders.
            let name = PathBuf::from(entry.name().map_err(unreadable)?.replace('\\', "/"));
            let (is_file, size) = (entry.is_file(), entry.size());
            self.add(&name, is_file.then_some((&mut entry, size)))?;
        }
        Ok(())
    }

    /// `content` comes with its declared size. It is `None` for anything other than a plain file.
    fn add(&mut self, name: &Path, content: Option<(&mut impl Read, u64)>) -> io::Result<()> {
        Interrupt::check_current()?;
        self.allowance.spend_entries(1)?;
        let Some((content, size)) = content else { return Ok(()) };
        // As tar does, this drops a leading `/`. It drops `..` too.
        let parts: Vec<_> = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        if parts.len() > SEARCH_DEPTH {
            return Err(io::Error::other(format!("its folders are nested more than {SEARCH_DEPTH} deep")));
        }
        self.allowance.spend_bytes(size)?;
        let path = self.folder.path().join(PathBuf::from_iter(parts));
        let mut write = || {
            if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
                self.allowance
                    .spend_entries(folder.ancestors().take_while(|folder| !folder.exists()).count() as u64)?;
                fs::create_dir_all(folder)?;
            }
            let written = io::copy(&mut content.take(size), &mut File::create(&path)?)?;
            // Only a read past the end makes zip compare its checksum.
            match content.read(&mut [0])? {
                0 => Ok(written),
                _ => Err(io::Error::other("it is longer than the archive says")),
            }
        };
        match write() {
            Ok(written) if written < size => {
                let (name, written) = (name.display(), grouped(written));
                self.notices.push(format!("The archive was cut short after {written} bytes of {name}."));
            }
            Ok(_) => {}
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                return Err(no_temporary_space(error));
            }
            Err(error) => {
                return Err(io::Error::other(format!("{} cannot be unpacked: {error}", name.display())));
            }
        }
        Ok(())
    }
}

/// Such a member holds only the parts of its file that are not holes, which would be read as if they were adjacent.
fn is_pax_sparse(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<bool> {
    let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(extensions.any(|extension| extension.key_bytes().starts_with(b"GNU.sparse.")))
}

/// Whether every file at or under `original` has a counterpart of the same size at `copy`.
fn is_copied(original: &Path, copy: &Path) -> bool {
    match fs::read_dir(original) {
        Ok(entries) => entries.flatten().all(|entry| is_copied(&entry.path(), &copy.join(entry.file_name()))),
        Err(_) => matches!([original, copy].map(fs::metadata), [Ok(a), Ok(b)] if a.len() == b.len()),
    }
}
