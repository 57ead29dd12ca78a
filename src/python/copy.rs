//! Deep and shallow copies.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::encode;
use super::get::{get, set_fields};
use super::object::Message;
use super::state::State;
use crate::schema::Field;
use crate::wire::{self, Records};

/// A deep copy is the encoding: nothing in it can be changed in place.
#[inline]
pub fn deep<'py>(message: &Message<'py>) -> PyResult<Message<'py>> {
    message.sibling(State::of(encode::snapshot(message)?))
}

/// A copy with new lists and dicts, which shares the sub-messages.
pub fn shallow<'py>(message: &Message<'py>) -> PyResult<Message<'py>> {
    let info = message.info();
    // Only a sub-message that has an object can be shared.
    for field in set_fields(message)?.into_iter().filter(|field| field.message().is_some()) {
        get(message, field)?;
    }
    let mut copy = message.with(|state| {
        let (decoded, slots) = (state.decoded.clone(), state.slots.clone());
        let mut copy = State { decoded, slots, touched: state.touched, ..State::default() };
        info.fields.iter().for_each(|field| copy_cell(message, state, &mut copy, field));
        copy
    });
    for slot in &mut copy.slots {
        if slot.value.is_exact_instance_of::<PyList>()
            || slot.value.is_exact_instance_of::<PyDict>()
        {
            slot.value = slot.value.call_method0("copy")?;
        }
    }
    message.sibling(copy)
}

fn copy_cell(
    message: &Message<'_>,
    from: &mut State<'_>,
    to: &mut State<'_>,
    field: &'static Field,
) {
    let Some(source) = from.written_cell(field) else { return };
    let Some(target) = to.cell_to_write(message.info(), field) else { return };
    if let Some(value) = source.get() {
        target.set(value);
    } else if field.is_packed() {
        let mut record = Vec::new();
        source.write(field, &mut record);
        let numbers = Records(&record).flat_map(|record| wire::unpack(field, record.value.payload));
        target.extend(&numbers.collect::<Vec<_>>());
    }
}
