//! A slice of an immutable Python object.

use std::ptr::NonNull;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::Object;
use crate::wire::{Cause, MAX_SIZE};

/// A message's regular encoding, or a string's payload.
#[derive(Clone)]
pub struct Encoded<'py> {
    owner: Object<'py>,
    start: NonNull<u8>,
    len: u32,
    /// No less than the levels of nesting in these bytes.
    pub height: u8,
    /// Whether the input was irregular. The owner then holds it too, after these bytes.
    respelled: bool,
    /// Whether objects that are read from these bytes wait for a full collection.
    pub deferred: bool,
}

impl<'py> Encoded<'py> {
    /// `data` must lie in `owner`, which must be immutable.
    #[inline]
    unsafe fn new(owner: Object<'py>, data: NonNull<[u8]>) -> Result<Self, Cause> {
        if data.len() > MAX_SIZE {
            return Err(Cause::TooLarge);
        }
        Ok(Self {
            owner,
            start: data.cast(),
            len: data.len() as u32,
            height: 0,
            respelled: false,
            deferred: false,
        })
    }

    #[inline]
    pub fn of_bytes(bytes: Bound<'py, PyBytes>) -> Result<Self, Cause> {
        let data = NonNull::from(bytes.as_bytes());
        // SAFETY: a `bytes` never moves or changes its contents.
        unsafe { Self::new(bytes.into_any(), data) }
    }

    pub fn of_text(text: &Bound<'py, PyString>) -> Result<Self, Cause> {
        let data = NonNull::from(text.to_str().map_err(|_| Cause::BadUtf8)?.as_bytes());
        // SAFETY: a `str` keeps its UTF-8 form for life, and is not resized while shared.
        unsafe { Self::new(text.clone().into_any(), data) }
    }

    /// For a `bytes` that holds `len` bytes of regular encoding, then the input as it was written.
    pub fn respelled(both: Bound<'py, PyBytes>, len: usize) -> Result<Self, Cause> {
        let data = NonNull::from(&both.as_bytes()[..len]);
        // SAFETY: a `bytes` never moves or changes its contents.
        Ok(Self { respelled: true, ..unsafe { Self::new(both.into_any(), data) }? })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: invariant 4.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len as usize) }
    }

    /// Equal for two values that are alive together only if they are the same slice.
    #[inline]
    pub fn address(&self) -> (NonNull<u8>, u32) {
        (self.start, self.len)
    }

    /// A part of these bytes that is nested one level down. An empty part may be from anywhere.
    #[inline]
    pub fn part(&self, part: &[u8]) -> Self {
        let (inner, outer) = (part.as_ptr_range(), self.bytes().as_ptr_range());
        assert!(part.is_empty() || (outer.start <= inner.start && inner.end <= outer.end));
        Self {
            owner: self.owner.clone(),
            start: NonNull::from(part).cast(),
            len: part.len() as u32,
            height: self.height.saturating_sub(1),
            respelled: false,
            deferred: self.deferred,
        }
    }

    #[inline]
    pub fn is_respelled(&self) -> bool {
        self.respelled
    }

    /// The irregular input that these bytes were rewritten from.
    pub fn original(&self) -> Option<Self> {
        let owner = self.owner.cast::<PyBytes>().ok().filter(|_| self.respelled)?;
        let data = NonNull::from(&owner.as_bytes()[self.len as usize..]);
        // SAFETY: a `bytes` never moves or changes its contents.
        unsafe { Self::new(self.owner.clone(), data) }.ok()
    }

    /// The `bytes` object that holds these bytes and nothing else, if there is one.
    #[inline]
    pub fn whole_owner(&self) -> Option<&Bound<'py, PyBytes>> {
        let owner = self.owner.cast_exact::<PyBytes>().ok()?;
        (owner.as_bytes().len() == self.len as usize).then_some(owner)
    }

    #[inline]
    pub fn py(&self) -> Python<'py> {
        self.owner.py()
    }
}

impl AsRef<[u8]> for Encoded<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}
