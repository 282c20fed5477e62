//! The tokens of TSDL, the C-like language of CTF 1.8.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    Number(u64),
    Text(String),
    Mark(&'a str),
    End,
}

/// Copy it to look ahead.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub fn bytes_left(self) -> usize {
        self.rest.len()
    }

    pub fn next(&mut self) -> Result<Token<'a>, String> {
        self.skip_blanks();
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        if first == '"' || first == '\'' {
            return self.quoted(first as u8).map(Token::Text);
        }
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if in_word(first) {
            let word = self.take(self.rest.find(|c| !in_word(c)).unwrap_or(self.rest.len()));
            return if first.is_ascii_digit() {
                number(word).map(Token::Number)
            } else {
                Ok(Token::Word(word))
            };
        }
        let long = ["...", ":=", "->"].into_iter().find(|mark| self.rest.starts_with(mark));
        Ok(Token::Mark(self.take(long.map_or(first.len_utf8(), str::len))))
    }

    pub fn peek(mut self) -> Result<Token<'a>, String> {
        self.next()
    }

    /// Moves past the next token if it is this word or mark.
    pub fn eat(&mut self, wanted: &str) -> bool {
        self.skip_blanks();
        let mut ahead = *self;
        let found = self.rest.starts_with(wanted)
            && matches!(ahead.next(), Ok(Token::Word(text) | Token::Mark(text)) if text == wanted);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Result<(), String> {
        if self.eat(wanted) { Ok(()) } else { Err(self.unexpected(&format!("`{wanted}`"))) }
    }

    /// The next token, if it is a word.
    pub fn word(&mut self) -> Option<&'a str> {
        let mut ahead = *self;
        let Ok(Token::Word(word)) = ahead.next() else { return None };
        *self = ahead;
        Some(word)
    }

    /// Words joined by dots.
    pub fn path(&mut self) -> Result<Vec<&'a str>, String> {
        let mut words = Vec::new();
        loop {
            words.push(self.word().ok_or_else(|| self.unexpected("a name"))?);
            if !self.eat(".") && !self.eat("->") {
                return Ok(words);
            }
        }
    }

    pub fn integer(&mut self) -> Result<i128, String> {
        let negative = !self.eat("+") && self.eat("-");
        let Token::Number(size) = self.peek()? else { return Err(self.unexpected("a number")) };
        self.next()?;
        Ok(if negative { -i128::from(size) } else { i128::from(size) })
    }

    pub fn unexpected(self, wanted: &str) -> String {
        match self.peek() {
            Ok(Token::Word(text) | Token::Mark(text)) => format!("expected {wanted}, found `{text:.40}`"),
            Ok(Token::Number(number)) => format!("expected {wanted}, found {number}"),
            Ok(Token::Text(_)) => format!("expected {wanted}, found a string"),
            Ok(Token::End) => format!("expected {wanted}, but the metadata ends; it may have been cut short"),
            Err(cause) => cause,
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.as_bytes() {
                [b'/', b'*', ..] => "*/",
                [b'/', b'/', ..] => "\n",
                _ => return,
            };
            self.rest = self.rest[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn quoted(&mut self, quote: u8) -> Result<String, String> {
        let mut bytes = &self.rest.as_bytes()[1..];
        let mut text = Vec::new();
        loop {
            let byte;
            (byte, bytes) = match bytes {
                [] => return Err("a string has no end; the metadata may have been cut short".into()),
                [first, rest @ ..] if *first == quote => {
                    self.take(self.rest.len() - rest.len());
                    return Ok(String::from_utf8_lossy(&text).into_owned());
                }
                [b'\\', b'x' | b'X', rest @ ..] => escaped_code(rest, 16, 2),
                [b'\\', b'0'..=b'7', ..] => escaped_code(&bytes[1..], 8, 3),
                [b'\\', letter, rest @ ..] => {
                    let control = b"abtnvfr".iter().position(|known| known == letter);
                    (control.map_or(*letter, |index| 7 + index as u8), rest)
                }
                [first, rest @ ..] => (*first, rest),
            };
            text.push(byte);
        }
    }
}

fn escaped_code(bytes: &[u8], radix: u32, most_digits: usize) -> (u8, &[u8]) {
    let digits = bytes.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    let (code, count) = digits.fold((0, 0), |(code, count), digit| (code * radix + digit, count + 1));
    (code as u8, &bytes[count..])
}

fn number(word: &str) -> Result<u64, String> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let parsed = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    parsed.map_err(|_| format!("`{word:.40}` is not a number of 64 bits"))
}
