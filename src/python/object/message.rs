//! A message's memory and life cycle.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::mem::{offset_of, take};
use std::ptr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::builtins::owned;
use super::{Object, class};
use crate::python::classes;
use crate::python::state::{Slots, State};
use crate::schema::{MESSAGES, MessageInfo};

#[repr(C)]
struct Layout<'py> {
    header: UnsafeCell<ffi::PyObject>,
    weak_references: Cell<*mut ffi::PyObject>,
    state: RefCell<State<'py>>,
    id: u16,
    /// A message that holds no Python object cannot be in a cycle, so the collector is spared it.
    tracked: Cell<bool>,
    #[cfg(Py_GIL_DISABLED)]
    lock: std::sync::Mutex<()>,
}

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
    pub fn of_class(class: &Bound<'py, PyType>, state: State<'py>) -> PyResult<Self> {
        let (info, exact) = class::class_info(class)?;
        // SAFETY: `class_info` found the layout.
        unsafe { Self::allocate(class, info, exact, state) }
    }

    #[inline]
    unsafe fn allocate(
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
            (&raw mut (*layout).tracked).write(Cell::new(tracked));
            #[cfg(Py_GIL_DISABLED)]
            (&raw mut (*layout).lock).write(std::sync::Mutex::new(()));
            let message = Self(object);
            message.track_if(holds_objects);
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
        self.track_if(!state.slots.is_empty());
        result
    }

    #[inline(always)]
    fn track_if(&self, holds_objects: bool) {
        if !self.layout().tracked.get() && holds_objects {
            self.layout().tracked.set(true);
            // SAFETY: the object is initialised and was not tracked.
            unsafe { ffi::PyObject_GC_Track(self.0.as_ptr().cast()) };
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
        if (*layout).tracked.get() {
            ffi::PyObject_GC_UnTrack(object.cast());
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

/// Drops a message's objects without letting a long chain of messages overflow the stack.
fn release(slots: Slots<'_>) {
    const DEEPEST: u32 = 40;
    struct Releases {
        depth: Cell<u32>,
        /// Emptied before the outermost call returns, so there is nothing to drop at thread exit.
        waiting: Cell<*mut Waiting>,
    }
    struct Waiting {
        slots: Slots<'static>,
        next: *mut Waiting,
    }
    thread_local! {
        static RELEASES: Releases =
            const { Releases { depth: Cell::new(0), waiting: Cell::new(ptr::null_mut()) } };
    }

    RELEASES.with(|Releases { depth, waiting }| {
        let outer = depth.get();
        if outer >= DEEPEST {
            // SAFETY: the outermost call on this thread drops them, and it is attached too.
            let slots = unsafe { std::mem::transmute::<Slots<'_>, Slots<'static>>(slots) };
            waiting.set(Box::into_raw(Box::new(Waiting { slots, next: waiting.get() })));
            return;
        }
        depth.set(outer + 1);
        drop(slots);
        while outer == 0 && !waiting.get().is_null() {
            // SAFETY: each pointer in the chain came from `Box::into_raw` and is taken once.
            let Waiting { slots, next } = *unsafe { Box::from_raw(waiting.get()) };
            waiting.set(next);
            drop(slots);
        }
        depth.set(outer);
    });
}
