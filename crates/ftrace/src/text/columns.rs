//! Taking a line apart from the left.

/// What is left of a line.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a>(pub &'a [u8]);

/// A stamp as it is printed.
#[derive(Clone, Copy)]
pub(super) struct Printed {
    pub value: u64,
    /// The nanoseconds that its last digit stands for; `None` for ticks.
    pub step: Option<u64>,
}

impl<'a> Columns<'a> {
    /// What follows the first `mark` in `text`.
    pub fn after(text: &'a [u8], mark: &[u8]) -> Option<Self> {
        Some(Self(&text[memchr::memmem::find(text, mark)? + mark.len()..]))
    }

    pub fn take(&mut self, mark: &[u8]) -> Option<()> {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest)
    }

    pub fn spaces(&mut self) -> &mut Self {
        self.0 = self.0.trim_ascii_start();
        self
    }

    pub fn run(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|&&byte| wanted(byte)).count());
        self.0 = rest;
        run
    }

    /// The next word, whatever white space precedes it.
    pub fn word(&mut self) -> &'a [u8] {
        self.spaces().run(|byte| !byte.is_ascii_whitespace())
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        unsigned(self.run(|byte| byte.is_ascii_digit()), 10)?.try_into().ok()
    }

    /// Seconds with a fraction.
    pub fn seconds(&mut self) -> Option<Printed> {
        let whole = self.number()?;
        self.take(b".")?;
        self.fraction_of(whole)
    }

    /// The digits after the point, of `whole` seconds.
    pub fn fraction_of(&mut self, whole: u64) -> Option<Printed> {
        let fraction = self.run(|byte| byte.is_ascii_digit());
        let step = 10u64.pow(9u32.checked_sub(fraction.len() as u32)?);
        let value = whole.saturating_mul(1_000_000_000).saturating_add(unsigned(fraction, 10)? * step);
        Some(Printed { value, step: Some(step) })
    }
}

/// `None` unless `digits` is all digits, and fits.
#[inline]
pub(super) fn unsigned(digits: &[u8], radix: u32) -> Option<u64> {
    let step = |number: u64, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}
