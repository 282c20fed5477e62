//! What can happen to a command's inputs, its output or itself while it runs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::{command, outcome, samples};

const PRINTING: [&[&str]; 6] = [
    &["report"],
    &["check"],
    &["info"],
    &["stalls"],
    &["export", "-o", "/dev/stdout", "--format", "perfetto"],
    &["export", "-o", "/dev/stdout", "--format", "parquet"],
];
const LINES: usize = 400_000;

/// A report of a long log, which has printed its first byte and waits for the rest to be read.
fn report_under_way(log: &Path, header: &str, line: fn(usize) -> String) -> Child {
    fs::write(log, header.to_owned() + &(1..=LINES).map(line).collect::<String>()).unwrap();
    let mut report = command(&["report", log.to_str().unwrap()]);
    // With many threads it could have read the whole log by then.
    report.env("RAYON_NUM_THREADS", "2").stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = report.spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

fn dmesg_line(number: usize) -> String {
    format!("[{number}.000001] line\n")
}

#[test]
fn a_closed_pipe_ends_each_command_quietly() {
    for arguments in PRINTING {
        let (_, closed) = io::pipe().unwrap();
        let ended = outcome(command(arguments).arg("perf-tod/perf.data").stdout(closed));
        assert!(ended.status == 0 && !ended.err.contains("cannot"), "{arguments:?}: {}", ended.err);
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for arguments in PRINTING {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let ended = outcome(command(arguments).arg("perf-tod/perf.data").stdout(full));
        assert!(ended.status == 2 && ended.err.contains("No space left"), "{arguments:?}: {}", ended.err);
    }
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_and_no_crash() {
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 1; exec "$0" report "$1""#, env!("CARGO_BIN_EXE_syncline")]);
    let ended =
        outcome(limited.arg(samples().join("perf-tod/shop.log")).stdout(tempfile::tempfile().unwrap()));
    assert!(ended.status == 2 && ended.err.contains("File too large"), "{}", ended.err);
}

#[test]
fn what_is_appended_during_a_report_is_left_out() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let child = report_under_way(log.path(), "", dmesg_line);
    File::options().append(true).open(&log).unwrap().write_all(b"[900000.000001] late\n[9000").unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(
        (ended.status.code(), String::from_utf8_lossy(&ended.stdout).lines().count()),
        (Some(0), LINES)
    );
}

#[test]
fn a_file_that_shrinks_during_a_report_is_an_error() {
    let reading: fn(usize) -> String = |at| format!("reading {at} {at} boot {at}\n");
    for (header, line) in [("syncline-clock-log 1\n", reading), ("", dmesg_line)] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = report_under_way(log.path(), header, line);
        log.as_file().set_len(100).unwrap();
        let ended = child.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.code() == Some(2) && message.contains("the file shrank"), "{message}");
    }
}

#[test]
fn ctrl_c_during_an_export_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    // The guest's copy goes to a pipe, which holds the export up once the host's is written.
    let (host, guest) = (folder.path().join("out.dat"), folder.path().join("out-web.dat"));
    assert!(Command::new("mkfifo").arg(&guest).status().unwrap().success());
    let mut child =
        command(&["export", "-o", host.to_str().unwrap(), "ptp-slew"]).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = File::open(&guest).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    drop(pipe);
    child.wait().unwrap();
    let left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(left, [guest]);
}

#[test]
fn an_input_with_no_events_passes_no_gate() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "cpus=1\n").unwrap();
    let inputs = ["ptp-slew/host.dat", file.path().to_str().unwrap()];
    for command in [&["check"][..], &["report", "--from", "30.5", "--to", "30.51"]] {
        let outcome = crate::run(&[command, &["--max-error", "1s"], &inputs].concat());
        assert!(outcome.status == 1 && outcome.err.contains("no events"), "{}", outcome.err);
    }
}
