//! Freeing in bounded stack.

use std::cell::Cell;

use std::ptr;

use crate::python::slots::Slots;

/// Drops a message's slots in place, without letting a long chain of messages overflow the stack.
/// They must not be used or dropped again.
#[inline(always)]
pub(super) unsafe fn release(slots: &mut Slots<'_>) {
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

    // SAFETY: it has no destructor, so it lasts as long as this thread.
    let Releases { depth, waiting } = unsafe { &*RELEASES.with(ptr::from_ref) };
    let outer = depth.get();
    if outer >= DEEPEST {
        // SAFETY: the outermost call on this thread drops them, and it is attached too.
        let slots = unsafe { ptr::from_mut(slots).cast::<Slots<'static>>().read() };
        waiting.set(Box::into_raw(Box::new(Waiting { slots, next: waiting.get() })));
        return;
    }
    depth.set(outer + 1);
    // SAFETY: the caller gives them up.
    unsafe { ptr::drop_in_place(slots) };
    while outer == 0 && !waiting.get().is_null() {
        // SAFETY: each pointer in the chain came from `Box::into_raw` and is taken once.
        let Waiting { slots, next } = *unsafe { Box::from_raw(waiting.get()) };
        waiting.set(next);
        drop(slots);
    }
    depth.set(outer);
}
