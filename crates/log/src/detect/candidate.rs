//! One possible position of the stamp, and what is found there on the sample's lines.

use super::proposal::Proposal;
use super::sample::Sample;
use super::seen::{Seen, backward_steps, read};
use super::{header, style};
use crate::header::{Header, is_call};
use crate::keys::Likelihood;
use crate::layout::{Anchor, Layout};
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::starts::follows_a_word;
use crate::units::Framing;
use crate::written::{DAY, Day, Style};

pub const YEAR: i64 = 365 * DAY;
/// How many of the sample's proposals are tried.
const CANDIDATES: usize = 16;

pub struct Candidate<'a> {
    pub layout: Layout,
    pub likelihood: Likelihood,
    /// Never empty.
    pub seen: Vec<Seen<'a>>,
}

impl<'a> Candidate<'a> {
    pub fn all_in(sample: &'a Sample) -> Vec<Self> {
        let mut candidates: Vec<Self> = Vec::new();
        for candidate in
            sample.proposals().take(CANDIDATES).filter_map(|proposal| Self::tried_on(sample, proposal))
        {
            // A date that is proposed in an unusual column is also found in its usual one.
            if !candidates.iter().any(|earlier| {
                candidate.mostly(|seen| {
                    earlier
                        .on_line(seen.index)
                        .is_some_and(|other| other.range == seen.range && other.written == seen.written)
                })
            }) {
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// `None` if the sample looks like ordinary text that mentions a time, and not like a log.
    fn tried_on(sample: &'a Sample, Proposal { notation, anchor, likelihood }: &Proposal) -> Option<Self> {
        let layout = Layout {
            framing: sample.framing,
            notation: notation.clone(),
            anchor: anchor.clone(),
            header: Header::Free,
            indented: true,
            style: Style::LONGEST,
            has_pairs: false,
        };
        let mut candidate = Self { seen: read(&layout, &sample.lines), layout, likelihood: Likelihood::Own };
        if let Anchor::Member(..) = anchor {
            candidate.layout.style.unpadded_milliseconds =
                candidate.mostly(|seen| seen.written.decimals == 3);
        } else {
            candidate.layout.indented = candidate.is_indented();
            candidate.seen.retain(|seen| candidate.layout.indented || !seen.line[0].is_ascii_whitespace());
            (candidate.layout.style, candidate.seen) =
                style::choose(&candidate.layout, &candidate.seen, &sample.lines);
            candidate.layout.header = header::of(&candidate.layout, &candidate.seen);
        }
        candidate.likelihood = likelihood.unwrap_or_else(|| candidate.likelihood_in_text());
        (!candidate.seen.is_empty() && candidate.is_believable(sample)).then_some(candidate)
    }

    /// Its stamp on the sample's line of this index.
    pub fn on_line(&self, index: usize) -> Option<&Seen<'a>> {
        self.seen.binary_search_by_key(&index, |seen| seen.index).ok().map(|found| &self.seen[found])
    }

    pub fn count(&self, test: impl Fn(&Seen) -> bool) -> usize {
        self.seen.iter().filter(|seen| test(seen)).count()
    }

    pub fn mostly(&self, test: impl Fn(&Seen) -> bool) -> bool {
        self.count(test) * 2 > self.seen.len()
    }

    pub fn moves(&self) -> bool {
        self.seen.iter().any(|seen| seen.nanoseconds != self.seen[0].nanoseconds)
    }

    /// Whether its stamps are whole numbers, as ids are.
    pub fn is_whole_number(&self) -> bool {
        self.seen[0].stamp_text().iter().all(u8::is_ascii_digit)
    }

    pub fn day(&self) -> Day {
        self.seen[0].written.day
    }

    pub fn is_weak(&self) -> bool {
        self.layout.notation.is(Spelling::is_weak)
    }

    /// Whether it is in the position where logs usually have their stamps.
    pub fn leads(&self) -> bool {
        match self.layout.anchor {
            Anchor::Column { index, opener } => {
                index == 0
                    && ((!self.layout.indented && b" [(\"".contains(&opener))
                        || matches!(self.layout.header, Header::Qemu | Header::Chromium))
            }
            Anchor::Key(_) | Anchor::Member(..) => self.likelihood == Likelihood::Own,
        }
    }

    /// Indented lines that start with a date are part of a record, unless the log begins with one. White space
    /// before anything else is padding.
    fn is_indented(&self) -> bool {
        let starts_with_date =
            matches!(self.layout.anchor, Anchor::Column { index: 0, .. }) && !self.is_weak();
        self.seen
            .iter()
            .take(if starts_with_date { 1 } else { usize::MAX })
            .any(|seen| seen.line[0].is_ascii_whitespace())
    }

    fn likelihood_in_text(&self) -> Likelihood {
        if self.mostly(|seen| seen.is_in_a_name()) {
            Likelihood::Unlikely
        } else if self.mostly(|seen| follows_a_word(seen.before())) {
            Likelihood::Possible
        } else {
            Likelihood::Own
        }
    }

    fn is_believable(&self, sample: &Sample) -> bool {
        let is_in_column = matches!(self.layout.anchor, Anchor::Column { .. });
        self.is_common(sample)
            && match self.day() {
                Day::Origin if self.is_weak() => self.counts_time(sample),
                Day::Epoch if is_in_column && self.likelihood == Likelihood::Unlikely => false,
                Day::Epoch if (is_in_column || self.likelihood == Likelihood::Unlikely) && !self.leads() => {
                    self.is_unix_time()
                }
                _ => {
                    self.likelihood < Likelihood::Unlikely || backward_steps(&self.seen) * 4 < self.seen.len()
                }
            }
    }

    /// Whether it is on enough of the lines. A more typical position and format need fewer lines.
    fn is_common(&self, sample: &Sample) -> bool {
        let (count, span) = (self.seen.len(), sample.span);
        match self.layout.anchor {
            // One indented object is a JSON document.
            Anchor::Member(..) if sample.framing == Framing::Pretty && count < 2 => self.layout.is_journal(),
            Anchor::Member(..) if self.seen[0].line.starts_with(b"{") || self.leads() => true,
            _ if matches!(self.layout.notation, Notation::Custom(_)) => true,
            Anchor::Column { .. } if self.leads() => !self.is_weak() || count * 50 > span,
            _ if self.is_weak() => count * 2 >= span,
            // A document mentions dates here and there, in any order.
            _ => {
                count * 4 >= span
                    || (count >= 3
                        && count * 50 > span
                        && self.moves()
                        && backward_steps(&self.seen) * 4 < count)
            }
        }
    }

    /// Whether these plain numbers behave like the readings of a clock.
    fn counts_time(&self, sample: &Sample) -> bool {
        let (count, backwards) = (self.seen.len(), backward_steps(&self.seen));
        let is_placed = if let Anchor::Column { index: 0, .. } = self.layout.anchor {
            // `strace -r` pads the time since the previous line, and starts at 0.
            let is_relative = self.layout.indented
                && self.seen[0].nanoseconds == 0
                && self.mostly(|seen| is_call(seen.after().trim_ascii_start()));
            !is_relative
        } else {
            self.moves() && (self.leads() || (count > 2 && backwards == 0))
        };
        let is_ids = self.layout.notation == Notation::Known(Spelling::Count) && self.resembles_ids();
        count >= 2 && count * 2 > sample.span && backwards * 10 < count && is_placed && !is_ids
    }

    /// Whether numbers in the middle of their lines are Unix times. A long id can look like one, and `%s` accepts
    /// any number.
    fn is_unix_time(&self) -> bool {
        let (count, stamps) = (self.seen.len(), || self.seen.iter().map(|seen| seen.nanoseconds));
        let (least, most) = (stamps().min().unwrap_or(0), stamps().max().unwrap_or(0));
        let is_ordered = backward_steps(&self.seen) * 3 < count;
        let is_clustered = count >= 20 && most.abs_diff(least) < 5 * YEAR as u64;
        let behaves = (self.moves() || count == 1) && (is_ordered || is_clustered);
        least > YEAR && (behaves || !self.is_whole_number())
    }

    /// Line numbers and ids are small, or go up by little or not at all.
    fn resembles_ids(&self) -> bool {
        let leaps = self.seen.windows(2).filter(|pair| pair[1].nanoseconds - pair[0].nanoseconds > 2).count();
        self.seen[self.seen.len() / 2].nanoseconds < 10_000 || leaps < 2 || leaps * 4 < self.seen.len()
    }
}
