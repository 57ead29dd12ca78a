//! Writing tags and numbers.

use super::LEN;
use crate::schema::{Coding, Field, Label};

#[inline(always)]
pub fn varint(value: u64, out: &mut Vec<u8>) {
    let mut rest = value;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

#[inline(always)]
pub fn tag(number: u32, wire_type: u8, out: &mut Vec<u8>) {
    varint(u64::from(number) << 3 | u64::from(wire_type), out);
}

/// A number without a tag, as in a packed payload.
#[inline(always)]
pub fn bare_number(field: &Field, bits: u64, out: &mut Vec<u8>) {
    match field.coding {
        Coding::Fixed32 => out.extend_from_slice(&(bits as u32).to_le_bytes()),
        Coding::Fixed64 => out.extend_from_slice(&bits.to_le_bytes()),
        Coding::Zigzag => varint(bits << 1 ^ (bits as i64 >> 63) as u64, out),
        _ => varint(bits, out),
    }
}

#[inline]
pub fn number(field: &Field, bits: u64, out: &mut Vec<u8>) {
    tag(field.number, field.coding.wire_type(), out);
    bare_number(field, bits, out);
}

/// Whether a singular field is written. It goes by bits, so `-0.0` is.
#[inline]
pub fn is_written(field: &Field, is_default: bool) -> bool {
    !is_default || field.label != Label::Implicit
}

#[inline(always)]
pub fn delimited_header(number: u32, length: usize, out: &mut Vec<u8>) {
    tag(number, LEN, out);
    varint(length as u64, out);
}

#[inline(always)]
pub fn delimited(number: u32, payload: &[u8], out: &mut Vec<u8>) {
    delimited_header(number, payload.len(), out);
    out.extend_from_slice(payload);
}

/// A packed field, or nothing if there are no numbers.
#[inline]
pub fn packed(field: &Field, numbers: impl Iterator<Item = u64>, out: &mut Vec<u8>) {
    let before = out.len();
    delimited_header(field.number, 0, out);
    let start = out.len();
    numbers.for_each(|bits| bare_number(field, bits, out));
    match out.len() - start {
        0 => out.truncate(before),
        length @ ..0x80 => out[start - 1] = length as u8,
        length => {
            let mut prefix = Vec::new();
            varint(length as u64, &mut prefix);
            out.splice(start - 1..start, prefix);
        }
    }
}
