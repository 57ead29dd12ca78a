//! An extension, compiled apart from `xla_prost`, whose callers pass and get its messages.

mod plugin;

use pyo3::prelude::*;

#[pymodule]
mod pjrt_extension {

    use pjrt_sys::protos::xla as pjrt_xla;
    use prost::Message;
    use pyo3::exceptions::PyRuntimeError;
    use pyo3::prelude::*;
    use xla_prost::Lossless;
    use xla_prost::messages::xla::debug_options::WhileLoopUnrolling;
    use xla_prost::messages::xla::{CompileOptionsProto, HloModuleProto, WhileLoopBackendConfig};

    /// The config of a loop that runs twice as often, worked out on pjrt-sys's struct.
    #[pyfunction]
    fn doubled(config: WhileLoopBackendConfig) -> PyResult<WhileLoopBackendConfig> {
        let mut config = pjrt_xla::WhileLoopBackendConfig::try_from(config)?;
        if let Some(count) = &mut config.known_trip_count {
            count.n = count.n.saturating_mul(2);
        }
        Ok(config.try_into()?)
    }

    /// The next stronger unrolling.
    #[pyfunction]
    fn stronger(unrolling: WhileLoopUnrolling) -> WhileLoopUnrolling {
        match unrolling {
            WhileLoopUnrolling::NoUnroll => WhileLoopUnrolling::DoubleBuffer,
            _ => WhileLoopUnrolling::FullUnroll,
        }
    }

    /// The module under another name, with any fields from a newer XLA intact.
    #[pyfunction]
    fn renamed(mut module: Lossless<HloModuleProto>, name: String) -> Lossless<HloModuleProto> {
        module.name = name;
        module
    }

    /// Compiles a module from one f32 vector to another on a PJRT plugin, and runs it.
    #[pyfunction]
    fn run(
        plugin: String,
        module: Lossless<HloModuleProto>,
        options: CompileOptionsProto,
        input: Vec<f32>,
    ) -> PyResult<Vec<f32>> {
        let options = pjrt_xla::CompileOptionsProto::try_from(options)?.encode_to_vec();
        // SAFETY: the caller answers for the plugin and the module's signature.
        unsafe { crate::plugin::run(&plugin, &module.encode_to_vec()?, &options, &input) }
            .map_err(PyRuntimeError::new_err)
    }
}
