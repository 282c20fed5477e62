//! Archives are read as folders.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use syncline_event::{ReadError, Survey};
use syncline_input::{Options, open_with_notices};
use tar::{EntryType, Header};

const LINE: &[u8] = b"2024-05-01T12:00:00Z served\n";

/// Each input's path below `path` with its count of events, and the notices.
type Contents = (Vec<(String, u64)>, Vec<String>);

fn read(path: &Path) -> Result<Contents, ReadError> {
    let (inputs, notices) = open_with_notices(&[path], &Options::default())?;
    let inputs = inputs.iter().map(|input| {
        (
            input.path.strip_prefix(path).unwrap().display().to_string(),
            Survey::of(&*input.source).unwrap().events,
        )
    });
    Ok((inputs.collect(), notices))
}

fn read_bytes(archive: &[u8]) -> Result<Contents, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, archive).unwrap();
    read(file.path())
}

/// The names are not checked, as the crate's own builder would.
fn tar(members: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, content) in members {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let content = if kind.is_symlink() {
            header.set_link_name_literal(content).unwrap();
            &[]
        } else {
            content
        };
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(name: &str, content: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(content).unwrap();
    writer.finish().unwrap().into_inner()
}

#[test]
fn an_archive_gives_what_its_folder_gives() {
    let folder = Path::new("../../samples/lttng-ctf2");
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_dir_all(".", folder).unwrap();
    let (plain, expected) = (builder.into_inner().unwrap(), read(folder).unwrap());
    let packed = zstd::encode_all(&plain[..], 1).unwrap();
    assert_eq!(
        (read_bytes(&plain).unwrap(), read_bytes(&packed).unwrap()),
        (expected.clone(), expected.clone())
    );
    let nested = read_bytes(&zip("a\\b.tar.zst", &packed)).unwrap().0;
    assert_eq!(nested[0], ("a/b.tar.zst/kernel".into(), expected.0[0].1));
}

#[test]
fn nothing_is_written_outside_the_temporary_folder() {
    let outside = tempfile::TempDir::with_prefix("outside").unwrap();
    let place = outside.path().to_str().unwrap();
    let (absolute, climbing) = (format!("{place}/a.log"), format!("../../../..{place}/b.log"));
    let archive = tar(&[
        (&absolute, EntryType::Regular, LINE),
        (&climbing, EntryType::Regular, LINE),
        ("link", EntryType::Symlink, place.as_bytes()),
        ("link/c.log", EntryType::Regular, LINE),
    ]);
    assert_eq!(read_bytes(&archive).unwrap().0.len(), 3);
    assert_eq!(read_bytes(&zip(&climbing, LINE)).unwrap().0.len(), 1);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
}

#[test]
fn an_archive_that_was_cut_short_gives_what_came_before_and_a_notice() {
    let archive = tar(&[("a.log", EntryType::Regular, &LINE.repeat(100))]);
    let (inputs, notices) = read_bytes(&archive[..512 + 10 * LINE.len()]).unwrap();
    assert_eq!(inputs, [("a.log".into(), 10)]);
    assert!(notices[0].contains("cut short"), "{notices:?}");
}

#[test]
fn a_member_that_a_cut_made_unreadable_is_refused_with_that_cause() {
    let trace = b"# tracer: nop\n <idle>-0 [001] d..1. 12.000345: write_msr: 6e0, value ff\n";
    let archive = tar(&[("trace.txt", EntryType::Regular, trace)]);
    let error = read_bytes(&archive[..512 + 24]).unwrap_err();
    assert!(error.to_string().contains("cut short after 24 bytes of trace.txt"), "{error}");
}

#[test]
fn a_search_unpacks_an_archive_unless_its_files_lie_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("logs.zip"), zip("a.log", LINE)).unwrap();
    fs::write(folder.path().join("notes.zip"), zip("notes.txt", b"hello\n")).unwrap();
    fs::write(folder.path().join("broken.zip"), &zip("b.log", LINE)[..40]).unwrap();
    assert_eq!(read(folder.path()).unwrap().0, [("logs.zip/a.log".into(), 1)]);
    fs::write(folder.path().join("a.log"), LINE).unwrap();
    assert_eq!(read(folder.path()).unwrap().0, [("a.log".into(), 1)]);
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let cause = |archive: &[u8]| read_bytes(archive).unwrap_err().cause;
    let mut header = Header::new_gnu();
    header.set_path("a.log").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    assert!(cause(header.as_bytes()).contains("expands more than 500 times"));
    let nested = (0..4).fold(LINE.to_vec(), |inner, _| zip("inner", &inner));
    assert!(cause(&nested).contains("nested more than 3 deep"));
    assert!(cause(&zip(&"a/".repeat(99)[..197], LINE)).contains("nested more than 64 deep"));
}

#[test]
fn archives_that_were_joined_or_padded_are_read_whole() {
    let archives = ["a.log", "b.log"].map(|name| tar(&[(name, EntryType::Regular, LINE)]));
    type Compress = fn(&[u8]) -> Box<dyn Read + '_>;
    let compressors: [Compress; 5] = [
        |plain| Box::new(plain),
        |plain| Box::new(flate2::read::GzEncoder::new(plain, flate2::Compression::fast())),
        |plain| Box::new(zstd::stream::read::Encoder::new(plain, 1).unwrap()),
        |plain| Box::new(liblzma::read::XzEncoder::new(plain, 0)),
        |plain| Box::new(bzip2::read::BzEncoder::new(plain, bzip2::Compression::fast())),
    ];
    for (compress, block_bytes) in compressors.into_iter().flat_map(|it| [(it, 1), (it, 10_240)]) {
        let mut joined = Vec::new();
        for archive in &archives {
            compress(archive).read_to_end(&mut joined).unwrap();
            joined.resize(joined.len().next_multiple_of(block_bytes), 0);
        }
        assert_eq!(read_bytes(&joined).unwrap(), (vec![("a.log".into(), 1), ("b.log".into(), 1)], vec![]));
    }
}

#[test]
fn a_sparse_member_is_not_read_without_its_holes() {
    let extension = ("PaxHeaders/a.log", EntryType::XHeader, &b"22 GNU.sparse.major=1\n"[..]);
    let archive = tar(&[extension, ("GNUSparseFile.0/a.log", EntryType::Regular, LINE)]);
    assert!(read_bytes(&archive).unwrap_err().cause.contains("sparse file"));
}
