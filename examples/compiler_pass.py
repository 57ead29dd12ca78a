"""A compiler pass that turns each tanh(x) into the cheaper clamp(-1, x, 1).

python examples/compiler_pass.py
"""

import jax
import jax.numpy as jnp
import numpy as np

import xla_prost.jax
from xla_prost import HloInstructionProto, HloModuleProto, PrimitiveType, hlo, literals


def harden_tanh(module: HloModuleProto) -> None:
    index = hlo.Index(module)
    for tanh in hlo.instructions(module, "tanh"):
        if tanh.shape is None or tanh.shape.element_type != PrimitiveType.F32:
            continue
        computation = index.computation(tanh)
        bound_ids = []
        for name, value in ("low", -1), ("high", 1):
            literal = literals.from_numpy(np.float32(value))
            constant = HloInstructionProto(
                name=f"{tanh.name}.{name}",
                opcode="constant",
                id=index.fresh_id(computation),
                shape=literal.shape,
                literal=literal,
            )
            bound = HloInstructionProto(
                name=f"{tanh.name}.{name}.broadcast",
                opcode="broadcast",
                id=index.fresh_id(computation),
                shape=tanh.shape.clone(),
                operand_ids=[constant.id],
            )
            computation.instructions[:0] = [constant, bound]  # Operands precede their users.
            bound_ids.append(bound.id)
        tanh.opcode = "clamp"
        tanh.operand_ids = [bound_ids[0], *tanh.operand_ids, bound_ids[1]]


def main() -> None:
    activation = jax.jit(jnp.tanh)
    x = np.array([-3, -0.5, 0.5, 3], np.float32)
    print("before:", np.asarray(activation(x)).round(2))
    with xla_prost.jax.transform(harden_tanh):
        print("inside:", np.asarray(activation(x)).round(2))
    print("after: ", np.asarray(activation(x)).round(2))


if __name__ == "__main__":
    main()
