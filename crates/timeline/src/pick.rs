//! Single events, named by their input and ordinal.

use std::sync::Arc;

use syncline_event::ReadError;

use crate::load::{Loaded, Planned};
use crate::{Batch, Selection, Timeline};

impl Timeline<'_> {
    /// The events with these inputs and ordinals, in the order given. Any that does not exist is left out.
    pub fn pick(&self, events: impl IntoIterator<Item = (usize, u64)>) -> Result<Batch<'_>, ReadError> {
        let mut kept: Vec<(Arc<Loaded>, u32)> = Vec::new();
        for (input, ordinal) in events {
            let Some(aligned) = self.alignment.inputs.get(input).filter(|it| ordinal < it.survey.events)
            else {
                continue;
            };
            let index = aligned.survey.blocks.partition_point(|block| block.first_ordinal <= ordinal) - 1;
            let block = match kept
                .iter()
                .rfind(|(block, _)| (block.plan.input, block.plan.index) == (input, index))
            {
                Some((block, _)) => Arc::clone(block),
                None => {
                    let (first, _) = aligned.block_span(index).unwrap_or_default();
                    let mut block = Loaded::default();
                    block.read(self, &Selection::default(), Planned { input, index, turn: 0, first })?;
                    Arc::new(block)
                }
            };
            let item = block.order.iter().position(|&item| block.position(item).ordinal == ordinal);
            kept.extend(item.map(|item| (block, item as u32)));
        }
        let (blocks, items) = (0..).zip(kept).map(|(slot, (block, item))| (block, (slot, item))).unzip();
        Ok(Batch { timeline: self, blocks, items })
    }
}
