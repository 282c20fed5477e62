//! The agent's end of the connection. Once it breaks or falls silent, the process exits.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::locked;
use crate::protocol::{self, GREETING, Order, Report};

const FIRST_ORDER_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Output(Arc<Mutex<File>>);

pub struct Input(BufReader<Timed>);

struct Timed {
    file: File,
    timeout: Duration,
}

pub fn open() -> io::Result<(Output, Input)> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    output.write_all(format!("{GREETING}\n").as_bytes())?;
    let input =
        Timed { file: io::stdin().as_fd().try_clone_to_owned()?.into(), timeout: FIRST_ORDER_TIMEOUT };
    Ok((Output(Arc::new(Mutex::new(output))), Input(BufReader::new(input))))
}

impl Output {
    pub fn send(&self, report: &Report, body: &[u8]) {
        self.send_after(report, body, || ());
    }

    /// Runs `first` once no other thread is sending.
    pub fn send_after(&self, report: &Report, body: &[u8], first: impl FnOnce()) {
        let (frame, mut file) = (protocol::frame(report, body), locked(&self.0));
        first();
        if file.write_all(&frame).is_err() {
            process::exit(0);
        }
    }

    pub fn notice(&self, text: String) {
        self.send(&Report::Notice(text), &[]);
    }
}

impl Input {
    pub fn next(&mut self) -> io::Result<Order> {
        protocol::read(&mut self.0, &mut Vec::new())
    }

    /// Reads in a dedicated thread, so that a closed connection is noticed even while the output is blocked.
    /// That thread calls `on_time` with each reading of the coordinator's clock, so that no queue delays it.
    pub fn listen(mut self, timeout: Duration, on_time: impl Fn(i64) + Send + 'static) -> Receiver<Order> {
        self.0.get_mut().timeout = timeout;
        let (sender, orders) = mpsc::channel();
        thread::spawn(move || {
            while let Ok(order) = self.next() {
                match order {
                    Order::Time(value) => on_time(value),
                    Order::Alive => {}
                    order => _ = sender.send(order),
                }
            }
            process::exit(0)
        });
        orders
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = Timespec::try_from(self.timeout).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&timeout))? {
            0 => Err(ErrorKind::TimedOut.into()),
            _ => self.file.read(buffer),
        }
    }
}
