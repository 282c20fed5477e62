//! Keeps a log for as long as a command runs, or until a signal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, kill_process};

use crate::RecordError;
use crate::logger::{self, Inbox, Logger, Occasion};
use crate::wait::{Waiter, Wakeup};

/// If NTP changes the rate by 1000 ppm between two readings, a line through them is off by 38 µs at most.
pub const DEFAULT_INTERVAL: Duration = Duration::from_millis(150);

pub struct Recorder {
    path: PathBuf,
    interval: Duration,
    waiter: Waiter,
    logger: Logger<File>,
}

pub struct Outcome {
    /// `None` if there was no command.
    pub status: Option<ExitStatus>,
    /// Why the log ended early. The command is allowed to finish, because its recording matters more.
    pub log_failure: Option<RecordError>,
}

impl Recorder {
    /// Starts a new log at `path`. From here on the process catches the signals that would end it.
    pub fn create(path: &Path, interval: Duration) -> Result<Self, RecordError> {
        let waiter = Waiter::new().map_err(RecordError::Wait)?;
        let mut file =
            File::options().append(true).create_new(true).open(path).map_err(|cause| match cause.kind() {
                io::ErrorKind::AlreadyExists => RecordError::Exists(path.to_owned()),
                _ => RecordError::Write { path: path.to_owned(), cause },
            })?;
        let header = file.write_all(logger::header(None).as_bytes());
        let logger = header.and_then(|()| Logger::start(file, Inbox::default())).map_err(|cause| {
            discard(path);
            RecordError::Write { path: path.to_owned(), cause }
        })?;
        Ok(Self { path: path.to_owned(), interval, waiter, logger })
    }

    /// Why perf's default clock cannot be logged, if it cannot.
    pub fn perf_refusal(&self) -> Option<&io::Error> {
        self.logger.clocks.perf.as_ref().err()
    }

    /// Logs until `command` ends, passing signals on to it. With no command, a signal ends the log.
    pub fn run(mut self, command: Option<&mut Command>) -> Result<Outcome, RecordError> {
        let spawn = |command: &mut Command| {
            command.spawn().map_err(|cause| RecordError::Run { program: command.get_program().into(), cause })
        };
        let mut child = command.map(spawn).transpose().inspect_err(|_| discard(&self.path))?;
        let mut outcome = Outcome { status: None, log_failure: None };
        loop {
            let wakeup = self.waiter.wait(self.interval).map_err(RecordError::Wait)?;
            if outcome.log_failure.is_none() {
                let occasion = if wakeup.clock_was_set { Occasion::ClockWasSet } else { Occasion::Routine };
                outcome.log_failure = self.round(occasion).err();
            }
            let is_over = match &mut child {
                Some(child) => {
                    outcome.status = pass_on_signals(child, &wakeup).map_err(RecordError::Wait)?;
                    outcome.status.is_some()
                }
                None => !wakeup.signals.is_empty() || outcome.log_failure.is_some(),
            };
            if is_over {
                outcome.log_failure = outcome.log_failure.or_else(|| self.round(Occasion::Edge).err());
                return Ok(outcome);
            }
        }
    }

    fn round(&mut self, occasion: Occasion) -> Result<(), RecordError> {
        self.logger.round(occasion).map_err(|cause| RecordError::Write { path: self.path.clone(), cause })
    }
}

/// Removes an empty log, which would only block the next attempt.
fn discard(path: &Path) {
    _ = fs::remove_file(path);
}

/// Passes signals on, and gives the command's status once it has ended.
fn pass_on_signals(child: &mut Child, wakeup: &Wakeup) -> io::Result<Option<ExitStatus>> {
    for caught in wakeup.signals.iter().filter(|caught| !caught.reached_command) {
        // This fails for a command that has taken another user's id, which must not end the log.
        _ = kill_process(Pid::from_child(child), caught.signal);
    }
    if wakeup.child_changed { child.try_wait() } else { Ok(None) }
}
