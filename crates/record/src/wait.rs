//! Sleeps until the next reading is due, the wall clock is set, or a signal comes.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::Signal;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// The signals that ask a program to stop, or that tracers take as commands.
pub const PASSED_ON: [Signal; 6] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

pub struct CaughtSignal {
    pub signal: Signal,
    /// The terminal sends Ctrl-C to the command as well, and a second one would make some tracers abort.
    pub reached_command: bool,
}

pub struct Wakeup {
    pub clock_was_set: bool,
    pub signals: Vec<CaughtSignal>,
    pub child_changed: bool,
}

pub struct Waiter {
    /// Never expires, but is cancelled whenever the wall clock is set.
    timer: OwnedFd,
    signals: SignalDelivery<UnixStream, WithRawSiginfo>,
}

impl Waiter {
    pub fn new() -> io::Result<Self> {
        let timer = timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
        let never = Timespec { tv_sec: 1 << 33, tv_nsec: 0 };
        let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
        timerfd_settime(&timer, flags, &Itimerspec { it_interval: Timespec::default(), it_value: never })?;

        // With SIGXFSZ caught, a limit on the file's size is an error like a full disk.
        let caught = PASSED_ON.into_iter().chain([Signal::CHILD, Signal::XFSZ]);
        let caught = caught.filter(|&signal| signal != Signal::HUP || !runs_under_nohup());
        let (read, write) = UnixStream::pair()?;
        let signals = SignalDelivery::with_pipe(read, write, WithRawSiginfo, caught.map(Signal::as_raw))?;
        Ok(Self { timer, signals })
    }

    pub fn wait(&mut self, interval: Duration) -> io::Result<Wakeup> {
        let timeout = Timespec::try_from(interval).map_err(io::Error::other)?;
        let mut watched =
            [PollFd::new(&self.timer, PollFlags::IN), PollFd::new(self.signals.get_read(), PollFlags::IN)];
        let interrupted = match poll(&mut watched, Some(&timeout)) {
            Err(Errno::INTR) => true,
            result => result.map(|_| false)?,
        };
        let [timer, signals] = watched.map(|watched| interrupted || !watched.revents().is_empty());
        let clock_was_set = timer && rustix::io::read(&self.timer, &mut [0; 8]) == Err(Errno::CANCELED);
        let mut wakeup = Wakeup { clock_was_set, signals: Vec::new(), child_changed: false };
        for info in signals.then(|| self.signals.pending()).into_iter().flatten() {
            wakeup.child_changed |= info.si_signo == Signal::CHILD.as_raw();
            if let Some(signal) = PASSED_ON.into_iter().find(|signal| signal.as_raw() == info.si_signo) {
                let reached_command = info.si_code == libc::SI_KERNEL && signal != Signal::HUP;
                wakeup.signals.push(CaughtSignal { signal, reached_command });
            }
        }
        Ok(wakeup)
    }
}

/// A handler for SIGHUP would undo `nohup`, for the command too.
fn runs_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (Signal::HUP.as_raw() - 1) & 1 == 1)
}
