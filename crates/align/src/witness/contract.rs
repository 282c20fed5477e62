//! What a witness is.

use crate::collect::Plan;
use crate::edge::{Edge, Failure};
use crate::graph::Graph;
use crate::ids::{ClockId, InputId, Pair};
use crate::inputs::Inputs;
use crate::testimony::{Round, Testimony};
use crate::wall::WallSurvey;

pub(crate) type Pairs<'a> = Box<dyn Iterator<Item = Pair> + 'a>;

/// What is known when a witness is asked.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub inputs: &'a Inputs<'a>,
    pub graph: &'a Graph,
    pub round: Round,
    /// From [`Round::WallClock`] on.
    pub wall: Option<&'a WallSurvey>,
}

/// Only [`testify`](Self::testify) is needed. The defaults suit a witness of what two files declare.
pub(crate) trait Witness: Sync {
    /// Adds the facts that it needs of one input to the pass that all witnesses share.
    fn collect(&self, _plan: &mut Plan<'_>) {}

    /// What speaks against an input's stamps being readings of its clock. It completes "assumes that …".
    fn doubt(&self, _inputs: &Inputs<'_>, _input: InputId) -> Option<&'static str> {
        None
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Claims]
    }

    /// The pairs that it may know something of, in the order to ask about them.
    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        Box::new(
            inputs
                .pairs(|trace| !trace.is_wall_stamped())
                .flat_map(|pair| [pair, Pair { from: pair.to, to: pair.from }]),
        )
    }

    /// Whether `pair` is still worth asking about.
    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        !context.graph.are_linked(pair)
    }

    /// Whether two pairs may be asked about at once, neither waiting for the other's answer.
    fn are_independent(&self, _inputs: &Inputs<'_>, _first: Pair, _second: Pair) -> bool {
        false
    }

    /// Of several about one pair of clocks, the first that gives an edge stands.
    fn testify(&self, context: Context<'_>, pair: Pair) -> Vec<Testimony>;

    /// Looks at the edge that the driver made of `testimony`, for evidence against it that only a link reveals.
    /// `Err(None)` drops it with nothing to report.
    fn review(
        &self,
        _context: Context<'_>,
        _testimony: &Testimony,
        _edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        Ok(())
    }

    /// The other clocks that a search may match with the same events of `pair.from`, although only one can be right.
    fn rivals(&self, _context: Context<'_>, _pair: Pair) -> Vec<ClockId> {
        Vec::new()
    }

    /// What it means that no edge came of `pair`.
    fn objection(&self, _context: Context<'_>, _pair: Pair) -> Option<Failure> {
        None
    }
}
