//! The values in a sample, each decoded when it is asked for.

use syncline_clock::Stamp;
use syncline_event::Tid;
use syncline_tracepoint::ByteOrder;

use crate::attr::{self, Attr};
use crate::attrs::Attrs;
use crate::cursor::Cursor;
use crate::record::{Mode, RawRecord};

#[derive(Clone, Copy)]
pub struct Sample<'s, 'a> {
    pub attr: &'s Attr,
    pub record: RawRecord<'a>,
}

impl<'s, 'a> Sample<'s, 'a> {
    /// The sample and the index of its attribute. `None` if it is damaged, or nothing describes it.
    #[inline(always)]
    pub fn checked(attrs: &'s Attrs, record: RawRecord<'a>) -> Option<(usize, Self)> {
        let index = attrs.of_sample(record.body)?;
        let sample = Self { attr: &attrs.list[index], record };
        let whole = record.body.rest.len() >= sample.attr.sample.size;
        (whole && sample.stamp().is_some() == sample.attr.has(attr::TIME)).then_some((index, sample))
    }

    #[inline]
    fn u32(self, offset: Option<usize>) -> Option<u32> {
        self.record.body.order.u32(self.record.body.rest, offset?)
    }

    #[inline]
    fn u64(self, offset: Option<usize>) -> Option<u64> {
        self.record.body.order.u64(self.record.body.rest, offset?)
    }

    #[inline]
    pub fn stamp(self) -> Option<Stamp> {
        Stamp::new(self.u64(self.attr.sample.time)?)
    }

    #[inline]
    pub fn cpu(self) -> Option<u32> {
        attr::cpu_number(self.u32(self.attr.sample.cpu)?.into())
    }

    pub fn pid(self) -> Option<Tid> {
        Tid::try_from(self.u32(self.attr.sample.tid)?).ok()
    }

    /// `None` also for a thread that has been reaped, for which the kernel writes -1.
    #[inline]
    pub fn tid(self) -> Option<Tid> {
        Tid::try_from(self.u32(self.attr.sample.tid.map(|pid| pid + 4))?).ok()
    }

    pub fn ip(self) -> Option<u64> {
        self.u64(self.attr.sample.ip)
    }

    pub fn addr(self) -> Option<u64> {
        self.u64(self.attr.sample.addr)
    }

    #[inline]
    pub fn period(self) -> Option<u64> {
        self.u64(self.attr.sample.period).or(self.attr.fixed_period)
    }

    /// Whether it stands for several hits of a tracepoint, of which the others were not recorded.
    #[inline]
    pub fn skips_hits(self) -> bool {
        self.attr.counts_hits && self.period().is_some_and(|period| period > 1)
    }

    /// The counters that were read with the sample: one, or a group's.
    pub fn counters(self) -> Option<Vec<u64>> {
        let (mut counters, words_each) = self.read_counters(&mut self.variable_part()?)?;
        Some(std::iter::from_fn(|| counters.part(words_each * 8)?.u64()).collect())
    }

    /// The call chain's addresses, innermost first, each with the space that it lies in.
    pub fn call_chain(self) -> impl Iterator<Item = (Mode, u64)> {
        const KERNEL: i64 = -128;
        const USER: i64 = -512;
        // A cookie follows this mark, in place of the user's frames.
        const USER_DEFERRED: i64 = -640;
        let mut chain = self.chain_and_rest().map(|(chain, _)| chain);
        let mut mode = self.record.mode();
        std::iter::from_fn(move || {
            loop {
                match chain.as_mut()?.u64()? as i64 {
                    KERNEL => mode = Mode::Kernel,
                    USER => mode = Mode::User,
                    USER_DEFERRED => chain = None,
                    -4095..0 => mode = Mode::Foreign,
                    address => return Some((mode, address as u64)),
                }
            }
        })
    }

    /// A tracepoint's record, or whatever else the event attached.
    #[inline]
    pub fn raw(self) -> Option<&'a [u8]> {
        let (_, mut rest) = self.chain_and_rest().filter(|_| self.attr.has(attr::RAW))?;
        let size = rest.u32()?;
        rest.take(size.into())
    }

    /// The same, from the bytes of the whole record.
    #[inline(never)]
    pub fn raw_in<'r>(attr: &Attr, record: &'r [u8], order: ByteOrder) -> Option<&'r [u8]> {
        let record = RawRecord::first(record, order)?;
        Sample { attr, record }.raw()
    }

    #[inline]
    fn variable_part(self) -> Option<Cursor<'a>> {
        let mut rest = self.record.body;
        rest.take(self.attr.sample.size as u64)?;
        Some(rest)
    }

    #[inline]
    fn chain_and_rest(self) -> Option<(Cursor<'a>, Cursor<'a>)> {
        let mut rest = self.variable_part()?;
        if self.attr.has(attr::READ) {
            self.read_counters(&mut rest)?;
        }
        let depth = if self.attr.has(attr::CALLCHAIN) { rest.u64()? } else { 0 };
        Some((rest.part(depth.checked_mul(8)?)?, rest))
    }

    /// The entries of the counters, each of which starts with its value, and the words in each.
    fn read_counters(self, rest: &mut Cursor<'a>) -> Option<(Cursor<'a>, u64)> {
        const TIMES: u64 = 0b11;
        const GROUP: u64 = 0b1000;
        const ID_AND_LOST: u64 = 0b10100;
        let words = |bits: u64| u64::from((self.attr.read_format & bits).count_ones());
        if !self.attr.has(attr::READ) {
            return None;
        }
        let (count, words_each) = if words(GROUP) == 0 {
            (1, 1 + words(TIMES | ID_AND_LOST))
        } else {
            let count = rest.u64()?;
            rest.take(words(TIMES) * 8)?;
            (count, 1 + words(ID_AND_LOST))
        };
        Some((rest.part(count.checked_mul(words_each * 8)?)?, words_each))
    }
}
