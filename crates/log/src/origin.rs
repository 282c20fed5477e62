//! The process and the thread that wrote a line of text.

use syncline_event::Tid;

use crate::cursor::decimal;
use crate::limits;

#[derive(Debug, Default)]
pub struct Origin<'a> {
    pub comm: Option<&'a [u8]>,
    /// Some loggers write the thread's id where the process's belongs.
    pub pid: Option<Tid>,
    pub thread: Option<Tid>,
}

impl Origin<'_> {
    #[inline]
    pub fn tid(&self) -> Option<Tid> {
        self.thread.or(self.pid)
    }
}

#[inline]
pub fn thread_id(digits: &[u8]) -> Option<Tid> {
    let plain = digits.len() <= 9 && digits.iter().all(u8::is_ascii_digit);
    plain.then(|| decimal(digits) as u32).filter(|id| (1..=limits::TID).contains(id)).map(|id| id as Tid)
}
