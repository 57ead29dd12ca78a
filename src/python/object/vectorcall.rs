//! Constructing without a dict of keywords, which took as long as all the rest.

use std::ffi::{c_int, c_void};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::entry;

/// `Py_tp_vectorcall`, in the stable ABI from Python 3.14.
const SLOT: c_int = 82;

pub(super) fn slot(py: Python<'_>) -> Option<(c_int, *mut c_void)> {
    (py.version_info() >= (3, 14)).then_some((SLOT, entry::call_class as *mut c_void))
}

/// Sets the same field on Python 3.11 to 3.13, whose type objects have one final layout.
/// If the class does not look as expected, it keeps the slower way of being called.
pub(super) fn install(class: &Bound<'_, PyType>) {
    const INIT: usize = 37;
    const NEW: usize = 39;
    const VECTORCALL: usize = 50;
    if slot(class.py()).is_some() {
        return;
    }
    let words = class.as_type_ptr().cast::<*mut c_void>();
    // SAFETY: a heap type is larger than this, and nobody else has the class yet.
    unsafe {
        let holds =
            |word: usize, slot| *words.add(word) == ffi::PyType_GetSlot(class.as_type_ptr(), slot);
        if holds(INIT, ffi::Py_tp_init)
            && holds(NEW, ffi::Py_tp_new)
            && (*words.add(VECTORCALL)).is_null()
        {
            *words.add(VECTORCALL) = entry::call_class as *mut c_void;
        }
    }
}
