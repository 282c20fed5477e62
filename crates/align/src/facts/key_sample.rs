//! Limits how many timer keys are kept of one CPU or thread.
//!
//! Whether a key stays depends on its value alone, so a host and its guest keep the same ones.

/// As many as the slots that the evidence is thinned to.
const MOST_KEYS: usize = super::SLOTS;

/// How often the keys were halved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Halvings(u32);

impl Halvings {
    #[inline]
    pub fn keeps(self, value: u64) -> bool {
        // Deadlines are often evenly spaced, so their bits are mixed first.
        let mixed = value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).leading_zeros() >= self.0
    }
}

pub(super) struct KeySample<T> {
    /// Each key's value, and what else is known of it.
    pub keys: Vec<(u64, T)>,
    pub halvings: Halvings,
}

impl<T> Default for KeySample<T> {
    fn default() -> Self {
        Self { keys: Vec::new(), halvings: Halvings::default() }
    }
}

impl<T> KeySample<T> {
    pub fn add(&mut self, value: u64, rest: T) {
        self.keys.extend(self.halvings.keeps(value).then_some((value, rest)));
        while self.keys.len() > MOST_KEYS {
            self.halvings.0 += 1;
            self.keys.retain(|&(value, _)| self.halvings.keeps(value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(values: impl Iterator<Item = u64>) -> KeySample<()> {
        let mut sample = KeySample::default();
        values.for_each(|value| sample.add(value, ()));
        sample
    }

    #[test]
    fn two_sides_that_saw_different_parts_keep_the_same_keys_of_what_both_saw() {
        let deadlines = |ticks: std::ops::Range<u64>| ticks.map(|tick| tick * 2_500_000);
        let (host, guest) = (sample(deadlines(0..1_000_000)), sample(deadlines(700_000..1_000_000)));
        assert!((MOST_KEYS / 3..=MOST_KEYS).contains(&host.keys.len()), "{}", host.keys.len());
        let late: Vec<_> = host.keys.iter().filter(|key| key.0 >= 700_000 * 2_500_000).collect();
        assert!(guest.keys.iter().filter(|key| host.halvings.keeps(key.0)).eq(late));
    }

    #[test]
    fn one_value_that_is_written_again_and_again_is_dropped() {
        assert!(sample(std::iter::repeat_n(0, 3 * MOST_KEYS)).keys.is_empty());
    }
}
