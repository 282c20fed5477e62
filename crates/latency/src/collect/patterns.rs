//! Spans between two patterns.

use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use syncline_event::{Domain, EventKind};
use syncline_timeline::pattern::regex;
use syncline_timeline::{Entry, Error, Filter};

use super::Collector;
use super::edges::{Edge, Losses};

/// A regular expression, which `EVENT: ` before it limits to the events of that name.
struct Pattern<'p> {
    typed: &'p str,
    event: Option<&'p str>,
    regex: Regex,
}

struct Match {
    key: Option<String>,
    /// The word before the key: `request` in `start request 212`.
    noun: Option<String>,
    edge: Edge,
}

impl Collector<'_> {
    pub(super) fn between(&mut self, begin: &str, end: &str) -> Result<(), Error> {
        let patterns = [self.pattern(begin)?, self.pattern(end)?];
        if (patterns[0].regex.captures_len() > 1) != (patterns[1].regex.captures_len() > 1) {
            return Err(Error::usage(
                "only one of the two patterns has a group, such as (\\d+), to give the key",
            ));
        }
        let all = self.scope.kinds(|_, _, _| true);
        let groups = patterns.iter().flat_map(|pattern| pattern.regex.capture_names().flatten());
        self.scope.check_fields(self.scope.fields_of(&all).chain(groups))?;
        let (begins, ends) = (self.matches(&patterns[0])?, self.matches(&patterns[1])?);
        self.pair(begins, ends);
        Ok(())
    }

    fn pattern<'p>(&self, typed: &'p str) -> Result<Pattern<'p>, Error> {
        let is_event = |name: &str| self.scope.kinds(|_, _, kind| kind.name == name).concat().contains(&true);
        let split = typed.split_once(": ").or_else(|| Some((typed.strip_suffix(':')?, "")));
        let split = split.filter(|&(name, _)| name != "log" && is_event(name));
        Ok(Pattern { typed, event: split.map(|it| it.0), regex: regex(split.map_or(typed, |it| it.1))? })
    }

    /// In order. Writing the text of every kernel event is slow, so they are searched only if nothing else matches.
    fn matches(&mut self, pattern: &Pattern) -> Result<Vec<Match>, Error> {
        let timeline = self.scope.timeline;
        let is_marker = |kind: &EventKind| matches!(&*kind.name, "print" | "tracing_mark_write");
        let is_written = |input: usize, kind: &EventKind| {
            timeline.inputs[input].about().domain != Domain::Kernel || is_marker(kind)
        };
        let mut matches = Vec::new();
        for wants_written in [true, false] {
            let kinds = self.scope.kinds(|input, _, kind| match pattern.event {
                Some(name) => wants_written && kind.name == name,
                None => is_written(input, kind) == wants_written,
            });
            let filter = Filter { text: Some(pattern.regex.as_str().into()), ..Filter::default() };
            timeline.visit(&timeline.select(&filter)?.with_kinds(kinds), |entry| {
                matches.extend(self.read_match(&pattern.regex, &entry));
                Ok::<(), Error>(())
            })?;
            if !matches.is_empty() {
                return Ok(matches);
            }
        }
        Err(Error::usage(format!("no event's text matches `{}`", pattern.typed)))
    }

    fn read_match(&mut self, regex: &Regex, entry: &Entry) -> Option<Match> {
        let (mut edge, mut text) = (self.edge(entry)?, Vec::new());
        entry.source().write_text(entry.event, &mut text);
        let groups = regex.captures(&text)?;
        let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for (value, name) in edge.values.iter_mut().zip(self.scope.fields()) {
            *value = groups.name(name).map(|group| string(group.as_bytes())).or(value.take());
        }
        let noun = groups.get(1).zip(groups.get(0)).and_then(|(key, all)| {
            let mut words =
                text[all.start()..key.start()].rsplit(|byte| !byte.is_ascii_alphabetic() && *byte != b'_');
            words.find(|word| word.len() > 2).map(string)
        });
        Some(Match { key: groups.get(1).map(|key| string(key.as_bytes())), noun, edge })
    }

    /// An end closes the latest begin with its key: one of its own thread if there is one, or else of its own input.
    /// With no key, only one of its own thread.
    fn pair(&mut self, begins: Vec<Match>, ends: Vec<Match>) {
        let losses = Losses::of(self.scope.timeline);
        let key_of =
            |it: &Match| (it.key.clone(), it.key.is_none().then_some((it.edge.machine, it.edge.tid)));
        // An event that matches both patterns ends one span and then begins the next.
        let mut all: Vec<_> =
            ends.into_iter().map(|it| (false, it)).chain(begins.into_iter().map(|it| (true, it))).collect();
        all.sort_by_key(|(_, it)| (it.edge.placed.time, it.edge.input, it.edge.ordinal));
        let (mut open, mut early) = (FxHashMap::<_, Vec<Match>>::default(), FxHashMap::<_, Match>::default());
        for (is_begin, found) in all {
            let (key, edge) = (key_of(&found), &found.edge);
            let of_thread = |it: &Match| (it.edge.machine, it.edge.tid) == (edge.machine, edge.tid);
            let pair = if is_begin {
                // The bounds of two inputs can put an end just before its begin.
                let is_swapped = |end: &Match| {
                    let reach =
                        end.edge.placed.error.zip(edge.placed.error).map_or(0, |(a, b)| a.saturating_add(b));
                    end.edge.input != edge.input
                        && edge.placed.time.0.abs_diff(end.edge.placed.time.0) <= reach
                };
                match early.remove(&key) {
                    Some(end) if is_swapped(&end) => (found, end),
                    stray => {
                        self.findings.incomplete.no_begin += stray.map_or(0, |it| self.weight(&it.edge));
                        let open = open.entry(key).or_default();
                        let replaced = open.iter().position(of_thread).map(|index| open.remove(index));
                        self.findings.incomplete.no_end += replaced.map_or(0, |it| self.weight(&it.edge));
                        open.push(found);
                        continue;
                    }
                }
            } else {
                let mut begins = open.remove(&key).unwrap_or_default();
                let best = (0..begins.len())
                    .max_by_key(|&it| (of_thread(&begins[it]), begins[it].edge.input == edge.input));
                let Some(begin) = best.map(|best| begins.remove(best)) else {
                    self.findings.incomplete.no_begin +=
                        early.insert(key, found).map_or(0, |it| self.weight(&it.edge));
                    continue;
                };
                if !begins.is_empty() {
                    open.insert(key, begins);
                }
                (begin, found)
            };
            let (Match { key, noun, edge: begin }, Match { edge: end, .. }) = pair;
            self.add_pair(noun.as_deref().unwrap_or("span"), key.as_deref(), (begin, end), &losses);
        }
        self.findings.incomplete.no_end +=
            open.values().flatten().map(|it| self.weight(&it.edge)).sum::<u64>();
        self.findings.incomplete.no_begin += early.values().map(|it| self.weight(&it.edge)).sum::<u64>();
    }
}
