//! Buffers to reuse, since allocating one takes as long as encoding a small message.

use std::cell::Cell;
use std::mem::take;
use std::ops::{Deref, DerefMut};

const LARGEST_KEPT: usize = 16 * 1024;

thread_local! {
    /// Two, because `==` encodes two messages at once.
    static SPARE: [Cell<Vec<u8>>; 2] = const { [Cell::new(Vec::new()), Cell::new(Vec::new())] };
}

/// An empty buffer.
#[inline]
pub fn borrow() -> Vec<u8> {
    SPARE.try_with(|[first, second]| first.replace(second.take())).unwrap_or_default()
}

#[inline]
pub fn give_back(mut buffer: Vec<u8>) {
    if buffer.capacity() <= LARGEST_KEPT {
        buffer.clear();
        let _ = SPARE.try_with(|[first, second]| second.set(first.replace(buffer)));
    }
}

/// A buffer that is given back when dropped.
pub struct Scratch(Vec<u8>);

impl Scratch {
    #[inline]
    pub fn new() -> Self {
        Self(borrow())
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        give_back(take(&mut self.0));
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
