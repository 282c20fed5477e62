//! Refusing a comparison that no value of its field can meet. Only the events tell a field's type: a text
//! or a log declares none.

use std::collections::BTreeSet;

use syncline_event::Value;

use super::Field;
use super::test::{Number, Operand, Test};
use crate::Error;
use crate::entry::AnyEvent;
use crate::pattern::{Seen, suggestion};

pub(super) fn check(any_event: AnyEvent, field: &Field, test: &Test) -> Result<(), Error> {
    let kinds = field.places.iter().map(|kinds| kinds.iter().map(Option::is_some).collect());
    let names = Seen::default();
    let is_apt = any_event(Some(kinds.collect()), &|entry| {
        field.any(entry, |operand| {
            let suits = suits(test, operand);
            if let Some(name) =
                (!suits).then(|| operand.text()).flatten().filter(|it| Number::parse(it).is_none())
            {
                names.add(&name);
            }
            suits
        })
    })?;
    if is_apt { Ok(()) } else { Err(Error::usage(explain(&field.name, test, &names.into_names()))) }
}

/// Whether the test makes sense for such a value.
fn suits(test: &Test, operand: Operand) -> bool {
    let is_number = Number::of(operand.value).is_some();
    match test {
        Test::HasBits(_) => is_number,
        Test::Matches { .. } => operand.text().is_some(),
        Test::Equals { literal, .. } | Test::Orders(_, literal)
            if literal.order_as_number(operand).is_some() =>
        {
            true
        }
        Test::Equals { literal, wanted: true } | Test::Orders(_, literal) if literal.is_number() => false,
        _ if matches!(operand.value, Value::Text(_)) => !is_number,
        // Like an event's name, the name of a value is a mistake if nothing has it.
        Test::Equals { wanted: true, .. } => test.holds(operand),
        Test::Equals { .. } | Test::Orders(..) => operand.text().is_some(),
    }
}

fn explain(field: &str, test: &Test, names: &BTreeSet<String>) -> String {
    match test {
        Test::HasBits(_) => {
            format!("`&` tests bits, and `{field}` is not a number in these inputs. Use `==` or `~`.")
        }
        Test::Matches { .. } => {
            format!(
                "`{field}` is not text, so no pattern matches it. Compare it with a number, or use --grep."
            )
        }
        Test::Equals { literal, .. } | Test::Orders(_, literal) => {
            let typed = &literal.text;
            if literal.is_number() {
                let such_as = names.first().map(|name| format!(" Compare it with a text, such as `{name}`."));
                return format!("`{field}` is not a number in these inputs.{}", such_as.unwrap_or_default());
            } else if !names.is_empty() {
                return format!(
                    "no recorded event has the `{field}` `{typed}`. {}",
                    suggestion(typed, names.iter().map(String::as_str))
                );
            }
            let ungrouped = typed.replace([',', '_', '\'', ' '], "");
            let hint = match typed.split_once(',') {
                Some((whole, rest)) if rest.len() < 3 && ungrouped.parse::<i64>().is_ok() => {
                    format!("Did you mean `{whole}.{rest}`, or two tests joined by `||`?")
                }
                _ if Number::parse(&ungrouped).is_some() => format!("Did you mean `{ungrouped}`?"),
                _ if literal.hex.is_some() && typed.len() > 1 => format!("Did you mean `0x{typed}`?"),
                _ => "Write a number with no unit, or search the events' text with --grep.".into(),
            };
            format!("`{field}` is a plain number, and `{typed}` is not. {hint}")
        }
    }
}
