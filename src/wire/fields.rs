//! Finding a field's values among the records of a regular message.

use super::read::take_value;
use super::{LEN, Records, VARINT, Value};
use crate::schema::{Field, MessageInfo};

/// The values in one field's records. A packed field has one, whose payload is the packed data.
#[derive(Clone)]
pub struct Values<'a> {
    records: Records<'a>,
    field: &'static Field,
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        loop {
            let record = self.records.next()?;
            if record.number > self.field.number {
                self.records.0 = &[];
                return None;
            }
            if record.belongs_to(self.field) {
                return Some(record.value);
            }
        }
    }
}

/// Skips the records that come before field `number`, as far as their tags are short.
#[inline(always)]
pub fn skip_to(mut message: &[u8], number: u32) -> &[u8] {
    loop {
        let (tag, value, rest) = match *message {
            [tag @ ..0x80, value, ref rest @ ..] => (u32::from(tag), value, rest),
            [low, high @ ..0x80, value, ref rest @ ..] => {
                (u32::from(low & 0x7f) | u32::from(high) << 7, value, rest)
            }
            _ => return message,
        };
        let after = match (tag as u8 & 7, value) {
            _ if tag >> 3 >= number => return message,
            (LEN, ..0x80) => rest.get(usize::from(value)..),
            (VARINT, ..0x80) => Some(rest),
            (VARINT, _) => {
                rest.iter().position(|&byte| byte < 0x80).and_then(|last| rest.get(last + 1..))
            }
            _ => after_record(message),
        };
        message = after.unwrap_or_default();
    }
}

#[inline(never)]
fn after_record(message: &[u8]) -> Option<&[u8]> {
    let mut records = Records(message);
    records.next().map(|_| records.0)
}

#[inline(always)]
pub fn values<'a>(message: &'a [u8], field: &'static Field) -> Values<'a> {
    Values { records: Records(skip_to(message, field.number)), field }
}

/// The value of a singular or packed field.
#[inline(always)]
pub fn find<'a>(message: &'a [u8], field: &'static Field) -> Option<Value<'a>> {
    find_at(skip_to(message, field.number), field)
}

/// The number of the first record, if its tag takes two bytes at most.
#[inline(always)]
pub fn first_number(message: &[u8]) -> Option<u32> {
    match *message {
        [tag @ ..0x80, ..] => Some(u32::from(tag >> 3)),
        [low, high @ ..0x80, ..] => Some(u32::from(low & 0x7f) >> 3 | u32::from(high) << 4),
        _ => None,
    }
}

/// Like [`find`], on what [`skip_to`] has left.
#[inline(always)]
pub fn find_at<'a>(message: &'a [u8], field: &'static Field) -> Option<Value<'a>> {
    // Usually the next record is the field's own, with a tag of one or two bytes.
    let tag = field.number << 3 | u32::from(field.wire_type);
    let mut rest = match *message {
        [] => return None,
        [only, ref rest @ ..] if u32::from(only) == tag && tag < 0x80 => rest,
        [low @ 0x80..=0xff, high, ref rest @ ..]
            if u32::from(low & 0x7f) | u32::from(high) << 7 == tag && high < 0x80 =>
        {
            rest
        }
        _ => return find_slowly(message, field),
    };
    take_value(&mut rest, field.wire_type)
}

#[inline(never)]
fn find_slowly<'a>(message: &'a [u8], field: &'static Field) -> Option<Value<'a>> {
    Values { records: Records(message), field }.next()
}

/// Each known field that has records, with the slice of the message that spans them.
pub fn fields<'a>(
    info: &'static MessageInfo,
    message: &'a [u8],
) -> impl Iterator<Item = (&'static Field, &'a [u8])> {
    let mut records = Records(message);
    std::iter::from_fn(move || {
        loop {
            let start = records.0;
            let Some(field) = records.next()?.field(info) else { continue };
            if !field.is_singular() {
                // Unknown fields with lower numbers may stand between its records.
                let mut ahead = records.clone();
                while ahead.next().is_some_and(|record| record.number <= field.number) {
                    records = ahead.clone();
                }
            }
            return Some((field, start.get(..start.len() - records.0.len())?));
        }
    })
}

/// Like [`fields`], less those whose records only spell out the default.
pub fn set_fields<'a>(
    info: &'static MessageInfo,
    message: &'a [u8],
) -> impl Iterator<Item = (&'static Field, &'a [u8])> {
    fields(info, message).filter(|&(field, run)| {
        let by_value = field.is_singular() || field.is_packed();
        !by_value || find(run, field).is_some_and(|value| value.sets(field))
    })
}

/// The records that belong to no field, as they were written.
pub fn unknown<'a>(
    info: &'static MessageInfo,
    message: &'a [u8],
) -> impl Iterator<Item = &'a [u8]> {
    Records(message).filter(|record| record.field(info).is_none()).map(|record| record.whole)
}

/// Whether a message has unknown fields at any depth.
pub fn has_unknown(info: &'static MessageInfo, message: &[u8]) -> bool {
    Records(message).any(|record| match record.field(info) {
        Some(field) => {
            field.message().is_some_and(|child| has_unknown(child, record.value.payload))
        }
        None => true,
    })
}
