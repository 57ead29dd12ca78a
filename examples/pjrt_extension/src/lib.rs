//! An extension, compiled apart from `xla_prost`, whose callers pass and get its messages.

use pyo3::prelude::*;

#[pymodule]
mod pjrt_extension {
    use pjrt::{Client, CompileOptions, HostBuffer, Program, ProgramFormat};
    use pjrt_sys::protos::xla as pjrt_xla;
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
        let program = Program::new(ProgramFormat::HLO, module.encode_to_vec()?);
        let mut pjrt_options = CompileOptions::new();
        *pjrt_options.proto_mut() = options.try_into()?;
        match execute(plugin, &program, pjrt_options, input) {
            Ok(HostBuffer::F32(output)) => Ok(output.data().to_vec()),
            Ok(_) => Err(PyRuntimeError::new_err("the result is not an f32 array")),
            Err(error) => Err(PyRuntimeError::new_err(error.to_string())),
        }
    }

    fn execute(
        plugin: String,
        program: &Program,
        options: CompileOptions,
        input: Vec<f32>,
    ) -> pjrt::Result<HostBuffer> {
        let client = Client::builder(&pjrt::plugin(plugin).load()?).build()?;
        let executable = client.compile(program, options)?;
        let input = HostBuffer::builder().data(input).build().copy_to_sync(&client)?;
        executable.execution(input).run_sync()?[0][0].copy_to_host_sync()
    }
}
