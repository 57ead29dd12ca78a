//! Keeps the objects that are read from a large message out of the young garbage collections.
//!
//! A walk over a module makes hundreds of thousands of objects, and the collections that they set
//! off took as long as the walk. So such a message, and its lists, are *deferred*: noted here
//! instead of tracked. That is always safe, since the collector takes what it cannot see to be
//! alive. All are tracked before a full collection, so that it finds every cycle.
//!
//! Free-threaded Python has no young collections, and nothing is deferred there.

use std::cell::{Cell, RefCell};
use std::ptr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::{Message, Object};

/// Bounds the garbage that cycles can hold in a process that never has a full collection.
const INPUTS_BETWEEN_TRACKING: u32 = 16;

struct Deferred {
    /// Null where a message has been freed.
    messages: RefCell<Vec<*mut ffi::PyObject>>,
    alive: Cell<usize>,
    /// Large inputs decoded since `messages` was last empty.
    inputs: Cell<u32>,
    hooked: Cell<bool>,
}

// SAFETY: it is used only with the GIL held, since `may_defer` is false without one.
unsafe impl Sync for Deferred {}

static DEFERRED: Deferred = Deferred {
    messages: RefCell::new(Vec::new()),
    alive: Cell::new(0),
    inputs: Cell::new(0),
    hooked: Cell::new(false),
};

/// Whether the objects of a large input that is being decoded may be deferred.
pub fn may_defer(py: Python<'_>) -> PyResult<bool> {
    if cfg!(Py_GIL_DISABLED) {
        return Ok(false);
    }
    if !DEFERRED.hooked.get() {
        let hook = wrap_pyfunction!(track_before_full_collection, py)?;
        py.import("gc")?.getattr("callbacks")?.call_method1("append", (hook,))?;
        DEFERRED.hooked.set(true);
    }
    DEFERRED.inputs.set(DEFERRED.inputs.get() + 1);
    if DEFERRED.inputs.get() > INPUTS_BETWEEN_TRACKING {
        track_all(py);
    }
    Ok(true)
}

#[pyfunction]
fn track_before_full_collection(
    phase: &Bound<'_, PyString>,
    info: &Bound<'_, PyDict>,
) -> PyResult<()> {
    if DEFERRED.alive.get() > 0
        && phase == "start"
        && info.as_any().get_item(pyo3::intern!(info.py(), "generation"))?.eq(2)?
    {
        track_all(info.py());
    }
    Ok(())
}

fn track_all(py: Python<'_>) {
    DEFERRED.alive.set(0);
    DEFERRED.inputs.set(0);
    for message in DEFERRED.messages.take() {
        // SAFETY: a message takes itself off the list when it is freed.
        if let Some(message) = unsafe { Borrowed::from_ptr_or_opt(py, message) } {
            unsafe { Message::assume(&message) }.track();
        }
    }
}

/// Tracks a message or a list. Python itself tracks one whose `__class__` has a finalizer.
#[inline]
pub(super) fn track(object: &Object<'_>) {
    // SAFETY: both kinds of object support the collector, and neither is tracked twice.
    unsafe {
        if ffi::PyObject_GC_IsTracked(object.as_ptr()) == 0 {
            ffi::PyObject_GC_Track(object.as_ptr().cast());
        }
    }
}

/// Notes a message, and gives its place. `None` means that it must be tracked after all.
#[inline]
pub(super) fn defer(message: *mut ffi::PyObject) -> Option<u32> {
    let mut messages = DEFERRED.messages.borrow_mut();
    // Freed places are not used again, so give up once they are most of the list.
    let wasteful = messages.len() > 2 * DEFERRED.alive.get() + (1 << 20);
    let place = u32::try_from(messages.len()).ok().filter(|&place| place < 1 << 30 && !wasteful)?;
    messages.push(message);
    DEFERRED.alive.set(DEFERRED.alive.get() + 1);
    Some(place)
}

#[inline]
pub(super) fn forget(place: u32) {
    DEFERRED.alive.set(DEFERRED.alive.get() - 1);
    if DEFERRED.alive.get() == 0 {
        DEFERRED.inputs.set(0);
        DEFERRED.messages.take();
    } else {
        DEFERRED.messages.borrow_mut()[place as usize] = ptr::null_mut();
    }
}

/// Marks a slot whose list the collector does not track.
#[derive(Default)]
pub struct Hidden(Cell<bool>);

impl Clone for Hidden {
    /// Only the slot in the message answers for the list.
    #[inline]
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Hidden {
    #[inline]
    pub(super) fn hide(&self, list: &Object<'_>) {
        // SAFETY: the caller passes a list, and Python allows one to be untracked.
        unsafe { ffi::PyObject_GC_UnTrack(list.as_ptr().cast()) };
        self.0.set(true);
    }

    #[inline]
    pub(super) fn reveal(&self, list: &Object<'_>) {
        if self.0.take() {
            track(list);
        }
    }

    /// For a slot that is going: a list that outlives it is an ordinary list again.
    #[inline]
    pub fn release(&self, list: &Object<'_>) {
        if self.0.get() && super::reference_count(list) > 1 {
            self.reveal(list);
        }
    }
}
