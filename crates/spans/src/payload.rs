//! What is stored of a span or an event, which a span's begin and end share: a header, and then its fields.

use syncline_event::{SpanId, SpanRole, Tid};

const ROLES: [SpanRole; 5] =
    [SpanRole::Internal, SpanRole::Server, SpanRole::Client, SpanRole::Producer, SpanRole::Consumer];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The index of its resource or its track.
    pub context: u32,
    /// 0 for none, as with `span` and `parent`.
    pub tid: Tid,
    /// How many spans or events come before it in the file.
    pub serial: u64,
    pub trace: u128,
    pub span: u64,
    pub parent: u64,
    /// The first span that it links to.
    pub link: Option<SpanId>,
    pub role: SpanRole,
    pub failed: bool,
    pub may_wait: bool,
}

impl Header {
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.context.to_le_bytes());
        out.extend_from_slice(&self.tid.to_le_bytes());
        out.extend_from_slice(&self.serial.to_le_bytes());
        out.extend_from_slice(&self.trace.to_le_bytes());
        out.extend_from_slice(&self.span.to_le_bytes());
        out.extend_from_slice(&self.parent.to_le_bytes());
        let role = ROLES.iter().position(|&role| role == self.role).unwrap_or(0);
        out.extend_from_slice(&[
            role as u8,
            self.failed.into(),
            self.may_wait.into(),
            self.link.is_some().into(),
        ]);
        if let Some(link) = self.link {
            out.extend_from_slice(&link.trace.to_le_bytes());
            out.extend_from_slice(&link.span.to_le_bytes());
        }
    }

    /// The header, and the fields after it.
    #[inline]
    pub fn read(mut payload: &[u8]) -> Option<(Self, &[u8])> {
        let rest = &mut payload;
        let header = Self {
            context: u32::from_le_bytes(take(rest)?),
            tid: Tid::from_le_bytes(take(rest)?),
            serial: u64::from_le_bytes(take(rest)?),
            trace: u128::from_le_bytes(take(rest)?),
            span: u64::from_le_bytes(take(rest)?),
            parent: u64::from_le_bytes(take(rest)?),
            role: *ROLES.get(usize::from(u8::from_le_bytes(take(rest)?)))?,
            failed: take(rest)? == [1],
            may_wait: take(rest)? == [1],
            link: match take(rest)? {
                [0] => None,
                _ => Some(SpanId {
                    trace: u128::from_le_bytes(take(rest)?),
                    span: u64::from_le_bytes(take(rest)?),
                }),
            },
        };
        Some((header, payload))
    }

    /// A span of the same trace.
    pub fn id(&self, span: u64) -> Option<SpanId> {
        (span != 0).then_some(SpanId { trace: self.trace, span })
    }
}

/// Splits off the first bytes.
#[inline]
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}
