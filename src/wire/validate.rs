//! The one pass that checks input, so that no later read can fail. It allocates nothing.
//!
//! The loop here passes the records that XLA writes by the million. Whatever it is not sure of, it
//! leaves to [`Validator::record`], which has the full rules and finds every error.

mod rules;
mod seen;

use self::seen::Seen;
use super::{Cause, MAX_DEPTH, MAX_SIZE, VARINT, WireError, varint_size};
use crate::schema::{Check, MESSAGES, MessageInfo, Step};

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
    if data.len() < Seen::WORTHWHILE_FROM {
        Validator::run(info, data, levels, &mut [])
    } else {
        validate_large(info, data, levels)
    }
}

/// Apart, so that a small input is spared the stack for the table.
#[inline(never)]
fn validate_large(
    info: &MessageInfo,
    data: &[u8],
    levels: u8,
) -> Result<Validated, Box<WireError>> {
    Validator::run(info, data, levels, &mut [Seen::NOTHING; Seen::PLACES])
}

/// The bytes of a record that are read without looking where it ends: two of tag, one of length,
/// and a short string.
const WINDOW: usize = 3 + SHORT;
const SHORT: usize = 32;

struct Validator<'a> {
    input: &'a [u8],
    /// The input's last window, then zeros.
    tail: [u8; 2 * WINDOW],
    seen: &'a mut [Seen],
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

/// Where a run of plain records ends.
enum Stop {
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
    #[inline(always)]
    fn run(
        info: &MessageInfo,
        input: &[u8],
        levels: u8,
        seen: &mut [Seen],
    ) -> Result<Validated, Box<WireError>> {
        let mut tail = [0; 2 * WINDOW];
        let last = &input[input.len().saturating_sub(WINDOW)..];
        tail[WINDOW - last.len()..WINDOW].copy_from_slice(last);
        let mut validator =
            Validator { input, tail, seen, fewest_levels_left: levels, irregular: false };
        validator.message(info, 0, input.len(), levels)?;
        let height = levels - validator.fewest_levels_left;
        Ok(Validated { height, regular: !validator.irregular })
    }

    fn message(
        &mut self,
        info: &MessageInfo,
        start: usize,
        end: usize,
        levels: u8,
    ) -> Result<(), Box<WireError>> {
        let mut cursor = Cursor { at: start, floor: 0, oneofs: 0 };
        let error = loop {
            (cursor.at, cursor.floor) = match self.plain_run(info.steps, &mut cursor, end, levels) {
                Stop::End => return Ok(()),
                Stop::Child { id, from, next, floor } if levels > 0 => {
                    let below = levels - 1;
                    self.fewest_levels_left = self.fewest_levels_left.min(below);
                    if !seen::repeats(self.seen, self.input, cursor.at..next, id, below)
                        && let Err(error) = self.message(&MESSAGES[id as usize], from, next, below)
                    {
                        break error;
                    }
                    (next, floor)
                }
                Stop::Payload { check, from, next, floor }
                    if rules::check_payload(check, &self.input[from..next]).is_ok() =>
                {
                    (next, floor)
                }
                _ => match self.record(info, cursor, end, levels) {
                    Ok(next) => {
                        cursor.oneofs = next.oneofs;
                        (next.at, next.floor)
                    }
                    Err(error) => break error,
                },
            };
        };
        Err(self.locate(error, info, start, cursor.at, end))
    }

    /// Passes valid known fields in their regular places, with short tags and lengths. It calls
    /// nothing, so that its values stay in registers.
    #[inline(always)]
    fn plain_run(&self, steps: &[Step], cursor: &mut Cursor, end: usize, levels: u8) -> Stop {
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
