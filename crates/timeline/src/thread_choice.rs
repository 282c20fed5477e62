//! The threads that a filter lists.

use regex::bytes::Regex;
use syncline_event::{Domain, Tid};

use crate::entry::AnyEvent;
use crate::pattern::{Seen, glob, suggestion};
use crate::{Entry, Error, Timeline};

#[derive(Default)]
pub(crate) struct ThreadChoice {
    patterns: Vec<Pattern>,
    /// The inputs that can name the thread of a log's line.
    kernels: Vec<usize>,
}

enum Pattern {
    Id(Tid),
    /// With what it means if it is a name and an id, as in `worker-162`.
    Name(Regex, Option<(Regex, Tid)>),
}

impl ThreadChoice {
    /// Each of `listed` is an id or a glob, and must stand for some thread.
    pub fn new(listed: &[String], timeline: &Timeline, any_event: AnyEvent) -> Result<Self, Error> {
        let is_kernel = |&input: &usize| timeline.inputs[input].about().domain == Domain::Kernel;
        let kernels: Vec<usize> = (0..timeline.inputs.len()).filter(is_kernel).collect();
        let mut patterns = Vec::new();
        for text in listed {
            let pattern = text.parse().map(Pattern::Id).or_else(|_| Pattern::name(text))?;
            pattern.check(text, timeline, any_event)?;
            patterns.push(pattern);
        }
        Ok(Self { patterns, kernels })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn lists(&self, tid: Option<Tid>, name: Option<&str>) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(tid, name))
    }

    pub fn lists_thread_of(&self, entry: &Entry) -> bool {
        let thread = entry.thread_without_process();
        // A line that names a thread's id may have no name for it, or its program's.
        let by_kernels_name = |tid| {
            let is_beside =
                |&&kernel: &&usize| entry.timeline.alignment.inputs[kernel].machine == entry.machine();
            self.kernels
                .iter()
                .filter(is_beside)
                .any(|&kernel| self.lists(Some(tid), last_name(entry.timeline, kernel, tid)))
        };
        self.lists(thread.tid, thread.comm.as_deref())
            || entry.source().about().domain == Domain::Log && thread.tid.is_some_and(by_kernels_name)
    }
}

fn last_name<'a>(timeline: &Timeline<'a>, input: usize, tid: Tid) -> Option<&'a str> {
    let aligned = &timeline.alignment.inputs[input];
    let seen = aligned.survey.span.and_then(|(_, last)| aligned.threads.name(tid, last));
    seen.or_else(|| timeline.inputs[input].source.thread_name(tid))
}

impl Pattern {
    fn name(typed: &str) -> Result<Self, Error> {
        let labelled =
            typed.rsplit_once('-').and_then(|(name, tid)| Some((glob(name).ok()?, tid.parse().ok()?)));
        Ok(Self::Name(glob(typed)?, labelled))
    }

    fn matches(&self, tid: Option<Tid>, name: Option<&str>) -> bool {
        match self {
            Self::Id(wanted) => tid == Some(*wanted),
            Self::Name(whole, labelled) => {
                let by_id = labelled.iter().filter(|(_, wanted)| tid == Some(*wanted)).map(|(glob, _)| glob);
                name.is_some_and(|name| by_id.chain([whole]).any(|glob| glob.is_match(name.as_bytes())))
            }
        }
    }

    fn check(&self, typed: &str, timeline: &Timeline, any_event: AnyEvent) -> Result<(), Error> {
        // A thread that only waits has no event of its own.
        let is_mentioned = timeline.alignment.inputs.iter().enumerate().any(|(input, aligned)| {
            aligned.threads.tids().any(|tid| self.matches(Some(tid), last_name(timeline, input, tid)))
        });
        let names = Seen::default();
        let has_event = |entry: &Entry| {
            let thread = entry.thread_without_process();
            thread.comm.iter().for_each(|name| names.add(name));
            let last = thread.tid.and_then(|tid| entry.source().thread_name(tid));
            self.matches(thread.tid, thread.comm.as_deref()) || self.matches(thread.tid, last)
        };
        if is_mentioned || any_event(None, &has_event)? {
            return Ok(());
        }
        let names = names.into_names();
        let hint = suggestion(typed, names.iter().map(String::as_str));
        Err(Error::usage(match self {
            Self::Id(tid) => {
                format!("no recorded thread has the id {tid}. Threads can be given by name too. {hint}")
            }
            Self::Name(..) => format!("no recorded thread is called `{typed}`. {hint}"),
        }))
    }
}
