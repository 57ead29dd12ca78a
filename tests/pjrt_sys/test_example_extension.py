"""The example extension takes and returns real xla_prost objects, and drives a PJRT plugin."""

from importlib.resources import files

import pjrt_extension
import pytest

import xla_prost as xla
from xla_prost.options import compile_options

UNKNOWN_FIELD = bytes.fromhex("c03e07")


def squares_plus_input():
    vector = xla.ShapeProto(
        element_type=xla.PrimitiveType.F32,
        dimensions=[3],
        is_dynamic_dimension=[False],
        layout=xla.LayoutProto(minor_to_major=[0]),
    )
    steps = [("parameter", []), ("multiply", [1, 1]), ("add", [2, 1])]
    instructions = [
        xla.HloInstructionProto(name=opcode, opcode=opcode, id=id, operand_ids=ids, shape=vector)
        for id, (opcode, ids) in enumerate(steps, 1)
    ]
    signature = xla.ProgramShapeProto(parameters=[vector], parameter_names=["x"], result=vector)
    main = xla.HloComputationProto(
        name="main", id=1, root_id=3, instructions=instructions, program_shape=signature
    )
    return xla.HloModuleProto(
        name="example",
        computations=[main],
        entry_computation_name="main",
        entry_computation_id=1,
        host_program_shape=signature,
    )


def run(options):
    plugin = files("xla_plugins.xla_cpu_pjrt") / "xla_cpu_pjrt.so"
    return pjrt_extension.run(str(plugin), squares_plus_input(), options, [1.0, 2.0, 3.0])


def test_messages_and_enums_come_back_as_the_packages_own():
    config = xla.WhileLoopBackendConfig(known_trip_count=xla.KnownTripCount(n=7))
    result = pjrt_extension.doubled(config)
    assert type(result) is xla.WhileLoopBackendConfig
    assert (result.known_trip_count.n, config.known_trip_count.n) == (14, 7)
    unrolling = xla.WhileLoopUnrolling
    assert pjrt_extension.stronger(unrolling.NO_UNROLL) is unrolling.DOUBLE_BUFFER


def test_a_wrong_type_names_both_types():
    expected = r"expected xla\.WhileLoopBackendConfig, got xla\.FrontendAttributes"
    with pytest.raises(TypeError, match=expected):
        pjrt_extension.doubled(xla.FrontendAttributes())
    with pytest.raises(TypeError, match=r"expected xla\.HloModuleProto, got bytes"):
        pjrt_extension.renamed(b"", "x")
    with pytest.raises(TypeError, match=r"WhileLoopUnrolling, got PrimitiveType"):
        pjrt_extension.stronger(xla.PrimitiveType.PRED)


def test_a_field_that_pjrt_sys_lacks_is_named():
    config = xla.WhileLoopBackendConfig.from_json('{"known_init_step": {"step": 1}}')
    with pytest.raises(ValueError, match=r"would drop WhileLoopBackendConfig\.known_init_step"):
        pjrt_extension.doubled(config)


def test_the_lossless_variant_keeps_unknown_fields():
    module = squares_plus_input()
    module.merge(UNKNOWN_FIELD)
    module.computations[0].instructions[1].merge(UNKNOWN_FIELD)
    result = pjrt_extension.renamed(module, "other")
    module.name = "other"
    assert result == module
    assert result.computations[0].instructions[1].unknown_fields() == UNKNOWN_FIELD


def test_the_plugin_runs_a_program_and_obeys_options_built_in_python(tmp_path):
    unrolling = xla.WhileLoopUnrolling.FULL_UNROLL
    options = compile_options(
        xla_dump_to=str(tmp_path),
        xla_dump_hlo_as_proto=True,
        xla_gpu_enable_while_loop_unrolling=unrolling,
    )
    assert run(options) == [2.0, 6.0, 12.0]
    dump = next(tmp_path.glob("*before_optimizations.hlo.pb"))
    assert xla.load_module(dump).name == "example"
