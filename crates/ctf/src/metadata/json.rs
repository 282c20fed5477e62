//! CTF 2's metadata: a sequence of JSON fragments.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::Value;

use super::class::{
    Alternative, Class, Encoding, Form, Labels, Length, Location, Meaning, Number, Role, Scope, Selection,
    Start,
};
use super::{ClockClass, EventClass, Identity, Language, Metadata, Origin, StreamClass};

/// Begins each fragment.
pub const SEPARATOR: char = '\u{1e}';

/// An error holds the offset in `text` of its fragment.
pub fn parse(text: &str) -> Result<Metadata, (usize, String)> {
    let metadata = Metadata { language: Language::Json, ..Metadata::default() };
    let mut parser = Parser { aliases: HashMap::new(), metadata };
    let mut offset = 0;
    for fragment in text.split(SEPARATOR) {
        if !fragment.trim().is_empty() {
            serde_json::from_str(fragment)
                .map_err(|cause| format!("the fragment that starts here is not JSON: {cause}"))
                .and_then(|fragment| parser.fragment(&fragment))
                .map_err(|cause| (offset, cause))?;
        }
        offset += fragment.len() + 1;
    }
    Ok(parser.metadata)
}

struct Parser {
    aliases: HashMap<String, Arc<Class>>,
    metadata: Metadata,
}

impl Parser {
    fn fragment(&mut self, json: &Value) -> Result<(), String> {
        let owned = |name: &str| json[name].as_str().map(str::to_owned);
        let id = |name: &str| optional(json, name, Value::as_u64).map(Option::unwrap_or_default);
        match required(json, "type", Value::as_str)? {
            "preamble" => self.preamble(json)?,
            "field-class-alias" => {
                let class = self.class(&json["field-class"])?;
                self.aliases.insert(required(json, "name", Value::as_str)?.to_owned(), class);
            }
            "trace-class" => {
                self.metadata.identity = owned("uid");
                self.metadata.packet_header = self.scope(json, "packet-header-field-class")?;
                for (name, value) in json["environment"].as_object().into_iter().flatten() {
                    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    self.metadata.environment.insert(name.clone(), text);
                }
            }
            "clock-class" => {
                let id = required(json, "id", Value::as_str)?.to_owned();
                let offset = &json["offset-from-origin"];
                self.metadata.clocks.push(ClockClass {
                    name: owned("name").unwrap_or_else(|| id.clone()),
                    id,
                    description: owned("description"),
                    uid: owned("uid"),
                    hertz: required(json, "frequency", Value::as_u64)?,
                    offset_seconds: optional(offset, "seconds", integer)?.unwrap_or(0),
                    offset_cycles: optional(offset, "cycles", integer)?.unwrap_or(0),
                    origin: match &json["origin"] {
                        origin if origin == "unix-epoch" => Origin::UnixEpoch,
                        origin => identity(origin).map_or(Origin::Unknown, Origin::Custom),
                    },
                    identity: identity(json),
                    precision: optional(json, "precision", Value::as_u64)?.unwrap_or(0),
                    accuracy: optional(json, "accuracy", Value::as_u64)?,
                });
            }
            "data-stream-class" => self.metadata.streams.push(StreamClass {
                id: id("id")?,
                clock: owned("default-clock-class-id"),
                packet_context: self.scope(json, "packet-context-field-class")?,
                event_header: self.scope(json, "event-record-header-field-class")?,
                common_context: self.scope(json, "event-record-common-context-field-class")?,
            }),
            "event-record-class" => self.metadata.events.push(EventClass {
                id: id("id")?,
                stream: Some(id("data-stream-class-id")?),
                name: owned("name").unwrap_or(format!("event_{}", id("id")?)),
                context: self.scope(json, "specific-context-field-class")?,
                payload: self.scope(json, "payload-field-class")?,
            }),
            other => return Err(format!("`{other:.40}` is not a type of fragment")),
        }
        Ok(())
    }

    fn preamble(&mut self, json: &Value) -> Result<(), String> {
        if json["version"] != 2 {
            return Err(format!(
                "this is CTF version {:.20}; 1.8 and 2 can be read",
                json["version"].to_string()
            ));
        }
        // An extension can change how anything is decoded.
        let namespaces = json["extensions"].as_object().into_iter().flat_map(|map| map.values());
        if let Some(name) = namespaces.filter_map(Value::as_object).flat_map(|map| map.keys()).next() {
            return Err(format!("the trace needs the extension `{name:.40}`, which is not supported"));
        }
        self.metadata.uuid = serde_json::from_value(json["uuid"].clone()).ok();
        Ok(())
    }

    fn scope(&self, json: &Value, name: &str) -> Result<Option<Arc<Class>>, String> {
        json.get(name).map(|class| self.class(class)).transpose()
    }

    fn class(&self, json: &Value) -> Result<Arc<Class>, String> {
        if let Some(name) = json.as_str() {
            return self.aliases.get(name).cloned().ok_or_else(|| format!("`{name:.60}` is not declared"));
        }
        let kind = required(json, "type", Value::as_str)?;
        let length = || match kind.starts_with("static") {
            true => required(json, "length", Value::as_u64).map(Length::Fixed),
            false => required(json, "length-field-location", location).map(Length::Field),
        };
        let selector = || required(json, "selector-field-location", location);
        let align = optional(json, "minimum-alignment", Value::as_u64)?.unwrap_or(1);
        match kind {
            "null-terminated-string" => Class::new(8, Form::String(encoding(json)?)),
            "static-length-string" | "dynamic-length-string" => {
                Class::new(8, Form::Text(length()?, encoding(json)?))
            }
            "static-length-blob" | "dynamic-length-blob" => Class::new(8, Form::Blob(length()?)),
            "static-length-array" | "dynamic-length-array" => {
                Class::new(align, Form::Array(length()?, self.class(&json["element-field-class"])?))
            }
            "structure" => {
                let members = list(json, "member-classes").map(|member| {
                    Ok((required(member, "name", Value::as_str)?.into(), self.class(&member["field-class"])?))
                });
                Class::new(align, Form::Struct(members.collect::<Result<_, String>>()?))
            }
            "variant" => {
                let options = list(json, "options").enumerate().map(|(index, option)| {
                    Ok(Alternative {
                        name: option["name"].as_str().map_or_else(|| index.to_string().into(), Arc::from),
                        when: Selection::Ranges(required(option, "selector-field-ranges", ranges)?.into()),
                        class: self.class(&option["field-class"])?,
                    })
                });
                let options = options.collect::<Result<_, String>>()?;
                Class::new(1, Form::Variant { selector: Some(selector()?), options })
            }
            "optional" => {
                // With no ranges, the selector is a Boolean.
                let ranges = optional(json, "selector-field-ranges", ranges)?;
                let ranges = ranges.map_or_else(|| Arc::from([1..=i128::MAX]), Arc::from);
                let class = self.class(&json["field-class"])?;
                Class::new(1, Form::Optional { selector: selector()?, ranges, class })
            }
            _ => number(json, kind),
        }
    }
}

fn number(json: &Value, kind: &str) -> Result<Arc<Class>, String> {
    let (storage, name) = kind.split_once("-length-").unwrap_or_default();
    let meaning = match (storage, name) {
        ("fixed" | "variable", "unsigned-integer" | "signed-integer") => {
            match (optional(json, "mappings", labels)?, json["preferred-display-base"].as_u64()) {
                (Some(labels), _) => Meaning::Enum(labels),
                (None, Some(base @ (2 | 8 | 16))) => Meaning::Digits(base.ilog2()),
                (None, _) => Meaning::Decimal,
            }
        }
        ("fixed", "bit-array") => Meaning::Digits(4),
        ("fixed", "bit-map") => Meaning::Flags(required(json, "flags", labels)?),
        ("fixed", "boolean") => Meaning::Bool,
        ("fixed", "floating-point-number") => Meaning::Float,
        _ => return Err(format!("`{kind:.60}` is not a type of field")),
    };
    let roles = list(json, "roles").filter_map(role).collect();
    let number = Number { signed: name == "signed-integer", meaning, roles, ..Number::default() };
    if storage == "variable" {
        return Class::new(8, Form::Number(number));
    }
    let big_endian = required(json, "byte-order", |order| match order.as_str()? {
        "big-endian" => Some(true),
        "little-endian" => Some(false),
        _ => None,
    })?;
    let reversed = json["bit-order"] == if big_endian { "first-to-last" } else { "last-to-first" };
    Class::number(
        optional(json, "alignment", Value::as_u64)?.unwrap_or(1),
        required(json, "length", Value::as_u64)?,
        Number { big_endian: Some(big_endian), reversed, ..number },
    )
}

fn optional<'a, T>(
    json: &'a Value,
    name: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let read = |value| read(value).ok_or_else(|| format!("`{name}` cannot be {:.60}", value.to_string()));
    json.get(name).map(read).transpose()
}

fn required<'a, T>(
    json: &'a Value,
    name: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T, String> {
    optional(json, name, read)?.ok_or_else(|| format!("the fragment that starts here lacks a `{name}`"))
}

fn list<'a>(json: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    json[name].as_array().into_iter().flatten()
}

fn integer(json: &Value) -> Option<i128> {
    json.as_number()?.as_i128()
}

fn ranges(json: &Value) -> Option<Vec<RangeInclusive<i128>>> {
    json.as_array()?.iter().map(|range| Some(integer(&range[0])?..=integer(&range[1])?)).collect()
}

fn labels(json: &Value) -> Option<Labels> {
    let mut labels = Vec::new();
    for (label, values) in json.as_object()? {
        labels.extend(ranges(values)?.into_iter().map(|range| (label.clone(), range)));
    }
    Some(labels.into())
}

/// A clock or an origin is identified only if it has both a name and a unique id.
fn identity(json: &Value) -> Option<Identity> {
    let (name, uid) = (json["name"].as_str()?, json["uid"].as_str()?);
    let namespace = json["namespace"].as_str().map(|namespace| format!("{namespace:?} "));
    Some(format!("{}{name:?} {uid:?}", namespace.unwrap_or_default()))
}

fn encoding(json: &Value) -> Result<Encoding, String> {
    let encoding = optional(json, "encoding", |name| {
        let (unit, big_endian) = match name.as_str()? {
            "utf-8" => (1, false),
            "utf-16le" => (2, false),
            "utf-16be" => (2, true),
            "utf-32le" => (4, false),
            "utf-32be" => (4, true),
            _ => return None,
        };
        Some(Encoding { unit, big_endian })
    })?;
    Ok(encoding.unwrap_or(Encoding::UTF8))
}

fn location(json: &Value) -> Option<Location> {
    let mut path = Vec::new();
    let mut outward = 0;
    for element in json["path"].as_array()? {
        if !element.is_null() {
            path.push(element.as_str()?.to_owned());
        } else if path.pop().is_none() {
            outward += 1;
        }
    }
    let scope = match json["origin"].as_str() {
        None => return Some(Location { start: Start::Outward(outward), path }),
        Some("packet-header") => Scope::PacketHeader,
        Some("packet-context") => Scope::PacketContext,
        Some("event-record-header") => Scope::EventHeader,
        Some("event-record-common-context") => Scope::CommonContext,
        Some("event-record-specific-context") => Scope::SpecificContext,
        Some("event-record-payload") => Scope::Payload,
        Some(_) => return None,
    };
    Some(Location { start: Start::Scope(scope), path })
}

fn role(json: &Value) -> Option<Role> {
    Some(match json.as_str()? {
        "packet-magic-number" => Role::Magic,
        "data-stream-class-id" => Role::StreamClass,
        "data-stream-id" => Role::StreamInstance,
        "packet-total-length" => Role::PacketBits,
        "packet-content-length" => Role::ContentBits,
        "default-clock-timestamp" => Role::Stamp,
        "packet-end-default-clock-timestamp" => Role::EndStamp,
        "discarded-event-record-counter-snapshot" => Role::Discarded,
        "packet-sequence-number" => Role::PacketNumber,
        "event-record-class-id" => Role::EventClass,
        _ => return None,
    })
}
