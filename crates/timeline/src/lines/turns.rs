//! A queue in which threads wait to use something in a fixed order.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

/// Gives out turns. Each turn hands the `T` on to the next.
pub(super) struct Turns<T>(Receiver<T>);

/// A turn that fails or is dropped, as in a panic, cancels all later ones, so that none waits for ever.
pub(super) struct Turn<T> {
    previous: Receiver<T>,
    next: SyncSender<T>,
}

impl<T> Turns<T> {
    pub fn new(shared: T) -> Self {
        let (sender, receiver) = sync_channel(1);
        _ = sender.send(shared);
        Self(receiver)
    }

    pub fn take(&mut self) -> Turn<T> {
        let (next, receiver) = sync_channel(1);
        Turn { previous: std::mem::replace(&mut self.0, receiver), next }
    }
}

impl<T> Turn<T> {
    /// Calls `work` once the earlier turns are over. `false` if this one was cancelled instead.
    pub fn run<E>(self, work: impl FnOnce(&mut T) -> Result<(), E>) -> Result<bool, E> {
        let Ok(mut shared) = self.previous.recv() else { return Ok(false) };
        work(&mut shared)?;
        _ = self.next.send(shared);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_run_in_the_order_taken_until_one_fails() {
        let mut done = Vec::new();
        let mut turns = Turns::new(&mut done);
        let taken: Vec<_> = (0..5).map(|number| (number, turns.take())).collect();
        let results: Vec<_> = std::thread::scope(|scope| {
            let spawn = |(number, turn): (i32, _)| {
                let work = move |done: &mut &mut Vec<i32>| {
                    done.push(number);
                    if number == 2 { Err("full") } else { Ok(()) }
                };
                scope.spawn(move || Turn::run(turn, work))
            };
            let threads: Vec<_> = taken.into_iter().rev().map(spawn).collect();
            threads.into_iter().rev().map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(results, [Ok(true), Ok(true), Err("full"), Ok(false), Ok(false)]);
        drop(turns);
        assert_eq!(done, [0, 1, 2]);
    }
}
