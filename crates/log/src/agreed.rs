//! Tracks whether every record has the same value.

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Agreed {
    #[default]
    Unseen,
    On(Vec<u8>),
    /// Some record lacks the value. The first value is kept, so that a different one can still be detected.
    Partly(Option<Vec<u8>>),
    Differs,
}

impl Agreed {
    #[inline]
    pub fn add<'a>(&mut self, value: impl FnOnce() -> Option<&'a [u8]>) {
        if *self == Self::Differs {
            return;
        }
        match (&mut *self, value()) {
            (Self::Unseen, Some(value)) => *self = Self::On(value.to_vec()),
            (Self::Unseen, None) => *self = Self::Partly(None),
            (Self::On(first), None) => *self = Self::Partly(Some(std::mem::take(first))),
            (Self::Partly(first @ None), Some(value)) => *first = Some(value.to_vec()),
            (Self::On(first) | Self::Partly(Some(first)), Some(value)) if first != value => {
                *self = Self::Differs
            }
            _ => {}
        }
    }

    pub fn text(&self) -> Option<String> {
        let Self::On(value) = self else { return None };
        String::from_utf8(value.clone()).ok()
    }

    /// Whether no record has had a value.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Unseen | Self::Partly(None))
    }
}
