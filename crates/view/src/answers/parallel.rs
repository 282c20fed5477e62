//! Works on several tracks at once.

use std::sync::Mutex;
use std::thread;

use crate::Error;
use crate::limits::MOST_TRACKS;

const MOST_THREADS: usize = 4;

/// Works on a few threads of its own: rayon's may be busy with a search, and must not wait for a memo.
pub fn for_each_track<T: Send>(
    tracks: &[Vec<String>],
    work: impl Fn(&[String]) -> T + Sync,
) -> Result<Vec<T>, Error> {
    if tracks.len() > MOST_TRACKS {
        return Err(Error::Question("too many tracks at once".into()));
    }
    let mut results: Vec<Option<T>> = tracks.iter().map(|_| None).collect();
    let queue = Mutex::new(tracks.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    let drain = || std::iter::from_fn(next).for_each(|(track, result)| *result = Some(work(track)));
    thread::scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(MOST_THREADS) {
            scope.spawn(drain);
        }
        drain();
    });
    Ok(results.into_iter().flatten().collect())
}
