//! Drains the ring buffers of some CPUs, and sends their pages as chunks of a trace.dat.
//!
//! It polls on a timer and never blocks on a buffer, so that tracing an event never has to wake it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use syncline_ftrace::write::{Compression, Packer};
use syncline_ftrace::{LENGTH_MASK, LOST_EVENTS};
use syncline_tracepoint::{Abi, ByteOrder};

use super::connection::Output;
use crate::protocol::{Report, TracePart};

const CHUNK_BYTES: usize = 64 << 10;
/// At most this is taken from one CPU before the others have their turn.
const TURN_BYTES: usize = 1 << 20;
/// A page is sent within this time, which limits what a broken connection can lose.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// The word after a page's timestamp holds the length of its data, and flags.
const COMMIT_OFFSET: usize = 8;

pub struct Drain {
    cpus: Vec<Cpu>,
    abi: Abi,
    page: Vec<u8>,
    packer: Packer,
    output: Output,
}

struct Cpu {
    number: u32,
    buffer: File,
    unsent: Vec<u8>,
}

/// The header of a ring buffer page.
struct Head {
    stamp: u64,
    length: usize,
    follows_loss: bool,
}

impl Drain {
    pub fn new(buffers: Vec<(u32, File)>, abi: Abi, page_bytes: usize, output: &Output) -> io::Result<Self> {
        let cpus = buffers.into_iter().map(|(number, buffer)| Cpu { number, buffer, unsent: Vec::new() });
        let packer = Packer::new(abi.order, Compression::Zstd)?;
        Ok(Self { cpus: cpus.collect(), abi, page: vec![0; page_bytes], packer, output: output.clone() })
    }

    /// Reads once every `pause`, or continuously while it is behind, until `end` says that tracing has stopped.
    pub fn keep_up(&mut self, pause: Duration, end: &Receiver<()>) -> io::Result<()> {
        let (mut is_behind, mut sent) = (false, Instant::now());
        while let Err(RecvTimeoutError::Timeout) =
            end.recv_timeout(if is_behind { Duration::ZERO } else { pause })
        {
            is_behind = false;
            for cpu in 0..self.cpus.len() {
                is_behind |= self.take_turn(cpu)?;
            }
            if sent.elapsed() > LONGEST_WAIT {
                (0..self.cpus.len()).try_for_each(|cpu| self.send(cpu))?;
                sent = Instant::now();
            }
        }
        Ok(())
    }

    /// Sends all remaining pages, starting with the one that contains the stamp `since`. If later events were
    /// overwritten, returns the stamp from which all CPUs are complete.
    pub fn empty(&mut self, since: u64) -> io::Result<Option<u64>> {
        let mut whole_from = None;
        for cpu in 0..self.cpus.len() {
            while let Some(head) = self.read(cpu)? {
                if head.stamp <= since && !self.cpus[cpu].unsent.is_empty() {
                    self.cpus[cpu].unsent.clear();
                    self.mark_loss();
                } else if head.stamp > since && head.follows_loss {
                    whole_from = whole_from.max(Some(head.stamp));
                }
                self.cpus[cpu].unsent.extend_from_slice(&self.page);
                if head.stamp > since {
                    self.send_if_full(cpu)?;
                }
            }
            self.send(cpu)?;
        }
        Ok(whole_from)
    }

    /// Marks the current page as the kernel does after it has overwritten events. A quiet CPU's first page starts
    /// long before a busy one's, and without the mark the busy CPU would seem to have run one thread all that time.
    fn mark_loss(&mut self) {
        let byte = match self.abi.order {
            ByteOrder::Little => 3,
            ByteOrder::Big => self.abi.long_bytes - 4,
        };
        self.page[COMMIT_OFFSET + byte] |= (LOST_EVENTS >> 24) as u8;
    }

    /// Returns whether more pages are waiting.
    fn take_turn(&mut self, cpu: usize) -> io::Result<bool> {
        for count in 0..TURN_BYTES.div_ceil(self.page.len()) {
            let Some(head) = self.read(cpu)? else { return Ok(false) };
            self.cpus[cpu].unsent.extend_from_slice(&self.page);
            self.send_if_full(cpu)?;
            // The kernel also returns the page that is still being written, so a busy CPU is never empty. Stop at a
            // short page, except for the first, which is the rest of the previous turn's last page.
            if count > 0 && head.length < self.page.len() / 2 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read(&mut self, cpu: usize) -> io::Result<Option<Head>> {
        let length = loop {
            match self.cpus[cpu].buffer.read(&mut self.page) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                // A CPU that has never been online has no buffer.
                Err(cause) if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::ENODEV)) => break 0,
                result => break result?,
            }
        };
        if length == 0 {
            return Ok(None);
        }
        self.page[length..].fill(0);
        let number = |at, size| self.abi.order.unsigned(&self.page, at, size).unwrap_or(0);
        let (stamp, commit) = (number(0, 8), number(COMMIT_OFFSET, self.abi.long_bytes));
        Ok(Some(Head {
            stamp,
            length: (commit & LENGTH_MASK) as usize,
            follows_loss: commit & LOST_EVENTS != 0,
        }))
    }

    fn send_if_full(&mut self, cpu: usize) -> io::Result<()> {
        if self.cpus[cpu].unsent.len() >= CHUNK_BYTES { self.send(cpu) } else { Ok(()) }
    }

    fn send(&mut self, cpu: usize) -> io::Result<()> {
        let Cpu { number, unsent, .. } = &mut self.cpus[cpu];
        if !unsent.is_empty() {
            self.output.send(&Report::Trace(TracePart::Pages { cpu: *number }), &self.packer.pack(unsent)?);
            unsent.clear();
        }
        Ok(())
    }
}
