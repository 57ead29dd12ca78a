"""Finds the file descriptors that protoc's generated C++ embeds in a shared library."""

import re
from collections import defaultdict

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

# A descriptor opens with its path (field 1) and its package (field 2).
_PATH_TAG, _PACKAGE_TAG = 0x0A, 0x12
_END_OF_PATH = re.compile(rb"\.proto(?=\x12)")
_LONGEST_PATH = 255

_VARINT, _LENGTH_DELIMITED = 0, 2
_SHORT_VARINT = re.compile(rb"[\x80-\xff]{0,4}[\x00-\x7f]")
_TAGS = {
    field.number << 3
    | (_LENGTH_DELIMITED if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) else _VARINT)
    for field in FileDescriptorProto.DESCRIPTOR.fields
    if field.number < 16
}


def embedded_files(library: bytes) -> dict[str, list[FileDescriptorProto]]:
    """Returns the distinct descriptors of each path. Google's own files have several."""
    files: dict[str, list[FileDescriptorProto]] = defaultdict(list)
    for match in _END_OF_PATH.finditer(library):
        start = _start_of_descriptor(library, match.end())
        if start is None:
            continue
        end = _end_of_descriptor(library, match.end())
        try:
            file = FileDescriptorProto.FromString(library[start:end])
        except DecodeError:
            continue
        if file not in files[file.name]:
            files[file.name].append(file)
    return dict(files)


def _start_of_descriptor(library: bytes, end_of_path: int) -> int | None:
    for length in range(len(".proto"), min(_LONGEST_PATH, end_of_path) + 1):
        opening = bytes([_PATH_TAG, length] if length < 0x80 else [_PATH_TAG, length, 1])
        if library.endswith(opening, 0, end_of_path - length):
            return end_of_path - length - len(opening)
    return None


def _end_of_descriptor(library: bytes, position: int) -> int:
    """A descriptor has no length in front. Its fields come in number order, up to a NUL."""
    previous = _PACKAGE_TAG
    while position < len(library) and (tag := library[position]) in _TAGS and tag >= previous:
        varint = _SHORT_VARINT.match(library, position + 1)
        if varint is None:
            break
        previous, position = tag, varint.end()
        if tag & 7 == _LENGTH_DELIMITED:
            position += sum((byte & 0x7F) << 7 * index for index, byte in enumerate(varint[0]))
    return position
