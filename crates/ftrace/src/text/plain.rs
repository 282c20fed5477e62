//! From a file as it was saved to plain text. Blocks are read by position, so one that needs any change is
//! first copied.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::systrace;

const HEAD_BYTES: usize = 4096;

/// The start of a file, as the whole would be read.
pub(super) fn head(saved: &[u8]) -> Vec<u8> {
    let (mut text, mut plain) = (Vec::new(), Vec::new());
    // Reading from memory cannot fail.
    let _ = decoded(saved).read_to_end(&mut text);
    if has_odd_spaces(&text) && write_plain_spaces(&text[..], &mut plain).is_ok() { plain } else { text }
}

pub(super) fn file(mut file: File) -> io::Result<File> {
    if !head_of(&file)?.first().is_none_or(u8::is_ascii) {
        file = copy(file, |from, to| io::copy(&mut decoded(from), to).map(drop))?;
    }
    if systrace::is_page(&head_of(&file)?) {
        file = copy(file, systrace::extract_from_page)?;
    } else if has_odd_spaces(&head_of(&file)?) {
        file = copy(file, write_plain_spaces)?;
    }
    file.rewind().map(|()| file)
}

fn head_of(file: &File) -> io::Result<Vec<u8>> {
    let mut head = vec![0; HEAD_BYTES];
    let length = file.read_at(&mut head, 0)?;
    head.truncate(length);
    Ok(head)
}

fn copy(
    mut file: File,
    change: impl FnOnce(BufReader<File>, &mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<File> {
    let mut copy = BufWriter::new(syncline_event::temporary_file()?);
    file.rewind()?;
    change(BufReader::new(file), &mut copy)?;
    Ok(copy.into_inner()?)
}

fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// A text that was copied from a web page has no-break spaces, and some editors end lines with CR alone.
fn has_odd_spaces(head: &[u8]) -> bool {
    memchr::memmem::find(head, "\u{a0}".as_bytes()).is_some()
        || head.contains(&b'\r') && !head.contains(&b'\n')
}

fn write_plain_spaces(text: impl io::BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next().transpose()? {
        let mut takes =
            |wanted: u8| bytes.next_if(|next| next.as_ref().is_ok_and(|&next| next == wanted)).is_some();
        out.write_all(&[match byte {
            0xc2 if takes(0xa0) => b' ',
            b'\r' => {
                takes(b'\n');
                b'\n'
            }
            byte => byte,
        }])?;
    }
    Ok(())
}
