"""Visits every field of a message at every depth, as Google's descriptors list them."""

from google_protobuf import message_class
from xla_prost import Message


def walk(message):
    """Reads each field and yields `(owner, name, value)`, children before their parents."""
    for field in message_class(message.full_name()).DESCRIPTOR.fields:
        value = getattr(message, field.name)
        items = value.values() if isinstance(value, dict) else value
        for item in items if field.is_repeated else [value]:
            if isinstance(item, Message):
                yield from walk(item)
        yield message, field.name, value


def read_every_field(message):
    for _ in walk(message):
        pass


def assign_every_field_back(message):
    for owner, name, value in walk(message):
        setattr(owner, name, value)


def assign_a_copy_to_every_field(message):
    for owner, name, value in walk(message):
        setattr(owner, name, value.copy() if isinstance(value, list | dict) else value)
