//! A trace's description of itself, in one form for both languages.

pub mod class;
pub mod file;
mod json;
mod lexer;
mod tsdl;
mod tsdl_types;

use std::collections::BTreeMap;
use std::sync::Arc;

use class::Class;

#[derive(Debug, Default)]
pub struct Metadata {
    pub language: Language,
    pub big_endian: bool,
    /// What each packet's header repeats.
    pub uuid: Option<[u8; 16]>,
    /// What the chunks of one recording share.
    pub identity: Option<String>,
    pub environment: BTreeMap<String, String>,
    pub packet_header: Option<Arc<Class>>,
    pub clocks: Vec<ClockClass>,
    pub streams: Vec<StreamClass>,
    pub events: Vec<EventClass>,
}

impl Metadata {
    pub fn env(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    pub fn is_lttng(&self) -> bool {
        self.env("tracer_name").is_some_and(|name| name.starts_with("lttng"))
    }

    pub fn is_from_perf(&self) -> bool {
        self.env("tracer_name") == Some("perf")
    }

    pub fn is_kernel(&self) -> bool {
        self.env("domain") == Some("kernel")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// CTF 1.8.
    #[default]
    Tsdl,
    /// CTF 2.
    Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClockClass {
    /// What streams call it.
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub uid: Option<String>,
    pub hertz: u64,
    pub offset_seconds: i128,
    pub offset_cycles: i128,
    pub origin: Origin,
    /// CTF 2 only: many producers of CTF 1.8 give every boot the same UUID.
    pub identity: Option<Identity>,
    /// In cycles, either way, as is `accuracy`.
    pub precision: u64,
    pub accuracy: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Unknown,
    UnixEpoch,
    Custom(Identity),
}

/// A namespace, a name and a unique id, spelled so that different ones never give the same text.
pub type Identity = String;

impl ClockClass {
    pub fn named(name: &str) -> Self {
        Self {
            id: name.to_owned(),
            name: name.to_owned(),
            description: None,
            uid: None,
            hertz: 1_000_000_000,
            offset_seconds: 0,
            offset_cycles: 0,
            origin: Origin::Unknown,
            identity: None,
            precision: 0,
            accuracy: None,
        }
    }
}

#[derive(Debug, Default)]
pub struct StreamClass {
    pub id: u64,
    /// CTF 2 only: in TSDL, the stamps name their clock.
    pub clock: Option<String>,
    pub packet_context: Option<Arc<Class>>,
    pub event_header: Option<Arc<Class>>,
    pub common_context: Option<Arc<Class>>,
}

#[derive(Debug, Default)]
pub struct EventClass {
    pub id: u64,
    /// `None` for the only stream class.
    pub stream: Option<u64>,
    pub name: String,
    pub context: Option<Arc<Class>>,
    pub payload: Option<Arc<Class>>,
}

/// The 128 bits of a UUID in its usual spelling.
pub fn parse_uuid(text: &str) -> Option<u128> {
    let digits = text.replace('-', "");
    u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)
}
