//! The one pass that checks input, so that no later read can fail. It allocates nothing.
//!
//! `plain` passes the usual records. Whatever it is not sure of, it leaves to `rules`, which has the
//! full rules and finds every error.

mod plain;
mod rules;
mod seen;

use self::plain::{Stop, WINDOW};
use self::seen::Seen;
use super::{Cause, MAX_DEPTH, MAX_SIZE, WireError};
use crate::schema::{MESSAGES, MessageInfo};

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
}
