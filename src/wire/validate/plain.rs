//! The loop for the records that XLA writes by the million.

use super::{Cursor, Validator};
use crate::schema::{Check, Step};
use crate::wire::{VARINT, varint_size};

/// The bytes of a record that are read without looking where it ends: two of tag, one of length,
/// and a short string.
pub(super) const WINDOW: usize = 3 + SHORT;
const SHORT: usize = 32;

/// Where a run of plain records ends.
pub(super) enum Stop {
    End,
    /// At a record with a sub-message of this type, which is yet to be checked.
    Child {
        id: u16,
        from: usize,
        next: usize,
        floor: u32,
    },
    /// At a record whose payload needs a longer look.
    Payload {
        check: Check,
        from: usize,
        next: usize,
        floor: u32,
    },
    Unsure,
}

impl Validator<'_> {
    /// Passes valid known fields in their regular places, with short tags and lengths. It calls
    /// nothing, so that its values stay in registers.
    #[inline(always)]
    pub(super) fn plain_run(
        &self,
        steps: &[Step],
        cursor: &mut Cursor,
        end: usize,
        levels: u8,
    ) -> Stop {
        // An empty sub-message has nothing to check, once its level has been counted.
        let counted = self.fewest_levels_left < levels;
        while cursor.at < end {
            let at = cursor.at;
            let Some(window) = self.window(at) else { return Stop::Unsure };
            // Each arm is compiled with its offsets as constants.
            let passed = match *window {
                [low @ ..0x80, ..] => plain_record(
                    steps,
                    low.into(),
                    &window[1..WINDOW - 1],
                    at + 1,
                    cursor,
                    end,
                    counted,
                ),
                [low, high @ ..0x80, ..] => {
                    let tag = u32::from(low & 0x7f) | u32::from(high) << 7;
                    plain_record(steps, tag, &window[2..], at + 2, cursor, end, counted)
                }
                _ => Err(Stop::Unsure),
            };
            if let Err(stop) = passed {
                return stop;
            }
        }
        Stop::End
    }

    #[inline(always)]
    fn window(&self, at: usize) -> Option<&[u8; WINDOW]> {
        let rest = self.input.get(at..)?;
        if let Some(window) = rest.first_chunk() {
            return Some(window);
        }
        self.tail.get(WINDOW - rest.len()..)?.first_chunk()
    }
}

/// Moves the cursor past a record whose `tag` has been read. `rest` is the window from `at` on.
#[inline(always)]
fn plain_record(
    steps: &[Step],
    tag: u32,
    rest: &[u8],
    at: usize,
    cursor: &mut Cursor,
    end: usize,
    counted: bool,
) -> Result<(), Stop> {
    let step = steps
        .get(tag as usize >> 3)
        .filter(|step| tag == u32::from(step.plain_tag) && tag >= cursor.floor)
        .ok_or(Stop::Unsure)?;
    let floor = tag + u32::from(step.once);
    let within = |next: usize| Some(next).filter(|&next| next <= end).ok_or(Stop::Unsure);
    let first = rest[0];
    let next = if tag as u8 & 7 == VARINT {
        let size =
            if first < 0x80 { Some(1) } else { rest.first_chunk().copied().and_then(varint_size) };
        within(at + size.ok_or(Stop::Unsure)?)?
    } else {
        let (from, size) = match rest[1] {
            _ if first < 0x80 => (at + 1, usize::from(first)),
            high @ ..0x80 => (at + 2, usize::from(first & 0x7f) | usize::from(high) << 7),
            _ => return Err(Stop::Unsure),
        };
        let next = within(from + size)?;
        match step.check {
            Check::Message if first == 0 && counted => {}
            Check::Message => return Err(Stop::Child { id: step.child, from, next, floor }),
            Check::Utf8 if first <= SHORT as u8 && is_ascii(&rest[1..], first.into()) => {}
            // The length stands in for the last byte of an empty list.
            Check::Varints if first <= 10 && rest[usize::from(first)] < 0x80 => {}
            check => return Err(Stop::Payload { check, from, next, floor }),
        }
        next
    };
    (cursor.at, cursor.floor) = (next, floor);
    Ok(())
}

/// Whether the first `size` bytes are ASCII, with no branch on the size.
#[inline(always)]
fn is_ascii(bytes: &[u8], size: usize) -> bool {
    static MASKS: [[u8; SHORT]; 2] = [[0x80; SHORT], [0; SHORT]];
    let mask = &MASKS.as_flattened()[SHORT - size..][..SHORT];
    let words = bytes.as_chunks().0.iter().zip(mask.as_chunks().0);
    words.fold(0, |high, (&word, &mask)| high | u64::from_ne_bytes(word) & u64::from_ne_bytes(mask))
        == 0
}
