//! The blocks of CTF 1.8's metadata: `trace`, `env`, `clock`, `stream` and `event`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::class::Class;
use super::lexer::{Lexer, Token};
use super::{ClockClass, EventClass, Metadata, Origin, StreamClass, parse_uuid};

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    /// Named types, the innermost braces' last. A structure's key is `struct NAME`.
    pub names: Vec<HashMap<String, Arc<Class>>>,
    pub metadata: Metadata,
}

/// What a pair of braces assigns. Unknown names are ignored, as the specification asks.
#[derive(Default)]
pub struct Attributes {
    values: BTreeMap<String, String>,
    types: BTreeMap<String, Arc<Class>>,
}

impl Attributes {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let parse = |text: &str| text.parse().map_err(|_| format!("`{name}` cannot be `{text:.40}`"));
        self.text(name).map(parse).transpose()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
    }

    /// `None` for the trace's own byte order.
    pub fn big_endian(&self) -> Result<Option<bool>, String> {
        match self.text("byte_order") {
            None | Some("native") => Ok(None),
            Some("le") => Ok(Some(false)),
            Some("be" | "network") => Ok(Some(true)),
            Some(other) => Err(format!("`{other:.40}` is not a byte order")),
        }
    }
}

/// An error holds its offset in `text`.
pub fn parse(text: &str) -> Result<Metadata, (usize, String)> {
    let mut parser =
        Parser { lexer: Lexer::new(text), names: vec![HashMap::new()], metadata: Metadata::default() };
    match parser.file() {
        Ok(()) => Ok(parser.metadata),
        Err(cause) => Err((text.len() - parser.lexer.bytes_left(), cause)),
    }
}

impl Parser<'_> {
    fn file(&mut self) -> Result<(), String> {
        let mut has_trace = false;
        while self.lexer.peek()? != Token::End {
            let mut ahead = self.lexer;
            match ahead.word() {
                Some(block @ ("trace" | "env" | "clock" | "stream" | "event" | "callsite")) => {
                    self.lexer = ahead;
                    let attributes = self.attributes()?;
                    self.block(block, attributes)?;
                    has_trace |= block == "trace";
                }
                _ if self.type_definition()? => {}
                _ => drop(self.specifier()?),
            }
            self.lexer.expect(";")?;
        }
        if self.metadata.streams.is_empty() {
            self.metadata.streams.push(StreamClass::default());
        }
        if has_trace { Ok(()) } else { Err("the metadata has no `trace` block".into()) }
    }

    fn block(&mut self, block: &str, mut attributes: Attributes) -> Result<(), String> {
        let metadata = &mut self.metadata;
        let id = || attributes.number("id").map(Option::unwrap_or_default);
        match block {
            "trace" => {
                metadata.big_endian = attributes.big_endian()?.ok_or("the trace has no `byte_order`")?;
                metadata.identity = attributes.text("uuid").map(str::to_owned);
                metadata.uuid = attributes.text("uuid").and_then(parse_uuid).map(u128::to_be_bytes);
                metadata.packet_header = attributes.types.remove("packet.header");
            }
            "env" => metadata.environment.append(&mut attributes.values),
            "clock" => {
                let default = ClockClass::named(attributes.text("name").ok_or("a clock has no `name`")?);
                metadata.clocks.push(ClockClass {
                    description: attributes.text("description").map(str::to_owned),
                    uid: attributes.text("uuid").map(str::to_owned),
                    hertz: attributes.number("freq")?.unwrap_or(default.hertz),
                    offset_seconds: attributes.number("offset_s")?.unwrap_or(0),
                    offset_cycles: attributes.number("offset")?.unwrap_or(0),
                    origin: if attributes.flag("absolute") { Origin::UnixEpoch } else { Origin::Unknown },
                    precision: attributes.number("precision")?.unwrap_or(0),
                    ..default
                });
            }
            "stream" => metadata.streams.push(StreamClass {
                id: id()?,
                clock: None,
                packet_context: attributes.types.remove("packet.context"),
                event_header: attributes.types.remove("event.header"),
                common_context: attributes.types.remove("event.context"),
            }),
            "event" => metadata.events.push(EventClass {
                id: id()?,
                stream: attributes.number("stream_id")?,
                name: attributes.text("name").ok_or("an event has no `name`")?.to_owned(),
                context: attributes.types.remove("context"),
                payload: attributes.types.remove("fields"),
            }),
            _ => {}
        }
        Ok(())
    }

    pub fn attributes(&mut self) -> Result<Attributes, String> {
        let mut attributes = Attributes::default();
        self.braces(|parser| {
            if matches!(parser.lexer.peek()?, Token::Word("struct" | "enum" | "variant")) {
                return parser.specifier().map(drop);
            }
            let name = parser.lexer.path()?.join(".");
            if parser.lexer.eat(":=") {
                attributes.types.insert(name, parser.specifier()?);
            } else {
                parser.lexer.expect("=")?;
                attributes.values.insert(name, parser.value()?);
            }
            Ok(())
        })?;
        Ok(attributes)
    }

    fn value(&mut self) -> Result<String, String> {
        match self.lexer.peek()? {
            Token::Text(text) => self.lexer.next().map(|_| text),
            Token::Word(_) => Ok(self.lexer.path()?.join(".")),
            _ => Ok(self.lexer.integer()?.to_string()),
        }
    }
}
