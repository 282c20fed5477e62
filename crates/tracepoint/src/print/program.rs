//! One kind's print format, compiled.

use syncline_event::Snippet;
use syncline_event::text::until_nul;

use super::conversion::{Conversion, Style, parse_template};
use super::expression::Expression;
use super::labels::Shown;
use super::parser::Parser;
use super::stored::StoredNumber;
use super::token::split_arguments;
use super::token::{Token, tokenize};
use super::{Scope, digits, pointer};
use crate::field::Shape;
use crate::{Abi, EventFormat, Field};

pub(super) struct Program {
    steps: Vec<Step>,
    tail: Snippet<16>,
    /// Fields that the steps cannot show, and that follow them as `name=value`.
    unshown: Vec<Field>,
    /// For each of the format's fields.
    shown: Vec<Shown>,
}

struct Step {
    before: Snippet,
    conversion: Conversion,
    /// What its `*`s stand for.
    stars: Vec<Expression>,
    value: Argument,
    /// Set if `value` is a number that is printed as it is stored.
    stored: Option<StoredNumber>,
}

enum Argument {
    Value(Expression),
    /// It needs the running kernel.
    Unknown,
    /// The address of a `trace_printk` format, and its packed arguments.
    Printk(Box<[Field; 2]>),
    /// Addresses, one to a line.
    Callers(Field),
}

impl Program {
    /// A format that cannot be compiled prints every field as `name=value`.
    pub fn compile(format: &EventFormat, abi: Abi) -> Self {
        let listing = || Self {
            steps: Vec::new(),
            tail: Snippet::default(),
            unshown: format.fields.clone(),
            shown: Vec::new(),
        };
        let program = Self::of_ftrace(format, abi)
            .or_else(|| Self::of_source(&format.print_format, format, abi))
            .unwrap_or_else(listing);
        Self { shown: format.fields.iter().map(|field| program.how_shown(field)).collect(), ..program }
    }

    fn how_shown(&self, field: &Field) -> Shown {
        let is_about = |step: &Step| {
            field.shape != Shape::Text && step.expression().and_then(Expression::subject) == Some(field)
        };
        // `%s%s` prints a task's state and then its `+`.
        let continues = |step: &&Step| {
            step.conversion.before.is_empty()
                && step.prints_name()
                && step.expression().is_some_and(|it| it.uses(field))
        };
        let first = self.steps.iter().position(|step| step.prints_name() && is_about(step));
        let name = first
            .map(|first| first..first + 1 + self.steps[first + 1..].iter().take_while(continues).count());
        let as_bare_hex = self.steps.iter().any(|Step { conversion, value, .. }| {
            matches!(conversion.style.letter, b'x' | b'X')
                && !conversion.style.prefixed
                && !conversion.before.ends_with(b"0x")
                && matches!(value, Argument::Value(value) if value.shows(field))
        });
        Shown { name: name.unwrap_or_default(), as_bare_hex }
    }

    /// What the text has in place of the field at `index`, unless that is only a number.
    pub fn decoded(&self, index: usize, scope: &Scope) -> Option<String> {
        let steps =
            self.shown.get(index).map(|shown| shown.name.clone()).filter(|steps| !steps.is_empty())?;
        let mut name = Vec::new();
        self.steps[steps].iter().for_each(|step| step.write(scope, &mut name));
        let name = name.trim_ascii();
        (!name.is_empty() && !name.starts_with(b"0x")).then(|| String::from_utf8_lossy(name).into_owned())
    }

    pub fn shows_bare_hex(&self, index: usize) -> bool {
        self.shown.get(index).is_some_and(|shown| shown.as_bare_hex)
    }

    /// The kernel prints these with code of its own, and their formats are stand-ins.
    fn of_ftrace(format: &EventFormat, abi: Abi) -> Option<Self> {
        let field = |name| format.field(name).cloned();
        let (source, value) = match (format.system.as_str(), format.name.as_str()) {
            ("ftrace", "bprint") => {
                (r#""%ps: %s", REC->ip, 0"#, Argument::Printk(Box::new([field("fmt")?, field("buf")?])))
            }
            ("ftrace", "kernel_stack") => (r#""%ps", 0"#, Argument::Callers(field("caller")?)),
            _ => return None,
        };
        let mut program = Self::of_source(source, format, abi)?;
        let last = program.steps.last_mut()?;
        (last.value, last.stored) = (value, None);
        Some(program)
    }

    fn of_source(source: &str, format: &EventFormat, abi: Abi) -> Option<Self> {
        let tokens = tokenize(source, abi.long_bytes)?;
        let mut arguments = split_arguments(&tokens);
        let [Token::Text(template)] = arguments.next()? else { return None };
        let (conversions, tail) = parse_template(template, abi.long_bytes)?;
        let mut program =
            Self { steps: Vec::new(), tail: Snippet::new(&tail), unshown: Vec::new(), shown: Vec::new() };
        for conversion in conversions {
            let stars = conversion.starred.iter().filter(|starred| **starred);
            let stars =
                stars.map(|_| Parser::new(format, abi).whole(arguments.next()?)).collect::<Option<_>>()?;
            let tokens = arguments.next()?;
            let value = Parser::new(format, abi).whole(tokens).map_or(Argument::Unknown, Argument::Value);
            if matches!(value, Argument::Unknown) {
                for field in tokens
                    .iter()
                    .filter_map(|token| if let Token::Name(name) = token { format.field(name) } else { None })
                {
                    if !program.unshown.contains(field) {
                        program.unshown.push(field.clone());
                    }
                }
            }
            let plain = conversion.style.plain().filter(|_| conversion.starred == [false; 2]);
            let stored = match (&value, plain) {
                (Argument::Value(value), Some(plain)) => {
                    StoredNumber::of(&conversion.before, value, plain, abi.order)
                }
                _ => None,
            };
            program.steps.push(Step {
                before: Snippet::new(&conversion.before),
                conversion,
                stars,
                value,
                stored,
            });
        }
        let is_shown = |field: &Field| {
            program
                .steps
                .iter()
                .any(|step| matches!(&step.value, Argument::Value(value) if value.shows(field)))
        };
        program.unshown.retain(|field| !is_shown(field));
        Some(program)
    }

    pub fn write(&self, scope: &Scope, out: &mut Vec<u8>) {
        let start = out.len();
        for step in &self.steps {
            match &step.stored {
                Some(number) => number.write(scope.event, out),
                None => {
                    step.before.append_to(out);
                    step.write(scope, out);
                }
            }
        }
        self.tail.append_to(out);
        while out.len() > start && out.last() == Some(&b'\n') {
            out.pop();
        }
        for field in &self.unshown {
            out.extend((out.len() > start).then_some(b' '));
            write_plainly(field, scope, out);
        }
    }
}

impl Step {
    fn expression(&self) -> Option<&Expression> {
        if let Argument::Value(value) = &self.value { Some(value) } else { None }
    }

    /// Whether it prints a name or a network address, where the event holds a number or bytes.
    fn prints_name(&self) -> bool {
        match self.conversion.style.letter {
            b's' => self.expression().is_some_and(Expression::is_name),
            b'p' => self.conversion.extension.first().is_some_and(|letter| b"SsFfBIiMmU".contains(letter)),
            _ => false,
        }
    }

    fn write(&self, scope: &Scope, out: &mut Vec<u8>) {
        let (resolved, extension) = (self.resolved(scope), &self.conversion.extension);
        let style = resolved.as_ref().unwrap_or(&self.conversion.style);
        match (&self.value, style.letter) {
            (Argument::Value(value), b's') => {
                let start = out.len();
                value.write(scope, out);
                style.finish_text(start, out);
            }
            (Argument::Value(value), b'p') if pointer::dereferences(extension) => {
                pointer::write_target(value.bytes(scope), extension, style, scope.abi, out);
            }
            (Argument::Value(value), b'p') => {
                pointer::write_address(value.number(scope) as u64, extension, style, scope, out)
            }
            (Argument::Value(value), _) => style.write_number(value.number(scope), out),
            (Argument::Unknown, _) => out.push(b'?'),
            (Argument::Printk(fields), _) => {
                let address = fields[0].integer(scope.event).unwrap_or(0) as u64;
                match scope.string_at(address) {
                    Some(format) => {
                        format.write_formatted(fields[1].bytes(scope.event).unwrap_or_default(), scope, out)
                    }
                    None => {
                        out.extend_from_slice(b"the file has no format at ");
                        digits::prefixed_hex(address, out);
                    }
                }
            }
            (Argument::Callers(field), _) => {
                let callers = field.bytes(scope.event).unwrap_or_default().chunks_exact(style.size);
                let callers = callers.filter_map(|caller| scope.abi.order.unsigned(caller, 0, style.size));
                for caller in
                    callers.take_while(|&caller| caller != 0 && caller != u64::MAX >> (64 - 8 * style.size))
                {
                    out.extend_from_slice(b"\t=> ");
                    pointer::write_address(caller, extension, style, scope, out);
                    out.push(b'\n');
                }
            }
        }
    }

    #[inline]
    fn resolved(&self, scope: &Scope) -> Option<Style> {
        let mut stars = self.stars.iter().map(|star| star.number(scope) as i32);
        (!self.stars.is_empty()).then(|| self.conversion.resolve(|| stars.next().unwrap_or(0)))
    }
}

fn write_plainly(field: &Field, scope: &Scope, out: &mut Vec<u8>) {
    out.extend_from_slice(field.name.as_bytes());
    out.push(b'=');
    let bytes = field.bytes(scope.event).unwrap_or_default();
    match (field.integer(scope.event), field.shape) {
        (Some(number), _) if field.signed => digits::push_signed(out, number),
        // Addresses read better so.
        (Some(number), _) if number as u64 >> 32 != 0 => digits::prefixed_hex(number as u64, out),
        (Some(number), _) => digits::push_signed(out, number),
        (None, Shape::Text) => out.extend_from_slice(until_nul(bytes)),
        (None, _) => digits::hex_bytes(bytes.iter(), b"", out),
    }
}
