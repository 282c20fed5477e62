//! Works on several items at once, and takes the results in order.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use rayon::Yield;
use rayon::prelude::*;

/// How many cores may share one piece of work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cores {
    /// Where every thread has a piece of its own. One that waited for help would start another piece meanwhile, and
    /// hold up its first.
    One,
    All,
}

impl Cores {
    /// The results of `work`, in the order of the `items`.
    pub fn map<I: Send, T: Send>(
        self,
        items: impl Iterator<Item = I>,
        work: impl Fn(I) -> T + Send + Sync,
    ) -> Vec<T> {
        let together = match self {
            Self::One => usize::MAX,
            Self::All => 1,
        };
        Vec::from_iter(items).into_par_iter().with_min_len(together).map(work).collect()
    }
}

/// Runs `work` for at most `at_once` items at a time, and `fold` on the calling thread. It stops at the first error.
pub(crate) fn map_in_order<I: Send, T: Send, E>(
    items: Vec<I>,
    at_once: usize,
    work: impl Fn(I) -> T + Sync,
    mut fold: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    rayon::in_place_scope(|scope| {
        let mut starting = items.into_iter().map(|item| {
            let ((sender, receiver), work) = (channel(), &work);
            scope.spawn(move |_| _ = sender.send(work(item)));
            receiver
        });
        let mut running: VecDeque<_> = starting.by_ref().take(at_once).collect();
        // A job sends nothing only if it panicked, and the scope passes that on.
        while let Some(result) = running.pop_front().and_then(wait_for) {
            running.extend(starting.next());
            fold(result)?;
        }
        Ok(())
    })
}

/// A thread of the pool runs other jobs meanwhile, since the awaited one may be in its own queue.
fn wait_for<T>(job: Receiver<T>) -> Option<T> {
    loop {
        match job.try_recv() {
            Ok(result) => return Some(result),
            Err(TryRecvError::Empty) if rayon::yield_now() == Some(Yield::Executed) => {}
            Err(_) => return job.recv().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squares(count: u64) -> Vec<u64> {
        let mut all = Vec::new();
        let add = |square| {
            all.push(square);
            if square < 400 { Ok(()) } else { Err(()) }
        };
        assert_eq!(map_in_order((0..count).collect(), 3, |it| it * it, add).is_ok(), count <= 20);
        all
    }

    #[test]
    fn results_come_in_order_until_an_error_even_inside_a_pool_of_one_thread() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert!(squares(20).into_iter().eq((0..20).map(|it| it * it)));
        assert!(pool.install(|| squares(50)).into_iter().eq((0..=20).map(|it| it * it)));
    }
}
