//! Encoding, and everything that works on a message's encoding.

mod encoder;
mod fault;
mod unchanged;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use self::encoder::{Encoder, Spelling};
use super::decode::{sized, validated};
use super::errors::cannot_encode;
use super::object::{Encoded, Message, new_bytes, planned_bytes};
use crate::wire::{self, Rules};

/// The decoded bytes, if the message is nothing more.
#[inline]
fn untouched<'py>(message: &Message<'py>) -> Option<Encoded<'py>> {
    message.with(|state| if state.is_untouched() { state.decoded.clone() } else { None })
}

#[inline]
pub fn to_bytes<'py>(message: &Message<'py>) -> PyResult<Bound<'py, PyBytes>> {
    if let Some(decoded) = untouched(message).filter(|decoded| !decoded.is_respelled()) {
        return match decoded.whole_owner() {
            Some(input) => Ok(input.clone()),
            None => new_bytes(message.py(), decoded.bytes()),
        };
    }
    Encoder::run(message, Spelling::AsWritten, |done| planned_bytes(message.py(), &done.plan))?
}

pub fn len(message: &Message<'_>) -> PyResult<usize> {
    Encoder::run(message, Spelling::AsWritten, |done| done.plan.len())
}

/// Hands `work` the message's regular encoding.
#[inline]
pub fn with_regular<R>(message: &Message<'_>, work: impl FnOnce(&[u8]) -> R) -> PyResult<R> {
    match untouched(message) {
        Some(decoded) => Ok(work(decoded.bytes())),
        None => Encoder::run(message, Spelling::Regular, |done| work(&done.plan.contiguous())),
    }
}

pub fn canonical<'py>(message: &Message<'py>) -> PyResult<Bound<'py, PyBytes>> {
    let (py, info) = (message.py(), message.info());
    with_regular(message, |data| {
        let plan = sized(py, data.len(), || wire::rewrite(info, data, Rules::CANONICAL));
        planned_bytes(py, &plan.map_err(|cause| cannot_encode(info, cause))?)
    })?
}

/// The message as it is now, in bytes that keep no larger buffer alive.
#[inline]
pub fn snapshot<'py>(message: &Message<'py>) -> PyResult<Encoded<'py>> {
    let alone = |decoded: &Encoded<'_>| decoded.is_respelled() || decoded.whole_owner().is_some();
    if let Some(decoded) = untouched(message).filter(alone) {
        return Ok(decoded);
    }
    let info = message.info();
    Encoder::run(message, Spelling::AsWritten, |done| {
        let bytes = planned_bytes(message.py(), &done.plan)?;
        if done.irregular {
            return validated(info, bytes)?.into_regular(info);
        }
        let mut encoded = Encoded::of_bytes(bytes).map_err(|cause| cannot_encode(info, cause))?;
        encoded.height = done.deepest;
        Ok(encoded)
    })?
}

/// Compares two messages of one type.
#[inline]
pub fn equal<'py>(a: &Message<'py>, b: &Message<'py>) -> PyResult<bool> {
    if let Some(equal) = equal_in_place(a, b) {
        return Ok(equal);
    }
    with_regular(a, |a_bytes| with_regular(b, |b_bytes| wire::equal(a.info(), a_bytes, b_bytes)))?
}

/// Compares two messages that are both only decoded bytes, or both only a prost struct.
#[inline(always)]
fn equal_in_place<'py>(a: &Message<'py>, b: &Message<'py>) -> Option<bool> {
    // Holding two locks could deadlock.
    if cfg!(Py_GIL_DISABLED) || a.object().is(b.object()) {
        return None;
    }
    let info = a.info();
    a.with(|a| {
        b.with(|b| {
            if a.is_untouched() && b.is_untouched() {
                return Some(wire::equal(info, a.bytes(), b.bytes()));
            }
            let only_struct = [&a, &b].iter().all(|s| s.slots.is_empty() && s.bytes().is_empty());
            a.record.as_ref().filter(|_| only_struct)?.derived_eq(b.record.as_deref()?)
        })
    })
}
