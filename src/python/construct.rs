//! `T(**fields)`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::convert::shown;
use super::object::{Message, Object, dict_items};
use super::set::set;
use super::state::State;
use crate::schema::{Field, MessageInfo, suggest};

#[inline]
pub fn init<'py>(
    message: &Message<'py>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<()> {
    let info = message.info();
    if !arguments.is_empty() {
        let name = info.short_name();
        return Err(PyTypeError::new_err(format!(
            "{name}() takes its fields as keyword arguments"
        )));
    }
    if message.with(|state| state.is_blank()) {
        return set_all(message, keywords);
    }
    // `__init__` was called again: all fields change, or none.
    let fresh = Message::new(message.py(), info, State::default())?;
    set_all(&fresh, keywords)?;
    let new = fresh.with(std::mem::take);
    message.with(|state| state.replace(new));
    Ok(())
}

#[inline]
fn set_all<'py>(message: &Message<'py>, keywords: Option<&Bound<'py, PyDict>>) -> PyResult<()> {
    for [name, value] in keywords.into_iter().flat_map(dict_items) {
        set(message, field_named(message.info(), &name)?, &value)?;
    }
    Ok(())
}

#[inline]
pub fn field_named(info: &MessageInfo, name: &Object<'_>) -> PyResult<&'static Field> {
    let text = name.cast::<PyString>()?.to_str().unwrap_or_default();
    let mut fields = info.fields.iter();
    let found = fields.clone().find(|field| field.attribute == text);
    found.or_else(|| fields.find(|field| field.former_names.contains(&text))).ok_or_else(|| {
        let hint = suggest(text, info.fields.iter().map(|field| field.attribute));
        PyTypeError::new_err(format!("{} has no field {}{hint}", info.short_name(), shown(name)))
    })
}
