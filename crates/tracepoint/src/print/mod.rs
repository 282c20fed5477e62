//! An event as text.

use std::io::Write;

use syncline_event::Value;

use crate::tables::Symbols;
use crate::tracepoints::Deferred;
use crate::{Abi, EventFormat};

pub(crate) struct Printer {
    symbols: Deferred<Symbols>,
}

impl Printer {
    pub fn new(_abi: Abi, _kinds: usize) -> Self {
        Self { symbols: Deferred::new(Box::new(|| Symbols::parse(Vec::new()))) }
    }

    pub fn set_symbols(&mut self, load: impl FnOnce() -> Vec<u8> + Send + 'static) {
        self.symbols = Deferred::new(Box::new(|| Symbols::parse(load())));
    }

    pub fn set_strings(&mut self, _load: impl FnOnce() -> Vec<u8> + Send + 'static) {}

    pub fn write(&self, _kind: usize, format: &EventFormat, event: &[u8], out: &mut Vec<u8>) {
        for (index, field) in format.fields.iter().enumerate() {
            let _ = write!(out, "{}{}=", if index == 0 { "" } else { " " }, field.name);
            let _ = match field.value(event) {
                Value::Signed(number) => write!(out, "{number}"),
                Value::Unsigned(number) => write!(out, "{number}"),
                Value::Text(text) => write!(out, "{text}"),
                other => write!(out, "{other:?}"),
            };
        }
    }
}
