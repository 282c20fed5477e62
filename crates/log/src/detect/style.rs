//! How much of the text after a stamp's seconds belongs to it.

use super::sample::Line;
use super::seen::{Seen, backward_steps, read};
use crate::cursor::Cursor;
use crate::layout::Layout;
use crate::written::{SECOND, Style};

/// Digits that follow a stamp after a separator, and could be more of its fraction.
pub struct Group<'a> {
    pub mark: u8,
    pub digits: &'a [u8],
    /// The next character ends a stamp. It is neither a column separator nor more of this column.
    pub is_closed: bool,
}

impl<'a> Group<'a> {
    pub fn after(seen: &Seen<'a>) -> Option<Self> {
        let mut text = Cursor(seen.after());
        let (mark, digits) = (text.one_of(b".,:_'-")?, text.digits());
        let is_closed = match text.0 {
            [] => mark != b',',
            [b' ' | b'\t' | b']' | b')' | b'[' | b'>' | b'"' | b';' | b'|', ..] => true,
            [b'+' | b'-', b'0'..=b'9', ..] | [b'a' | b'p' | b'A' | b'P', b'm' | b'M', ..] | [b'Z', ..] => {
                mark == b':'
            }
            [b':' | b',', b'0'..=b'9', ..] => false,
            [next @ (b':' | b'-' | b','), ..] => *next != mark,
            _ => false,
        };
        (!digits.is_empty()).then_some(Self { mark, digits, is_closed })
    }

    pub fn has_usual_length(&self) -> bool {
        matches!(self.digits.len(), 3 | 6 | 9)
    }
}

/// The style that most lines support, and their stamps in it. Those in `seen` were read in the most inclusive style.
pub fn choose<'a>(layout: &Layout, seen: &[Seen], lines: &'a [Line]) -> (Style, Vec<Seen<'a>>) {
    const ENOUGH: usize = 100;
    let longest = Style { unpadded_milliseconds: true, ..Style::LONGEST };
    let end = |style, seen: &Seen| {
        layout.notation.read(&seen.line[seen.range.start..], style).map(|(_, length)| length)
    };
    let mostly = |test: &dyn Fn(&Seen) -> bool| {
        let seen = &seen[..seen.len().min(ENOUGH)];
        seen.iter().filter(|seen| test(seen)).count() * 2 > seen.len()
    };
    let is_usual = |without| mostly(&|seen| end(without, seen) != end(longest, seen));
    let mut style = Style {
        half_of_day: is_usual(Style { half_of_day: false, ..longest }),
        zone: is_usual(Style { zone: false, ..longest }),
        groups: 0,
        ..longest
    };
    // A year after the time can only be reached through all of the fraction.
    if mostly(&|seen| end(style, seen).is_none()) {
        style.groups = longest.groups;
    }
    let read_as = |style| read(&Layout { style, ..layout.clone() }, lines);
    let mut seen = read_as(style);
    while style.groups < longest.groups && seen.iter().any(|seen| Group::after(seen).is_some()) {
        let longer = read_as(Style { groups: style.groups + 1, ..style });
        if !is_fraction(&seen, &longer) {
            break;
        }
        (style.groups, seen) = (style.groups + 1, longer);
    }
    (style, seen)
}

/// Whether the group that follows the stamps of `shorter` is part of them, as it is in `longer`.
fn is_fraction(shorter: &[Seen], longer: &[Seen]) -> bool {
    let groups: Vec<Group> = shorter.iter().filter_map(Group::after).collect();
    let grown = |(short, long): &(&Seen, &Seen)| long.range.end > short.range.end;
    if groups.len() * 2 <= shorter.len()
        || shorter.iter().zip(longer).filter(grown).count() * 2 <= shorter.len()
    {
        return false;
    }
    let mostly = |test: &dyn Fn(&Group) -> bool| {
        groups.iter().filter(|group| test(group)).count() * 10 >= groups.len() * 9
    };
    let (mark, longest) = (groups[0].mark, groups.iter().map(|group| group.digits.len()).max().unwrap_or(0));
    let is_even = mostly(&|group| group.digits.len() == longest);
    // After a colon, two digits may be hundredths, frames or milliseconds.
    if mark == b':' && !matches!(longest, 3 | 6 | 9) {
        return false;
    }
    let keeps_order = backward_steps(longer) <= backward_steps(shorter) + shorter.len() / 20;
    let leads_to_a_word = shorter.iter().zip(longer).any(|(short, long)| {
        Group::after(short).is_some_and(|group| long.range.end > short.range.end + 1 + group.digits.len())
    });
    if leads_to_a_word
        || (mostly(&|group| group.is_closed)
            && (mostly(&|group| group.has_usual_length()) || (keeps_order && (is_even || mark == b':'))))
    {
        return true;
    }
    // It could be the next column. But only a fraction rises within each second, and drops when the second changes.
    let steps = |is_same_second: bool, rises: bool| {
        let is_such = |pair: &&[Seen]| {
            let [a, b] = [pair[0].nanoseconds, pair[1].nanoseconds];
            a != b && (a / SECOND == b / SECOND) == is_same_second && (a % SECOND < b % SECOND) == rises
        };
        longer.windows(2).filter(is_such).count()
    };
    let is_padded =
        groups.iter().any(|group| group.digits[0] == b'0' && group.digits.iter().any(|&digit| digit != b'0'));
    shorter[0].written.decimals == 0
        && is_even
        && keeps_order
        && steps(false, false) > 0
        && (is_padded || steps(true, true) >= 8)
}
