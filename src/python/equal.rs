//! `==`. Two messages that were made the same way are compared as they lie; others are encoded.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::convert::plain_number;
use super::encode::with_regular;
use super::object::{Message, Object, Still, hold_still};
use super::state::{Origin, Slot, State};
use crate::schema::{Field, Kind, Label, MESSAGES, MessageInfo};
use crate::wire::{self, MAX_DEPTH};

/// The most sub-messages to compare in place. It also cuts short a cycle, or a shared child.
const MOST_MESSAGES: u8 = 32;
/// With the bound above, this keeps what is compared in place within the size limit.
const MOST_BYTES: usize = 1 << 20;

/// Compares two messages of one type.
#[inline(always)]
pub fn equal<'py>(a: &Message<'py>, b: &Message<'py>) -> PyResult<bool> {
    let info = a.info();
    let found = hold_still(a.py(), |still| {
        still.state(a, |a| {
            still.state(b, |b| match a.is_untouched() && b.is_untouched() {
                true => Some(wire::equal(info, a.bytes(), b.bytes())),
                false => {
                    let twins = Twins { still, messages_left: Cell::new(MOST_MESSAGES) };
                    twins.states(info, a, b).then_some(true)
                }
            })
        })
    });
    found.map_or_else(|| equal_encodings(a, b), Ok)
}

#[inline(never)]
fn equal_encodings<'py>(a: &Message<'py>, b: &Message<'py>) -> PyResult<bool> {
    with_regular(a, |a_bytes| with_regular(b, |b_bytes| wire::equal(a.info(), a_bytes, b_bytes)))?
}

/// Each method says whether two things are surely valid and equal. False settles nothing.
struct Twins<'a> {
    still: &'a Still,
    messages_left: Cell<u8>,
}

impl Twins<'_> {
    #[inline(always)]
    fn states(&self, info: &MessageInfo, a: &State<'_>, b: &State<'_>) -> bool {
        let same_struct = || match (&a.record, &b.record) {
            (Some(ours), Some(theirs)) => ours.equal(&**theirs),
            _ => false,
        };
        let small = |state: &State<'_>| {
            state.decoded.as_ref().is_none_or(|decoded| {
                decoded.height <= MAX_DEPTH - MOST_MESSAGES && decoded.bytes().len() < MOST_BYTES
            })
        };
        a.written == b.written
            && a.slots.len() == b.slots.len()
            && small(a)
            && wire::same_bytes(a.bytes(), b.bytes())
            && (a.written == 0 || same_struct())
            && a.slots.iter().zip(&b.slots).all(|(a, b)| self.slots(info, a, b))
    }

    #[inline(always)]
    fn slots(&self, info: &MessageInfo, a: &Slot<'_>, b: &Slot<'_>) -> bool {
        let Some(field) = info.fields.get(a.index as usize) else { return false };
        if a.index != b.index || a.origin == Origin::Packed {
            return false;
        }
        let (a, b) = (&a.value, &b.value);
        match field.label {
            Label::Repeated => match (a.cast_exact(), b.cast_exact()) {
                (Ok(a), Ok(b)) => self.lists(field.kind, a, b),
                _ => false,
            },
            Label::Map => match (a.cast_exact(), b.cast_exact()) {
                (Ok(a), Ok(b)) => self.dicts(field, a, b),
                _ => false,
            },
            _ => self.values(field.kind, a, b) || (a.is_none() && b.is_none()),
        }
    }

    #[inline(always)]
    fn lists(&self, kind: Kind, a: &Bound<'_, PyList>, b: &Bound<'_, PyList>) -> bool {
        let mut others = self.still.items(b);
        for (count, item) in self.still.items(a).enumerate() {
            if count > 1000 || !others.next().is_some_and(|other| self.values(kind, &item, &other))
            {
                return false;
            }
        }
        others.next().is_none()
    }

    fn dicts(&self, map: &Field, a: &Bound<'_, PyDict>, b: &Bound<'_, PyDict>) -> bool {
        let Some((key, value)) = map.entry() else { return false };
        let mut others = self.still.pairs(b);
        for (count, a) in self.still.pairs(a).enumerate() {
            let Some(b) = others.next().filter(|_| count <= 1000) else { return false };
            if !self.values(key.kind, &a[0], &b[0]) || !self.values(value.kind, &a[1], &b[1]) {
                return false;
            }
        }
        others.next().is_none()
    }

    #[inline(always)]
    fn values(&self, kind: Kind, a: &Object<'_>, b: &Object<'_>) -> bool {
        match kind {
            Kind::Message(id) => self.messages(&MESSAGES[id as usize], a, b),
            Kind::Text => self.still.utf8(a).is_some_and(|text| {
                let same = |other| wire::same_bytes(text, other);
                text.len() < 1000 && (a.is(b) || self.still.utf8(b).is_some_and(same))
            }),
            _ => plain_number(kind, a)
                .is_some_and(|bits| a.is(b) || plain_number(kind, b) == Some(bits)),
        }
    }

    fn messages(&self, info: &MessageInfo, a: &Object<'_>, b: &Object<'_>) -> bool {
        let (Some(a), Some(b)) = (Message::cast_as(a, info), Message::cast_as(b, info)) else {
            return false;
        };
        let Some(left) = self.messages_left.get().checked_sub(1) else { return false };
        self.messages_left.set(left);
        self.still.state(a, |a| self.still.state(b, |b| self.states(info, a, b)))
    }
}
