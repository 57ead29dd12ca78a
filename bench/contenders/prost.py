"""xla_prost's code for the jobs."""

from functools import partial
from typing import Any

import xla_prost
from bench.contenders import plain_objects

HloModuleProto = xla_prost.HloModuleProto
HloInstructionProto = xla_prost.HloInstructionProto
LiteralProto = xla_prost.LiteralProto
WhileLoopBackendConfig = xla_prost.WhileLoopBackendConfig
KnownTripCount = xla_prost.KnownTripCount
CrossProgramPrefetch = xla_prost.CrossProgramPrefetch
ParameterReplication = xla_prost.ParameterReplication
FrontendAttributes = xla_prost.FrontendAttributes

read_opcodes = plain_objects.read_opcodes
read_six_fields = plain_objects.read_six_fields
tag_module = partial(plain_objects.tag_module, attributes_type=FrontendAttributes)
tag_last_instruction = partial(
    plain_objects.tag_last_instruction, attributes_type=FrontendAttributes
)
tag_every_instruction = partial(
    plain_objects.tag_every_instruction, attributes_type=FrontendAttributes
)
build_module = partial(plain_objects.build_module, hlo=xla_prost, xla_data=xla_prost)


def clone(module: HloModuleProto) -> HloModuleProto:
    return module.clone()


def to_json(module: HloModuleProto) -> str:
    return module.to_json()


def from_json(text: str) -> HloModuleProto:
    return HloModuleProto.from_json(text)


def to_text(module: HloModuleProto) -> str:
    return module.to_text()


def from_text(text: str) -> HloModuleProto:
    return HloModuleProto.from_text(text)


def from_numpy(array: Any) -> LiteralProto:
    from xla_prost import literals

    return literals.from_numpy(array)


def to_numpy(literal: LiteralProto) -> Any:
    from xla_prost import literals

    return literals.to_numpy(literal)
