"""What a file's name says about its form and its message type."""

import enum
import os
import re
from typing import NamedTuple

from xla_prost import Message, message_type

StrPath = str | os.PathLike[str]


class Form(enum.Enum):
    BINARY = "binary"
    TEXT = "text format"
    JSON = "JSON"


FORM_BY_SUFFIX = {
    ".pb": Form.BINARY,
    ".binpb": Form.BINARY,
    ".bin": Form.BINARY,
    ".txtpb": Form.TEXT,
    ".textproto": Form.TEXT,
    ".pbtxt": Form.TEXT,
    ".txt": Form.TEXT,
    ".debug_options": Form.TEXT,
    ".json": Form.JSON,
}

# Each pattern is searched for in a name that has lost its form and gzip suffixes.
_TYPE_BY_STEM = {
    r"\.hlo$": "xla.HloProto",
    r"(^|\.)(snapshot\.-?\d+|hlo_snapshot)$": "xla.HloSnapshot",
    r"(^|\.)hlo_unoptimized_snapshot$": "xla.HloUnoptimizedSnapshot",
    r"(^|[.-])memory-usage-report$": "xla.MemoryUsageReportProto",
    r"(^|\.)debug_options$": "xla.DebugOptions",
    r"(^|\.)compile_options$": "xla.CompileOptionsProto",
    r"(^|\.)topology$": "xla.PjRtTopologyDescriptionProto",
    r"(^|\.)gpu_target_config$": "stream_executor.GpuTargetConfigProto",
    r"(^|\.)module_\d+\.metadata$": "xla.HloModuleMetadataProto",
    r"(^|\.)module_\d+\..+\.config$": "xla.HloModuleConfigProto",
}


class Name(NamedTuple):
    """None stands for "the name does not say"."""

    form: Form | None
    type: type[Message] | None
    gzipped: bool


def parse_name(path: StrPath) -> Name:
    name = os.path.basename(path).lower()
    plain = name.removesuffix(".gz")
    gzipped = plain != name
    stem, dot, ending = plain.rpartition(".")
    form = FORM_BY_SUFFIX.get(dot + ending)
    if form is None:
        return Name(None, None, gzipped)
    if ending == "debug_options":
        stem = plain  # This one suffix gives both the form and the type.
    for pattern, full_name in _TYPE_BY_STEM.items():
        if re.search(pattern, stem):
            return Name(form, message_type(full_name), gzipped)
    return Name(form, None, gzipped)
