//! The grammar of conditions.

use std::cmp::Ordering;

use super::Node;
use super::test::{Literal, Number, Test};
use crate::Error;
use crate::pattern::{glob, regex};

const MOST_NESTING: usize = 64;

/// The condition, and the names of the fields that it tests.
pub(super) fn parse(text: &str) -> Result<(Node, Vec<String>), Error> {
    let mut parser = Parser { rest: text.trim(), fields: Vec::new() };
    let root = parser.any(0)?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("`&&` or `||`"));
    }
    Ok((root, parser.fields))
}

struct Parser<'a> {
    /// Never starts with white space.
    rest: &'a str,
    fields: Vec<String>,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Node, Error> {
        let mut nodes = vec![self.all(depth)?];
        while self.symbol("||") || self.keyword("or") {
            nodes.push(self.all(depth)?);
        }
        Ok(Node::Any(nodes))
    }

    fn all(&mut self, depth: usize) -> Result<Node, Error> {
        let mut nodes = vec![self.term(depth)?];
        while self.symbol("&&") || self.keyword("and") {
            nodes.push(self.term(depth)?);
        }
        Ok(Node::All(nodes))
    }

    fn term(&mut self, depth: usize) -> Result<Node, Error> {
        if depth > MOST_NESTING {
            return Err(Error::usage(format!("the condition is nested more than {MOST_NESTING} deep")));
        }
        if self.symbol("!") || self.keyword("not") {
            return Ok(Node::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.symbol("(") {
            let inner = self.any(depth + 1)?;
            return if self.symbol(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let name = self.word("the name of a field")?;
        let field = self.fields.iter().position(|known| known == name).unwrap_or_else(|| {
            self.fields.push(name.into());
            self.fields.len() - 1
        });
        Ok(Node::Test { field, test: self.test()? })
    }

    fn test(&mut self) -> Result<Test, Error> {
        // Longer operators come before those that they start with.
        let operators = ["=~", "!~", "==", "!=", "<=", ">=", "=", "<", ">", "~", "&"];
        let Some(operator) = operators.into_iter().find(|operator| self.symbol(operator)) else {
            return Err(self.expected("one of == != < <= > >= & ~ =~ !~"));
        };
        let text = self.word("a value")?;
        let compare = |accepts| Test::Orders(accepts, Literal::new(text));
        Ok(match operator {
            "=~" | "!~" => Test::Matches { pattern: regex(text)?, wanted: operator == "=~" },
            "~" => Test::Matches { pattern: glob(text)?, wanted: true },
            "&" => match Number::parse(text) {
                Some(Number::Whole(mask)) => Test::HasBits(mask),
                _ => return Err(Error::usage(format!("`&` tests bits, and `{text}` is not a whole number"))),
            },
            "<" => compare(Ordering::is_lt),
            "<=" => compare(Ordering::is_le),
            ">" => compare(Ordering::is_gt),
            ">=" => compare(Ordering::is_ge),
            _ => Test::Equals { literal: Literal::new(text), wanted: operator != "!=" },
        })
    }

    /// Text in quotes, which has no escapes, or up to the next space or operator.
    fn word(&mut self, what: &str) -> Result<&'a str, Error> {
        let (word, rest) = match self.rest.chars().next() {
            Some(quote @ ('"' | '\'')) => self.rest[1..]
                .split_once(quote)
                .ok_or_else(|| Error::usage("the condition lacks a closing quote"))?,
            _ if self.bare_word().is_empty() => return Err(self.expected(what)),
            _ => self.rest.split_at(self.bare_word().len()),
        };
        self.rest = rest.trim_start();
        Ok(word)
    }

    fn bare_word(&self) -> &'a str {
        self.rest.split(|c: char| c.is_whitespace() || "()!&|=<>~\"'".contains(c)).next().unwrap_or_default()
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let word = self.bare_word();
        word.eq_ignore_ascii_case(keyword) && self.symbol(word)
    }

    fn expected(&self, what: &str) -> Error {
        let place = match self.rest {
            "" => "at its end".into(),
            rest => format!("before `{}`", rest.chars().take(30).collect::<String>()),
        };
        Error::usage(format!("in the condition, expected {what} {place}"))
    }
}
