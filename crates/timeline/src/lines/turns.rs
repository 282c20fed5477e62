//! A queue in which threads wait to do something in a fixed order.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

/// Gives out turns.
pub(super) struct Turns(Receiver<()>);

/// A turn that is dropped, after an error or in a panic, cancels all later ones, so none waits for ever.
pub(super) struct Turn {
    previous: Receiver<()>,
    next: SyncSender<()>,
}

impl Turns {
    pub fn new() -> Self {
        let (sender, receiver) = sync_channel(1);
        _ = sender.send(());
        Self(receiver)
    }

    pub fn take(&mut self) -> Turn {
        let (next, receiver) = sync_channel(1);
        Turn { previous: std::mem::replace(&mut self.0, receiver), next }
    }
}

impl Turn {
    /// Calls `work` once the earlier turns are over. `false` if this one was cancelled instead.
    pub fn run(self, work: impl FnOnce()) -> bool {
        if self.previous.recv().is_err() {
            return false;
        }
        work();
        _ = self.next.send(());
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn turns_run_in_the_order_taken_until_one_is_dropped() {
        let (mut turns, done) = (Turns::new(), &Mutex::new(Vec::new()));
        let mut taken: Vec<_> = (0..6).map(|number| (number, turns.take())).collect();
        taken.remove(3);
        std::thread::scope(|scope| {
            for (number, turn) in taken.into_iter().rev() {
                scope.spawn(move || assert_eq!(turn.run(|| done.lock().unwrap().push(number)), number < 3));
            }
        });
        assert_eq!(*done.lock().unwrap(), [0, 1, 2]);
    }
}
