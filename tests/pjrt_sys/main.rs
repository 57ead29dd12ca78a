//! Holds the crate to its claim that it shares its types with pjrt-sys.

mod conversions;
mod same_types;
mod through_python;
