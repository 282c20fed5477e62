//! The one pass over an input, which gathers whatever the witnesses have asked for.

use std::any::{Any, TypeId};

use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{
    About, Block, COARSE_LAG, ClockKind, Domain, Event, Format, ReadError, Rounding, Source, Survey, Tally,
    scan,
};
use syncline_kernel::{
    Activity, BlockThreads, KernelEvent, Sightings, Switching, Threads, Topic, Vocabulary,
};

use crate::epochs::{self, Epochs};
use crate::options::Options;

const SECOND: u64 = 1_000_000_000;

/// Something that a witness needs to know of an input.
pub(crate) trait Facts: Send + Sync + Sized + 'static {
    type Item: Send + 'static;
    /// It is given the items of every block, in the order of the file.
    type Builder: Default + Extend<Self::Item> + Send + 'static;

    /// Runs on any thread, for the block with this `index`.
    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item>;

    fn finish(builder: Self::Builder, reader: &Reader<'_>, survey: &Survey, epochs: &Epochs) -> Self;
}

/// A source, and what its kinds of event mean.
pub(crate) struct Reader<'a> {
    /// That of its input.
    pub index: usize,
    pub source: &'a dyn Source,
    pub vocabulary: Vocabulary,
    pub options: &'a Options,
}

impl<'a> Reader<'a> {
    pub fn about(&self) -> &'a About {
        self.source.about()
    }

    pub fn is_kernel(&self) -> bool {
        self.about().domain == Domain::Kernel
    }

    #[inline]
    pub fn topic(&self, event: Event<'_>) -> Option<Topic> {
        self.vocabulary.topic(event.record.kind)
    }

    #[inline]
    pub fn read(&self, event: Event<'_>) -> Option<KernelEvent> {
        self.vocabulary.read(self.source, event)
    }

    #[inline]
    pub fn activity<'e>(&'e self, event: Event<'e>) -> Option<Activity<'e>> {
        self.vocabulary.activity(self.source, event)
    }

    /// So many nanoseconds at its declared rate. Ticks of an unknown rate count as nanoseconds.
    pub fn ticks(&self, nanoseconds: i64) -> Ticks {
        Ticks(nanoseconds).scaled(1.0 / self.about().clock.rate.map_or(1.0, |rate| rate.to_f64()))
    }

    /// How far a stamp can be from the reading that it stands for, on either side.
    pub fn slack(&self) -> Ticks {
        let clock = &self.about().clock;
        // Whole seconds are often from `time()`.
        let is_from_time =
            (clock.kind, clock.resolution, clock.rounding) == (ClockKind::Realtime, SECOND, Rounding::Down);
        let lag = if is_from_time { COARSE_LAG } else { 0 };
        Ticks((clock.resolution.saturating_sub(1).min(1 << 50) + lag) as i64)
    }
}

/// The stamps between two of a [`Survey`]'s.
pub(crate) fn stamps((first, last): (Stamp, Stamp)) -> Interval {
    Interval::new(first.get(), last.get())
}

/// What to gather from one input, given what the others are.
pub(crate) struct Plan<'a> {
    pub input: &'a Reader<'a>,
    pub company: &'a Company<'a>,
    collectors: Vec<(Items, Box<dyn Collector>)>,
}

/// What is known of all inputs before one is read.
#[derive(Clone, Copy)]
pub(crate) struct Company<'a> {
    pub kernels: &'a [&'a Reader<'a>],
    /// Kernel traces are read first, and for them this is empty.
    pub read_kernels: &'a [Collected],
    pub has_user_space: bool,
    /// Whether some log [has them](syncline_event::Declared::has_kernel_stamps).
    pub has_kernel_stamps: bool,
    pub has_several_formats: bool,
    pub captures: usize,
    pub inputs_with_spans: usize,
}

impl Company<'_> {
    pub fn some_kernel_recorded(&self, topic: Topic) -> bool {
        self.kernels
            .iter()
            .zip(self.read_kernels)
            .any(|(kernel, read)| kernel.vocabulary.recorded(&read.survey, topic))
    }
}

/// It is given the index of an input, that of a block, and the block.
pub(crate) type Observer<'a> = &'a (dyn Fn(usize, usize, &Block) + Sync);

type Items = fn(&Reader<'_>, usize, &Block) -> Box<dyn Any + Send>;

/// A [`Facts::Builder`] of any type.
trait Collector: Any + Send {
    fn add(&mut self, items: Box<dyn Any + Send>);
    fn finish(
        self: Box<Self>,
        reader: &Reader<'_>,
        survey: &Survey,
        epochs: &Epochs,
    ) -> Box<dyn Any + Send + Sync>;
}

struct Building<F: Facts>(F::Builder);

impl<F: Facts> Collector for Building<F> {
    fn add(&mut self, items: Box<dyn Any + Send>) {
        self.0.extend(*items.downcast::<Vec<F::Item>>().expect("a collector is given its own items"));
    }

    fn finish(
        self: Box<Self>,
        reader: &Reader<'_>,
        survey: &Survey,
        epochs: &Epochs,
    ) -> Box<dyn Any + Send + Sync> {
        Box::new(F::finish(self.0, reader, survey, epochs))
    }
}

/// All that the pass found.
pub(crate) struct Collected {
    pub survey: Survey,
    pub epochs: Epochs,
    /// The names that its events give to threads.
    pub threads: Threads,
    /// For LTTng, whose events name no thread. Only the timeline uses them, but this pass has them cheaply.
    pub block_threads: Option<BlockThreads>,
    facts: Vec<Box<dyn Any + Send + Sync>>,
}

impl Collected {
    /// `None` unless a witness asked for them.
    pub fn facts<F: Facts>(&self) -> Option<&F> {
        self.facts.iter().find_map(|facts| facts.downcast_ref())
    }
}

impl<'a> Plan<'a> {
    pub fn new(input: &'a Reader<'a>, company: &'a Company<'a>) -> Self {
        Self { input, company, collectors: Vec::new() }
    }

    pub fn other_kernels(&self) -> impl Iterator<Item = &'a Reader<'a>> {
        self.company.kernels.iter().copied().filter(|other| !std::ptr::eq(*other, self.input))
    }

    /// Asks for `F` if it is `wanted`. Asking twice gathers it once.
    pub fn add<F: Facts>(&mut self, wanted: bool) {
        let is_same = |other: &dyn Any| other.type_id() == TypeId::of::<Building<F>>();
        if wanted && !self.collectors.iter().any(|(_, other)| is_same(&**other)) {
            let items: Items = |reader, index, block| Box::new(F::items(reader, index, block));
            self.collectors.push((items, Box::new(Building::<F>(F::Builder::default()))));
        }
    }

    pub fn run(self, observe: Observer<'_>) -> Result<Collected, ReadError> {
        let (reader, about) = (self.input, self.input.about());
        let Reader { source, ref vocabulary, .. } = *reader;
        let (items, mut collectors): (Vec<Items>, Vec<_>) = self.collectors.into_iter().unzip();
        let has_switches = vocabulary.knows(Topic::Switch);
        let omits_threads = has_switches && about.format == Format::Ctf;
        // Another tracer's events may need any name. Its own need only those that its tables lack.
        let needs_all = self.company.has_several_formats || omits_threads;
        let is_needed = |tid| needs_all || source.thread_name(tid).is_none();
        let work = |index, block: &Block| {
            observe(reader.index, index, block);
            let switching = omits_threads.then(|| Switching::of(source, vocabulary, index, block));
            let names = (has_switches && (needs_all || has_unnamed(source, block)))
                .then(|| Sightings::naming(source, vocabulary, block, is_needed));
            let items: Vec<_> = items.iter().map(|items| items(reader, index, block)).collect();
            (Tally::of(source, block), epochs::Part::of(source, block), switching, names, items)
        };

        let (mut survey, mut epochs) =
            (Survey::empty(source), epochs::Builder::new(about, !self.company.kernels.is_empty()));
        let (mut switching, mut sightings) = (Switching::default(), Sightings::default());
        scan(source, work, |(tally, order, switches, names, items)| {
            epochs.add(survey.events, order);
            survey.add(tally);
            switches.into_iter().for_each(|part| switching.add(part));
            names.into_iter().for_each(|part| sightings.add(part));
            collectors.iter_mut().zip(items).for_each(|(collector, items)| collector.add(items));
        })?;
        let epochs = epochs.finish();
        Ok(Collected {
            facts: collectors
                .into_iter()
                .map(|collector| collector.finish(reader, &survey, &epochs))
                .collect(),
            threads: sightings.finish(source),
            block_threads: omits_threads.then(|| switching.finish(source, vocabulary.clone())).transpose()?,
            survey,
            epochs,
        })
    }
}

fn has_unnamed(source: &dyn Source, block: &Block) -> bool {
    let mut firsts = block.records.chunk_by(|a, b| a.tid == b.tid).map(|run| &run[0]);
    firsts.any(|record| source.comm(Event { record, bytes: &block.bytes }).is_none())
}
