//! A track event's debug annotations, as its fields.

use serde_json::{Value, json};

use crate::budget::Budget;
use crate::fault::Result;
use crate::proto::{AnnotationValue, DebugAnnotation};
use crate::row::Cell;
use crate::sequence::{State, Table};

pub fn name<'a>(annotation: &'a DebugAnnotation, state: &'a State) -> &'a [u8] {
    annotation
        .name
        .as_deref()
        .or_else(|| state.text(Table::AnnotationName, annotation.name_iid?))
        .unwrap_or_default()
}

/// The argument that is `called` so, if it is text.
pub fn text<'a>(all: &'a [DebugAnnotation], called: &str, state: &'a State) -> Option<&'a [u8]> {
    let annotation = all.iter().find(|annotation| name(annotation, state) == called.as_bytes())?;
    if let Cell::Text(text) = plain(annotation, state)? { Some(text) } else { None }
}

/// `None` for a dictionary, an array, or a form that is not read.
pub fn plain<'a>(annotation: &'a DebugAnnotation, state: &'a State) -> Option<Cell<'a>> {
    Some(match *annotation.value.as_ref()? {
        AnnotationValue::Bool(truth) => Cell::Bool(truth),
        AnnotationValue::Uint(number) | AnnotationValue::Pointer(number) => Cell::Unsigned(number),
        AnnotationValue::Int(number) => Cell::Signed(number),
        AnnotationValue::Double(number) => Cell::Float(number),
        AnnotationValue::String(ref text) | AnnotationValue::LegacyJson(ref text) => Cell::Text(text),
        AnnotationValue::StringIid(id) => Cell::Text(state.text(Table::AnnotationValue, id)?),
    })
}

/// Null if it holds nothing that is read. `size` adds up the texts, of which interning can repeat long ones.
pub fn as_json(annotation: &DebugAnnotation, state: &State, size: &mut usize) -> Result<Value> {
    *size += name(annotation, state).len();
    if let Some(cell) = plain(annotation, state) {
        *size += if let Cell::Text(text) = cell { text.len() } else { 0 };
        return Budget::check_event_size(*size).map(|()| json!(cell.value()));
    }
    Budget::check_event_size(*size)?;
    Ok(match (&annotation.dict_entries[..], &annotation.array_values[..]) {
        ([], []) => Value::Null,
        ([], items) => items.iter().map(|item| as_json(item, state, size)).collect::<Result<_>>()?,
        (members, _) => {
            let member =
                |it| Ok((String::from_utf8_lossy(name(it, state)).into_owned(), as_json(it, state, size)?));
            Value::Object(members.iter().map(member).collect::<Result<_>>()?)
        }
    })
}
