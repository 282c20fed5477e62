//! A slow pipe as the input makes the work last for as long as a test needs.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::command;

/// Ctrl-D.
const END_OF_INPUT: &[u8] = b"\x04";

#[test]
fn long_work_shows_progress_on_a_terminal() {
    let mut terminal = Command::new("script");
    terminal.args(["-qc", r#"cat | "$SYNCLINE" info -"#, "/dev/null"]);
    terminal.env("SYNCLINE", env!("CARGO_BIN_EXE_syncline")).env("TERM", "xterm").env("SHELL", "/bin/sh");
    let mut child = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut shown = [0; 32];
    child.stdout.as_mut().unwrap().read_exact(&mut shown).unwrap();
    child.stdin.take().unwrap().write_all(END_OF_INPUT).unwrap();
    child.wait().unwrap();
    assert!(String::from_utf8_lossy(&shown).contains("opening"), "{shown:?}");
}

#[test]
fn long_work_shows_nothing_in_a_pipe() {
    let mut info = command(&["info", "-"]);
    let mut child = info.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    child.stdin.take().unwrap().write_all(b"[1.000001] one\n[2.000001] two\n").unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &[][..]));
}
