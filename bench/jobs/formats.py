"""The module to and from JSON and text format."""

from collections.abc import Callable
from typing import Any

import xla_prost
from bench.contenders import PROTOBUF_PY, UPB, XLA_PROST, Contender
from bench.inputs import Inputs
from bench.jobs import Code, Group, Job, encoding_of


def _write_and_read(
    form: str, title: str, text: Callable[[Inputs], str], contenders: tuple[Contender, ...]
) -> list[Job]:
    def write(c: Contender) -> Code:
        return Code(f"to_{form}(module)", f"module = {c.decode.format('HloModuleProto', 'data')}")

    def read(c: Contender) -> Code:
        return Code(f"from_{form}(text)", answer=c.encode.format("result"))

    def read_back(inputs: Inputs, written: Any) -> object:
        # Google's readers would take longer than the job; the next row checks ours against them.
        module = getattr(xla_prost.HloModuleProto, f"from_{form}")(written)
        return module.encode_to_vec(canonical=True)

    return [
        Job(
            f"format.to_{form}",
            f"Decoded module to {title}",
            write,
            lambda inputs: {"data": inputs.module},
            {"upb": 10},
            read_back,
            contenders=contenders,
        ),
        Job(
            f"format.from_{form}",
            f"Module from {title}",
            read,
            lambda inputs: {"text": text(inputs)},
            {"upb": 10},
            encoding_of("HloModuleProto"),
            contenders=contenders,
        ),
    ]


FORMATS = Group(
    "JSON and text format",
    "The upb column is Google's `json_format` and `text_format` on upb's messages. JSON is compact "
    "and has proto field names. Left out, to keep the run short: Google's pure-Python back end, "
    "and protobuf-py's text format, which its Rust extension does not cover.",
    [
        *_write_and_read("json", "JSON", lambda inputs: inputs.json, (XLA_PROST, UPB, PROTOBUF_PY)),
        *_write_and_read("text", "text", lambda inputs: inputs.text, (XLA_PROST, UPB)),
    ],
)
