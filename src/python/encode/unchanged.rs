//! Whether objects that were read from decoded bytes still equal them.
//!
//! Python's lists and dicts do not report changes, so they are compared when the message is
//! encoded. What is unchanged is copied as it was written. No Python code runs here: a value that
//! is not of the plain type that reading gives counts as changed.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::python::convert::plain_number;
use crate::python::object::{Message, Object, Still};
use crate::python::slots::{Origin, SlotRef};
use crate::python::state::State;
use crate::schema::{Field, Kind, Label, MessageInfo};
use crate::wire::{self, Entry, Value};

/// Whether the decoded bytes are still all there is to a message.
#[inline]
pub fn state_unchanged(still: &Still, info: &MessageInfo, state: &State<'_>) -> bool {
    state.written() == 0
        && !state.decoded.as_ref().is_some_and(|decoded| decoded.is_respelled())
        && state.slots.iter().all(|slot| slot.origin == Origin::Read)
        && state.slots.iter().all(|slot| slot_unchanged(still, info, slot, state.bytes()))
}

/// Whether the decoded `bytes` of a message still stand for this slot.
#[inline]
pub fn slot_unchanged(
    still: &Still,
    info: &MessageInfo,
    slot: SlotRef<'_, '_>,
    bytes: &[u8],
) -> bool {
    let Some(field) = info.fields.get(slot.index as usize) else { return false };
    let value = slot.value;
    match field.label {
        _ if slot.origin != Origin::Read => false,
        Label::Repeated => value.cast_exact().is_ok_and(|list| is_list(still, field, list, bytes)),
        Label::Map => value.cast_exact().is_ok_and(|dict| is_dict(still, field, dict, bytes)),
        _ if field.message().is_none() || value.is_none() => true,
        _ => wire::find(bytes, field).is_some_and(|found| is_value(still, field, value, found)),
    }
}

fn is_list(still: &Still, field: &'static Field, list: &Bound<'_, PyList>, bytes: &[u8]) -> bool {
    let mut items = still.items(list);
    let mut values = wire::values(bytes, field);
    let same = if field.is_packed() {
        wire::unpack(field, values.next().unwrap_or_default().payload)
            .all(|bits| items.next().and_then(|item| plain_number(field.kind, &item)) == Some(bits))
    } else {
        values.all(|value| items.next().is_some_and(|item| is_value(still, field, &item, value)))
    };
    same && items.next().is_none()
}

fn is_dict(still: &Still, map: &'static Field, dict: &Bound<'_, PyDict>, bytes: &[u8]) -> bool {
    if bytes.is_empty() {
        return dict.is_empty();
    }
    has_entries(still, map, dict, wire::entries(bytes, map))
        // The bytes may hold a key twice.
        || wire::entries(bytes, map).count() > dict.len()
            && has_entries(still, map, dict, wire::distinct_entries(bytes, map).into_iter())
}

#[inline(always)]
fn has_entries<'a>(
    still: &Still,
    map: &Field,
    dict: &Bound<'_, PyDict>,
    mut entries: impl Iterator<Item = Entry<'a>>,
) -> bool {
    let Some((key_field, value_field)) = map.entry() else { return false };
    for [key, value] in still.pairs(dict) {
        let Some(entry) = entries.next() else { return false };
        if !is_value(still, key_field, &key, entry.0)
            || !is_value(still, value_field, &value, entry.1)
        {
            return false;
        }
    }
    entries.next().is_none()
}

#[inline(always)]
fn is_value(still: &Still, field: &Field, object: &Object<'_>, value: Value<'_>) -> bool {
    match (field.kind, field.message()) {
        (Kind::Text, _) => {
            still.utf8(object).is_some_and(|text| wire::same_bytes(text, value.payload))
        }
        (_, Some(info)) => is_message(still, info, object, value.payload),
        (Kind::Bytes, _) => {
            object.cast_exact::<PyBytes>().is_ok_and(|b| b.as_bytes() == value.payload)
        }
        (kind, _) => plain_number(kind, object) == Some(field.bits(value.raw)),
    }
}

/// The payload shrinks at each level, so this ends even on a cycle.
fn is_message(still: &Still, info: &MessageInfo, object: &Object<'_>, payload: &[u8]) -> bool {
    Message::cast_as(object, info).is_some_and(|message| {
        still.state(message, |state| {
            (std::ptr::eq(state.bytes(), payload) || state.bytes() == payload)
                && state_unchanged(still, info, state)
        })
    })
}
