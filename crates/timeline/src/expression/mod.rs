//! Conditions on an event's fields, in the syntax of ftrace's filters.

mod check;
mod parse;
mod test;

use syncline_event::{EventKind, Input};

use self::test::{Operand, Test};
use crate::entry::AnyEvent;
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

struct Field {
    name: String,
    /// By input and kind.
    places: Vec<Vec<Option<Place>>>,
}

struct Place {
    /// Among the kind's fields.
    index: usize,
    /// To follow from there.
    members: Vec<String>,
    is_bare_hex: bool,
}

impl Expression {
    pub fn compile(text: &str, timeline: &Timeline, any_event: AnyEvent) -> Result<Self, Error> {
        let (root, names) = parse::parse(text)?;
        let fields: Vec<_> =
            names.into_iter().map(|name| Field::find(name, timeline)).collect::<Result<_, _>>()?;
        root.try_each(&|field, test| check::check(any_event, &fields[field], test))?;
        Ok(Self { root, fields })
    }

    /// A test of a field that the event lacks is false.
    pub fn holds(&self, entry: &Entry) -> bool {
        self.root.holds(&|field, test| self.fields[field].any(entry, |operand| test.holds(operand)))
    }
}

impl Field {
    fn find(name: String, timeline: &Timeline) -> Result<Self, Error> {
        // A field's own name may hold dots, as the keys of JSON logs do.
        let place = |kind: &EventKind| {
            kind.field_index(&name).map(|index| (index, Vec::new())).or_else(|| {
                let (outer, members) = name.split_once('.')?;
                Some((kind.field_index(outer)?, members.split('.').map(String::from).collect()))
            })
        };
        if timeline.recorded_kinds().all(|kind| place(kind).is_none()) {
            let known = timeline.recorded_kinds().flat_map(|kind| &kind.fields).map(String::as_str);
            return Err(Error::usage(format!(
                "no recorded event has a field `{name}`. {}",
                suggestion(&name, known)
            )));
        }
        let places_in = |input: &Input| {
            let places = (0..).zip(&input.about().kinds).map(|(id, kind)| {
                let (index, members) = place(kind)?;
                Some(Place { index, members, is_bare_hex: input.source.shows_bare_hex(id, index) })
            });
            places.collect()
        };
        Ok(Self { places: timeline.inputs.iter().map(places_in).collect(), name })
    }

    /// Whether the event has the field, and its value or one of its items `passes`.
    fn any(&self, entry: &Entry, mut passes: impl FnMut(Operand) -> bool) -> bool {
        let Some(place) = &self.places[entry.position.input][entry.event.record.kind as usize] else {
            return false;
        };
        let whole = entry.source().field(entry.event, place.index);
        let name = &|| entry.decoded(place.index);
        let value = place.members.iter().try_fold(&whole, |value, member| value.member(member));
        value.is_some_and(|value| Operand { value, name, is_bare_hex: place.is_bare_hex }.any(&mut passes))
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

    fn try_each(&self, visit: &impl Fn(usize, &Test) -> Result<(), Error>) -> Result<(), Error> {
        match self {
            Self::Any(nodes) | Self::All(nodes) => nodes.iter().try_for_each(|node| node.try_each(visit)),
            Self::Not(node) => node.try_each(visit),
            Self::Test { field, test } => visit(*field, test),
        }
    }
}

#[cfg(test)]
mod tests {
    use syncline_event::Value;

    use super::*;

    fn holds(text: &str) -> bool {
        let (root, names) = parse::parse(text).unwrap();
        root.holds(&|field, test| {
            let value = &match names[field].as_str() {
                "pid" => Value::Signed(42),
                "address" => Value::Unsigned(u64::MAX),
                "comm" => Value::Text("worker-1".into()),
                "state" => Value::Labelled { number: 2, label: "BLOCKED".into() },
                "args" => Value::List(vec![Value::Unsigned(3), Value::Unsigned(9)]),
                "msr" => Value::Unsigned(0x6e0),
                _ => Value::Null,
            };
            let name = &|| (names[field] == "pid").then(|| "Answer".into());
            Operand { value, name, is_bare_hex: names[field] == "msr" }.any(&mut |it| test.holds(it))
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
            "state == blocked && comm == WORKER-1 && pid == answer && pid ~ ANS* && pid != other",
            "msr == 6e0 && msr == 1760 && msr > 6df",
        ] {
            assert!(holds(text), "{text}");
        }
        for text in [
            "pid != 42",
            "pid & 1",
            "comm ~ work",
            "missing != 1",
            "args == 4",
            "pid == 2a",
            "comm > 0",
            "msr != 6E0",
        ] {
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
