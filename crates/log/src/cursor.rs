//! Parses the small pieces of a timestamp from the front of a text, ignoring letter case.

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// What is left to read. After a failed read, the position is unspecified unless the method says otherwise.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn peek(self) -> u8 {
        self.0.first().copied().unwrap_or(0)
    }

    /// Takes one of `choices`, or else stays put.
    #[inline]
    pub fn one_of<const N: usize>(&mut self, choices: &[u8; N]) -> Option<u8> {
        let (&byte, rest) =
            self.0.split_first().filter(|(byte, _)| choices.iter().any(|choice| choice == *byte))?;
        self.0 = rest;
        Some(byte)
    }

    /// Runs `read`, and stays put if it fails.
    #[inline]
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) =
            self.0.split_at(self.0.iter().position(|byte| !wanted(byte)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    #[inline]
    pub fn letters(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_alphabetic)
    }

    /// Skips spaces and tabs, of which there must be one.
    #[inline]
    pub fn gap(&mut self) -> Option<()> {
        (!self.take_while(|&byte| byte == b' ' || byte == b'\t').is_empty()).then_some(())
    }

    /// Exactly `count` digits, whatever follows them.
    #[inline]
    pub fn fixed(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        self.0 = rest;
        digits.iter().all(u8::is_ascii_digit).then(|| decimal(digits) as u32)
    }

    /// A whole run of `least` to `most` digits, nine at most.
    #[inline]
    pub fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.digits();
        (least..=most).contains(&digits.len()).then(|| decimal(digits) as u32)
    }

    /// Letters of any alphabet.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
    }

    /// Takes the first of `choices` that comes next and gives its index, or else stays put.
    #[inline(always)]
    pub fn any_of(&mut self, choices: &[&str]) -> Option<usize> {
        // This bit is all that tells a letter's two cases apart.
        let first = self.peek() | 0x20;
        for (index, choice) in choices.iter().map(|choice| choice.as_bytes()).enumerate() {
            if choice[0] | 0x20 == first
                && let Some((next, rest)) = self.0.split_at_checked(choice.len())
                && next.eq_ignore_ascii_case(choice)
            {
                self.0 = rest;
                return Some(index);
            }
        }
        None
    }

    /// Skips a day of the week and the separator after it, if there is one.
    #[inline]
    pub fn skip_weekday(&mut self) {
        self.attempt(|text| {
            text.name(&WEEKDAYS)?;
            text.one_of(b",.");
            text.gap()
        });
    }

    /// The index of one of `names`, whole or cut to three letters or more.
    #[inline]
    pub fn name(&mut self, names: &[&str]) -> Option<usize> {
        let word = self.letters();
        let [a, b, c] = word.first_chunk()?.map(|letter| letter.to_ascii_lowercase());
        let index = names.iter().position(|name| name.as_bytes()[..3] == [a, b, c])?;
        names[index].as_bytes().get(..word.len())?.eq_ignore_ascii_case(word).then_some(index)
    }
}

/// The value of up to 19 digits.
#[inline]
pub fn decimal(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}
