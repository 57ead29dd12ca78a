"""`load` and `load_module`."""

import builtins
import os
import warnings
from typing import Any, TypeVar, overload

from xla_prost import (
    DebugOptions,
    DecodeError,
    HloModuleProto,
    MemoryUsageReportProto,
    Message,
    _native,
    message_type,
)
from xla_prost._files.contents import read_contents, unzip
from xla_prost._files.errors import OtherKindError, TypeNeededError, in_public_terms
from xla_prost._files.holders import (
    HOLDERS,
    fits_exactly,
    has_instructions,
    module_in,
    other_dump,
    parse_holder,
)
from xla_prost._files.names import Form, StrPath, parse_name
from xla_prost._files.parsing import Parsed, in_any_form, parse
from xla_prost._files.signatures import refuse_other_formats

M = TypeVar("M", bound=Message)

# Under XLA's other names, an empty file is what a failed write leaves.
_DUMPED_EMPTY = (DebugOptions, MemoryUsageReportProto)


@overload
def load(path: StrPath, type: builtins.type[M]) -> M: ...
@overload
def load(path: StrPath, type: str | None = None) -> Any: ...
def load(path: StrPath, type: builtins.type[Message] | str | None = None) -> Any:
    """Read a message from a binary, text format or JSON file, gzipped or not.

    `type` is a message class or a full proto name such as "xla.HloProto". Without it the type
    comes from XLA's own file names, and any other name is a ValueError. A file that is damaged or
    holds something else is a DecodeError. Fields in text or JSON that this schema lacks are
    skipped with a warning.
    """
    if isinstance(path, bytes | bytearray | memoryview):
        raise TypeError("load takes a path; for bytes use load_module or a class's decode")
    cls = message_type(type) if isinstance(type, str) else type
    if cls is not None and not (isinstance(cls, builtins.type) and Message in cls.__mro__[1:]):
        raise TypeError(f"type must be a message class or a full proto name, not {cls!r}")
    source = _path(path, "load takes a path")
    with in_public_terms(source):
        parsed = parse_file(source, read_contents(source), cls)
    warn_of_skipped(source, parsed)
    return parsed.message


def load_module(source: StrPath | bytes | bytearray | memoryview) -> HloModuleProto:
    """Read the HLO module from a bare module, an HloProto or a snapshot.

    `source` is a path, under any name, or the contents of such a file. Anything that holds no
    module is a DecodeError that says what it is instead.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        label = "the bytes given"
        with in_public_terms(label):
            parsed = parse_module_file("", unzip(bytes(source)), arguments=False)
    else:
        label = _path(source, "load_module takes a path or a file's contents")
        with in_public_terms(label):
            parsed = parse_module_file(label, read_contents(label), arguments=False)
    warn_of_skipped(label, parsed)
    module = module_in(parsed.message)
    assert module is not None
    return module


def _path(given: StrPath, wanted: str) -> str:
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    hint = "; for an open file, pass its name" if hasattr(given, "read") else ""
    raise TypeError(f"{wanted}, not {type(given).__name__}{hint}")


def parse_file(path: str, data: bytes, cls: type[Message] | None) -> Parsed:
    """A file's contents as `cls`, or as the type that its name gives."""
    refuse_other_formats(data)
    name = parse_name(path)
    wanted = cls or name.type
    if wanted is None:
        raise TypeNeededError(
            f"{path}: the name does not say which message this is; pass type=, as in "
            "load(path, type=xla_prost.CompileOptionsProto), or use load_module for an HLO module"
        )
    default_is_real = cls is not None or wanted in _DUMPED_EMPTY
    if not data and (wanted in HOLDERS or name.form is Form.JSON or not default_is_real):
        raise DecodeError("the file is empty")
    return in_any_form(data, name.form, lambda form: _parse_exactly(wanted, data, form))


def parse_module_file(path: str, data: bytes, *, arguments: bool) -> Parsed:
    """A file's contents as whichever message holds its module."""
    refuse_other_formats(data)
    name = parse_name(path)
    try:
        return in_any_form(
            data, name.form, lambda form: parse_holder(data, form, arguments=arguments)
        )
    except OtherKindError:
        if name.type is None or name.type in HOLDERS or other_dump(data):
            raise
    # The name gives the better cause, once the contents bear it out.
    parse_file(path, data, name.type)
    raise OtherKindError(f"this is {name.type.full_name()}, which holds no HLO module")


def warn_of_skipped(source: str, parsed: Parsed) -> None:
    if parsed.skipped:
        warnings.warn(
            f"{source}: skipped what this version of xla_prost does not know: "
            f"{parsed.skipped_names()}",
            stacklevel=3,
        )


def _parse_exactly(cls: type[Message], data: bytes, form: Form) -> Parsed:
    try:
        parsed = parse(cls, data, form)
    except DecodeError:
        _refuse_other_type(cls, data, form)
        raise
    module = module_in(parsed.message)
    if cls in HOLDERS:
        doubtful = module is None or not has_instructions(module) or not fits_exactly(parsed)
    else:
        doubtful = not fits_exactly(parsed) or _native.has_unknown_fields(parsed.message)
    if doubtful:
        _refuse_other_type(cls, data, form)
    if doubtful and cls in HOLDERS and module in (None, HloModuleProto()):
        raise DecodeError(f"this {cls.full_name()} holds no module")
    return parsed


def _refuse_other_type(cls: type[Message], data: bytes, form: Form) -> None:
    """Raise if the data is plainly one of XLA's other dumps."""
    try:
        found = parse_holder(data, form, arguments=False)
    except DecodeError:
        kind = other_dump(data) if form is Form.BINARY else None
        if kind is None or cls.full_name() in kind:
            return
    else:
        if type(found.message) is cls or not fits_exactly(found):
            return
        kind = type(found.message).full_name()
    raise OtherKindError(f"this is {kind}, not {cls.full_name()}")
