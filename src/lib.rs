//! XLA's protobuf messages as prost structs.
#![deny(unsafe_code)]

#[rustfmt::skip]
pub mod messages;

#[cfg(feature = "formats")]
mod formats;
#[cfg(feature = "extension-module")]
mod python;
mod schema;
mod wire;
