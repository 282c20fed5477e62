//! The keys and values of a structured record: a JSON object, or an entry in the journal's export format.

use std::borrow::Cow;
use std::fmt;

use memchr::memchr;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use syncline_event::Value;

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Structure {
    Json,
    Export,
}

/// A value that has not been decoded.
#[derive(Clone, Copy)]
pub enum Member<'a> {
    Json(&'a str),
    Export(&'a [u8]),
}

impl Structure {
    /// Visits the outermost members, with their keys as written. `None` if the record is malformed.
    pub fn members<'a>(self, mut text: &'a [u8], mut visit: impl FnMut(&'a [u8], Member<'a>)) -> Option<()> {
        if self == Self::Json {
            // Whatever collected the log may have put a name before the object.
            let object = str::from_utf8(&text[memchr(b'{', text)?..]).ok()?;
            let mut has_members = false;
            let result =
                serde_json::Deserializer::from_str(object).deserialize_map(Members(|key, member| {
                    has_members = true;
                    visit(key, member);
                }));
            // Python writes NaN, which is not JSON. The members before it still make a record.
            return (result.is_ok() || (has_members && object.trim_end().ends_with('}'))).then_some(());
        }
        while let Some((key, value)) = export_field(&mut text) {
            if is_field_name(key) {
                visit(key, Member::Export(value));
            }
        }
        Some(())
    }
}

struct Members<F>(F);

impl<'a, F: FnMut(&'a [u8], Member<'a>)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0(Member::Json(key.get()).bare(), Member::Json(value.get()));
        }
        Ok(())
    }
}

fn is_field_name(name: &[u8]) -> bool {
    !name.is_empty()
        && name.iter().all(|&byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Takes `NAME=text\n`, or `NAME\n`, a 64-bit length, the bytes and `\n`. Any other line has an empty name.
pub fn export_field<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let end = memchr(b'\n', rest)?;
    let line = rest[..end].strip_suffix(b"\r").unwrap_or(&rest[..end]);
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    *rest = &rest[end + 1..];
    if let Some(at) = memchr(b'=', line) {
        return Some((&line[..at], &line[at + 1..]));
    }
    if is_field_name(line) {
        let (length, data) = rest.split_first_chunk()?;
        let length = u64::from_le_bytes(*length);
        if length <= limits::UNIT_BYTES as u64 {
            *rest = data.get(length as usize + 1..)?;
            return Some((line, &data[..length as usize]));
        }
    }
    Some((b"", line))
}

impl<'a> Member<'a> {
    /// The value as written, without quotes.
    #[inline]
    pub fn bare(self) -> &'a [u8] {
        match self {
            Self::Json(json) => match json.as_bytes() {
                [b'"', inner @ .., b'"'] => inner,
                other => other,
            },
            Self::Export(bytes) => bytes,
        }
    }

    /// A whole number, quoted or not.
    pub fn number(self) -> Option<u64> {
        str::from_utf8(self.bare()).ok()?.parse().ok()
    }

    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Json(json) if json.starts_with('"') && json.contains('\\') => {
                serde_json::from_str(json).map_or(Cow::Borrowed(json), Cow::Owned)
            }
            // The journal writes text that has control characters as a list of bytes.
            Self::Json(json) if json.starts_with('[') => serde_json::from_str::<Vec<u8>>(json)
                .map_or(Cow::Borrowed(json), |bytes| String::from_utf8_lossy(&bytes).into_owned().into()),
            _ => String::from_utf8_lossy(self.bare()),
        }
    }

    pub fn value(self) -> Value<'a> {
        match self {
            Self::Json(json) if !json.starts_with('"') => {
                serde_json::from_str(json).map_or(Value::Text(json.into()), typed)
            }
            _ => Value::Text(self.text()),
        }
    }
}

fn typed<'a>(json: serde_json::Value) -> Value<'a> {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(truth),
        Json::Number(number) => (number.as_i64().map(Value::Signed))
            .or(number.as_u64().map(Value::Unsigned))
            .or(number.as_f64().map(Value::Float))
            .unwrap_or(Value::Null),
        Json::String(text) => Value::Text(text.into()),
        Json::Array(items) => Value::List(items.into_iter().map(typed).collect()),
        Json::Object(members) => {
            Value::Struct(members.into_iter().map(|(key, value)| (key.into(), typed(value))).collect())
        }
    }
}
