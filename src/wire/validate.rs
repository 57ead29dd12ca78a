//! The one pass that checks input, so that no later read can fail. It allocates nothing.
//!
//! The loop here passes the records that XLA writes by the million. Whatever it is not sure of, it
//! leaves to [`Validator::record`], which has the full rules and finds every error.

mod rules;

use super::{Cause, MAX_DEPTH, MAX_SIZE, WireError, last_bytes};
use crate::schema::{Check, MESSAGES, MessageInfo};

pub struct Validated {
    /// The levels of nesting below the message.
    pub height: u8,
    pub regular: bool,
}

#[inline]
pub fn validate(info: &MessageInfo, data: &[u8]) -> Result<Validated, Box<WireError>> {
    validate_within(info, data, MAX_DEPTH)
}

/// Validates a message that may have `levels` of nesting below it.
#[inline]
pub fn validate_within(
    info: &MessageInfo,
    data: &[u8],
    levels: u8,
) -> Result<Validated, Box<WireError>> {
    if data.len() > MAX_SIZE {
        return Err(WireError::new(Cause::TooLarge, 0));
    }
    let mut validator = Validator {
        input: data,
        tail: [0; 2 * WINDOW],
        fewest_levels_left: levels,
        irregular: false,
    };
    let tail = &data[data.len().saturating_sub(WINDOW)..];
    validator.tail[WINDOW - tail.len()..WINDOW].copy_from_slice(tail);
    validator.message(info, 0, data.len(), levels)?;
    Ok(Validated { height: levels - validator.fewest_levels_left, regular: !validator.irregular })
}

/// The bytes of a record that are read without looking where it ends: two of tag, one of length,
/// and a short string.
const WINDOW: usize = 3 + SHORT;
const SHORT: usize = 32;

struct Validator<'a> {
    input: &'a [u8],
    /// The input's last window, then zeros.
    tail: [u8; 2 * WINDOW],
    fewest_levels_left: u8,
    irregular: bool,
}

/// How far a message has been checked.
#[derive(Clone, Copy)]
struct Cursor {
    at: usize,
    /// The lowest tag that the next known field may have in regular input.
    floor: u32,
    oneofs: u8,
}

impl Validator<'_> {
    fn message(
        &mut self,
        info: &MessageInfo,
        start: usize,
        end: usize,
        levels: u8,
    ) -> Result<(), Box<WireError>> {
        let mut cursor = Cursor { at: start, floor: 0, oneofs: 0 };
        while cursor.at < end {
            let outcome = match self.plain_record(info, cursor, end, levels) {
                Some(Plain { next, floor, child: None }) => {
                    (cursor.at, cursor.floor) = (next, floor);
                    continue;
                }
                Some(Plain { next, floor, child: Some((id, from)) }) => {
                    self.fewest_levels_left = self.fewest_levels_left.min(levels - 1);
                    let inside = match from < next {
                        true => self.message(&MESSAGES[id as usize], from, next, levels - 1),
                        false => Ok(()),
                    };
                    inside.map(|()| Cursor { at: next, floor, ..cursor })
                }
                None => self.record(info, cursor, end, levels),
            };
            match outcome {
                Ok(next) => cursor = next,
                Err(error) => return Err(self.locate(error, info, start, cursor.at, end)),
            }
        }
        Ok(())
    }

    /// A known field in its regular place, with a short tag and length, if it is valid.
    #[inline(always)]
    fn plain_record(
        &self,
        info: &MessageInfo,
        cursor: Cursor,
        end: usize,
        levels: u8,
    ) -> Option<Plain> {
        let Cursor { at, floor, .. } = cursor;
        let window: &[u8; WINDOW] = match self.input.get(at..at + WINDOW) {
            Some(window) => window.first_chunk()?,
            None => self.tail.get(at + WINDOW - self.input.len()..)?.first_chunk()?,
        };
        let (tag, at, rest): (_, _, &[u8; WINDOW - 2]) = match *window {
            [low @ ..0x80, ..] => (u32::from(low), at + 1, window[1..].first_chunk()?),
            [low, high @ ..0x80, ..] => {
                (u32::from(low & 0x7f) | u32::from(high) << 7, at + 2, window[2..].first_chunk()?)
            }
            _ => return None,
        };
        let step = info.steps.get(tag as usize >> 3)?;
        if tag != u32::from(step.plain_tag) || tag < floor {
            return None;
        }
        let floor = tag + u32::from(step.once);
        let [first, second, ..] = *rest;
        if step.check == Check::Varint {
            let ends = last_bytes(*rest.first_chunk()?);
            let size = match first {
                ..0x80 => 1,
                _ if ends == 0 => return None,
                _ => ends.trailing_zeros() as usize / 8 + 1,
            };
            return (at + size <= end).then_some(Plain { next: at + size, floor, child: None });
        }
        let (from, size) = match (first, second) {
            (..0x80, _) => (at + 1, usize::from(first)),
            (_, ..0x80) => (at + 2, usize::from(first & 0x7f) | usize::from(second) << 7),
            _ => return None,
        };
        let next = Some(from + size).filter(|&next| next <= end)?;
        if step.check == Check::Message {
            return (levels > 0).then_some(Plain { next, floor, child: Some((step.child, from)) });
        }
        let valid = match step.check {
            Check::Utf8 if first <= SHORT as u8 => is_ascii(rest.last_chunk()?, size),
            // The length stands in for the last byte of an empty list.
            Check::Varints if first <= 10 => rest[usize::from(first)] < 0x80,
            check => rules::check_payload(check, self.input.get(from..next)?).is_ok(),
        };
        valid.then_some(Plain { next, floor, child: None })
    }
}

struct Plain {
    next: usize,
    floor: u32,
    /// The type of a sub-message that is yet to be checked, and where it starts.
    child: Option<(u16, usize)>,
}

/// Whether the first `size` bytes are ASCII, with no branch on the size.
#[inline(always)]
fn is_ascii(bytes: &[u8; SHORT], size: usize) -> bool {
    static MASKS: [[u8; SHORT]; 2] = [[0x80; SHORT], [0; SHORT]];
    let mask = &MASKS.as_flattened()[SHORT - size..][..SHORT];
    let words = bytes.as_chunks().0.iter().zip(mask.as_chunks().0);
    words.fold(0, |high, (&word, &mask)| high | u64::from_ne_bytes(word) & u64::from_ne_bytes(mask))
        == 0
}
