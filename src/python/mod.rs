//! The extension module `xla_prost._native`. `docs/architecture.md` follows a message through it.

mod classes;
mod construct;
mod convert;
mod copy;
mod decode;
mod encode;
mod equal;
mod errors;
mod functions;
mod get;
mod merge;
mod object;
mod packed;
mod record;
#[rustfmt::skip]
mod record_types;
mod reflection;
mod scratch;
mod set;
mod slots;
mod state;
mod unknown;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::functions::{
        clear, clone_from, discard_unknown_fields, has_unknown_fields, packed_preview,
        packed_values, read_json, read_text, set_fields, shallow_copy, unknown_fields, write_json,
        write_text,
    };
    #[pymodule_export]
    use super::reflection::{
        description, enum_names, enum_values, fields, full_name, message_names, new_class,
        python_name, type_aliases,
    };

    #[pymodule_export]
    const DEBUG_BUILD: bool = cfg!(debug_assertions);

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // These cannot be imported later, if their first use is while Python exits.
        module.py().get_type::<super::errors::DecodeError>();
        module.py().get_type::<super::errors::EncodeError>();
        module.add("NativeMessage", super::object::base_class(module.py())?)
    }
}
