"""A real JAX module, edited in place through the plain classes, prints and runs as edited."""

import jax
import numpy as np
from jax.extend import backend, mlir
from jaxlib import xla_client

from xla_prost import FrontendAttributes, HloModuleProto, ParameterReplication


def printed(data):
    return xla_client.XlaComputation(data).as_hlo_text()


def computed(data, *arguments):
    client = backend.get_backend()
    executable = client.compile_and_load(
        mlir.hlo_to_stablehlo(data),
        xla_client.DeviceList(tuple(client.devices()[:1])),
        backend.get_compile_options(1, 1),
    )
    (result,) = executable.execute([jax.device_put(each) for each in arguments])
    return result.tolist()


def test_xla_prints_the_edits_and_computes_the_new_result():
    x = np.arange(4, dtype=np.float32)
    lowered = jax.jit(lambda x: x * 3 + 1).lower(x)
    original = lowered.compiler_ir("hlo").as_serialized_hlo_module_proto()
    module = HloModuleProto.decode(original)
    instructions = [each for c in module.computations for each in c.instructions]
    (three,) = (each for each in instructions if each.literal and each.literal.f32s == [3])
    (product,) = (each for each in instructions if each.opcode == "multiply")
    (parameter,) = (each for each in instructions if each.opcode == "parameter")
    assert bytes(module) == original

    three.literal.f32s[0] = 10
    product.frontend_attributes = FrontendAttributes()
    product.frontend_attributes.map["owner"] = "tests"
    parameter.parameter_replication = ParameterReplication()
    parameter.parameter_replication.replicated_at_leaf_buffers.append(True)
    edited = module.encode_to_vec()

    for edit in "constant(10)", 'frontend_attributes={owner="tests"}', "replication={true}":
        assert edit not in printed(original)
        assert edit in printed(edited)
    assert computed(original, x) == [1, 4, 7, 10]
    assert computed(edited, x) == [1, 11, 21, 31]
