"""Random models of any message, leaning towards the values that break encoders."""

import math
import struct

from google.protobuf.descriptor import FieldDescriptor as Field
from plain_model import Model, to_google, value_field
from wire_records import DELIMITED, FIXED32, FIXED64, VARINT, group, tag, varint

from google_protobuf import is_map, pool

INTEGER_RANGES = {
    Field.TYPE_INT32: (-(2**31), 2**31 - 1),
    Field.TYPE_INT64: (-(2**63), 2**63 - 1),
    Field.TYPE_UINT32: (0, 2**32 - 1),
    Field.TYPE_UINT64: (0, 2**64 - 1),
}
SPECIAL_FLOATS = [0.0, -0.0, 1.0, -1.5, 0.1, 1e-5, 1e16, 1e-45, 3e38, math.inf, -math.inf, math.nan]
CHARACTERS = "ab01 _\"'\\/#{}<>:,\n\r\t\0\x1b\x7f\x85\xa0é\u2028\ufeff\uffff漢😀"
PACKED_TYPES = ["xla.CrossProgramPrefetch", "xla.ShapeProto", "google.protobuf.Duration"]


def random_scalar(rng, field):
    if field.type in INTEGER_RANGES:
        low, high = INTEGER_RANGES[field.type]
        wide = rng.randint(low, high) >> rng.randrange(64)
        return rng.choice([0, 1, 127, 128, low, high, max(low, -1), wide, wide, wide])
    if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
        layout = struct.Struct("f" if field.type == Field.TYPE_FLOAT else "d")
        bits = rng.choice([layout.pack(rng.choice(SPECIAL_FLOATS)), rng.randbytes(layout.size)])
        (value,) = layout.unpack(bits)
        # JSON and text have no spelling for a NaN's sign and payload.
        return math.nan if math.isnan(value) else value
    if field.type == Field.TYPE_ENUM:
        numbers = [value.number for value in field.enum_type.values]
        return rng.choice(numbers if rng.random() < 0.8 else [9999, -1, 2**31 - 1, -(2**31)])
    if field.type == Field.TYPE_BOOL:
        return rng.random() < 0.5
    # Long values and large messages are stored and encoded by other code than short ones.
    length = rng.choice([0, 1, 1, 2, 3, 5, 8, 13] if rng.random() < 0.85 else [130, 600, 1100])
    if field.type == Field.TYPE_BYTES:
        return rng.randbytes(length)
    return "".join(rng.choices(CHARACTERS, k=length))


def random_key(rng, field):
    key = random_scalar(rng, field.message_type.fields_by_name["key"])
    return key[:8] if isinstance(key, str) else key


def random_value(rng, field, make_child):
    """A value for `field`; `make_child(descriptor)` supplies its sub-messages."""
    item_field = value_field(field)

    def item():
        if item_field.message_type is not None:
            return make_child(item_field.message_type)
        return random_scalar(rng, item_field)

    if is_map(field):
        return {random_key(rng, field): item() for _ in range(rng.randrange(4))}
    if field.is_repeated:
        is_long = item_field.message_type is None and rng.random() < 0.05
        return [item() for _ in range(rng.randrange(140 if is_long else 4))]
    return item()


def random_model(rng, descriptor, *, unknown, depth=3, width=6):
    """A model with up to `width` fields set. With `unknown`, some levels hold unknown fields."""
    model = Model(descriptor)
    if descriptor.name in ("Any", "Duration", "Timestamp"):
        model.values.update(_valid_well_known_values(rng, descriptor.name))
        return model

    def make_child(child):
        return random_model(rng, child, unknown=unknown, depth=depth - 1, width=3)

    fields = [each for each in descriptor.fields if depth or not value_field(each).message_type]
    for field in rng.sample(fields, rng.randint(0, min(width, len(fields)))):
        model.set(field, random_value(rng, field, make_child))
    while unknown and rng.random() < 0.25:
        model.unknown += random_unknown_record(rng, descriptor)
    return model


def _valid_well_known_values(rng, name):
    """These types have JSON forms of their own, which exist only for valid values."""
    if name == "Any":
        packed = pool().FindMessageTypeByName(rng.choice(PACKED_TYPES))
        value = to_google(random_model(rng, packed, unknown=False, depth=1)).SerializeToString()
        return {"type_url": f"type.googleapis.com/{packed.full_name}", "value": value}
    nanos = rng.choice([0, 5_000_000, 7000, rng.randrange(10**9)])
    if name == "Timestamp":
        return {"seconds": rng.randint(-62_135_596_800, 253_402_300_799), "nanos": nanos}
    sign = rng.choice([1, -1])
    return {"seconds": sign * rng.choice([0, 1, 315_575_999_999]), "nanos": sign * nanos}


def wire_type_of(field):
    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES, Field.TYPE_MESSAGE):
        return DELIMITED
    return {Field.TYPE_FLOAT: FIXED32, Field.TYPE_DOUBLE: FIXED64}.get(field.type, VARINT)


def random_unknown_record(rng, descriptor, depth=2):
    """A field that `descriptor` lacks, or one of its numbers with the wrong wire type."""
    number = rng.choice([rng.randint(1, 20), rng.randint(1, 700), 2**29 - 1])
    size = rng.choice([0, 1, 2, 5, 600])
    payloads = {
        VARINT: varint(rng.getrandbits(64) >> rng.randrange(64), rng.choice([0, 0, 10])),
        FIXED32: rng.randbytes(4),
        FIXED64: rng.randbytes(8),
        DELIMITED: varint(size, rng.choice([0, 0, 3])) + rng.randbytes(size),
    }
    if field := descriptor.fields_by_number.get(number):
        del payloads[wire_type_of(field)]
        if field.is_repeated:
            payloads.pop(DELIMITED, None)
    if depth and rng.random() < 0.2:
        inner = [random_unknown_record(rng, descriptor, depth - 1) for _ in range(rng.randrange(3))]
        return group(number, b"".join(inner))
    wire_type = rng.choice(list(payloads))
    return tag(number, wire_type) + payloads[wire_type]
