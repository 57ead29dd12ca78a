"""Reading and writing the JSON that an instruction carries for its backend."""

import json
from typing import TypeVar

from xla_prost import (
    DecodeError,
    HloInstructionProto,
    HloModuleProto,
    Message,
    WhileLoopBackendConfig,
)
from xla_prost.hlo._json_edit import apply_edit
from xla_prost.hlo._module import require_instruction, require_module

_Config = TypeVar("_Config", bound=Message)


def backend_config(
    instruction: HloInstructionProto, type: type[_Config], module: HloModuleProto | None = None
) -> _Config | None:
    """The instruction's backend config as a new `type`, or None if it has none.

    Keys of other XLA versions are skipped. `module` is needed only for a config that is kept in
    the module's `payloads`. A config that is not JSON for `type` is a `DecodeError`.
    """
    _require_message_class(type)
    stored = _stored_config(instruction, module)
    return _parse(stored, type, instruction) if stored else None


def set_backend_config(
    instruction: HloInstructionProto, config: Message, module: HloModuleProto | None = None
) -> None:
    """Make `config` the instruction's backend config, keeping keys that this schema lacks.

    The JSON is written inline, so other instructions that shared a payload keep the old config.
    If the present config is not JSON of the same type, this is a `DecodeError` and nothing changes.
    """
    if not isinstance(config, Message):
        raise TypeError(f"config must be a message, not {type(config).__name__}")
    written = config.to_dict()
    if stored := _stored_config(instruction, module):
        before = _parse(stored, type(config), instruction).to_dict()
        written = apply_edit(type(config), json.loads(stored), before, written)
    instruction.backend_config = json.dumps(written, separators=(",", ":")).encode()
    instruction.backend_config_payload = None


def trip_count(
    instruction: HloInstructionProto, module: HloModuleProto | None = None
) -> int | None:
    """How often a while loop runs, which may be zero, or None if XLA has not recorded it.

    XLA counts during optimisation, so loops have no count before it. Nor have other opcodes.
    """
    require_instruction(instruction)
    if instruction.opcode and instruction.opcode != "while":
        return None
    config = backend_config(instruction, WhileLoopBackendConfig, module)
    if config is None or config.known_trip_count is None:
        return None
    return config.known_trip_count.n


def _require_message_class(cls: object) -> None:
    if not (isinstance(cls, type) and issubclass(cls, Message)):
        given = cls.__name__ if isinstance(cls, type) else f"an instance of {type(cls).__name__}"
        raise TypeError(f"type must be a message class such as WhileLoopBackendConfig, not {given}")


def _stored_config(instruction: HloInstructionProto, module: HloModuleProto | None) -> bytes:
    require_instruction(instruction)
    if module is not None:
        require_module(module)
    payload = instruction.backend_config_payload
    # As in XLA, a payload hides the inline config, even an empty payload.
    if payload is None:
        return instruction.backend_config
    if payload.id is None:
        return payload.value or b""
    where = f"the backend config of {instruction.name!r} is the module's payload {payload.id}"
    if module is None:
        raise ValueError(f"{where}, so pass the module too")
    if not 0 <= payload.id < len(module.payloads):
        raise ValueError(f"{where}, but the module has {len(module.payloads)} payloads")
    return module.payloads[payload.id]


def _parse(stored: bytes, cls: type[_Config], instruction: HloInstructionProto) -> _Config:
    try:
        return cls.from_json(stored, ignore_unknown=True)
    except DecodeError as error:
        raise DecodeError(
            f"the backend config of {instruction.name!r} is not JSON for {cls.__name__}: {error}"
        ) from None
