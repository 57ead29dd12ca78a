"""protobuf-py's code for the jobs."""

import copy
from functools import partial
from importlib import import_module
from typing import Any

import protobuf

from bench.contenders import plain_objects

# Without its Rust extension, protobuf-py would run in pure Python and say nothing.
import_module("protobuf_ext")

_hlo = import_module("xla_protobuf_py.xla.service.hlo_pb")
_xla_data = import_module("xla_protobuf_py.xla.xla_data_pb")

HloModuleProto = _hlo.HloModuleProto
HloInstructionProto = _hlo.HloInstructionProto
LiteralProto = _xla_data.LiteralProto
WhileLoopBackendConfig = _xla_data.WhileLoopBackendConfig
KnownTripCount = WhileLoopBackendConfig.KnownTripCount
CrossProgramPrefetch = _hlo.CrossProgramPrefetch
ParameterReplication = _xla_data.ParameterReplication
FrontendAttributes = _xla_data.FrontendAttributes

merge_from_binary = protobuf.merge_from_binary
clone = copy.deepcopy
read_opcodes = plain_objects.read_opcodes
read_six_fields = plain_objects.read_six_fields
tag_module = partial(plain_objects.tag_module, attributes_type=FrontendAttributes)
tag_last_instruction = partial(
    plain_objects.tag_last_instruction, attributes_type=FrontendAttributes
)
tag_every_instruction = partial(
    plain_objects.tag_every_instruction, attributes_type=FrontendAttributes
)
build_module = partial(plain_objects.build_module, hlo=_hlo, xla_data=_xla_data)


def to_json(module: Any) -> Any:
    return module.to_json(use_proto_field_name=True)


def from_json(text: str) -> Any:
    return HloModuleProto.from_json(text)


def from_numpy(array: Any) -> Any:
    shape = _xla_data.ShapeProto(
        element_type=_xla_data.PrimitiveType.F32,
        dimensions=list(array.shape),
        layout=_xla_data.LayoutProto(minor_to_major=list(reversed(range(array.ndim)))),
    )
    return LiteralProto(shape=shape, f32s=array.ravel().tolist())


def to_numpy(literal: Any) -> Any:
    import numpy as np

    return np.array(literal.f32s, dtype=np.float32).reshape(literal.shape.dimensions)
