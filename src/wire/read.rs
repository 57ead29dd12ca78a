//! The records of validated input. On anything else these stop early; they never panic.

use super::map::plain_entry;
use super::{FIXED32, FIXED64, GROUP_END, GROUP_START, LEN, VARINT};
use crate::schema::{Coding, Field, Label, MessageInfo};

/// Takes a varint of at most ten bytes from the front of `data`.
#[inline(always)]
pub fn take_varint(data: &mut &[u8]) -> Option<u64> {
    match **data {
        [low @ ..0x80, ref rest @ ..] => {
            *data = rest;
            Some(low.into())
        }
        [low, high @ ..0x80, ref rest @ ..] => {
            *data = rest;
            Some(u64::from(low & 0x7f) | u64::from(high) << 7)
        }
        _ => {
            let (value, length) = long_varint(data)?;
            *data = data.get(length..)?;
            Some(value)
        }
    }
}

/// The high bit of each byte that would end a varint.
#[inline(always)]
pub(super) fn last_bytes(word: [u8; 8]) -> u64 {
    !u64::from_le_bytes(word) & 0x8080_8080_8080_8080
}

/// The size of the varint that `word` starts with, if it ends there.
#[inline(always)]
pub(super) fn varint_size(word: [u8; 8]) -> Option<usize> {
    let ends = last_bytes(word);
    (ends != 0).then(|| ends.trailing_zeros() as usize / 8 + 1)
}

#[inline(never)]
fn long_varint(data: &[u8]) -> Option<(u64, usize)> {
    // Ids take five or six bytes: close the gaps between their groups of seven bits in three steps.
    if let Some(&word) = data.first_chunk().filter(|&&word| last_bytes(word) != 0) {
        let ends = last_bytes(word);
        let bits = u64::from_le_bytes(word) & (ends ^ (ends - 1));
        let bits = (bits & 0x7f00_7f00_7f00_7f00) >> 1 | bits & 0x007f_007f_007f_007f;
        let bits = (bits & 0x3fff_0000_3fff_0000) >> 2 | bits & 0x0000_3fff_0000_3fff;
        let bits = (bits & 0x0fff_ffff_0000_0000) >> 4 | bits & 0x0fff_ffff;
        return Some((bits, ends.trailing_zeros() as usize / 8 + 1));
    }
    let mut value = 0;
    for (index, &byte) in data.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((value, index + 1));
        }
    }
    None
}

#[inline(always)]
fn take_array<const N: usize>(data: &mut &[u8]) -> Option<[u8; N]> {
    let (word, rest) = data.split_first_chunk()?;
    *data = rest;
    Some(*word)
}

/// What follows a group whose start tag has been taken.
#[cold]
fn after_group(mut data: &[u8]) -> Option<&[u8]> {
    let mut open = 1;
    while open > 0 {
        match take_varint(&mut data)? as u8 & 7 {
            GROUP_START => open += 1,
            GROUP_END => open -= 1,
            wire_type => drop(take_value(&mut data, wire_type)?),
        }
    }
    Some(data)
}

#[inline(always)]
pub(super) fn take_value<'a>(data: &mut &'a [u8], wire_type: u8) -> Option<Value<'a>> {
    let raw = match wire_type {
        LEN => {
            let length = take_varint(data)? as usize;
            return Some(Value { raw: 0, payload: data.split_off(..length)? });
        }
        VARINT => take_varint(data)?,
        FIXED32 => u32::from_le_bytes(take_array(data)?).into(),
        FIXED64 => u64::from_le_bytes(take_array(data)?),
        _ => {
            *data = after_group(data)?;
            0
        }
    };
    Some(Value { raw, payload: &[] })
}

/// A number as the wire has it, or the payload of a string or sub-message. The other part is empty.
#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    pub raw: u64,
    pub payload: &'a [u8],
}

impl<'a> Value<'a> {
    /// What identifies this as a value of `field`, and orders it as a map key.
    #[inline]
    pub fn key(self, field: &Field) -> (i128, &'a [u8]) {
        (field.kind.integer(field.bits(self.raw)), self.payload)
    }

    /// Whether a singular field with this value counts as set.
    #[inline]
    pub fn sets(self, field: &Field) -> bool {
        field.label == Label::Optional || !self.payload.is_empty() || field.bits(self.raw) != 0
    }
}

/// A tag and its value.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub number: u32,
    pub wire_type: u8,
    pub value: Value<'a>,
    pub whole: &'a [u8],
}

impl Record<'_> {
    /// Whether this holds a value of `field`, rather than being an unknown field.
    #[inline(always)]
    pub fn belongs_to(&self, field: &Field) -> bool {
        self.number == field.number
            && (self.wire_type == field.wire_type || self.wire_type == field.coding.wire_type())
            && (field.label != Label::Map || plain_entry(field, self.value.payload).is_some())
    }

    #[inline(always)]
    pub fn field(&self, info: &MessageInfo) -> Option<&'static Field> {
        let field = info.field_numbered(self.number)?;
        self.belongs_to(field).then_some(field)
    }
}

/// The records of a message, or of the part of it not yet read.
#[derive(Clone)]
pub struct Records<'a>(pub &'a [u8]);

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        let start = self.0;
        if start.is_empty() {
            return None;
        }
        let tag = take_varint(&mut self.0)?;
        let wire_type = tag as u8 & 7;
        let value = take_value(&mut self.0, wire_type)?;
        let whole = start.get(..start.len() - self.0.len())?;
        Some(Record { number: (tag >> 3) as u32, wire_type, value, whole })
    }
}

/// The bits of each number in a packed payload.
#[inline(always)]
pub fn unpack<'a>(field: &'static Field, payload: &'a [u8]) -> Unpacked<'a> {
    Unpacked { field, payload }
}

#[derive(Clone)]
pub struct Unpacked<'a> {
    field: &'static Field,
    payload: &'a [u8],
}

impl Iterator for Unpacked<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        let raw = match self.field.coding {
            _ if self.payload.is_empty() => return None,
            Coding::Fixed32 => u32::from_le_bytes(take_array(&mut self.payload)?).into(),
            Coding::Fixed64 => u64::from_le_bytes(take_array(&mut self.payload)?),
            _ => take_varint(&mut self.payload)?,
        };
        Some(self.field.bits(raw))
    }
}

/// How many numbers a packed payload holds.
#[inline]
pub fn packed_count(field: &Field, payload: &[u8]) -> usize {
    match field.coding {
        Coding::Fixed32 => payload.len() / 4,
        Coding::Fixed64 => payload.len() / 8,
        _ => varint_count(payload),
    }
}

#[inline(always)]
pub fn varint_count(payload: &[u8]) -> usize {
    let (words, rest) = payload.as_chunks();
    // Each byte of the product sums the bytes below it, and the top one sums them all.
    let in_word =
        |&word| ((last_bytes(word) >> 7).wrapping_mul(0x0101_0101_0101_0101) >> 56) as usize;
    words.iter().map(in_word).sum::<usize>() + rest.iter().filter(|&&byte| byte < 0x80).count()
}

/// Whether `data` is just the tag and length of a record with this number and size of payload.
#[inline(always)]
pub fn is_header(mut data: &[u8], number: u32, size: usize) -> bool {
    take_varint(&mut data) == Some((number << 3 | u32::from(LEN)).into())
        && take_varint(&mut data) == Some(size as u64)
        && data.is_empty()
}
