//! The functions and constants that a print format may use.

use syncline_event::SortShort;

use super::expression::{Expression, Names};
use super::integer::{IntegerType, Operator};
use super::token::{Token, split_arguments};
use crate::EventFormat;

/// Compiles one argument of a call.
type Compile<'c, 'a> = &'c mut dyn FnMut(&'a [Token<'a>]) -> Option<Expression>;

/// Compiles a call. `inside` is what stands between its brackets.
pub(super) fn call<'a>(
    format: &EventFormat,
    compile: Compile<'_, 'a>,
    name: &str,
    inside: &'a [Token<'a>],
) -> Option<Expression> {
    let arguments: Vec<_> = split_arguments(inside).collect();
    if let Some(part) = name.strip_prefix("__get_") {
        let [Token::Name(field)] = inside else { return None };
        let field = format.field(field)?.clone();
        return match part.trim_start_matches("rel_") {
            "str" | "dynamic_array" | "sockaddr" => Some(Expression::Field(field)),
            "dynamic_array_len" => Some(Expression::Length(field)),
            "bitmask" => Some(Expression::Bitmask { field, as_list: false }),
            "cpumask" => Some(Expression::Bitmask { field, as_list: true }),
            _ => None,
        };
    }
    let mut swap = |size, value| {
        Some(Expression::ByteSwap(IntegerType { size, signed: false }, Box::new(compile(value)?)))
    };
    Some(match (name, &arguments[..]) {
        ("__fswab16" | "__builtin_bswap16", [value]) => swap(2, value)?,
        ("__fswab32" | "__builtin_bswap32", [value]) => swap(4, value)?,
        ("__fswab64" | "__builtin_bswap64", [value]) => swap(8, value)?,
        ("__print_symbolic" | "__print_symbolic_u64", [value, entries @ ..]) => {
            let value = compile(value)?;
            let mut names = names(compile, entries, value.integer_type());
            names.sort_short_by_key(|(number, _)| *number);
            names.dedup_by_key(|(number, _)| *number);
            Expression::Symbolic(Box::new(value), names)
        }
        ("__print_flags" | "__print_flags_u64", [value, [Token::Text(separator)], entries @ ..]) => {
            // As unsigned, so that the top bit does not bring others with it.
            let value = compile(value)?;
            let own = IntegerType { signed: false, ..value.integer_type().promoted() };
            let names = names(compile, entries, own);
            Expression::Flags {
                value: Box::new(Expression::Cast(own, Box::new(value))),
                separator: separator.clone(),
                names,
            }
        }
        ("__print_hex" | "__print_hex_str", [array, length]) => Expression::Hex {
            operands: Box::new([compile(array)?, compile(length)?]),
            separator: if name == "__print_hex" { b" " } else { b"" },
        },
        ("__print_array", [array, count, size]) => {
            Expression::Array(Box::new([compile(array)?, compile(count)?, compile(size)?]))
        }
        ("__print_dynamic_array", [[Token::Name(field)], size]) => {
            let array = Expression::Field(format.field(field)?.clone());
            Expression::Array(Box::new([
                array,
                Expression::Number(i64::MAX, IntegerType::WIDEST),
                compile(size)?,
            ]))
        }
        ("div_s64" | "div64_s64" | "div_u64" | "div64_u64", [dividend, divisor]) => {
            let working = IntegerType { size: 8, signed: name.ends_with("s64") };
            Expression::Binary(Operator::Divide, working, Box::new([compile(dividend)?, compile(divisor)?]))
        }
        ("__builtin_expect", [value, _]) => compile(value)?,
        ("__builtin_constant_p", _) => Expression::Number(0, IntegerType::INT),
        _ => return None,
    })
}

/// The `{ number, "name" }` entries whose number is known. The kernel leaves many enumerators unresolved.
fn names<'a>(compile: Compile<'_, 'a>, entries: &[&'a [Token<'a>]], own: IntegerType) -> Names {
    let entry = |tokens: &&'a [Token<'a>]| {
        let [Token::Mark("{"), inside @ .., Token::Mark("}")] = tokens else { return None };
        let mut parts = split_arguments(inside);
        let number = compile(parts.next()?)?.constant()?;
        let Expression::Text(name) = compile(parts.next()?)? else { return None };
        // A negative number matches whatever its width; a large one must not match by its low bits.
        Some((
            if number < 0 || own.size >= 4 && number >> 32 == 0 {
                own.promoted().fit(number)
            } else {
                number
            },
            name,
        ))
    };
    entries.iter().filter_map(entry).collect()
}

/// Enumerators that kernels before 4.1 left unresolved, and whose values never change.
pub(super) fn constant(name: &str) -> Option<i64> {
    const SOFTIRQS: [&str; 10] =
        ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "BLOCK_IOPOLL", "TASKLET", "SCHED", "HRTIMER", "RCU"];
    match name {
        "false" | "HRTIMER_NORESTART" => Some(0),
        "true" | "HRTIMER_RESTART" => Some(1),
        _ => {
            let softirq = name.strip_suffix("_SOFTIRQ")?;
            SOFTIRQS.iter().position(|known| *known == softirq).map(|number| number as i64)
        }
    }
}
