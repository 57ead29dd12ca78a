"""Writes a model in legal ways that no ordinary encoder would choose."""

import struct

from google.protobuf.descriptor import FieldDescriptor as Field
from plain_model import Model, items_of, value_field
from random_values import random_model, random_unknown_record, random_value, wire_type_of
from wire_records import DELIMITED, FIXED32, FIXED64, VARINT, tag, varint

from google_protobuf import is_map

QUIRKS = ["shuffle", "repeat", "split", "unpack", "pad", "overflow", "unknown", "loose entries"]
THIRTY_TWO_BITS = (Field.TYPE_INT32, Field.TYPE_UINT32, Field.TYPE_ENUM)


class UnusualEncoder:
    """Uses only a few quirks at a time, so that one cannot hide the fault behind another."""

    def __init__(self, rng):
        self.rng = rng
        self.quirks = rng.sample(QUIRKS, rng.choice([1, 1, 2, 3, len(QUIRKS)]))

    def encode(self, model):
        return b"".join(self._records(model))

    def _now(self, quirk):
        return quirk in self.quirks and self.rng.random() < 0.3

    def _width(self, most):
        return self.rng.randint(2, most) if self._now("pad") else 0

    def _records(self, model):
        records = []
        for field, value in model.set_fields():
            records += self._field(field, value)
        while model.descriptor.fields and self._now("repeat"):
            field = self.rng.choice(model.descriptor.fields)
            value = random_value(self.rng, field, self._small_model)
            position = self.rng.randint(0, len(records))
            records[position:position] = self._field(field, value)
        while self._now("unknown"):
            record = random_unknown_record(self.rng, model.descriptor)
            records.insert(self.rng.randint(0, len(records)), record)
        if self._now("shuffle"):
            self.rng.shuffle(records)
        return records

    def _small_model(self, descriptor):
        return random_model(self.rng, descriptor, unknown=False, depth=0, width=3)

    def _field(self, field, value):
        if is_map(field):
            keys = [*value, *(key for key in value if self._now("repeat"))]
            items = [*value.values(), *reversed(value.values())]
            return [self._entry(field, *pair) for pair in zip(keys, items, strict=False)]
        if isinstance(value, Model):
            parts = self._parts(self._records(value))
            return [self._delimited(field, b"".join(part)) for part in parts]
        if not field.is_repeated or wire_type_of(field) == DELIMITED:
            return [self._record(field, item) for item in items_of(value)]
        records = []
        for part in self._parts(value):
            if self._now("unpack"):
                records += [self._record(field, item) for item in part]
            else:
                packed = b"".join(self._number(field, item) for item in part)
                records.append(self._delimited(field, packed))
        return records

    def _parts(self, items):
        if not self._now("split"):
            return [items]
        cut = self.rng.randint(0, len(items))
        return [items[:cut], *self._parts(items[cut:])]

    def _entry(self, field, key, value):
        key_field = field.message_type.fields_by_name["key"]
        records = [self._record(key_field, key), *self._field(value_field(field), value)]
        if self._now("loose entries"):
            records = self.rng.choices(records, k=self.rng.randrange(4))
        return self._delimited(field, b"".join(records))

    def _record(self, field, item):
        wire_type = wire_type_of(field)
        if wire_type != DELIMITED:
            return tag(field.number, wire_type, self._width(5)) + self._number(field, item)
        if isinstance(item, Model):
            return self._delimited(field, self.encode(item))
        return self._delimited(field, item.encode() if isinstance(item, str) else item)

    def _delimited(self, field, payload):
        header = tag(field.number, DELIMITED, self._width(5))
        return header + varint(len(payload), self._width(5)) + payload

    def _number(self, field, value):
        wire_type = wire_type_of(field)
        if wire_type != VARINT:
            return struct.pack({FIXED32: "<f", FIXED64: "<d"}[wire_type], value)
        if field.type in THIRTY_TWO_BITS and self._now("overflow"):
            value = value % 2**32 + (self.rng.choice([0, 1, 2**31]) << 32)
        if value is True and self._now("overflow"):
            value = self.rng.choice([2, 256, 2**32, 2**63])
        return varint(value, self._width(10))
