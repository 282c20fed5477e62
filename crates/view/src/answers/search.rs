//! Finds the rows that show some text.

use std::io::Write;

use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;
use syncline_timeline::Entry;

use crate::index::Packed;
use crate::index::table::{EventId, Table};
use crate::view_cache::ViewCache;
use crate::{Error, FilterValues};

const SEARCHED_AT_ONCE: usize = 2048;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Match {
    total: usize,
    position: usize,
    event: Option<EventId>,
}

/// The match that is `steps` from a place that `locate` gave. It goes round at the ends.
pub fn search(
    cache: &ViewCache,
    filter: &FilterValues,
    text: String,
    from: Result<usize, usize>,
    steps: i32,
) -> Result<Match, Error> {
    let table = cache.table(filter)?;
    let matches =
        cache.matches.get((filter.clone(), text.clone()), || matching_rows(cache, &table, &text))?;
    let before = |row: usize| matches.count_below(row as i64, 0) as i64;
    let start = match from {
        Ok(row) | Err(row) if steps <= 0 => before(row),
        Ok(row) => before(row + 1) - 1,
        Err(row) => before(row) - 1,
    };
    let position = (start + i64::from(steps)).rem_euclid(matches.len().max(1) as i64) as usize;
    let event = (position < matches.len()).then(|| table.event(matches.at(position) as usize));
    Ok(Match { total: matches.len(), position, event })
}

/// The words of `text` in any case, with `between` them.
fn pattern(text: &str, between: &str) -> Result<Regex, Error> {
    let words: Vec<String> = text.split_whitespace().map(regex::escape).collect();
    let pattern = RegexBuilder::new(&words.join(between)).case_insensitive(true).build();
    pattern.map_err(|_| Error::question("the text is too long to search for"))
}

/// What the table shows, and on a last line the task as `stalls` and `report` spell it.
fn write_row(cache: &ViewCache, entry: &Entry, out: &mut Vec<u8>) -> std::io::Result<()> {
    let thread = entry.thread();
    let comm = thread.comm.as_deref().unwrap_or_default();
    out.write_all(cache.alignment.machines[entry.machine()].name.as_bytes())?;
    entry.event.record.cpu.map_or(Ok(()), |cpu| write!(out, " {cpu}"))?;
    write!(out, " {comm}")?;
    thread.tid.map_or(Ok(()), |tid| write!(out, " {tid}{}", if thread.uncertain { "?" } else { "" }))?;
    write!(out, " {} ", entry.kind().name)?;
    entry.source().write_text(entry.event, out);
    thread.tid.map_or(Ok(()), |tid| write!(out, "\n{comm}-{tid}"))
}

/// The rows that show the words of `text` side by side. If there are none, those that show them in that order.
fn matching_rows(cache: &ViewCache, table: &Table, text: &str) -> Result<Packed, Error> {
    let (phrase, in_order) = (pattern(text, r"[ \t]+")?, pattern(text, r"(?-u:.)*")?);
    let (timeline, mut found, mut earlier) = (cache.timeline()?, Vec::<(u32, bool)>::new(), 0);
    let (mut with_phrase, mut with_words) = (Packed::default(), Packed::default());
    for batch in timeline.merge(&table.selection) {
        let batch = batch?;
        let (phrase, in_order) = (&phrase, &in_order);
        found.par_extend((0..batch.len()).into_par_iter().step_by(SEARCHED_AT_ONCE).flat_map_iter(|first| {
            let entries = batch.slice(first..batch.len().min(first + SEARCHED_AT_ONCE));
            let mut shown = Vec::new();
            ((earlier + first) as u32..).zip(entries).filter_map(move |(row, entry)| {
                shown.clear();
                write_row(cache, &entry, &mut shown).ok()?;
                in_order.is_match(&shown).then(|| (row, phrase.is_match(&shown)))
            })
        }));
        for (row, is_phrase) in found.drain(..) {
            if is_phrase { &mut with_phrase } else { &mut with_words }.push(row.into());
        }
        earlier += batch.len();
    }
    Ok(if with_phrase.is_empty() { with_words } else { with_phrase })
}
