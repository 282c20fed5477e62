//! What the records say of samples that were lost.

use syncline_event::Loss;

use crate::attrs::Attrs;
use crate::record::{self, RawRecord};

pub enum Lost {
    /// A buffer was full.
    Overflow(Loss),
    /// The hardware could not tell which event a sample was of.
    Dropped(Loss),
    /// An event's total number of lost samples, which perf writes when it exits.
    Total(u64),
}

impl Lost {
    pub fn read(attrs: &Attrs, mut record: RawRecord) -> Option<Self> {
        const DROPPED_BY_FILTER: u16 = 1 << 15;
        if !matches!(record.kind, record::LOST | record::LOST_SAMPLES) {
            return None;
        }
        let trailer = attrs.trailer(record);
        let before = trailer.time.filter(|time| time.get() != 0);
        let loss = |count| Loss { cpu: trailer.cpu, after: None, before, position: 0, count: Some(count) };
        match record.kind {
            // An overwrite buffer loses samples only while perf saves it, and that was for an earlier file.
            record::LOST if trailer.backward => None,
            record::LOST => {
                let (_id, count) = (record.body.u64()?, record.body.u64()?);
                Some(Self::Overflow(loss(count)))
            }
            _ if record.misc & DROPPED_BY_FILTER != 0 => None,
            _ if before.is_none() => record.body.u64().map(Self::Total),
            _ => record.body.u64().map(loss).map(Self::Dropped),
        }
    }

    /// The loss, if its position among the samples is known.
    pub fn placed(self) -> Option<Loss> {
        match self {
            Self::Overflow(loss) | Self::Dropped(loss) => Some(loss),
            Self::Total(_) => None,
        }
    }
}
