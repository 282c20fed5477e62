//! Which members of a structured record hold its stamp.

use std::borrow::Cow;

use crate::members::{Member, Structure};
use crate::notation::Notation;
use crate::number::TimeUnit;
use crate::written::{SECOND, Style, Written};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locator {
    /// An outermost key.
    pub key: Vec<u8>,
    /// The keys that lead from there to the time, if it is in an object.
    pub inner: Vec<Vec<u8>>,
    /// That object holds more than the stamp.
    pub is_shared: bool,
    /// Keys beside the time's own that hold the rest of the stamp.
    pub date: Option<Vec<u8>>,
    pub zone: Option<Vec<u8>>,
    pub fraction: Option<(Vec<u8>, TimeUnit)>,
}

impl Locator {
    pub fn at(key: &[u8]) -> Self {
        Self { key: key.to_vec(), ..Self::default() }
    }

    /// The stamp of `record`, whose member under [`key`](Self::key) is `time`, and the member that has its time.
    #[inline]
    pub fn read<'a>(
        &self,
        mut structure: &'a Structure,
        mut record: &'a [u8],
        mut time: Member<'a>,
        notation: &Notation,
        style: Style,
    ) -> Option<(Written, Member<'a>)> {
        for key in &self.inner {
            (structure, record) = (&Structure::Json, time.object()?);
            time = structure.member(record, key)?;
        }
        let beside = |key: &[u8]| structure.member(record, key);
        let mut text = time.unescaped();
        if let Some(key) = &self.date {
            text = Cow::Owned([&*beside(key)?.unescaped(), b" ", &text].concat());
        }
        if let Some(zone) = self.zone.as_deref().and_then(beside) {
            text = Cow::Owned([&*text, b" ", &zone.unescaped()].concat());
        }
        let mut written = notation.read_whole(text.trim_ascii(), style)?;
        if let Some((key, unit)) = &self.fraction {
            // Protocol buffers omit a field whose value is zero.
            let count = i64::try_from(beside(key).map_or(Some(0), Member::number)?).ok()?;
            let fraction = count.checked_mul(SECOND / 10_i64.pow(unit.decimals() as u32))?;
            (written.decimals == 0 && fraction < SECOND).then_some(())?;
            written.nanoseconds = written.nanoseconds.checked_add(fraction)?;
            written.decimals = unit.decimals() as u8;
        }
        Some((written, time))
    }
}
