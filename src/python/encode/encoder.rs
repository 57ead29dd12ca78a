//! The walk that lays out a message's encoding: changed fields are written among copies of the
//! decoded bytes, in order of number.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::fault::{Fault, Outcome};
use super::unchanged::slot_unchanged;
use super::untouched;
use crate::python::convert::{self, shown, wrong_type};
use crate::python::object::{
    Encoded, Message, Object, dict_items, hold_still, list_items, reference_count,
};
use crate::python::record::indices;
use crate::python::scratch;
use crate::python::state::{Origin, Slot, UNKNOWN_SLOT};
use crate::schema::{Field, Kind, Label, MessageInfo};
use crate::wire::{self, Cause, MAX_DEPTH, Plan, Position, Records, Span, write};

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// An unchanged message gives its input, even if that was irregular.
    AsWritten,
    Regular,
}

/// A message that stands in several places, and how it was encoded in the first.
struct Shared<'py> {
    _keep_address: Message<'py>,
    span: Span,
    height: u8,
}

pub struct Encoder<'py> {
    pub plan: Plan<Encoded<'py>>,
    /// No less than the deepest level of nesting so far.
    pub deepest: u8,
    pub irregular: bool,
    spelling: Spelling,
    /// By address. Without it, a chain of doubled children would take exponential time to refuse.
    shared: BTreeMap<usize, Shared<'py>>,
}

impl<'py> Encoder<'py> {
    /// Lays out `message`, and hands the result to `finish`.
    #[inline]
    pub fn run<R>(
        message: &Message<'py>,
        spelling: Spelling,
        finish: impl FnOnce(&Self) -> R,
    ) -> PyResult<R> {
        let plan = Plan::new(scratch::borrow());
        let mut encoder =
            Self { plan, deepest: 0, irregular: false, spelling, shared: BTreeMap::new() };
        let outcome = encoder.message(message, 0).and_then(|()| Ok(encoder.plan.check_size()?));
        outcome.map_err(|fault| fault.in_message(message).into_error(message.info()))?;
        let result = finish(&encoder);
        scratch::give_back(encoder.plan.bytes);
        Ok(result)
    }

    fn message(&mut self, message: &Message<'py>, depth: u8) -> Outcome {
        let info = message.info();
        let start = self.plan.bytes.len();
        // One consistent view: the struct is encoded at once, and the rest is held.
        let mut slots = SmallVec::<[Slot<'py>; 8]>::new();
        let (decoded, written) = message.with(|state| {
            if let Some(record) = &state.record {
                record.encode(info, state.written, &mut self.plan.bytes);
            }
            state.slots.iter().for_each(|slot| slots.push(slot.clone()));
            (state.decoded.clone(), state.written)
        });
        if decoded.is_none() && slots.is_empty() {
            return Ok(());
        }
        let bytes = decoded.as_ref().map_or(&[][..], Encoded::bytes);
        if slots.iter().any(|slot| slot.origin == Origin::Read) {
            hold_still(message.py(), |still| {
                slots.retain(|slot| !slot_unchanged(still, info, slot, bytes))
            });
        }
        if slots.is_empty() && written == 0 {
            return decoded.map_or(Ok(()), |decoded| self.unchanged(info, decoded, depth));
        }

        let mut from_struct = SmallVec::<[u8; 128]>::new();
        if written != 0 {
            from_struct.extend_from_slice(&self.plan.bytes[start..]);
        }
        self.plan.bytes.truncate(start);
        let mut from_struct = Records(&from_struct).peekable();
        let mut rest = bytes;
        let mut written = indices(written).peekable();
        let mut slots = slots.iter().peekable();
        loop {
            let next_slot = slots.peek().map_or(UNKNOWN_SLOT, |slot| slot.index);
            let index = written.next_if(|&index| index < next_slot).unwrap_or(next_slot);
            let Some(field) = info.fields.get(index as usize) else { break };
            if let Some(decoded) = &decoded {
                self.copy_around(info, decoded, &mut rest, field, depth)?;
            }
            if let Some(slot) = slots.next_if(|slot| slot.index == index) {
                self.slot(field, slot, depth)?;
            } else if let Some(record) = from_struct.next_if(|record| record.number == field.number)
            {
                self.plan.bytes.extend_from_slice(record.whole);
            }
        }
        if let Some(decoded) = &decoded {
            self.copy(info, decoded, rest, depth)?;
        }
        slots.try_for_each(|slot| self.merged_unknown(info, &slot.value, depth))
    }

    fn unchanged(&mut self, info: &MessageInfo, decoded: Encoded<'py>, depth: u8) -> Outcome {
        if decoded.is_respelled()
            && self.spelling == Spelling::AsWritten
            && let Some(mut original) = decoded.original()
        {
            self.irregular = true;
            original.height = decoded.height;
            return self.copy(info, &original, original.bytes(), depth);
        }
        self.copy(info, &decoded, decoded.bytes(), depth)
    }

    /// Copies whole `records` that lie in `source`, if they stay within the limit on nesting.
    #[inline(always)]
    fn copy(
        &mut self,
        info: &MessageInfo,
        source: &Encoded<'py>,
        records: &[u8],
        depth: u8,
    ) -> Outcome {
        if records.is_empty() {
            return Ok(());
        }
        let levels = MAX_DEPTH - depth;
        let height = match source.height {
            bound if bound <= levels => bound,
            _ => exact_height(info, records, levels)?,
        };
        self.deepest = self.deepest.max(depth + height);
        self.plan.append(records, || source.part(records));
        Ok(())
    }

    /// Copies from `rest` what goes before `field`, and leaves out the field's old records.
    #[inline]
    fn copy_around(
        &mut self,
        info: &MessageInfo,
        source: &Encoded<'py>,
        rest: &mut &[u8],
        field: &Field,
        depth: u8,
    ) -> Outcome {
        let after = wire::skip_to(rest, field.number);
        let mut pending = rest.len() - after.len();
        for record in Records(after).take_while(|record| record.number <= field.number) {
            if record.belongs_to(field) {
                self.copy(info, source, &rest[..pending], depth)?;
                *rest = &rest[pending + record.whole.len()..];
                pending = 0;
            } else {
                pending += record.whole.len();
            }
        }
        self.copy(info, source, &rest[..pending], depth)?;
        *rest = &rest[pending..];
        Ok(())
    }

    fn merged_unknown(&mut self, info: &MessageInfo, chunks: &Object<'py>, depth: u8) -> Outcome {
        for chunk in list_items(as_list(chunks)?) {
            let mut chunk = Encoded::of_bytes(convert::bytes(&chunk)?)?;
            chunk.height = u8::MAX;
            self.copy(info, &chunk, chunk.bytes(), depth)?;
        }
        Ok(())
    }

    #[inline]
    fn slot(&mut self, field: &'static Field, slot: &Slot<'py>, depth: u8) -> Outcome {
        let value = &slot.value;
        let outcome = match field.label {
            _ if slot.origin == Origin::Packed => self.bytes(field, value),
            Label::Repeated => return self.list(field, as_list(value)?, depth),
            Label::Map => return self.map(field, value, depth),
            Label::Optional if value.is_none() => Ok(()),
            label => self.value(field, value, label == Label::Optional, depth),
        };
        outcome.map_err(|fault| fault.in_field(field.name, Position::Whole))
    }

    fn list(&mut self, field: &'static Field, list: &Bound<'py, PyList>, depth: u8) -> Outcome {
        let mut items = list_items(list).enumerate();
        let at =
            |index| move |fault: Box<Fault>| fault.in_field(field.name, Position::Index(index));
        if !field.is_packed() {
            return items
                .try_for_each(|(i, item)| self.value(field, &item, true, depth).map_err(at(i)));
        }
        let mut outcome = Ok(());
        let numbers = items.map_while(|(index, item)| {
            let number = convert::number(field.kind, &item);
            number.map_err(|refusal| outcome = Err(at(index)(refusal.into()))).ok()
        });
        write::packed(field, numbers, &mut self.plan.bytes);
        outcome
    }

    fn map(&mut self, field: &'static Field, dict: &Object<'py>, depth: u8) -> Outcome {
        let dict = dict.cast_exact::<PyDict>().map_err(|_| wrong_type("dict", dict))?;
        let Some((key_field, value_field)) = field.entry() else { return Ok(()) };
        for [key, value] in dict_items(dict) {
            let mut entry = || -> Outcome {
                let inner = self.descend(depth)?;
                let start = self.plan.open(field.number);
                self.value(key_field, &key, true, inner)?;
                self.value(value_field, &value, true, inner)?;
                Ok(self.plan.close(start).map(drop)?)
            };
            entry().map_err(|fault| fault.in_field(field.name, Position::Key(shown(&key))))?;
        }
        Ok(())
    }

    /// Writes one record, unless the value is the default and not `always` wanted.
    #[inline(always)]
    fn value(&mut self, field: &Field, value: &Object<'py>, always: bool, depth: u8) -> Outcome {
        match field.kind {
            Kind::Message(id) => return self.child(field, convert::message(id, value)?, depth),
            Kind::Text => match convert::text(value)?.as_bytes() {
                [] if !always => {}
                short if short.len() < Plan::<Encoded<'_>>::NOTE_FROM => {
                    write::delimited(field.number, short, &mut self.plan.bytes)
                }
                _ => {
                    let text = value.cast::<PyString>().map_err(|_| wrong_type("str", value))?;
                    self.payload(field, Encoded::of_text(text)?)?;
                }
            },
            Kind::Bytes if !always && value.is_empty().unwrap_or(false) => {}
            Kind::Bytes => self.bytes(field, value)?,
            kind => match convert::number(kind, value)? {
                0 if !always => {}
                bits => write::number(field, bits, &mut self.plan.bytes),
            },
        }
        Ok(self.plan.check_size()?)
    }

    fn bytes(&mut self, field: &Field, value: &Object<'py>) -> Outcome {
        self.payload(field, Encoded::of_bytes(convert::bytes(value)?)?)
    }

    fn payload(&mut self, field: &Field, payload: Encoded<'py>) -> Outcome {
        write::delimited_header(field.number, payload.bytes().len(), &mut self.plan.bytes);
        self.plan.append(payload.bytes(), || payload.clone());
        Ok(self.plan.check_size()?)
    }

    #[inline]
    fn descend(&mut self, depth: u8) -> Outcome<u8> {
        if depth >= MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.deepest = self.deepest.max(depth + 1);
        Ok(depth + 1)
    }

    fn child(&mut self, field: &Field, child: &Message<'py>, depth: u8) -> Outcome {
        // Its parent and this walk hold one reference each.
        let address = (reference_count(child.object()) > 2).then(|| child.object().as_ptr().addr());
        let outer_deepest = std::mem::take(&mut self.deepest);
        let inner = self.descend(depth).map_err(|fault| fault.in_message(child))?;
        let start = self.plan.open(field.number);
        match address.and_then(|address| self.shared.get(&address)) {
            Some(shared) if shared.height <= MAX_DEPTH - inner => {
                self.deepest = inner + shared.height;
                self.plan.repeat(&shared.span);
            }
            _ => match untouched(child) {
                Some(decoded) => self.unchanged(child.info(), decoded, inner),
                None => self.message(child, inner),
            }
            .map_err(|fault| fault.in_message(child))?,
        }
        let span = self.plan.close(start)?;
        if let Some(address) = address.filter(|_| span.len >= Plan::<Encoded<'_>>::NOTE_FROM) {
            let height = self.deepest - inner;
            let shared = || Shared { _keep_address: child.clone(), span, height };
            self.shared.entry(address).or_insert_with(shared).height = height;
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(())
    }
}

fn as_list<'a, 'py>(value: &'a Object<'py>) -> Outcome<&'a Bound<'py, PyList>> {
    Ok(value.cast_exact().map_err(|_| wrong_type("list", value))?)
}

#[cold]
fn exact_height(info: &MessageInfo, records: &[u8], levels: u8) -> Outcome<u8> {
    Ok(wire::validate_within(info, records, levels).map_err(|error| error.cause)?.height)
}
