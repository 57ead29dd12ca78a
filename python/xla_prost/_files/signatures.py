"""What a file's first bytes say: its form, or that it is no protobuf message at all."""

import codecs
import re

from xla_prost._files.errors import OtherKindError
from xla_prost._files.names import Form

_HEAD = 2**16
_DUMP_AS_PROTO = "have XLA dump protobuf files with --xla_dump_hlo_as_proto"
_FROM_STABLEHLO = (
    "in JAX, lowered.compiler_ir('hlo').as_serialized_hlo_module_proto() gives the HLO module"
)
_UNPACK = "unpack it first"

_BINARY_KINDS = {
    b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f": f"a Riegeli file, which cannot be read; {_DUMP_AS_PROTO}",
    b"ML\xefR": f"StableHLO or other MLIR bytecode, not a protobuf message; {_FROM_STABLEHLO}",
    b"\x1f\x8b": f"gzipped more than once; {_UNPACK}",
    b"PK\x03\x04": f"a zip archive; {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"compressed with Zstandard; {_UNPACK}",
    b"\xfd7zXZ\x00": f"compressed with xz; {_UNPACK}",
    b"\x7fELF": "compiled machine code, not a protobuf message",
    b"\x93NUMPY": "a numpy array, not a protobuf message",
    codecs.BOM_UTF16_LE: "UTF-16 or UTF-32 text; save it as UTF-8",
    codecs.BOM_UTF16_BE: "UTF-16 text; save it as UTF-8",
}

# Matched after blank lines and comments. MLIR's location aliases pass for comments.
_TEXT_KINDS = {
    rb"HloModule\s|ENTRY\s+[%\w]": f"HLO text, not a protobuf message; {_DUMP_AS_PROTO}",
    rb'module\s+(@|attributes\b)|(module\s*\{\s*)?(func\.func|sdy\.mesh)\s|"builtin\.module"': (
        f"StableHLO or other MLIR text, not a protobuf message; {_FROM_STABLEHLO}"
    ),
    rb"Memory Space: |Total bytes( used)?: ": (
        f"XLA's printed memory report, not a protobuf message; {_DUMP_AS_PROTO}"
    ),
    rb"BufferAssignment:\s": (
        f"XLA's printed buffer assignment, not a protobuf message; {_DUMP_AS_PROTO}"
    ),
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
}

_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s+|(?:#|//)[^\r\n]*)*+")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FIRST_FIELD = {
    Form.JSON: re.compile(rb'\{\s*(?:"([^"]*)"|\})'),
    Form.TEXT: re.compile(rb"([A-Za-z_]\w*)\s*[:{<]"),
}


def refuse_other_formats(data: bytes) -> None:
    for magic, kind in _BINARY_KINDS.items():
        if data.startswith(magic):
            raise OtherKindError(f"this is {kind}")
    text = _opening_text(data)
    for pattern, kind in _TEXT_KINDS.items():
        if re.match(pattern, text):
            raise OtherKindError(f"this is {kind}")


def apparent_form(data: bytes) -> Form:
    text = _opening_text(data)
    return next((form for form, start in _FIRST_FIELD.items() if start.match(text)), Form.BINARY)


def first_field(data: bytes, form: Form) -> str | None:
    """The name that text format or JSON starts with."""
    found = _FIRST_FIELD[form].match(_opening_text(data))
    return found[1].decode(errors="replace") if found and found[1] else None


def _opening_text(data: bytes) -> bytes:
    """The start of a text file, after any comments. Empty for a binary file."""
    preamble = _PREAMBLE.match(data)
    start = preamble.end() if preamble else 0
    if _CONTROL_BYTE.search(data, 0, start + _HEAD):
        return b""
    return data[start : start + _HEAD]
