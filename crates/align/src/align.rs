//! Turns inputs into a timeline.

use syncline_clock::Chain;
use syncline_event::{Block, Input};

use crate::alignment::{Aligned, Alignment};
use crate::collect::Observer;
use crate::discover::{Discovered, discover};
use crate::error::AlignError;
use crate::inputs::Inputs;
use crate::options::Options;
use crate::report::{Report, Reported, cannot_be_reference};
use crate::routes::Routes;
use crate::verify;
use crate::witness::WITNESSES;

/// Puts `inputs` on one timeline. Their order does not matter.
pub fn align(inputs: &[Input], options: &Options) -> Result<Alignment, AlignError> {
    align_observing(inputs, options, &|_, _, _| {})
}

/// Like [`align`], but lets `observe` share the pass over the inputs. It is called once with each block, after
/// the index of its input and its own, from several threads.
pub fn align_observing(
    inputs: &[Input],
    options: &Options,
    observe: &(dyn Fn(usize, usize, &Block) + Sync),
) -> Result<Alignment, AlignError> {
    options.check(inputs)?;
    // On one of the pool's threads, each of the many short parallel steps starts without a wake-up.
    rayon::scope(|_| align_checked(inputs, options, observe))
}

fn align_checked(
    inputs: &[Input],
    options: &Options,
    observe: Observer<'_>,
) -> Result<Alignment, AlignError> {
    let mut inputs = Inputs::read(inputs, options, observe, |plan| {
        WITNESSES.iter().for_each(|witness| witness.collect(plan))
    })?;
    for input in inputs.order.clone() {
        let doubt = WITNESSES.iter().find_map(|witness| witness.doubt(&inputs, input));
        inputs.traces[input.0].doubt = inputs[input].doubt.or(doubt);
    }
    inputs.check_vcpus()?;
    let Discovered { graph, reference, wall } = discover(&inputs);
    if let Some(why) = cannot_be_reference(&inputs, &graph, &wall, reference) {
        return Err(AlignError::Usage(why));
    }

    let own = || inputs.clocks(reference.input).map(|clock| (clock, Chain::default())).collect();
    let mut routes =
        Routes::find(&inputs, &graph, if wall.timeline.is_empty() { own() } else { wall.timeline.clone() });
    let withdrawn = verify::routes(&inputs, &graph, &mut routes);

    let report = Report::new(&inputs, &graph, &wall, &routes, reference.input);
    let Reported { unit, machines, time_of_day, each, refusals } = report.complete(&withdrawn)?;
    let aligned = inputs.traces.into_iter().zip(each).map(|(trace, (machine, placement, finding))| Aligned {
        machine,
        survey: trace.read.survey,
        threads: trace.read.threads,
        block_threads: trace.read.block_threads,
        placement,
        finding,
    });
    let alignment = Alignment {
        unit,
        reference: reference.input.0,
        machines,
        inputs: aligned.collect(),
        wall: time_of_day,
    };
    if refusals.is_empty() {
        Ok(alignment)
    } else {
        Err(AlignError::Unplaced { refusals, partial: Box::new(alignment) })
    }
}
