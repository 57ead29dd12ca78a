//! Conversions carry what both sides have, and name what they cannot carry.

use pjrt_prost::Message as _;
use pjrt_sys::protos::xla as theirs;
use xla_prost::messages::xla as ours;
use xla_prost::prost::Message as _;
use xla_prost::{Error, FromLossy};

const OLD_DUMP: &[u8] =
    include_bytes!("../data/dumps/jax-0.4.33/module_0001.jit_loops.cpu_after_optimizations.hlo.pb");
const NEW_OPTIONS: &[u8] =
    include_bytes!("../data/dumps/jax-0.12.1/module_0000.jit_loops/compile_options.pb");

fn dropped<T>(result: Result<T, Error>) -> Vec<String> {
    match result {
        Err(Error::WouldDrop(paths)) => paths,
        other => panic!("expected dropped fields, got {:?}", other.err()),
    }
}

/// prost writes maps in any order.
fn sorted(encoding: &[u8]) -> Vec<u8> {
    let mut bytes = encoding.to_vec();
    bytes.sort();
    bytes
}

#[test]
fn a_module_of_pjrt_sys_s_time_converts_both_ways() -> Result<(), Error> {
    let our_module = ours::HloProto::decode(OLD_DUMP).unwrap().hlo_module.unwrap();
    let their_module = theirs::HloProto::decode(OLD_DUMP).unwrap().hlo_module.unwrap();
    assert!(their_module.computations.len() > 5);
    // The module holds a NaN, so it is not `==` to itself.
    let converted = theirs::HloModuleProto::try_from(&our_module)?;
    assert_eq!(sorted(&converted.encode_to_vec()), sorted(&their_module.encode_to_vec()));
    let back = ours::HloModuleProto::try_from(their_module)?;
    assert_eq!(sorted(&back.encode_to_vec()), sorted(&our_module.encode_to_vec()));
    Ok(())
}

#[test]
fn newer_options_are_named_or_left_out() -> Result<(), Error> {
    let options = ours::CompileOptionsProto::decode(NEW_OPTIONS).unwrap();
    let paths = dropped(theirs::CompileOptionsProto::try_from(&options));
    for path in ["allow_in_place_mlir_modification", "executable_build_options.process_count"] {
        assert!(paths.contains(&format!("CompileOptionsProto.{path}")), "{paths:?}");
    }
    let build =
        theirs::CompileOptionsProto::from_lossy(&options)?.executable_build_options.unwrap();
    assert_eq!((build.num_replicas, build.device_ordinal), (1, -1));
    assert_eq!(build.debug_options.unwrap().xla_backend_optimization_level, 3);
    Ok(())
}

#[test]
fn a_flag_set_to_false_cannot_become_an_unset_one() -> Result<(), Error> {
    let flags = |ftz| ours::DebugOptions { xla_gpu_ftz: Some(ftz), ..Default::default() };
    assert!(theirs::DebugOptions::try_from(flags(true))?.xla_gpu_ftz);
    assert_eq!(dropped(theirs::DebugOptions::try_from(flags(false))), ["DebugOptions.xla_gpu_ftz"]);
    Ok(())
}

#[test]
fn numbers_that_xla_has_reused_are_not_misread() -> Result<(), Error> {
    use theirs::debug_options::CommandBufferCmdType::{CustomCall, Fusion};
    let commands = vec![Fusion as i32, CustomCall as i32];
    let flags =
        theirs::DebugOptions { xla_gpu_enable_command_buffer: commands, ..Default::default() };
    let paths = dropped(ours::DebugOptions::try_from(&flags));
    assert_eq!(paths, ["DebugOptions.xla_gpu_enable_command_buffer"]);
    assert_eq!(
        ours::DebugOptions::from_lossy(&flags)?.xla_gpu_enable_command_buffer,
        [Fusion as i32]
    );

    let leaves =
        vec![theirs::OriginalArrayProto { leaf_shape_index: vec![300], ..Default::default() }];
    let original_value = Some(theirs::OriginalValueProto { leaves });
    let instruction = theirs::HloInstructionProto { id: 7, original_value, ..Default::default() };
    let paths = dropped(ours::HloInstructionProto::try_from(&instruction));
    assert_eq!(paths, ["HloInstructionProto.original_value"]);
    let expected = ours::HloInstructionProto { id: 7, ..Default::default() };
    assert_eq!(ours::HloInstructionProto::from_lossy(&instruction)?, expected);
    Ok(())
}

#[test]
fn a_newer_unrolling_is_refused_or_becomes_the_default() -> Result<(), Error> {
    use ours::debug_options::WhileLoopUnrolling as Ours;
    use theirs::debug_options::WhileLoopUnrolling as Theirs;
    assert_eq!(Theirs::try_from(Ours::FullUnroll)?, Theirs::FullUnroll);
    let paths = dropped(Theirs::try_from(Ours::AutoUnroll));
    assert_eq!(paths, ["value 3 of DebugOptions.WhileLoopUnrolling"]);
    assert_eq!(Theirs::from_lossy(&Ours::AutoUnroll)?, Theirs::NoUnroll);
    Ok(())
}
