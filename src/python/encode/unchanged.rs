//! Whether objects that were read from decoded bytes still equal them.
//!
//! Python's lists and dicts do not report changes, so they are compared when the message is
//! encoded. What is unchanged is copied as it was written.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use smallvec::SmallVec;

use crate::python::convert;
use crate::python::object::{Message, Object, dict_items, list_items};
use crate::python::state::{Origin, Slot};
use crate::schema::{Field, Kind, Label, MessageInfo};
use crate::wire::{self, Entry, Value};

/// Whether the decoded `bytes` of a message still stand for this slot.
#[inline]
pub fn slot_unchanged(info: &MessageInfo, slot: &Slot<'_>, bytes: &[u8]) -> bool {
    let Some(field) = info.fields.get(slot.index as usize) else { return false };
    let value = &slot.value;
    match field.label {
        _ if slot.origin != Origin::Read => false,
        Label::Repeated => value.cast_exact().is_ok_and(|list| list_unchanged(field, list, bytes)),
        Label::Map => value.cast_exact().is_ok_and(|dict| dict_unchanged(field, dict, bytes)),
        _ if field.message().is_none() || value.is_none() => true,
        _ => wire::find(bytes, field).is_some_and(|found| is_value(field, value, found)),
    }
}

fn list_unchanged(field: &'static Field, list: &Bound<'_, PyList>, bytes: &[u8]) -> bool {
    let mut items = list_items(list);
    let mut values = wire::values(bytes, field);
    let same = if field.is_packed() {
        wire::unpack(field, values.next().unwrap_or_default().payload)
            .all(|bits| items.next().is_some_and(|item| is_number(field, &item, bits)))
    } else {
        values.all(|value| items.next().is_some_and(|item| is_value(field, &item, value)))
    };
    same && items.next().is_none()
}

fn dict_unchanged(map: &'static Field, dict: &Bound<'_, PyDict>, bytes: &[u8]) -> bool {
    let Some((key_field, value_field)) = map.entry() else { return false };
    let same = |entries: &mut dyn Iterator<Item = Entry<'_>>| {
        dict_items(dict).all(|[key, value]| {
            entries.next().is_some_and(|entry| {
                is_value(key_field, &key, entry.0) && is_value(value_field, &value, entry.1)
            })
        }) && entries.next().is_none()
    };
    if wire::values(bytes, map).count() > dict.len() {
        // The bytes may hold a key twice.
        same(&mut wire::distinct_entries(bytes, map).into_iter())
    } else {
        same(&mut wire::entries(bytes, map))
    }
}

#[inline]
fn is_number(field: &Field, object: &Object<'_>, bits: u64) -> bool {
    convert::number(field.kind, object).is_ok_and(|found| found == bits)
}

#[inline]
fn is_value(field: &Field, object: &Object<'_>, value: Value<'_>) -> bool {
    match (field.kind, field.message()) {
        (_, Some(info)) => {
            Message::cast_as(object, info).is_some_and(|m| is_message(m, value.payload))
        }
        (Kind::Text, _) => convert::text(object).is_ok_and(|text| text.as_bytes() == value.payload),
        (Kind::Bytes, _) => {
            convert::bytes(object).is_ok_and(|data| data.as_bytes() == value.payload)
        }
        _ => is_number(field, object, field.bits(value.raw)),
    }
}

/// The payload shrinks at each level, so this ends even on a cycle.
fn is_message(message: &Message<'_>, payload: &[u8]) -> bool {
    let slots = message.with(|state| {
        let own = state.bytes();
        let same = state.written == 0
            && (std::ptr::eq(own, payload) || own == payload)
            && !state.decoded.as_ref().is_some_and(|decoded| decoded.is_respelled())
            && state.slots.iter().all(|slot| slot.origin == Origin::Read);
        same.then(|| state.slots.iter().cloned().collect::<SmallVec<[_; 4]>>())
    });
    slots
        .is_some_and(|slots| slots.iter().all(|slot| slot_unchanged(message.info(), slot, payload)))
}
