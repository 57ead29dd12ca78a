//! A message's memory and life cycle.

use std::cell::{Cell, Ref, RefCell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::mem::{offset_of, take};
use std::ptr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyType};

use super::builtins::owned;
use super::release::release;
use super::{Encoded, Object, class, collector, reference_count};
use crate::python::classes;
use crate::python::state::State;
use crate::schema::{MESSAGES, MessageInfo};

#[repr(C)]
struct Layout<'py> {
    header: UnsafeCell<ffi::PyObject>,
    weak_references: Cell<*mut ffi::PyObject>,
    state: RefCell<State<'py>>,
    id: u16,
    /// `UNTRACKED`, `TRACKED`, or the message's place among the deferred.
    tracking: Cell<u32>,
    #[cfg(Py_GIL_DISABLED)]
    lock: std::sync::Mutex<()>,
}

/// A message that holds no Python object cannot be in a cycle, so the collector is spared it.
const UNTRACKED: u32 = u32::MAX;
const TRACKED: u32 = u32::MAX - 1;

pub(super) const SIZE: usize = size_of::<Layout<'_>>();
pub(super) const WEAK_REFERENCES: usize = offset_of!(Layout<'static>, weak_references);

/// An instance of a message class.
#[derive(Clone)]
#[repr(transparent)]
pub struct Message<'py>(Object<'py>);

impl<'py> Message<'py> {
    /// A message of the library's own class for `info`.
    #[inline]
    pub fn new(py: Python<'py>, info: &'static MessageInfo, state: State<'py>) -> PyResult<Self> {
        // SAFETY: `classes` holds only classes for which `class_info` gave this type.
        unsafe { Self::allocate(classes::message_class(py, info)?, info, true, state) }
    }

    /// A message of `class`, which may be a user's subclass.
    #[inline]
    pub fn of_class(
        class: &Bound<'py, PyType>,
        state: impl FnOnce(&'static MessageInfo) -> PyResult<State<'py>>,
    ) -> PyResult<Self> {
        let (info, exact) = class::class_info(class)?;
        let state = state(info)?;
        // SAFETY: `class_info` found the layout.
        unsafe { Self::allocate(class, info, exact, state) }
    }

    /// Another message of this one's class.
    #[inline]
    pub fn sibling(&self, state: State<'py>) -> PyResult<Self> {
        let class = self.0.get_type();
        let (_, exact) = class::class_info(&class)?;
        // SAFETY: `class_info` found the layout. The type is this message's, which `state` is valid
        // for, even if `__class__` was assigned.
        unsafe { Self::allocate(&class, self.info(), exact, state) }
    }

    #[inline(always)]
    pub(super) unsafe fn allocate(
        class: &Bound<'py, PyType>,
        info: &MessageInfo,
        exact: bool,
        state: State<'py>,
    ) -> PyResult<Self> {
        // A subclass has more to zero, and attributes of its own for the collector to see.
        let tracked = !exact || cfg!(Py_GIL_DISABLED);
        // SAFETY: nothing between the allocation and the writes can start the collector.
        unsafe {
            let memory = match tracked {
                true => ffi::PyType_GenericAlloc(class.as_type_ptr(), 0),
                false => ffi::PyObject_GC_New(class.as_type_ptr()),
            };
            let object = owned(class.py(), memory)?;
            let layout = memory.cast::<Layout<'py>>();
            let holds_objects = !state.slots.is_empty();
            (&raw mut (*layout).weak_references).write(Cell::new(ptr::null_mut()));
            (&raw mut (*layout).state).write(RefCell::new(state));
            (&raw mut (*layout).id).write(info.id);
            (&raw mut (*layout).tracking).write(Cell::new(if tracked {
                TRACKED
            } else {
                UNTRACKED
            }));
            #[cfg(Py_GIL_DISABLED)]
            (&raw mut (*layout).lock).write(std::sync::Mutex::new(()));
            let message = Self(object);
            if holds_objects {
                message.track();
            }
            Ok(message)
        }
    }

    /// `object` must be an instance of the base class.
    #[inline]
    pub(super) unsafe fn assume<'a>(object: &'a Object<'py>) -> &'a Self {
        // SAFETY: `Message` is transparent.
        unsafe { &*ptr::from_ref(object).cast() }
    }

    pub fn cast<'a>(object: &'a Object<'py>) -> Option<&'a Self> {
        // SAFETY: checked just before.
        class::is_message(object).then(|| unsafe { Self::assume(object) })
    }

    /// The object, if it is a message of this type.
    #[inline]
    pub fn cast_as<'a>(object: &'a Object<'py>, info: &MessageInfo) -> Option<&'a Self> {
        let message = match classes::existing_message_class(info) {
            // SAFETY: `classes` holds only subclasses of the base class.
            Some(class) if class.as_ptr() == object.get_type_ptr().cast() => unsafe {
                Self::assume(object)
            },
            // Bytes and `None` are asked about often.
            _ if object.is_none() || object.is_exact_instance_of::<PyBytes>() => return None,
            _ => Self::cast(object)?,
        };
        (message.layout().id == info.id).then_some(message)
    }

    #[inline]
    fn layout(&self) -> &Layout<'py> {
        // SAFETY: invariants 1 and 2.
        unsafe { &*self.0.as_ptr().cast() }
    }

    #[inline]
    pub fn info(&self) -> &'static MessageInfo {
        &MESSAGES[self.layout().id as usize]
    }

    #[inline]
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    #[inline]
    pub fn object(&self) -> &Object<'py> {
        &self.0
    }

    #[inline]
    pub fn into_object(self) -> Object<'py> {
        self.0
    }

    /// One atomic step on the state. `step` must not run Python code (invariant 3), so it returns
    /// the objects that it removes instead of dropping them.
    #[inline(always)]
    pub fn with<R>(&self, step: impl FnOnce(&mut State<'py>) -> R) -> R {
        let layout = self.layout();
        #[cfg(Py_GIL_DISABLED)]
        let _guard = pyo3::sync::MutexExt::lock_py_attached(&layout.lock, self.py());
        let mut state = layout.state.borrow_mut();
        let result = step(&mut state);
        if layout.tracking.get() == UNTRACKED && !state.slots.is_empty() {
            self.defer_or_track(&state);
        }
        result
    }

    #[inline(always)]
    pub(super) fn shared_state(&self) -> Ref<'_, State<'py>> {
        self.layout().state.borrow()
    }

    #[inline]
    fn defer_or_track(&self, state: &State<'py>) {
        let may_wait = state.decoded.as_ref().is_some_and(Encoded::is_deferred);
        let place = may_wait.then(|| collector::defer(self.0.as_ptr())).flatten();
        self.layout().tracking.set(place.unwrap_or(TRACKED));
        if place.is_none() {
            collector::track(&self.0);
        }
    }

    /// Lets a new list in a slot wait for a full collection, if this message does.
    #[inline]
    pub fn defer_list(&self, index: u16) {
        if self.layout().tracking.get() < TRACKED
            && let Some(slot) = self.shared_state().slot(index)
            && slot.value.is_exact_instance_of::<PyList>()
        {
            slot.hidden.hide(&slot.value);
        }
    }

    /// Shows the collector a new message, or one just taken off the deferred, and its lists.
    pub(super) fn track(&self) {
        // Python may hold a dead message for a while before it frees it.
        let alive = reference_count(&self.0) > 0;
        self.layout().tracking.set(if alive { TRACKED } else { UNTRACKED });
        if alive {
            collector::track(&self.0);
            self.shared_state().slots.iter().for_each(|slot| slot.hidden.reveal(&slot.value));
        }
    }
}

pub(super) unsafe extern "C" fn traverse(
    object: *mut ffi::PyObject,
    visit: ffi::visitproc,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the collector runs while no thread is changing a state (invariant 3).
    unsafe {
        let state = &*(*object.cast::<Layout<'_>>()).state.as_ptr();
        let held = state.slots.iter().map(|slot| slot.value.as_ptr());
        held.chain([ffi::Py_TYPE(object).cast()])
            .map(|target| visit(target, argument))
            .find(|&result| result != 0)
            .unwrap_or(0)
    }
}

pub(super) unsafe extern "C" fn clear(object: *mut ffi::PyObject) -> c_int {
    // SAFETY: the collector calls this attached, with a live message.
    let object = unsafe { Borrowed::from_ptr(Python::assume_attached(), object) };
    release(unsafe { Message::assume(&object) }.with(|state| take(&mut state.slots)));
    0
}

pub(super) unsafe extern "C" fn dealloc(object: *mut ffi::PyObject) {
    // SAFETY: Python calls this once, attached, when the last reference has gone.
    unsafe {
        let layout = object.cast::<Layout<'_>>();
        ffi::PyObject_GC_UnTrack(object.cast());
        if let place @ ..TRACKED = (*layout).tracking.get() {
            collector::forget(place);
        }
        if cfg!(Py_GIL_DISABLED) || !(*layout).weak_references.get().is_null() {
            ffi::PyObject_ClearWeakRefs(object);
        }
        let State { slots, .. } = (&raw const (*layout).state).read().into_inner();
        #[cfg(Py_GIL_DISABLED)]
        ptr::drop_in_place(&raw mut (*layout).lock);
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_GC_Del(object.cast());
        ffi::Py_DECREF(class.cast());
        if !slots.is_empty() {
            release(slots);
        }
    }
}
