//! The coordinator's end of the connection to one agent. A thread stores its data and answers its requests for the
//! time.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStderr};
use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::folder::Store;
use super::launch;
use super::names::Machine;
use super::programs::Programs;
use crate::clocks::Monotonic;
use crate::protocol::{self, Order, Report};
use crate::{RecordError, locked};

/// We send to each agent this often, because its own requests can be queued behind its data.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// How long to wait for ssh's final error messages. The wait is limited because a master process can keep the pipe
/// open.
const LAST_ERRORS_WAIT: Duration = Duration::from_millis(300);

pub enum LinkEvent {
    Reached,
    Report(Report),
    NoRoom(String),
    /// The last message. It has the cause, in case the connection ended too early.
    Closed(String),
}

pub struct Link {
    child: Child,
    socket: Arc<Socket>,
    thread: Option<JoinHandle<()>>,
}

/// We use a socket and not a pipe, because it has timeouts and shutting it down wakes its reader.
struct Socket {
    stream: UnixStream,
    writing: Mutex<()>,
}

impl Link {
    pub fn open(
        machine: &Machine,
        timeout: Duration,
        programs: Programs,
        mut store: Store,
        notify: impl Fn(LinkEvent) + Clone + Send + 'static,
    ) -> Result<Self, RecordError> {
        let (mut child, stream) = launch::spawn(machine)?;
        let socket = Arc::new(Socket { stream, writing: Mutex::default() });
        let (relaying, has_relayed) = mpsc::channel::<()>();
        let (errors, own_notify) = (child.stderr.take(), notify.clone());
        thread::spawn(move || {
            errors.into_iter().for_each(|errors| relay(errors, &own_notify));
            drop(relaying);
        });
        let (own, machine) = (socket.clone(), machine.clone());
        let thread = thread::spawn(move || {
            let mut input = BufReader::with_capacity(64 << 10, &own.stream);
            let greeted =
                launch::greet(&machine, &mut input, &own.stream, &programs, || notify(LinkEvent::Reached));
            let why = match greeted {
                Ok(()) => {
                    let Err(cause) = own.receive(&machine, &mut input, timeout, &mut store, &notify);
                    explanation(&cause, timeout)
                }
                Err(why) => why,
            };
            _ = own.stream.shutdown(Shutdown::Both);
            _ = has_relayed.recv_timeout(LAST_ERRORS_WAIT);
            notify(LinkEvent::Closed(why));
        });
        Ok(Self { child, socket, thread: Some(thread) })
    }

    /// A failure shows as [`LinkEvent::Closed`].
    pub fn send(&self, order: &Order) {
        self.socket.send(order);
    }

    /// The agent then cleans up, and closes its end.
    pub fn hang_up(&self) {
        _ = self.socket.stream.shutdown(Shutdown::Write);
    }

    /// Hangs up, and reads no more.
    pub fn cut(&self) {
        _ = self.socket.stream.shutdown(Shutdown::Both);
    }

    pub fn close(&mut self) {
        self.cut();
        _ = self.thread.take().map(JoinHandle::join);
        if let Ok(None) = self.child.try_wait() {
            // ssh runs with the usual signals blocked. This signal makes it restore the terminal if it is asking
            // for a password.
            _ = kill_process(Pid::from_child(&self.child), Signal::ALARM);
        }
    }
}

impl Socket {
    fn send(&self, order: &Order) {
        let _turn = locked(&self.writing);
        if (&self.stream).write_all(&protocol::frame(order, &[])).is_err() {
            // After a partly written frame, nothing more can be sent.
            _ = self.stream.shutdown(Shutdown::Write);
        }
    }

    fn receive(
        &self,
        machine: &Machine,
        input: &mut impl Read,
        timeout: Duration,
        store: &mut Store,
        notify: &impl Fn(LinkEvent),
    ) -> io::Result<std::convert::Infallible> {
        self.stream.set_read_timeout(Some(timeout))?;
        self.stream.set_write_timeout(Some(timeout))?;
        self.send(&Order::Describe { traces: machine.is_traced, timeout });
        let (clock, mut body, mut last_sent) = (Monotonic::open(), Vec::new(), Instant::now());
        loop {
            let stored = match protocol::read(input, &mut body)? {
                Report::AskTime => {
                    self.send(&Order::Time(clock.now().get()));
                    last_sent = Instant::now();
                    continue;
                }
                Report::Append(stream) => store.append(stream, &body)?,
                Report::Trace(part) => store.spool(&part, &body),
                report => {
                    notify(LinkEvent::Report(report));
                    None
                }
            };
            stored.into_iter().for_each(|why| notify(LinkEvent::NoRoom(why)));
            if last_sent.elapsed() > HEARTBEAT {
                self.send(&Order::Alive);
                last_sent = Instant::now();
            }
        }
    }
}

fn explanation(cause: &io::Error, timeout: Duration) -> String {
    match cause.kind() {
        ErrorKind::WouldBlock => format!("it sent nothing for {timeout:?}. It stops tracing by itself"),
        ErrorKind::InvalidData => format!("its agent sent an invalid message: {cause}"),
        _ => "the connection ended early".into(),
    }
}

/// Shows what ssh, sudo and the other machine's shell print.
fn relay(errors: ChildStderr, notify: &impl Fn(LinkEvent)) {
    let (mut errors, mut line) = (BufReader::new(errors), Vec::new());
    while errors.by_ref().take(4096).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if !line.trim_ascii().is_empty() {
            notify(LinkEvent::Report(Report::Notice(
                String::from_utf8_lossy(line.trim_ascii()).into_owned(),
            )));
        }
        line.clear();
    }
}
