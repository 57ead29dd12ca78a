"""Code that xla_prost and protobuf-py share: both use lists, dicts and `None` for unset."""

from collections.abc import Iterator
from typing import Any


def read_opcodes(module: Any) -> list[str]:
    return [i.opcode for computation in module.computations for i in computation.instructions]


def read_six_fields(module: Any) -> Iterator[tuple[Any, ...]]:
    for computation in module.computations:
        for instruction in computation.instructions:
            shape, metadata = instruction.shape, instruction.metadata
            yield (
                instruction.name,
                instruction.opcode,
                0 if shape is None else shape.element_type,
                [] if shape is None else shape.dimensions,
                "" if metadata is None else metadata.op_name,
                instruction.operand_ids,
            )


def tag_module(module: Any, attributes_type: Any) -> Any:
    """Works on anything with frontend attributes."""
    if module.frontend_attributes is None:
        module.frontend_attributes = attributes_type()
    module.frontend_attributes.map["benchmark"] = "seen"
    return module


def tag_last_instruction(module: Any, attributes_type: Any) -> Any:
    tag_module(module.computations[-1].instructions[-1], attributes_type)
    return module


def tag_every_instruction(module: Any, attributes_type: Any) -> Any:
    for computation in module.computations:
        for instruction in computation.instructions:
            attributes = instruction.frontend_attributes
            if attributes is None:
                instruction.frontend_attributes = attributes_type(map={"benchmark": "seen"})
            else:
                attributes.map["benchmark"] = "seen"
    return module


def build_module(count: int, hlo: Any, xla_data: Any) -> Any:
    instruction, shape, metadata = hlo.HloInstructionProto, xla_data.ShapeProto, xla_data.OpMetadata
    f32 = xla_data.PrimitiveType.F32
    instructions = [
        instruction(
            name=f"add.{n}",
            opcode="add",
            id=n + 2,
            operand_ids=[n, n + 1],
            shape=shape(element_type=f32, dimensions=[8, 128]),
            metadata=metadata(op_name="jit(step)/add"),
        )
        for n in range(count)
    ]
    computation = hlo.HloComputationProto(name="main", instructions=instructions)
    return hlo.HloModuleProto(name="built", computations=[computation])
