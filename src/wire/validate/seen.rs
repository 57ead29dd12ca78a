//! Short sub-messages that have passed already. A module has a shape for each instruction but few
//! different ones, and comparing one with its twin is quicker than checking its records.

use std::ops::{Range, RangeInclusive};

use crate::wire::{fingerprint, same_bytes};

/// A record of a sub-message that was valid.
#[derive(Clone, Copy)]
pub struct Seen {
    start: u32,
    len: u8,
    /// The levels of nesting that were left. It may not be valid with fewer.
    levels: u8,
    id: u16,
}

/// Shorter records have too little to check, and longer ones seldom repeat.
const LENGTHS: RangeInclusive<usize> = 8..=64;

impl Seen {
    pub const NOTHING: Self = Self { start: 0, len: 0, levels: 0, id: 0 };
    pub const PLACES: usize = 256;
    /// For less input than this, clearing a table takes longer than it saves.
    pub const WORTHWHILE_FROM: usize = 1024;
}

/// Whether this record of the message type `id` has a twin in `table`. If not, it is entered ahead
/// of its check: nothing inside it can be its twin, and a failure ends the validation.
#[inline(always)]
pub fn repeats(
    table: &mut [Seen],
    input: &[u8],
    record: Range<usize>,
    id: u16,
    levels: u8,
) -> bool {
    let start = record.start as u32;
    let Some(bytes) = input.get(record).filter(|bytes| LENGTHS.contains(&bytes.len())) else {
        return false;
    };
    let Some(place) = table.get_mut(usize::from(fingerprint(bytes))) else { return false };
    let this = Seen { start, len: bytes.len() as u8, levels, id };
    let is_twin = (place.len, place.id) == (this.len, id)
        && place.levels <= levels
        && (input.get(place.start as usize..))
            .and_then(|rest| rest.get(..bytes.len()))
            .is_some_and(|earlier| same_bytes(earlier, bytes));
    if !is_twin {
        *place = this;
    }
    is_twin
}
