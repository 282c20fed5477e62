//! Conditions on an event's fields, in the syntax of ftrace's filters.

mod parse;

use std::cmp::Ordering;

use regex::bytes::Regex;
use syncline_event::Value;

use crate::pattern::suggestion;
use crate::{Entry, Error, Timeline};

pub(crate) struct Expression {
    root: Node,
    /// One for each field that [`Node::Test`] names.
    fields: Vec<Field>,
}

enum Node {
    Any(Vec<Node>),
    All(Vec<Node>),
    Not(Box<Node>),
    Test { field: usize, test: Test },
}

enum Test {
    /// Holds if the field's value lies so against the literal.
    Compare(fn(Ordering) -> bool, Literal),
    HasBits(i128),
    Matches {
        pattern: Regex,
        wanted: bool,
    },
}

struct Literal {
    text: String,
    number: Option<Number>,
}

#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Real(f64),
}

/// A field's index in its kind, and the members to follow from there.
type Place = (usize, Vec<String>);

struct Field {
    /// By input and kind.
    places: Vec<Vec<Option<Place>>>,
}

impl Expression {
    pub fn compile(text: &str, timeline: &Timeline) -> Result<Self, Error> {
        let (root, names) = parse::parse(text)?;
        let fields = names.iter().map(|name| Field::find(name, timeline)).collect::<Result<_, _>>()?;
        Ok(Self { root, fields })
    }

    /// A test of a field that the event lacks is false.
    pub fn holds(&self, entry: &Entry) -> bool {
        self.root.holds(&|field, test| {
            let place = &self.fields[field].places[entry.position.input][entry.event.record.kind as usize];
            place.as_ref().is_some_and(|(index, members)| {
                let value = entry.source().field(entry.event, *index);
                members
                    .iter()
                    .try_fold(&value, |value, member| value.member(member))
                    .is_some_and(|value| test.holds(value))
            })
        })
    }
}

impl Field {
    fn find(name: &str, timeline: &Timeline) -> Result<Self, Error> {
        // A field's own name may hold dots, as the keys of JSON logs do.
        let place = |kind: &syncline_event::EventKind| {
            kind.field_index(name).map(|index| (index, Vec::new())).or_else(|| {
                let (outer, members) = name.split_once('.')?;
                Some((kind.field_index(outer)?, members.split('.').map(String::from).collect()))
            })
        };
        if timeline.recorded_kinds().all(|kind| place(kind).is_none()) {
            let known = timeline.recorded_kinds().flat_map(|kind| &kind.fields).map(String::as_str);
            return Err(Error::usage(format!(
                "no recorded event has a field `{name}`. {}",
                suggestion(name, known)
            )));
        }
        Ok(Self {
            places: timeline
                .inputs
                .iter()
                .map(|input| input.about().kinds.iter().map(place).collect())
                .collect(),
        })
    }
}

impl Node {
    fn holds(&self, passes: &impl Fn(usize, &Test) -> bool) -> bool {
        match self {
            Self::Any(nodes) => nodes.iter().any(|node| node.holds(passes)),
            Self::All(nodes) => nodes.iter().all(|node| node.holds(passes)),
            Self::Not(node) => !node.holds(passes),
            Self::Test { field, test } => passes(*field, test),
        }
    }
}

impl Test {
    fn holds(&self, value: &Value) -> bool {
        if let Value::List(items) = value {
            return items.iter().any(|item| self.holds(item));
        }
        match self {
            Self::Compare(accepts, literal) => literal.order_of(value).is_some_and(accepts),
            Self::HasBits(mask) => matches!(Number::of(value), Some(Number::Whole(bits)) if bits & mask != 0),
            Self::Matches { pattern, wanted } => {
                value.as_text().is_some_and(|text| pattern.is_match(text.as_bytes()) == *wanted)
            }
        }
    }
}

impl Literal {
    /// Numbers are compared as numbers, and all else as text.
    fn order_of(&self, value: &Value) -> Option<Ordering> {
        match self.number.and_then(|literal| Some((Number::of(value)?, literal))) {
            Some((Number::Whole(value), Number::Whole(literal))) => Some(value.cmp(&literal)),
            Some((value, literal)) => value.real().partial_cmp(&literal.real()),
            None => Some(value.as_text()?.cmp(&self.text)),
        }
    }
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "true" => Some(Self::Whole(1)),
            "false" => Some(Self::Whole(0)),
            _ => match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                Some(hex) => i128::from_str_radix(hex, 16).ok().map(Self::Whole),
                None => text.parse().map(Self::Whole).ok().or(text
                    .parse()
                    .ok()
                    .filter(|real: &f64| real.is_finite())
                    .map(Self::Real)),
            },
        }
    }

    fn of(value: &Value) -> Option<Self> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> bool {
        let (root, names) = parse::parse(text).unwrap();
        root.holds(&|field, test| {
            test.holds(&match names[field].as_str() {
                "pid" => Value::Signed(42),
                "address" => Value::Unsigned(u64::MAX),
                "comm" => Value::Text("worker-1".into()),
                "state" => Value::Labelled { number: 2, label: "BLOCKED".into() },
                "args" => Value::List(vec![Value::Unsigned(3), Value::Unsigned(9)]),
                _ => Value::Null,
            })
        })
    }

    #[test]
    fn values_compare_by_their_type() {
        for text in [
            "pid == 42",
            "pid=0x2a",
            "pid < 100 && pid >= 41.5 && pid > -1",
            "pid & 2",
            "address == 0xffffffffffffffff && address > 0",
            "comm == worker-1",
            "comm ~ 'work*' and comm =~ \"r-\\d$\" and comm !~ idle",
            "state == BLOCKED && state == 2",
            "args == 9",
        ] {
            assert!(holds(text), "{text}");
        }
        for text in ["pid != 42", "pid & 1", "comm ~ work", "missing != 1", "args == 4"] {
            assert!(!holds(text), "{text}");
        }
    }

    #[test]
    fn and_binds_tighter_than_or() {
        assert!(holds("pid == 42 || pid == 1 && pid == 2"));
        assert!(!holds("(pid == 42 || pid == 1) && pid == 2"));
        assert!(holds("!(pid == 1) && not pid == 2"));
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        let error = |text: &str| parse::parse(text).err().unwrap().to_string();
        assert!(error("pid == ").contains("expected a value at its end"));
        assert!(error("pid 42").contains("before `42`"));
        assert!(error("(pid == 1").contains("expected `)`"));
        assert!(error("comm == 'a").contains("closing quote"));
        assert!(error(&"(".repeat(100_000)).contains("nested more than 64"));
        assert!(error(&"!".repeat(100_000)).contains("nested more than 64"));
    }

    #[test]
    fn no_text_makes_the_parser_panic() {
        let pieces = [
            "pid", " ", "(", ")", "!", "&", "&&", "||", "=", "~", "<", "\"", "'", "\\", "é", "0x", "1", "or",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let parsed = (0..20_000).filter(|_| {
            let text: String =
                (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            parse::parse(&text).is_ok()
        });
        assert!((1..20_000).contains(&parsed.count()));
    }
}
