//! A thread that works in rounds until it is told to finish.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

/// It receives a message when it should finish, and returns an `R`.
pub struct Worker<R = ()> {
    end: Sender<()>,
    thread: JoinHandle<R>,
}

impl<R: Send + 'static> Worker<R> {
    pub fn spawn(work: impl FnOnce(Receiver<()>) -> R + Send + 'static) -> Self {
        let (end, receiver) = mpsc::channel();
        Self { end, thread: thread::spawn(|| work(receiver)) }
    }

    /// Tells the thread to finish, without waiting for it.
    pub fn stop(&self) {
        _ = self.end.send(());
    }

    /// `None` if the thread panicked.
    pub fn finish(self) -> Option<R> {
        self.stop();
        self.thread.join().ok()
    }
}
