//! `syncline clocks`, which only reads this machine's clocks.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use syncline_clocklog::ClockLog;
use syncline_event::{About, ClockKind, Source};

const SYNCLINE: &str = env!("CARGO_BIN_EXE_syncline");

fn clocks(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(SYNCLINE);
    command.current_dir(folder).args(["clocks", "-o", "clocks.log"]).args(arguments);
    command
}

fn log_in(folder: &Path) -> About {
    let path = folder.join("clocks.log");
    ClockLog::open(&path, File::open(&path).unwrap()).unwrap().about().clone()
}

fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.id())).status().unwrap().success()
    );
}

#[test]
fn the_log_covers_the_command_whose_status_is_returned() {
    let folder = tempfile::tempdir().unwrap();
    let run = clocks(folder.path(), &["--", "sh", "-c", "date +%s%N; exit 7"]).output().unwrap();
    assert_eq!(run.status.code(), Some(7));

    let log = log_in(folder.path());
    let during: i64 = String::from_utf8(run.stdout).unwrap().trim().parse().unwrap();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as i64;
    let of = |clock| log.declared.readings.iter().filter(move |reading| reading.clock == clock);
    let mut wall = of(ClockKind::Realtime).map(|reading| reading.value);
    assert!([wall.next().unwrap(), during, wall.next_back().unwrap(), now].is_sorted());
    assert!(
        [ClockKind::MonotonicRaw, ClockKind::Boot, ClockKind::Tai]
            .iter()
            .all(|&clock| of(clock).count() >= 2)
    );
    let perf_was_refused = String::from_utf8_lossy(&run.stderr).contains("perf's default clock is left out");
    assert_eq!(of(ClockKind::Perf).count() == 0, perf_was_refused);
    assert!(log.machine.boot_id.is_some() && log.notices.is_empty());
}

#[test]
fn the_zone_is_logged_by_its_name_or_else_by_its_offset() {
    let zone = |name| {
        let folder = tempfile::tempdir().unwrap();
        assert!(clocks(folder.path(), &["--", "true"]).env("TZ", name).output().unwrap().status.success());
        log_in(folder.path()).declared.zone.unwrap()
    };
    assert_eq!(zone("America/New_York").iana_name(), Some("America/New_York"));
    assert_eq!(zone("XYZ-5:45").to_fixed_offset().unwrap().seconds(), 20_700);
}

#[test]
fn a_signal_is_passed_on_to_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = clocks(folder.path(), &["--", "sh", "-c", "echo started; exec sleep 60"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    signal(&child, "TERM");
    assert_eq!(child.wait().unwrap().code(), Some(128 + 15));
}

#[test]
fn with_no_command_a_signal_ends_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = clocks(folder.path(), &[]).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    signal(&child, "INT");
    assert!(child.wait().unwrap().success() && log_in(folder.path()).notices.is_empty());
}

#[test]
fn an_existing_file_is_kept_and_the_command_is_not_run() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("clocks.log"), "precious").unwrap();
    let run = clocks(folder.path(), &["--", "echo", "ran"]).output().unwrap();
    assert_eq!((run.status.code(), run.stdout.len()), (Some(2), 0));
    assert_eq!(fs::read_to_string(folder.path().join("clocks.log")).unwrap(), "precious");
}

#[test]
fn a_command_that_cannot_start_leaves_no_log() {
    let folder = tempfile::tempdir().unwrap();
    let run = clocks(folder.path(), &["--", "./missing"]).output().unwrap();
    assert!(String::from_utf8_lossy(&run.stderr).contains("cannot run ./missing"));
    assert_eq!((run.status.code(), fs::read_dir(folder.path()).unwrap().count()), (Some(2), 0));
}

#[test]
fn when_the_file_can_grow_no_more_the_command_finishes_and_the_log_is_readable() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        "ulimit -f 2; exec \"$0\" clocks -o clocks.log --interval 1ms -- sh -c 'sleep 1.2; echo done'";
    let run = Command::new("sh").current_dir(&folder).args(["-c", script, SYNCLINE]).output().unwrap();
    assert_eq!((run.status.code(), &run.stdout[..]), (Some(2), &b"done\n"[..]));
    assert!(String::from_utf8_lossy(&run.stderr).contains("cannot write clocks.log"));
    assert!(log_in(folder.path()).declared.readings.len() > 6);
}
