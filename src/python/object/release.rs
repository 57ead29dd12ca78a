//! Freeing in bounded stack.

use std::cell::Cell;
use std::ptr;

use crate::python::state::Slots;

/// Drops a message's objects without letting a long chain of messages overflow the stack.
#[inline]
pub(super) fn release(slots: Slots<'_>) {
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
