//! Whether two messages have the same canonical encoding, found without producing it.

use super::{Value, find, set_fields, sorted_entries, unknown, unpack, values};
use crate::schema::{Field, MessageInfo};

#[inline]
pub fn equal(info: &'static MessageInfo, a: &[u8], b: &[u8]) -> bool {
    a == b || equal_by_field(info, a, b)
}

fn equal_by_field(info: &'static MessageInfo, a: &[u8], b: &[u8]) -> bool {
    let same_field = |(field, a): (&'static Field, &[u8]), (other, b): (&Field, &[u8])| {
        field.index == other.index && equal_field(field, a, b)
    };
    pairwise(set_fields(info, a), set_fields(info, b), same_field)
        && unknown(info, a).eq(unknown(info, b))
}

/// Compares one field, given a slice of each message that spans its records.
pub fn equal_field(field: &'static Field, a: &[u8], b: &[u8]) -> bool {
    if let Some((key, value)) = field.entry() {
        return pairwise(sorted_entries(a, field), sorted_entries(b, field), |a, b| {
            equal_value(key, a.0, b.0) && equal_value(value, a.1, b.1)
        });
    }
    if field.is_packed() {
        let [a, b] = [a, b].map(|run| find(run, field).unwrap_or_default().payload);
        return a == b || unpack(field, a).eq(unpack(field, b));
    }
    pairwise(values(a, field), values(b, field), |a, b| equal_value(field, a, b))
}

fn equal_value(field: &Field, a: Value<'_>, b: Value<'_>) -> bool {
    match field.message() {
        Some(child) => equal(child, a.payload, b.payload),
        None => a.key(field) == b.key(field),
    }
}

fn pairwise<T>(
    a: impl IntoIterator<Item = T>,
    b: impl IntoIterator<Item = T>,
    same: impl Fn(T, T) -> bool,
) -> bool {
    let mut b = b.into_iter();
    a.into_iter().all(|a| b.next().is_some_and(|b| same(a, b))) && b.next().is_none()
}
