"""Protobuf's wire records, for inputs that no ordinary encoder would write."""

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)


def varint(value, width=0):
    """`value` as a varint, padded to `width` bytes if it is shorter."""
    value %= 2**64
    digits = bytearray()
    while value > 127 or len(digits) + 1 < width:
        digits.append(value & 127 | 128)
        value >>= 7
    return bytes(digits) + bytes([value])


def tag(number, wire_type, width=0):
    return varint(number << 3 | wire_type, width)


def integer(number, value):
    return tag(number, VARINT) + varint(value)


def delimited(number, payload):
    return tag(number, DELIMITED) + varint(len(payload)) + payload


def group(number, payload):
    return tag(number, GROUP_START) + payload + tag(number, GROUP_END)


def nested(numbers, payload):
    """`payload` inside the sub-message fields `numbers`, outermost first."""
    headers, size = [], len(payload)
    for number in reversed(numbers):
        headers.append(tag(number, DELIMITED) + varint(size))
        size += len(headers[-1])
    return b"".join(reversed(headers)) + payload
