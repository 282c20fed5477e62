//! Opening one file or pipe.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use syncline_clocklog::ClockLog;
use syncline_event::{Place, ReadError, Source};
use syncline_ftrace::{FtraceText, TraceDat};
use syncline_log::Log;
use syncline_pcap::Capture;
use syncline_perf::Perf;
use syncline_perfetto::Perfetto;

use crate::archive::Unpacked;
use crate::compression::Compression;
use crate::content::{Content, read_head};
use crate::search::STANDARD_INPUT;
use crate::{Opened, Options, spool, with_notices};

/// A file that is not a recording is an error if the user `named` it. Otherwise it just gives no source.
pub fn open(
    path: &Path,
    named: bool,
    options: &Options,
    within: Option<&Unpacked>,
) -> Result<Opened, ReadError> {
    let error = |cause: io::Error| ReadError::new(path, Place::File, cause);
    let refuse = |cause| Err(ReadError::new(path, Place::File, cause));
    let (file, outer) = seekable(&Unpacked::stored(within, path), named).map_err(error)?;
    let length = file.metadata().map_err(error)?.len();
    let compression = if let Content::Compressed(compression) = outer { Some(compression) } else { None };
    let skip_or_fail = |cause: io::Error| match !named && within.is_none() {
        true => Ok(Opened { notice: Some(format!("Skipped: {cause}")), ..Opened::default() }),
        false => Err(error(cause)),
    };
    let content = match compression.map_or(Ok(outer), |it| inner_content(it, &file, named)) {
        Ok(content) => content,
        Err(cause) => return skip_or_fail(cause),
    };
    let decompressed = |file: File| match compression {
        Some(compression) => compression.decompress(&file, within.map(|it| &*it.allowance)),
        None => Ok((file, None)),
    };
    match content {
        Content::OldLtt => {
            return refuse(
                "it is from LTT or LTTng 0.x, whose format came before CTF and is not read. Record with LTTng 2.",
            );
        }
        Content::OtherText if !named && options.log.time_format.is_none() && options.log.unit.is_none() => {
            return Ok(Opened::default());
        }
        Content::Zeros if !named && compression.is_some() => return Ok(Opened::default()),
        Content::Foreign(_) | Content::Compressed(_) if !named => {
            return Ok(Opened::default());
        }
        Content::Foreign(cause) => return refuse(cause),
        Content::Compressed(_) => return refuse("it is compressed twice. Unpack it first."),
        Content::Archive(archive) => {
            let unpacked = decompressed(file).and_then(|(file, notice)| {
                let unpacked = archive.unpack(path, file, length, named, within)?;
                Ok(Opened { sources: Vec::new(), notice, unpacked: Some(unpacked) })
            });
            return unpacked.or_else(skip_or_fail);
        }
        _ => {}
    }
    let (file, notice) = decompressed(file).map_err(error)?;
    let sources = read(path, file, content, named, options).map_err(|error| with_notices(error, &notice))?;
    Ok(Opened { sources, notice, unpacked: None })
}

fn read(
    path: &Path,
    file: File,
    content: Content,
    named: bool,
    options: &Options,
) -> Result<Vec<Box<dyn Source>>, ReadError> {
    Ok(match content {
        Content::Page => match FtraceText::open(path, file) {
            Err(_) if !named => Vec::new(),
            page => boxed([page?]),
        },
        Content::TraceDat => boxed(TraceDat::open(path, file)?),
        Content::Capture => boxed([Capture::open(path, file)?]),
        Content::Perfetto => boxed(Perfetto::open(path, file)?),
        Content::FtraceText => boxed([FtraceText::open(path, file)?]),
        Content::ClockLog => boxed([ClockLog::open(path, file)?]),
        Content::Otlp => boxed(syncline_spans::open_otlp(path, file)?),
        Content::ChromeJson => boxed(syncline_spans::open_chrome(path, file)?),
        Content::Perf => boxed([Perf::open(path, file, &options.perf)?]),
        _ => match Log::open(path, file, &options.log) {
            Err(_) if content != Content::Log && !named => Vec::new(),
            log => boxed([log?]),
        },
    })
}

fn boxed(sources: impl IntoIterator<Item = impl Source>) -> Vec<Box<dyn Source>> {
    sources.into_iter().map(|source| Box::new(source) as _).collect()
}

/// Returns the file, positioned at its start. A pipe is copied to a file, unless its first bytes show that it is
/// not a recording.
fn seekable(path: &Path, named: bool) -> io::Result<(File, Content)> {
    let is_standard_input = path == Path::new(STANDARD_INPUT);
    let mut file =
        if is_standard_input { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    let mut head = Vec::new();
    read_head(&file, &mut head)?;
    let content = Content::of(&head, named);
    let metadata = file.metadata()?;
    // The files of tracefs and procfs claim to be empty, and change between two readings.
    if metadata.is_file() && metadata.len() > 0 && file.stream_position()? == head.len() as u64 {
        file.rewind()?;
    } else if content == Content::Zeros {
        return Ok((
            file,
            Content::Foreign(
                "it starts with zeros. If it is a log, give it as a file and not through a pipe.",
            ),
        ));
    } else if !matches!(content, Content::Foreign(_) | Content::OldLtt) {
        file = spool::copy(head.chain(&file), |_| Ok(()))?.0;
    }
    Ok((file, content))
}

fn inner_content(compression: Compression, file: &File, named: bool) -> io::Result<Content> {
    let mut head = Vec::new();
    match read_head(compression.reader(file)?, &mut head) {
        Err(error) if head.is_empty() => Err(io::Error::other(format!("it cannot be decompressed: {error}"))),
        _ => Ok(Content::of(&head, named)),
    }
}
