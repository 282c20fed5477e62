//! Opening one file or pipe.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use syncline_clocklog::ClockLog;
use syncline_event::{Place, ReadError, Source};
use syncline_ftrace::{FtraceText, TraceDat};
use syncline_log::Log;
use syncline_perf::Perf;

use crate::content::{Content, HEAD_BYTES};
use crate::search::STANDARD_INPUT;
use crate::{Opened, Options, spool};

/// What is no recording is an error if it was `named`, and otherwise gives no source.
pub fn open(path: &Path, named: bool, options: &Options) -> Result<Opened, ReadError> {
    let error = |cause: io::Error| ReadError::new(path, Place::File, cause);
    let refuse = |cause| Err(ReadError::new(path, Place::File, cause));
    let (mut file, outer) = seekable(path).map_err(error)?;
    let is_compressed = matches!(outer, Content::Gzip | Content::Zstd);
    let content = if is_compressed { inner_content(outer, &file).map_err(error)? } else { outer };
    match content {
        Content::OldLtt => {
            return refuse(
                "it is from LTT or LTTng 0.x, whose format came before CTF and is not read. Record with LTTng 2.",
            );
        }
        Content::OtherText if !named && options.log.time_format.is_none() && options.log.unit.is_none() => {
            return Ok(Opened::default());
        }
        Content::Zeros if !named && is_compressed => return Ok(Opened::default()),
        Content::Foreign(_) | Content::Gzip | Content::Zstd if !named => {
            return Ok(Opened::default());
        }
        Content::Foreign(cause) => return refuse(cause),
        Content::Gzip | Content::Zstd => return refuse("it is compressed twice. Unpack it first."),
        _ => {}
    }
    let mut notice = None;
    if is_compressed {
        (file, notice) = spool::decompress(outer, &file).map_err(error)?;
    }
    let sources = match content {
        Content::TraceDat => boxed(TraceDat::open(path, file)?),
        Content::FtraceText => boxed([FtraceText::open(path, file)?]),
        Content::ClockLog => boxed([ClockLog::open(path, file)?]),
        Content::Perf => boxed([Perf::open(path, file, &options.perf)?]),
        _ => match Log::open(path, file, &options.log) {
            Err(_) if content != Content::Log && !named => Vec::new(),
            log => boxed([log?]),
        },
    };
    Ok(Opened { sources, notice })
}

fn boxed(sources: impl IntoIterator<Item = impl Source>) -> Vec<Box<dyn Source>> {
    sources.into_iter().map(|source| Box::new(source) as _).collect()
}

/// The file at its start, or a copy of a pipe, unless the pipe's first bytes already rule it out.
fn seekable(path: &Path) -> io::Result<(File, Content)> {
    let is_standard_input = path == Path::new(STANDARD_INPUT);
    let mut file =
        if is_standard_input { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    let mut head = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut head)?;
    let content = Content::of(&head);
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

fn inner_content(outer: Content, file: &File) -> io::Result<Content> {
    let mut head = Vec::new();
    match spool::decompressor(outer, file)?.take(HEAD_BYTES).read_to_end(&mut head) {
        Err(error) if head.is_empty() => Err(io::Error::other(format!("it cannot be decompressed: {error}"))),
        _ => Ok(Content::of(&head)),
    }
}
