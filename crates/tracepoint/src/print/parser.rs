//! Compiles an argument of a print format: a C expression, after the preprocessor.
//!
//! Constants are folded. Whatever needs the running kernel, such as its variables, gives `None`.

use super::expression::Expression;
use super::helpers;
use super::integer::{IntegerType, Operator};
use super::token::{Token, nesting_step};
use crate::abi::{is_signed_type, size_of_type};
use crate::field::Extent;
use crate::{Abi, EventFormat, limits};

pub(super) struct Parser<'a> {
    tokens: &'a [Token<'a>],
    pub format: &'a EventFormat,
    abi: Abi,
    depth: usize,
    operators: usize,
}

/// What stands in the brackets of a cast.
struct TypeName {
    /// Of the value, or of what it points to. `None` for a name that is not known.
    base: Option<IntegerType>,
    pointer: bool,
    boolean: bool,
}

impl<'a> Parser<'a> {
    pub fn new(format: &'a EventFormat, abi: Abi) -> Self {
        Self { tokens: &[], format, abi, depth: 0, operators: 0 }
    }

    /// Compiles all of `tokens` as one expression.
    pub fn whole(&mut self, tokens: &'a [Token<'a>]) -> Option<Expression> {
        let outer = std::mem::replace(&mut self.tokens, tokens);
        let expression = self.conditional().filter(|_| self.tokens.is_empty());
        self.tokens = outer;
        expression
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Option<Expression>) -> Option<Expression> {
        self.depth += 1;
        let expression = if self.depth <= 2 * limits::NESTING { parse(self) } else { None };
        self.depth -= 1;
        expression
    }

    fn take(&mut self, mark: &str) -> bool {
        let found = self.tokens.first() == Some(&Token::Mark(mark));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    /// Takes the tokens up to the bracket that closes one just taken.
    fn enclosed(&mut self) -> Option<&'a [Token<'a>]> {
        let mut depth = 1;
        let end = self.tokens.iter().position(|token| {
            depth += nesting_step(token);
            depth == 0
        })?;
        let inside = &self.tokens[..end];
        self.tokens = &self.tokens[end + 1..];
        Some(inside)
    }

    fn conditional(&mut self) -> Option<Expression> {
        self.nested(|parser| {
            let condition = parser.binary(1)?;
            if !parser.take("?") {
                return Some(condition);
            }
            let then = parser.conditional()?;
            parser.take(":").then_some(())?;
            let otherwise = parser.conditional()?;
            Some(match condition.constant() {
                Some(0) => otherwise,
                Some(_) => then,
                None => Expression::Choice(Box::new([condition, then, otherwise])),
            })
        })
    }

    fn binary(&mut self, loosest: u8) -> Option<Expression> {
        let mut left = self.nested(Self::unary)?;
        while let [Token::Mark(mark), rest @ ..] = self.tokens
            && let Some((operator, binding)) =
                Operator::spelled(mark).filter(|(_, binding)| *binding >= loosest)
        {
            self.tokens = rest;
            let right = self.binary(binding + 1)?;
            left = self.combine(operator, left, right)?;
        }
        Some(left)
    }

    fn combine(&mut self, operator: Operator, left: Expression, right: Expression) -> Option<Expression> {
        let working = operator.working_type(left.integer_type(), right.integer_type());
        if let (Some(left), Some(right)) = (left.constant(), right.constant()) {
            let own = if operator.gives_truth() { IntegerType::INT } else { working };
            return Some(Expression::Number(operator.apply(working, left, right), own));
        }
        self.operators += 1;
        match left.element_type() {
            _ if self.operators > limits::OPERATORS => None,
            Some(element) if operator == Operator::Add => {
                let start = usize::try_from(right.constant()?).ok()?.checked_mul(element.size)?;
                Some(Expression::Tail(Box::new(left), start))
            }
            Some(_) if !operator.gives_truth() => None,
            _ => Some(Expression::Binary(operator, working, Box::new([left, right]))),
        }
    }

    fn unary(&mut self) -> Option<Expression> {
        let [Token::Mark(mark @ ("-" | "+" | "~" | "!" | "&" | "*")), rest @ ..] = self.tokens else {
            let value = self.primary()?;
            if !self.take("[") {
                return Some(value);
            }
            let index = self.enclosed()?;
            return element(value, self.whole(index)?);
        };
        self.tokens = rest;
        let (value, int) = (self.nested(Self::unary)?, |value| Expression::Number(value, IntegerType::INT));
        match *mark {
            "-" => self.combine(Operator::Subtract, int(0), value),
            "~" => self.combine(Operator::BitXor, int(-1), value),
            "!" => self.combine(Operator::Equal, int(0), value),
            "*" => element(value, int(0)),
            "&" if !matches!(value, Expression::Field(_)) => None,
            _ => Some(value),
        }
    }

    fn primary(&mut self) -> Option<Expression> {
        use Token::{Mark, Name};
        if let [Name("REC"), Mark("->"), Name(field), rest @ ..]
        | [Mark("("), Name("REC"), Mark(")"), Mark("->"), Name(field), rest @ ..] = self.tokens
        {
            self.tokens = rest;
            return self.format.field(field).cloned().map(Expression::Field);
        }
        match self.tokens.split_off_first()? {
            Token::Number(value, own) => Some(Expression::Number(*value, *own)),
            Token::Text(text) => Some(Expression::Text(text.clone())),
            Name(name) if self.take("(") => {
                let inside = self.enclosed()?;
                if *name == "sizeof" {
                    self.size_of(inside)
                } else {
                    helpers::call(self.format, &mut |tokens| self.whole(tokens), name, inside)
                }
            }
            Name(name) => helpers::constant(name).map(|value| Expression::Number(value, IntegerType::INT)),
            Mark("(") => {
                let inside = self.enclosed()?;
                match self.type_name(inside).filter(|name| self.operand_follows(name)) {
                    Some(name) => self.nested(Self::unary).and_then(|value| self.cast(&name, value)),
                    None => self.whole(inside),
                }
            }
            Mark(_) => None,
        }
    }

    fn type_name(&self, tokens: &[Token]) -> Option<TypeName> {
        let words =
            tokens.iter().map_while(|token| if let Token::Name(word) = token { Some(*word) } else { None });
        let words: Vec<_> = words.collect();
        let stars = &tokens[words.len()..];
        if words.is_empty() || stars.iter().any(|token| *token != Token::Mark("*")) {
            return None;
        }
        let name = words.join(" ");
        let base = size_of_type(&name, self.abi.long_bytes)
            .map(|size| IntegerType { size, signed: is_signed_type(&name) });
        Some(TypeName { base, pointer: !stars.is_empty(), boolean: matches!(&*name, "bool" | "_Bool") })
    }

    /// Tells `(type) -1` from `(CONSTANT) - 1`.
    fn operand_follows(&self, name: &TypeName) -> bool {
        match self.tokens.first() {
            Some(Token::Mark("-" | "+" | "&" | "*")) => name.base.is_some() || name.pointer,
            Some(Token::Mark(mark)) => matches!(*mark, "(" | "~" | "!"),
            next => next.is_some(),
        }
    }

    fn cast(&mut self, name: &TypeName, value: Expression) -> Option<Expression> {
        let target = match name.base {
            Some(element) if name.pointer && value.element_type().is_some() => {
                return Some(Expression::Recast(element, Box::new(value)));
            }
            _ if name.pointer && value.constant().is_some() => {
                IntegerType { size: self.abi.long_bytes, signed: false }
            }
            _ if name.pointer => return Some(value),
            _ if name.boolean => {
                return self.combine(Operator::Unequal, value, Expression::Number(0, IntegerType::INT));
            }
            Some(target) => target,
            None => return Some(value),
        };
        Some(match value.constant() {
            Some(constant) => Expression::Number(target.fit(constant), target),
            None => Expression::Cast(target, Box::new(value)),
        })
    }

    fn size_of(&mut self, inside: &'a [Token<'a>]) -> Option<Expression> {
        let size = match self.type_name(inside) {
            Some(name) if name.pointer => self.abi.long_bytes,
            Some(name) => name.base?.size,
            None => match self.whole(inside)? {
                Expression::Field(field) => field.size,
                value => value.integer_type().size,
            },
        };
        Some(Expression::Number(size as i64, IntegerType { size: self.abi.long_bytes, signed: false }))
    }
}

fn element(array: Expression, index: Expression) -> Option<Expression> {
    let element = array.element_type()?;
    if let Expression::Field(field) = &array
        && field.extent == Extent::Fixed
        && let Some(index) =
            index.constant().filter(|&index| (index as u64) < (field.size / element.size) as u64)
    {
        return Some(Expression::Stored(element, field.offset + index as usize * element.size));
    }
    Some(Expression::Element { element, array: Box::new(array), index: Box::new(index) })
}
