//! Stopping long work early.
//!
//! All long work reads its inputs block by block, so it is enough to make those reads fail.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    /// Set on the threads that [`Interrupt::run`] starts.
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

/// Lets one thread stop the work of another. Its clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

/// The work was stopped by [`Interrupt::request`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work was interrupted")]
pub struct Interrupted;

impl Interrupt {
    /// Runs `work` in a thread pool of its own, which [`request`](Self::request) stops. Other work goes on.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, Interrupted> {
        let own = self.clone();
        let adopt = move |_| CURRENT.set(Some(own.clone()));
        let pool = rayon::ThreadPoolBuilder::new().start_handler(adopt).build();
        let result = pool.expect("threads can be started").install(work);
        // A reader may have taken its failed read for a damaged file, so no result can be trusted.
        self.check().map(|()| result)
    }

    /// Makes the work fail at its next read.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// The one that this thread runs under. Outside [`run`](Self::run), it is a new one that is never requested.
    pub fn current() -> Self {
        CURRENT.with_borrow(|current| current.clone().unwrap_or_default())
    }

    /// Fails once a stop has been requested.
    pub fn check(&self) -> Result<(), Interrupted> {
        if self.0.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }

    /// [`check`](Self::check) for the one that this thread runs under.
    pub fn check_current() -> Result<(), Interrupted> {
        CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), Self::check))
    }

    /// Runs `work`, which must stay on this thread, to its end.
    pub fn ignored_in<T>(work: impl FnOnce() -> T) -> T {
        let current = CURRENT.take();
        let result = work();
        CURRENT.set(current);
        result
    }
}

impl From<Interrupted> for io::Error {
    /// Not of the kind `Interrupted`, which asks the caller to try again.
    fn from(interrupted: Interrupted) -> Self {
        Self::other(interrupted)
    }
}
