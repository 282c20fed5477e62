//! What the aligner's pass finds of a source's threads, for tests that do not align.

use syncline_event::{Source, scan};
use syncline_kernel::{BlockThreads, Sightings, Switching, Threads, Vocabulary};

pub fn threads_of(source: &dyn Source) -> Threads {
    let (vocabulary, mut all) = (Vocabulary::of(source), Sightings::default());
    scan(source, |_, block| Sightings::naming(source, &vocabulary, block, |_| true), |seen| all.add(seen))
        .expect("the source can be read");
    all.finish(source)
}

pub fn block_threads_of(source: &dyn Source) -> BlockThreads {
    let (vocabulary, mut all) = (Vocabulary::of(source), Switching::default());
    scan(source, |index, block| Switching::of(source, &vocabulary, index, block), |part| all.add(part))
        .and_then(|()| all.finish(source, vocabulary))
        .expect("the source can be read")
}
