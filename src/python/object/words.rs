//! Recently read short strings. Opcodes and attribute keys repeat throughout a module, and finding
//! one here takes a third of the time that making and freeing it does.

use std::cell::Cell;

use pyo3::ffi;
use pyo3::prelude::*;

use super::{Object, new_text};

const LONGEST: usize = 24;

#[derive(Clone, Copy)]
struct Word {
    key: [u64; 3],
    len: usize,
    /// A reference of its own, or null.
    text: *mut ffi::PyObject,
}

struct Words([Cell<Word>; 256]);

// SAFETY: it is used only with the GIL held.
unsafe impl Sync for Words {}

static WORDS: Words = Words(
    [const { Cell::new(Word { key: [0; 3], len: usize::MAX, text: std::ptr::null_mut() }) }; 256],
);

/// With the length, this identifies a string of up to `LONGEST` bytes.
#[inline(always)]
fn key(utf8: &[u8]) -> [u64; 3] {
    let long = |at: usize| utf8[at..].first_chunk().map_or(0, |&word| u64::from_ne_bytes(word));
    match utf8.len() {
        len @ 8.. => [long(0), long((len - 8) / 2), long(len - 8)],
        _ => [utf8.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0, 0],
    }
}

/// A `str` for text that is likely to be read again.
#[inline]
pub fn common_text<'py>(py: Python<'py>, utf8: &[u8]) -> PyResult<Object<'py>> {
    if cfg!(Py_GIL_DISABLED) || utf8.len() > LONGEST {
        return new_text(py, utf8);
    }
    let (key, len) = (key(utf8), utf8.len());
    let hash = (key[0] ^ key[2].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let place = &WORDS.0[(hash >> 56) as usize];
    if place.get().len == len && place.get().key == key {
        // SAFETY: an entry with a real length holds a reference to a `str`.
        return Ok(unsafe { Bound::from_borrowed_ptr(py, place.get().text) });
    }
    let text = new_text(py, utf8)?;
    let old = place.replace(Word { key, len, text: text.clone().into_ptr() });
    // SAFETY: this was the entry's own reference, and freeing a `str` runs no Python code.
    unsafe { ffi::Py_XDECREF(old.text) };
    Ok(text)
}
