//! What a Python message holds: one level of the message, in up to three layers.
//!
//! A field's value is in its slot if it has one; else in the prost struct if it was written there;
//! else in the bytes that the message was decoded from.

use smallvec::SmallVec;

use super::object::{Address, Encoded, Hidden, Object};
use super::record::{Cell, Record, Scalar};
use super::record_types::new_record;
use crate::schema::{Field, MessageInfo};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Made from the decoded bytes, which still stand for it unless it was changed in place.
    Read,
    Assigned,
    /// Assigned from an array. The value is the packed payload, until it is read as a list.
    Packed,
}

/// A field's Python object: a sub-message, list or dict, or a scalar that is not in the struct.
#[derive(Clone)]
pub struct Slot<'py> {
    pub value: Object<'py>,
    pub index: u16,
    pub origin: Origin,
    pub hidden: Hidden,
}

impl Drop for Slot<'_> {
    #[inline]
    fn drop(&mut self) {
        self.hidden.release(&self.value);
    }
}

/// The index of the slot that holds merged unknown fields, as a list of `bytes`. It sorts last.
pub const UNKNOWN_SLOT: u16 = u16::MAX;

/// In order of index. A walk reads about three objects from an instruction.
pub type Slots<'py> = SmallVec<[Slot<'py>; 3]>;

#[derive(Default)]
pub struct State<'py> {
    pub decoded: Option<Encoded<'py>>,
    pub record: Option<Box<dyn Record>>,
    /// A bit for each field, by index, whose value is in `record`.
    pub written: u64,
    pub slots: Slots<'py>,
    /// A bit for each field, by index modulo 64, that may be written or have a slot.
    pub touched: u64,
}

impl<'py> State<'py> {
    #[inline]
    pub fn of(decoded: Encoded<'py>) -> Self {
        Self { decoded: Some(decoded), ..Self::default() }
    }

    /// The decoded bytes, or none.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.decoded.as_ref().map_or(&[], Encoded::bytes)
    }

    /// Whether the decoded bytes are all there is.
    #[inline]
    pub fn is_untouched(&self) -> bool {
        self.written == 0 && self.slots.is_empty()
    }

    /// Whether the field is surely in the decoded bytes alone. False settles nothing.
    #[inline(always)]
    pub fn is_pristine(&self, field: &Field) -> bool {
        self.touched >> (field.index % 64) & 1 == 0
    }

    #[inline]
    pub fn is_blank(&self) -> bool {
        self.is_untouched() && self.bytes().is_empty()
    }

    /// Returns the old state, to be dropped once unlocked.
    pub fn replace(&mut self, new: Self) -> Self {
        std::mem::replace(self, new)
    }

    #[inline(always)]
    fn position(&self, index: u16) -> Result<usize, usize> {
        if self.slots.len() > 8 {
            return self.slots.binary_search_by_key(&index, |slot| slot.index);
        }
        match self.slots.iter().enumerate().find(|(_, slot)| slot.index >= index) {
            Some((at, slot)) if slot.index == index => Ok(at),
            Some((at, _)) => Err(at),
            None => Err(self.slots.len()),
        }
    }

    #[inline(always)]
    pub fn slot(&self, index: u16) -> Option<&Slot<'py>> {
        self.slots.get(self.position(index).ok()?)
    }

    /// Returns the old slot, to be dropped once unlocked.
    #[inline(always)]
    pub fn put(&mut self, index: u16, value: Object<'py>, origin: Origin) -> Option<Slot<'py>> {
        let slot = Slot { value, index, origin, hidden: Hidden::default() };
        match self.position(index) {
            Ok(at) => Some(std::mem::replace(&mut self.slots[at], slot)),
            Err(at) => {
                self.insert(at, slot);
                None
            }
        }
    }

    /// Keeps what was made from the decoded bytes at `address`, unless the field has changed since.
    #[inline(always)]
    pub fn keep(
        &mut self,
        field: &Field,
        address: Option<Address>,
        value: &Object<'py>,
        defers: bool,
    ) -> bool {
        let at = match self.slots.last() {
            Some(last) if last.index >= field.index => self.position(field.index).err(),
            _ => Some(self.slots.len()),
        };
        let is_current = self.decoded.as_ref().map(Encoded::address) == address;
        let Some(at) = at.filter(|_| is_current && !self.is_written(field)) else { return false };
        let hidden = if defers { Hidden::hide(value) } else { Hidden::default() };
        let slot = Slot { value: value.clone(), index: field.index, origin: Origin::Read, hidden };
        self.insert(at, slot);
        true
    }

    #[inline(always)]
    fn insert(&mut self, at: usize, slot: Slot<'py>) {
        self.touched |= 1 << (slot.index % 64);
        if at == self.slots.len() { self.slots.push(slot) } else { self.slots.insert(at, slot) }
    }

    /// Returns the old slot, to be dropped once unlocked.
    #[inline]
    pub fn remove(&mut self, index: u16) -> Option<Slot<'py>> {
        self.position(index).ok().map(|at| self.slots.remove(at))
    }

    #[inline(always)]
    pub fn is_written(&self, field: &Field) -> bool {
        field.in_struct && self.written >> field.index & 1 != 0
    }

    /// The struct's field, if it holds the value.
    #[inline(always)]
    pub fn written_cell(&mut self, field: &Field) -> Option<&mut dyn Cell> {
        if self.is_written(field) { self.record.as_mut()?.cell_mut(field.index) } else { None }
    }

    /// The struct's field, which holds the value from now on.
    #[inline(always)]
    pub fn cell_to_write(&mut self, info: &MessageInfo, field: &Field) -> Option<&mut dyn Cell> {
        if self.record.is_none() {
            self.record = new_record(info.id);
        }
        self.written |= 1 << field.index;
        self.touched |= 1 << field.index;
        self.record.as_mut()?.cell_mut(field.index)
    }

    /// Empties the struct's field, for a value that moves to a slot.
    #[inline]
    pub fn unwrite(&mut self, field: &Field) {
        if let Some(cell) = self.written_cell(field) {
            cell.reset();
            self.written &= !(1 << field.index);
        }
    }

    /// A singular scalar that has no slot.
    #[inline(always)]
    pub fn scalar(&mut self, field: &'static Field) -> Option<Scalar<'_>> {
        if self.is_written(field) {
            return self.written_cell(field)?.get();
        }
        self.decoded.as_mut()?.find(field, field.wire_type).map(|value| Scalar::of(field, value))
    }
}
