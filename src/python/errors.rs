//! The package's exceptions, which are defined in Python.

use pyo3::PyErr;

use crate::schema::MessageInfo;
use crate::wire::{Cause, WireError};

pyo3::import_exception!(xla_prost._errors, DecodeError);
pyo3::import_exception!(xla_prost._errors, EncodeError);

#[cold]
pub fn invalid(info: &MessageInfo, error: &WireError) -> PyErr {
    DecodeError::new_err(error.describe(info))
}

#[cold]
pub fn cannot_decode(info: &MessageInfo, cause: Cause) -> PyErr {
    invalid(info, &WireError::new(cause, 0))
}

#[cold]
pub fn cannot_encode(info: &MessageInfo, cause: Cause) -> PyErr {
    EncodeError::new_err(format!("cannot encode {}: {cause}", info.short_name()))
}
