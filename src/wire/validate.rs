//! The one pass that checks input, so that no later read can fail. It allocates nothing.

use super::{
    Cause, FIXED32, FIXED64, GROUP_END, GROUP_START, LEN, MAX_DEPTH, MAX_SIZE, Position, Records,
    VARINT, WireError, take_varint,
};
use crate::schema::{Check, Label, MESSAGES, MessageInfo, Step};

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
    let mut validator = Validator { input: data, fewest_levels_left: levels, irregular: false };
    validator.message(info, data, levels)?;
    Ok(Validated { height: levels - validator.fewest_levels_left, regular: !validator.irregular })
}

struct Validator<'a> {
    input: &'a [u8],
    fewest_levels_left: u8,
    irregular: bool,
}

impl Validator<'_> {
    fn message(
        &mut self,
        info: &MessageInfo,
        message: &[u8],
        levels: u8,
    ) -> Result<(), Box<WireError>> {
        self.fewest_levels_left = self.fewest_levels_left.min(levels);
        let mut data = message;
        // The lowest number that the next known field may have in regular input.
        let mut floor = 0;
        let mut oneofs = 0;
        'records: while !data.is_empty() {
            let left = data.len();
            let cause = 'record: {
                let (number, wire_type) = match take_tag(&mut data) {
                    Ok(tag) => tag,
                    Err(cause) => break 'record cause,
                };
                let step = info.steps.get(number as usize).unwrap_or(&Step::UNKNOWN);
                if wire_type != step.wire_type {
                    floor = floor.max(number);
                    match self.unexpected(info, number, wire_type, data, levels) {
                        Ok(rest) => data = rest,
                        Err(cause) => break 'record cause,
                    }
                    continue 'records;
                }
                if number < floor || oneofs & step.oneof_bit != 0 {
                    self.irregular = true;
                }
                floor = number + u32::from(step.once);
                oneofs |= step.oneof_bit;

                if wire_type != LEN {
                    match skip_number(&mut data, wire_type) {
                        Ok(()) => continue 'records,
                        Err(cause) => break 'record cause,
                    }
                }
                let payload = match take_payload(&mut data) {
                    Ok(payload) => payload,
                    Err(cause) => break 'record cause,
                };
                if step.check != Check::Message {
                    if step.check == Check::Utf8 && is_short_ascii(payload, self.input) {
                        continue 'records;
                    }
                    match check_payload(step.check, payload) {
                        Ok(()) => continue 'records,
                        Err(cause) => break 'record cause,
                    }
                }
                let Some(below) = levels.checked_sub(1) else { break 'record Cause::TooDeep };
                if payload.is_empty() {
                    self.fewest_levels_left = self.fewest_levels_left.min(below);
                    continue 'records;
                }
                match self.message(&MESSAGES[step.child as usize], payload, below) {
                    Ok(()) => continue 'records,
                    Err(error) => return Err(locate(error, info, message, left)),
                }
            };
            let offset = message.as_ptr().addr() - self.input.as_ptr().addr();
            let error = WireError::new(cause, offset + message.len() - left);
            return Err(locate(error, info, message, left));
        }
        Ok(())
    }

    /// Skips an unknown field, or one element of a repeated number that is not packed.
    #[cold]
    fn unexpected<'a>(
        &mut self,
        info: &MessageInfo,
        number: u32,
        wire_type: u8,
        mut data: &'a [u8],
        levels: u8,
    ) -> Result<&'a [u8], Cause> {
        let field = info.field_numbered(number);
        self.irregular |= field.is_some_and(|field| field.coding.wire_type() == wire_type);
        self.skip(number, wire_type, &mut data, levels)?;
        Ok(data)
    }

    fn skip(
        &mut self,
        number: u32,
        wire_type: u8,
        data: &mut &[u8],
        levels: u8,
    ) -> Result<(), Cause> {
        match wire_type {
            _ if number == 0 => Err(Cause::BadTag),
            LEN => take_payload(data).map(drop),
            GROUP_END => Err(Cause::UnmatchedGroup),
            GROUP_START => {
                let below = levels.checked_sub(1).ok_or(Cause::TooDeep)?;
                self.fewest_levels_left = self.fewest_levels_left.min(below);
                loop {
                    match take_tag(data)? {
                        end if end == (number, GROUP_END) => return Ok(()),
                        (inner, wire_type) => self.skip(inner, wire_type, data, below)?,
                    }
                }
            }
            _ => skip_number(data, wire_type),
        }
    }
}

#[inline(always)]
fn varint(data: &mut &[u8]) -> Result<u64, Cause> {
    let left = data.len();
    take_varint(data).ok_or(if left < 10 { Cause::Truncated } else { Cause::LongVarint })
}

/// Tags and lengths take five bytes at most.
#[inline(always)]
fn short_varint(data: &mut &[u8]) -> Result<u64, Cause> {
    let left = data.len();
    let value = varint(data)?;
    if left - data.len() > 5 { Err(Cause::LongVarint) } else { Ok(value) }
}

#[inline(always)]
fn take_tag(data: &mut &[u8]) -> Result<(u32, u8), Cause> {
    let tag = u32::try_from(short_varint(data)?).map_err(|_| Cause::BadTag)?;
    Ok((tag >> 3, tag as u8 & 7))
}

#[inline(always)]
fn take_payload<'a>(data: &mut &'a [u8]) -> Result<&'a [u8], Cause> {
    let claimed = short_varint(data)?;
    let remaining = data.len();
    match usize::try_from(claimed).ok().and_then(|length| data.split_off(..length)) {
        Some(payload) => Ok(payload),
        None if claimed > MAX_SIZE as u64 => Err(Cause::TooLarge),
        None => Err(Cause::LengthPastEnd { claimed, remaining }),
    }
}

#[inline(always)]
fn skip_number(data: &mut &[u8], wire_type: u8) -> Result<(), Cause> {
    let width = match wire_type {
        VARINT => match (data.first(), data.first_chunk()) {
            (Some(..0x80), _) => 1,
            // Ids take several bytes: find the last one in a single step.
            (_, Some(&word)) if last_bytes(word) != 0 => {
                last_bytes(word).trailing_zeros() as usize / 8 + 1
            }
            _ => return varint(data).map(drop),
        },
        FIXED32 => 4,
        FIXED64 => 8,
        _ => return Err(Cause::BadWireType(wire_type)),
    };
    data.split_off(..width).map(drop).ok_or(Cause::Truncated)
}

/// The high bit of each byte that ends a varint.
#[inline(always)]
fn last_bytes(word: [u8; 8]) -> u64 {
    !u64::from_le_bytes(word) & 0x8080_8080_8080_8080
}

/// Checks a short string with no branch on its length, by reading on into the `input` after it.
#[inline(always)]
fn is_short_ascii(text: &[u8], input: &[u8]) -> bool {
    const WINDOW: usize = 32;
    const MASKS: [u8; 2 * WINDOW] = {
        let mut masks = [0; 2 * WINDOW];
        masks.split_at_mut(WINDOW).0.copy_from_slice(&[0x80; WINDOW]);
        masks
    };
    let start = text.as_ptr().addr() - input.as_ptr().addr();
    let window = input.get(start..).and_then(<[u8]>::first_chunk::<WINDOW>);
    let mask =
        WINDOW.checked_sub(text.len()).and_then(|skip| MASKS[skip..].first_chunk::<WINDOW>());
    let (Some(window), Some(mask)) = (window, mask) else { return false };
    let words = |bytes: &[u8; WINDOW]| -> [u64; 4] {
        std::array::from_fn(|i| u64::from_ne_bytes(bytes.as_chunks().0[i]))
    };
    words(window).iter().zip(words(mask)).fold(0, |high, (word, mask)| high | word & mask) == 0
}

#[inline(always)]
fn check_payload(check: Check, payload: &[u8]) -> Result<(), Cause> {
    let whole = match check {
        Check::Utf8 if payload.is_ascii() || str::from_utf8(payload).is_ok() => true,
        Check::Utf8 => return Err(Cause::BadUtf8),
        Check::Varints if payload.len() > 10 && has_long_varint(payload) => {
            return Err(Cause::LongVarint);
        }
        Check::Varints => payload.last().is_none_or(|&last| last < 0x80),
        Check::Words32 => payload.len().is_multiple_of(4),
        Check::Words64 => payload.len().is_multiple_of(8),
        Check::Nothing | Check::Message => true,
    };
    if whole { Ok(()) } else { Err(Cause::BadPacking) }
}

fn has_long_varint(payload: &[u8]) -> bool {
    let mut run = 0;
    payload.iter().any(|&byte| {
        run = if byte < 0x80 { 0 } else { run + 1 };
        run == 10
    })
}

/// Adds to the error's path the field whose record starts `left` bytes before the message's end.
#[cold]
fn locate(
    mut error: Box<WireError>,
    info: &MessageInfo,
    message: &[u8],
    left: usize,
) -> Box<WireError> {
    let (before, mut record) = message.split_at(message.len() - left);
    if let Some(field) = take_tag(&mut record).ok().and_then(|tag| info.field_numbered(tag.0)) {
        let position = match field.label {
            Label::Repeated | Label::Map if !field.is_packed() => {
                Position::Index(Records(before).filter(|other| other.belongs_to(field)).count())
            }
            _ => Position::Whole,
        };
        error.path.prepend(field.name, position);
    }
    error
}
