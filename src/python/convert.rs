//! Single values between Python and the wire, with the checks that assignment and encoding share.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString};

use super::classes::{enum_class, is_member};
use super::object::{
    Encoded, Message, Object, buffer_of, copy_buffer, is_buffer, large_unsigned, new_bytes,
    new_text, small_int,
};
use super::record::Scalar;
use super::state::State;
use crate::schema::{ENUMS, Field, Kind, MESSAGES, suggest};
use crate::wire::{Cause, MAX_SIZE, Value, abridge};

/// Why a value does not fit a field.
pub enum Refusal {
    WrongType(String),
    WrongValue(String),
    /// The value's own Python code failed.
    Raised(PyErr),
}

pub type Checked<T> = Result<T, Box<Refusal>>;

impl From<PyErr> for Box<Refusal> {
    fn from(error: PyErr) -> Self {
        Box::new(Refusal::Raised(error))
    }
}

impl From<Cause> for Box<Refusal> {
    fn from(cause: Cause) -> Self {
        wrong_value(cause.to_string())
    }
}

impl Refusal {
    /// The exception for assigning the value to `place`.
    #[cold]
    pub fn at(self, place: &str) -> PyErr {
        match self {
            Self::WrongType(reason) => PyTypeError::new_err(format!("{place}: {reason}")),
            Self::WrongValue(reason) => PyValueError::new_err(format!("{place}: {reason}")),
            Self::Raised(error) => error,
        }
    }
}

#[cold]
pub fn wrong_type(expected: &str, object: &Object<'_>) -> Box<Refusal> {
    let found = object.get_type().qualname().map(|name| name.to_string()).unwrap_or_default();
    Box::new(Refusal::WrongType(format!("expected {expected}, got {}", abridge(&found))))
}

#[cold]
fn wrong_value(reason: String) -> Box<Refusal> {
    Box::new(Refusal::WrongValue(reason))
}

/// A value for an error message. It may be a huge integer, whose `repr` raises.
pub fn shown(object: &Object<'_>) -> String {
    object.repr().map_or_else(|_| "the value".to_owned(), |text| abridge(&text.to_string()))
}

#[cold]
fn out_of_range(kind: Kind, object: &Object<'_>) -> Box<Refusal> {
    wrong_value(format!("{} is out of range for {}", shown(object), kind.name()))
}

/// Sorts an error from Python's own conversion of `object`.
#[cold]
fn failed(error: PyErr, kind: Kind, expected: &str, object: &Object<'_>) -> Box<Refusal> {
    match object.py() {
        py if error.is_instance_of::<PyTypeError>(py) => wrong_type(expected, object),
        py if error.is_instance_of::<PyOverflowError>(py) => out_of_range(kind, object),
        _ => error.into(),
    }
}

/// The bits of a valid value of the very type that reading gives. This runs no Python code.
#[inline(always)]
pub fn plain_number(kind: Kind, object: &Object<'_>) -> Option<u64> {
    let value = match kind {
        Kind::Bool => return Some(object.cast_exact::<PyBool>().ok()?.is_true().into()),
        Kind::F32 | Kind::F64 => {
            return float_bits(kind, object.cast_exact::<PyFloat>().ok()?.value());
        }
        Kind::Text | Kind::Bytes | Kind::Message(_) => return None,
        Kind::Enum(id) if is_member(id, object) => object.cast::<PyInt>().ok()?,
        _ => object.cast_exact::<PyInt>().ok()?,
    };
    let bits = match small_int(value) {
        Some(small) => small,
        None if kind == Kind::U64 => return large_unsigned(value),
        None => return None,
    };
    let fits = match kind {
        Kind::I64 => true,
        Kind::U64 => bits >= 0,
        Kind::U32 => u32::try_from(bits).is_ok(),
        _ => i32::try_from(bits).is_ok(),
    };
    fits.then_some(bits as u64)
}

/// The bits of a number, bool or enum value.
#[inline(always)]
pub fn number(kind: Kind, object: &Object<'_>) -> Checked<u64> {
    plain_number(kind, object).map_or_else(|| other_number(kind, object), Ok)
}

#[inline(never)]
fn other_number(kind: Kind, object: &Object<'_>) -> Checked<u64> {
    match kind {
        Kind::Bool => {
            object.extract::<bool>().map(u64::from).map_err(|_| wrong_type("bool", object))
        }
        Kind::F32 | Kind::F64 => float(kind, object),
        _ => other_integer(kind, object),
    }
}

fn other_integer(kind: Kind, object: &Object<'_>) -> Checked<u64> {
    let mut expected = "int";
    if let Kind::Enum(id) = kind {
        let (py, info) = (object.py(), &ENUMS[id as usize]);
        expected = info.short_name();
        if object.get_type_ptr() == enum_class(py, id)?.class.as_ptr().cast() {
            return Ok(object.extract::<i32>()? as u64);
        }
        if object.is_instance(&py.import("enum")?.getattr("Enum")?)? {
            return Err(wrong_type(expected, object));
        }
        if let Ok(name) = object.cast::<PyString>() {
            let name = name.to_string_lossy();
            return info.number_of(&name).map(|number| number as u64).ok_or_else(|| {
                let hint = suggest(&name, info.names());
                wrong_value(format!("{} is not a proto name of {expected}{hint}", shown(object)))
            });
        }
    }
    if object.is_exact_instance_of::<PyBool>() {
        return Err(wrong_type(expected, object));
    }
    let value = match kind {
        Kind::U64 => object.extract::<u64>().map(i128::from),
        _ => object.extract::<i64>().map(i128::from),
    };
    let value = value.map_err(|error| failed(error, kind, expected, object))?;
    if kind.range().contains(&value) { Ok(value as u64) } else { Err(out_of_range(kind, object)) }
}

fn float(kind: Kind, object: &Object<'_>) -> Checked<u64> {
    let plain = object.is_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>();
    if !plain && (object.is_exact_instance_of::<PyBool>() || is_complex(object)?) {
        return Err(wrong_type("float", object));
    }
    let wide: f64 = object.extract().map_err(|error| failed(error, kind, "float", object))?;
    float_bits(kind, wide).ok_or_else(|| out_of_range(kind, object))
}

#[inline]
fn float_bits(kind: Kind, wide: f64) -> Option<u64> {
    match (kind, narrow(wide)) {
        (Kind::F64, _) => Some(wide.to_bits()),
        (_, narrow) if narrow.is_infinite() && wide.is_finite() => None,
        (_, narrow) => Some(narrow.to_bits().into()),
    }
}

/// numpy's complex numbers convert to a float by dropping their imaginary part.
fn is_complex(object: &Object<'_>) -> PyResult<bool> {
    let numbers = object.py().import("numbers")?;
    Ok(object.is_instance(&numbers.getattr("Complex")?)?
        && !object.is_instance(&numbers.getattr("Real")?)?)
}

// A cast would make a signalling NaN quiet, so NaNs are converted bit by bit.
const F32_FRACTION: u32 = (1 << 23) - 1;

#[inline]
fn widen(value: f32) -> f64 {
    if !value.is_nan() {
        return value.into();
    }
    let (sign, fraction) = (value.to_bits() >> 31, value.to_bits() & F32_FRACTION);
    f64::from_bits(u64::from(sign) << 63 | 0x7ff << 52 | u64::from(fraction) << 29)
}

#[inline]
fn narrow(value: f64) -> f32 {
    let (sign, fraction) = (value.to_bits() >> 63, (value.to_bits() >> 29) as u32 & F32_FRACTION);
    if !value.is_nan() || fraction == 0 {
        return value as f32;
    }
    f32::from_bits((sign as u32) << 31 | 0xff << 23 | fraction)
}

#[inline]
pub fn text<'a>(object: &'a Object<'_>) -> Checked<&'a str> {
    let text = match object.cast_exact::<PyString>() {
        Ok(text) => text,
        Err(_) => object.cast::<PyString>().map_err(|_| wrong_type("str", object))?,
    };
    text.to_str().map_err(|_| wrong_value("a str with a lone surrogate is not valid UTF-8".into()))
}

/// Any bytes-like object as a `bytes`, copied unless it is one.
#[inline(always)]
pub fn bytes<'py>(object: &Object<'py>) -> Checked<Bound<'py, PyBytes>> {
    object.cast_exact::<PyBytes>().map_or_else(|_| copied_bytes(object), |bytes| Ok(bytes.clone()))
}

fn copied_bytes<'py>(object: &Object<'py>) -> Checked<Bound<'py, PyBytes>> {
    let refused = || wrong_type("a bytes-like object", object);
    // numpy offers buffers of text and of pointers too.
    if !is_buffer(object) || object.is_instance_of::<PyString>() {
        return Err(refused());
    }
    match buffer_of(object) {
        Some(buffer) if buffer.format().to_bytes().ends_with(b"O") => Err(refused()),
        Some(buffer) if buffer.len_bytes() > MAX_SIZE => Err(Cause::TooLarge.into()),
        _ => copy_buffer(object).map_err(|error| match object.py() {
            py if error.is_instance_of::<PyValueError>(py) => {
                let reason = format!("cannot take its bytes: {}", error.value(py));
                Box::new(Refusal::WrongType(reason))
            }
            _ => error.into(),
        }),
    }
}

#[inline]
pub fn message<'a, 'py>(id: u16, object: &'a Object<'py>) -> Checked<&'a Message<'py>> {
    let info = &MESSAGES[id as usize];
    Message::cast_as(object, info).ok_or_else(|| wrong_type(info.short_name(), object))
}

/// The object that a field of this kind holds when given `object`.
#[inline]
pub fn normalised<'py>(kind: Kind, object: &Object<'py>) -> Checked<Object<'py>> {
    let py = object.py();
    Ok(match kind {
        Kind::Message(id) => message(id, object)?.object().clone(),
        Kind::Bytes => bytes(object)?.into_any(),
        Kind::Text => match text(object)? {
            _ if object.is_exact_instance_of::<PyString>() => object.clone(),
            text => new_text(py, text.as_bytes())?,
        },
        Kind::I32 | Kind::I64 | Kind::U32 | Kind::U64 if object.is_exact_instance_of::<PyInt>() => {
            number(kind, object).map(|_| object.clone())?
        }
        _ => scalar_object(py, kind, Scalar::number(number(kind, object)?))?,
    })
}

/// Runs Python code only for an enum.
#[inline(always)]
pub fn scalar_object<'py>(py: Python<'py>, kind: Kind, value: Scalar<'_>) -> PyResult<Object<'py>> {
    let bits = value.bits;
    Ok(match kind {
        Kind::I32 | Kind::I64 | Kind::U32 => (bits as i64).into_pyobject(py)?.into_any(),
        Kind::U64 => bits.into_pyobject(py)?.into_any(),
        Kind::Bool => PyBool::new(py, bits != 0).to_owned().into_any(),
        Kind::F32 => PyFloat::new(py, widen(f32::from_bits(bits as u32))).into_any(),
        Kind::F64 => PyFloat::new(py, f64::from_bits(bits)).into_any(),
        Kind::Enum(id) => enum_class(py, id)?.member(py, bits as i32)?,
        Kind::Text => new_text(py, value.bytes)?,
        Kind::Bytes | Kind::Message(_) => new_bytes(py, value.bytes)?.into_any(),
    })
}

/// The object for a value of `field` that lies in `source`.
#[inline(always)]
pub fn value_object<'py>(
    source: &Encoded<'py>,
    field: &Field,
    value: Value<'_>,
) -> PyResult<Object<'py>> {
    match field.message() {
        Some(info) => Message::new(source.py(), info, State::of(source.part(value.payload)))
            .map(Message::into_object),
        None => scalar_object(source.py(), field.kind, Scalar::of(field, value)),
    }
}
