//! One comparison, and whether a field's value passes it.

use std::borrow::Cow;
use std::cmp::Ordering;

use regex::bytes::Regex;
use syncline_event::Value;

pub(super) enum Test {
    Equals {
        literal: Literal,
        wanted: bool,
    },
    /// Holds if the field's value lies so against the literal.
    Orders(fn(Ordering) -> bool, Literal),
    HasBits(i128),
    Matches {
        pattern: Regex,
        wanted: bool,
    },
}

pub(super) struct Literal {
    pub text: String,
    number: Option<Number>,
    /// Its value if it is read as hexadecimal digits.
    pub hex: Option<i128>,
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Real(f64),
}

/// A value, and how the event's text shows it.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub value: &'a Value<'a>,
    /// The name that stands for it in the text. It is worked out only for a test that needs it.
    pub name: &'a dyn Fn() -> Option<String>,
    pub is_bare_hex: bool,
}

impl<'a> Operand<'a> {
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.value.as_text().map(Cow::Borrowed).or_else(|| (self.name)().map(Cow::Owned))
    }

    /// Whether `passes` holds for it, or for any of its items if it is a list.
    pub fn any(self, passes: &mut impl FnMut(Operand) -> bool) -> bool {
        match self.value {
            Value::List(items) => {
                (self.name)().is_some() && passes(self)
                    || items.iter().any(|value| Operand { value, name: &|| None, ..self }.any(passes))
            }
            _ => passes(self),
        }
    }
}

impl Test {
    pub fn holds(&self, operand: Operand) -> bool {
        match self {
            Self::Equals { literal, wanted } => literal.equals(operand) == Some(*wanted),
            Self::Orders(accepts, literal) => {
                let as_text = || Some((*operand.text().filter(|_| !literal.is_number())?).cmp(&literal.text));
                literal.order_as_number(operand).or_else(as_text).is_some_and(accepts)
            }
            Self::HasBits(mask) => {
                matches!(Number::of(operand.value), Some(Number::Whole(bits)) if bits & mask != 0)
            }
            Self::Matches { pattern, wanted } => {
                operand.text().is_some_and(|text| pattern.is_match(text.as_bytes()) == *wanted)
            }
        }
    }
}

impl Literal {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), number: Number::parse(text), hex: i128::from_str_radix(text, 16).ok() }
    }

    pub fn is_number(&self) -> bool {
        self.number.is_some()
    }

    /// `None` unless both are numbers.
    pub fn order_as_number(&self, operand: Operand) -> Option<Ordering> {
        let literal = match (self.number, self.hex) {
            // Beside `write_msr: 6e0`, that is not six.
            (None | Some(Number::Real(_)), Some(hex)) if operand.is_bare_hex => Number::Whole(hex),
            (number, _) => number?,
        };
        match (Number::of(operand.value)?, literal) {
            (Number::Whole(value), Number::Whole(literal)) => Some(value.cmp(&literal)),
            (value, literal) => value.real().partial_cmp(&literal.real()),
        }
    }

    /// `None` for a value that is neither a number nor a text.
    fn equals(&self, operand: Operand) -> Option<bool> {
        let number = Number::of(operand.value);
        let is_as_shown =
            operand.is_bare_hex && matches!(number, Some(Number::Whole(it)) if Some(it) == self.hex);
        let lower = |text| str::chars(text).flat_map(char::to_lowercase);
        if let Some(order) = self.order_as_number(operand) {
            return Some(order.is_eq() || is_as_shown);
        }
        let text = operand.text();
        text.as_deref().map(|text| lower(text).eq(lower(&self.text))).or(number.map(|_| false))
    }
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(hex) => i128::from_str_radix(hex, 16).ok().map(Self::Whole),
            None if text.eq_ignore_ascii_case("true") => Some(Self::Whole(1)),
            None if text.eq_ignore_ascii_case("false") => Some(Self::Whole(0)),
            None => {
                let real = || text.parse().ok().filter(|real: &f64| real.is_finite());
                text.parse().map(Self::Whole).ok().or_else(|| real().map(Self::Real))
            }
        }
    }

    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(truth) => Some(Self::Whole((*truth).into())),
            Value::Signed(number) => Some(Self::Whole((*number).into())),
            Value::Unsigned(number) => Some(Self::Whole((*number).into())),
            Value::Labelled { number, .. } => Some(Self::Whole(*number)),
            Value::Float(number) => Some(Self::Real(*number)),
            Value::Text(text) => Self::parse(text),
            _ => None,
        }
    }

    fn real(self) -> f64 {
        match self {
            Self::Whole(number) => number as f64,
            Self::Real(number) => number,
        }
    }
}
