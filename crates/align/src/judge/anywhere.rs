//! Searches every offset for a lane's match, and then for a second one in what the first leaves unused.
//!
//! A search compares the places of one excerpt only. If the work repeats exactly, the events outside the other
//! trace can fit its windows too, or the first or last events can fit a repetition that it holds only in part.

use syncline_clock::Interval;
use syncline_clock::windows::{Excerpt, Margin, NoMatch, Origins, Search};

use super::pairing::{LANES_TRIED, Paired, Pairing};
use super::search::{Suspect, search_anywhere};
use crate::edge::Failure;
use crate::testimony::Lane;

/// The most excerpts that are tried of the events on each side of the other trace.
const MOST_EXCERPTS: usize = 8;

impl Pairing<'_> {
    /// Searches the whole recording for one more lane.
    pub fn anywhere(&mut self, any_rate: bool) -> Result<(), Failure> {
        let lanes: Vec<&Lane> = self.unpaired().into_iter().take(LANES_TRIED).collect();
        let candidates: Vec<_> = lanes.iter().map(|lane| self.candidates(lane, false)).collect();
        let each = lanes.iter().zip(&candidates);
        let suspects: Vec<_> =
            each.map(|(lane, (_, candidates))| Suspect { stamps: &lane.stamps, candidates }).collect();
        let (index, found, model) = search_anywhere(&suspects, self.testimony.drift, any_rate)?;
        let paired = self.follow(lanes[index], candidates[index].0[found.candidate], found, model);
        let paired = paired.ok_or(Failure::NoMatch(Default::default()))?;
        if let Some(margin) = rival(self, lanes[index], &paired) {
            return Err(Failure::NoMatch(NoMatch { margin, ambiguous: true, may_be_luck: false }));
        }
        self.paired.insert(lanes[index].cpu, paired);
        Ok(())
    }
}

/// The scores of an alignment that is far from `paired`, beats chance too, and that no event contradicts.
fn rival(pairing: &Pairing<'_>, lane: &Lane, paired: &Paired) -> Option<Margin> {
    let (events, stamps, fit) = (pairing.events(lane, paired.candidate)?, &*lane.stamps, &paired.trial.fit);
    let (allowed, time) = (events.windows.allowed(), |stamp| fit.link.estimate.at(stamp));
    let (windows, own) = (allowed.extent()?, Interval::new(stamps.first()?, stamps.last()?).map(time));
    let inside = windows.map(|end| stamps.partition_point(|stamp| time(stamp) < end));

    let outside = [0..inside.start, inside.end..stamps.len()].into_iter().flat_map(|events| {
        let count = (1 + 2 * events.len() / (inside.end - inside.start + 1)).min(MOST_EXCERPTS);
        (0..count).map(move |number| (Excerpt::numbered(stamps, events.clone(), number), Origins::All))
    });
    let (length, all) = (own.length().0, 0..stamps.len());
    let earlier = Interval::new(windows.start, own.start.min(windows.start.saturating_add(length)));
    let later = Interval::new(own.end.max(windows.end.saturating_sub(length)), windows.end);
    let edges = [(Excerpt::backwards(all.clone()), earlier), (Excerpt::forwards(all), later)];
    let edges = edges.into_iter().filter(|(_, times)| !times.is_empty());
    let edges = edges.map(|(excerpt, times)| (excerpt, Origins::Within(times)));

    let model = paired.trial.model;
    let search = Search { stamps, candidates: &[allowed], rates: &[model.rates], limits: Interval::ALL };
    outside.chain(edges).find_map(|(excerpt, origins)| {
        let found = search.attempt(&excerpt, |_| origins).ok()?;
        let other = pairing.follow(lane, paired.candidate, found, model)?.trial.fit;
        let x = stamps.at(found.seed.event);
        let is_another = !fit.link.bounds.as_ref()?.at(x).contains(other.link.estimate.at(x));
        let margin = Margin { best: paired.margin?.best, runner_up: found.margin.best };
        (is_another && other.breaks.is_empty()).then_some(margin)
    })
}
