//! Attributes, whose values name their own types.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{integer, text};

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Attributes<'a>(Option<Vec<KeyValue<'a>>>);

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct KeyValue<'a> {
    key: Option<&'a RawValue>,
    value: Option<AnyValue<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"), rename_all = "camelCase")]
struct AnyValue<'a> {
    #[serde(alias = "string_value", alias = "bytesValue", alias = "bytes_value")]
    string_value: Option<&'a RawValue>,
    #[serde(alias = "bool_value")]
    bool_value: Option<&'a RawValue>,
    #[serde(alias = "int_value")]
    int_value: Option<&'a RawValue>,
    #[serde(alias = "double_value")]
    double_value: Option<&'a RawValue>,
    #[serde(alias = "array_value")]
    array_value: Option<Values<Option<Vec<AnyValue<'a>>>>>,
    #[serde(alias = "kvlist_value")]
    kvlist_value: Option<Values<Attributes<'a>>>,
}

#[derive(Deserialize)]
struct Values<T: Default> {
    #[serde(default)]
    values: T,
}

impl<'a> AnyValue<'a> {
    /// The value as plain JSON.
    fn json(&self) -> Cow<'a, str> {
        if let Some(plain) = self.string_value.or(self.bool_value) {
            plain.get().into()
        } else if let Some(whole) = self.int_value {
            integer(whole.get()).map_or(whole.get().into(), |number| number.to_string().into())
        } else if let Some(real) = self.double_value {
            // The text of NaN and of the infinities stays text.
            let number = text(real.get()).parse().ok().filter(|number: &f64| number.is_finite());
            number.map_or(real.get().into(), |number| format!("{number:?}").into())
        } else if let Some(array) = &self.array_value {
            format!("[{}]", Vec::from_iter(array.values.iter().flatten().map(Self::json)).join(",")).into()
        } else if let Some(list) = &self.kvlist_value {
            let members = list.values.iter().map(|(key, json)| format!("{}:{json}", serde_json::json!(key)));
            format!("{{{}}}", Vec::from_iter(members).join(",")).into()
        } else {
            "null".into()
        }
    }
}

impl<'a> Attributes<'a> {
    /// Each key, and its value as plain JSON.
    pub fn iter(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        self.0.iter().flatten().filter_map(|pair| Some((text(pair.key?.get()), pair.value.as_ref()?.json())))
    }
}
