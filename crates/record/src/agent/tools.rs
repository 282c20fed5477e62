//! Runs journalctl, perf and tcpdump, and passes on what they print.

use std::io::{ErrorKind, Read};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::Result;
use super::connection::Output;
use super::guard::{self, Guard};
use super::lines::Lines;
use super::sink::Sink;
use crate::protocol::{Plan, Stream};

const JOURNALCTL: &str = "journalctl --follow --lines=0 --all --output=json";
/// An odd frequency avoids lockstep with timers. Without the last option, perf fills a cache in the home folder.
const PERF: &str = "perf record -a -g -F 499 -k mono -o - --no-buildid-cache";
/// Headers only, and not in promiscuous mode.
const TCPDUMP: &str =
    "tcpdump -i any -p -n -s 128 -U --immediate-mode --time-stamp-precision=nano -w - ip or ip6";

/// Output is batched for this long. Otherwise, sending each captured packet would cause another packet.
const PAUSE: Duration = Duration::from_millis(20);
const READ_BYTES: usize = 64 << 10;
/// journalctl prints nothing to show that it is ready.
const JOURNAL_START: Duration = Duration::from_millis(300);
/// journald tells its readers of new entries up to 250 ms late, and journalctl exits without looking for more.
const JOURNAL_LAG: Duration = Duration::from_secs(1);
const LONGEST_START_OR_END: Duration = Duration::from_secs(30);

pub struct Tool {
    name: &'static str,
    child: Child,
    /// How long it is left running after the end, to print what it has yet to see.
    lag: Duration,
    /// Receives a message at the first output, and is closed when the output ends.
    progress: Receiver<()>,
    error_output: Option<JoinHandle<String>>,
    output: Output,
}

impl Tool {
    /// A tool that is not installed is left out, with a notice.
    pub fn start_all(plan: &Plan, guard: &Guard, output: &Output) -> Result<Vec<Self>> {
        let mut tools = Vec::new();
        let raw = |stream| {
            let mut sink = Sink::new(stream, None, output);
            move |bytes: &[u8]| sink.put(bytes)
        };
        if plan.journal {
            let mut lines = Lines::new(Stream::Journal, "the journal", plan, output)?;
            let tool = Self::start(JOURNALCTL, JOURNAL_START, guard, output, move |bytes| lines.add(bytes))?;
            tools.extend(tool.map(|tool| Self { lag: JOURNAL_LAG, ..tool }));
        }
        if plan.perf {
            tools.extend(Self::start(PERF, LONGEST_START_OR_END, guard, output, raw(Stream::Perf))?);
        }
        if plan.packets {
            tools.extend(Self::start(TCPDUMP, LONGEST_START_OR_END, guard, output, raw(Stream::Packets))?);
        }
        Ok(tools)
    }

    fn start(
        words: &'static str,
        longest_start: Duration,
        guard: &Guard,
        output: &Output,
        take: impl FnMut(&[u8]) + Send + 'static,
    ) -> Result<Option<Self>> {
        let (name, arguments) = words.split_once(' ').unwrap_or_default();
        let mut command = guard::command(name);
        command.args(arguments.split(' '));
        guard.adopt(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut child = match command.spawn() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                output.notice(format!("{name} is not installed, so the machine is recorded without it"));
                return Ok(None);
            }
            spawned => spawned.map_err(|cause| format!("cannot run {name}: {cause}"))?,
        };
        let (started, progress) = mpsc::channel();
        child.stdout.take().map(|printed| thread::spawn(|| pass_on(printed, started, take)));
        let error_output = child.stderr.take().map(|errors| thread::spawn(|| start_of(errors)));
        let mut tool =
            Self { name, child, lag: Duration::ZERO, progress, error_output, output: output.clone() };
        match tool.progress.recv_timeout(longest_start) {
            Err(RecvTimeoutError::Disconnected) => Err(format!("{name} failed: {}", tool.error_output())),
            _ => Ok(Some(tool)),
        }
    }

    pub fn finish(mut self) {
        if matches!(self.child.try_wait(), Ok(Some(_))) {
            let error_output = self.error_output();
            self.output.notice(format!("{} ended early: {error_output}", self.name));
        } else {
            thread::sleep(self.lag);
            _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        while self.progress.recv_timeout(LONGEST_START_OR_END).is_ok() {}
        _ = self.child.kill();
        _ = self.child.wait();
        let error_output = self.error_output();
        let is_loss =
            |part: &&str| part.contains("lost") || part.contains("dropped") && !part.starts_with("0 ");
        for loss in error_output.split("; ").filter(is_loss).filter(|part| !part.contains("privs")) {
            self.output.notice(format!("{}: {loss}", self.name));
        }
    }

    fn error_output(&mut self) -> String {
        self.error_output.take().and_then(|thread| thread.join().ok()).unwrap_or_default()
    }
}

fn pass_on(mut printed: ChildStdout, started: Sender<()>, mut take: impl FnMut(&[u8])) {
    _ = rustix::pipe::fcntl_setpipe_size(&printed, 16 * READ_BYTES);
    let (mut bytes, mut is_first) = (vec![0; READ_BYTES], true);
    loop {
        match printed.read(&mut bytes) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => break,
            Ok(length) => {
                take(&bytes[..length]);
                if std::mem::take(&mut is_first) {
                    _ = started.send(());
                }
                if length < READ_BYTES {
                    thread::sleep(PAUSE);
                }
            }
        }
    }
    // The backlog must be sent before we report that the tool has finished.
    drop(take);
}

/// The first lines, joined into one. The rest is read and discarded.
fn start_of(mut errors: impl Read) -> String {
    let mut start = Vec::new();
    _ = errors.by_ref().take(2000).read_to_end(&mut start);
    _ = std::io::copy(&mut errors, &mut std::io::sink());
    let text = String::from_utf8_lossy(&start);
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
}
