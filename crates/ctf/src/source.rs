//! An opened trace, and access to the fields of its events.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use syncline_clock::{Interval, Stamp};
use syncline_event::text::{lossy, until_nul};
use syncline_event::{About, Block, Event, ReadError, Source, Tid, Value};

use crate::blocks::Blocks;
use crate::cursor::{Cursor, Fault, Notes, load};
use crate::layout::kind::{FixedField, Kind, Step};

/// The streams of one CTF trace that share a clock.
pub struct Ctf {
    pub(crate) path: PathBuf,
    pub(crate) about: About,
    pub(crate) blocks: Blocks,
}

impl Ctf {
    /// The trace's folder, or the one that holds all its chunks. Sources that share it differ in
    /// [`About::part`].
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Copies the streams to `$TMPDIR`, so that the trace's folders can be removed. From then on, each path
    /// is shown as `rename` gives it.
    pub fn detach(&mut self, rename: impl Fn(&Path) -> PathBuf) -> std::io::Result<()> {
        self.blocks.keep_copy()?;
        self.blocks.files = self.blocks.files.iter().map(|path| rename(path)).collect();
        self.path = rename(&self.path);
        Ok(())
    }

    #[inline]
    fn layout_of(&self, event: Event<'_>) -> &Kind {
        &self.blocks.layout.kinds[event.record.kind as usize]
    }

    /// Calls `visit` at each of the first `count` steps. It must move the cursor past the step.
    #[inline]
    fn walk<'a>(
        &'a self,
        event: Event<'a>,
        count: usize,
        mut visit: impl FnMut(&mut Cursor<'a, '_>, usize, &'a Step) -> Result<(), Fault>,
    ) {
        let kind = self.layout_of(event);
        let mut notes = Notes::default();
        let packet_head = event.record.payload.end.into();
        let mut cursor = Cursor::new(&self.blocks.layout, event.bytes, packet_head, u64::MAX, &mut notes);
        for (index, step) in kind.steps.iter().take(count).enumerate() {
            if index == kind.packet_steps {
                cursor.at = event.record.payload.start.into();
            }
            cursor.align(step.align);
            // Reading the block already validated the event, so this fails only for an event from another source.
            if visit(&mut cursor, index, step).is_err() {
                return;
            }
        }
    }

    #[inline(never)]
    fn decoded_integer(&self, event: Event<'_>, index: usize) -> Option<i64> {
        self.field(event, index).as_integer()
    }

    #[inline(never)]
    fn value<'a>(&'a self, event: Event<'a>, wanted: usize) -> Value<'a> {
        let (layout, step) = (&*self.blocks.layout, &self.layout_of(event).steps[wanted]);
        if let (Some(offset), Some(_)) = (step.offset, layout.plans[step.node].fixed_bits()) {
            // Neither its place nor its size depends on the fields before it.
            let (at, mut notes) =
                (offset.saturating_add(event.record.payload.start.into()), Notes::default());
            let mut cursor = Cursor::new(layout, event.bytes, at.min(u32::MAX.into()), u64::MAX, &mut notes);
            return cursor.value(step.node).unwrap_or(Value::Null);
        }
        let mut value = Value::Null;
        self.walk(event, wanted + 1, |cursor, index, step| match index == wanted {
            true => cursor.value(step.node).map(|found| value = found),
            false => cursor.skip(step.node),
        });
        value
    }
}

impl Source for Ctf {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.count()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        self.blocks.read(index, block)
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        let kind = self.layout_of(event);
        if let Some(&Some(FixedField::Text { offset, bytes })) = kind.fixed.get(index) {
            let start = offset.saturating_add(event.record.payload.start.into()) / 8;
            let text = event.bytes.get(start as usize..).and_then(|rest| rest.get(..bytes));
            return text.map_or(Value::Null, |text| Value::Text(lossy(until_nul(text))));
        }
        kind.fields.get(index).map_or(Value::Null, |step| self.value(event, *step))
    }

    fn integer(&self, event: Event<'_>, index: usize) -> Option<i64> {
        let Some(FixedField::Integer { offset, bits, storage }) = *self.layout_of(event).fixed.get(index)?
        else {
            return self.decoded_integer(event, index);
        };
        let at = offset.checked_add(event.record.payload.start.into())?;
        load(event.bytes, at, bits, storage).map(|raw| raw as i64)
    }

    fn field_bytes<'a>(&self, event: Event<'a>) -> Option<&'a [u8]> {
        let Range { start, end } = event.record.payload;
        // At another alignment, the same bytes could have their padding in other places.
        let is_aligned = start as usize & (8 * self.blocks.layout.align_bytes - 1) == 0;
        if !is_aligned || self.layout_of(event).packet_steps > 0 {
            return None;
        }
        event.bytes.get(start as usize / 8..end.div_ceil(8) as usize)
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let names = &self.about.kinds[event.record.kind as usize].fields;
        self.walk(event, usize::MAX, |cursor, _, step| {
            let Some(field) = step.field else { return cursor.skip(step.node) };
            match cursor.value(step.node)? {
                Value::Null => {}
                value => visit(&names[field], value),
            }
            Ok(())
        });
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        self.walk(event, usize::MAX, |cursor, _, step| {
            if step.field.is_none() {
                return cursor.skip(step.node);
            }
            step.label.append_to(out);
            cursor.print(step.node, out)
        });
    }

    fn comm_span(&self, _: Tid, _: Stamp) -> Option<Interval> {
        (!self.blocks.layout.has_comm).then_some(Interval::ALL)
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        match self.value(event, self.layout_of(event).comm?) {
            Value::Text(name) => Some(name),
            _ => None,
        }
    }
}
