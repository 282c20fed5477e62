//! Results that are worked out when first wanted, and kept for a while.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Error;

type Slot<V> = Arc<Mutex<Option<Arc<V>>>>;

pub struct Memo<K, V> {
    capacity: usize,
    /// The one that was used last comes last.
    slots: Mutex<Vec<(K, Slot<V>)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K: PartialEq, V> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, slots: Mutex::default() }
    }

    /// While `make` runs, others who want the same key wait for it, and nobody else does.
    ///
    /// Not for rayon's threads: one that waited inside `make` could take up a job that wants the same key.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V, Error>) -> Result<Arc<V>, Error> {
        let slot = self.slot(key);
        let mut kept = lock(&slot);
        if let Some(value) = &*kept {
            return Ok(Arc::clone(value));
        }
        Ok(Arc::clone(kept.insert(Arc::new(make()?))))
    }

    fn slot(&self, key: K) -> Slot<V> {
        let mut slots = lock(&self.slots);
        let known = slots.iter().rposition(|(other, _)| *other == key);
        let slot = known.map(|index| slots.remove(index).1).unwrap_or_default();
        if slots.len() == self.capacity {
            slots.remove(0);
        }
        slots.push((key, Arc::clone(&slot)));
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_unused_for_longest_is_dropped() {
        let memo = Memo::new(2);
        let values = [('a', 1), ('b', 2), ('a', 3), ('c', 4), ('a', 5), ('b', 6)];
        assert_eq!(values.map(|(key, value)| *memo.get(key, || Ok(value)).unwrap()), [1, 2, 1, 4, 1, 6]);
    }
}
