"""Checks one input against Google's protobuf while the message is untouched, read and written."""

from plain_model import canonical_bytes, items_of

from google_protobuf import assert_same_values, message_class, unknown_bytes
from xla_prost import Message, message_type


def touch(message, rng, *, write, share):
    """Reads about `share` of the fields at every depth, and with `write` assigns each back."""
    for field in message_class(message.full_name()).DESCRIPTOR.fields:
        if rng.random() < share:
            value = getattr(message, field.name)
            for item in items_of(value):
                if isinstance(item, Message):
                    touch(item, rng, write=write, share=share)
            if write:
                setattr(message, field.name, value.copy() if field.is_repeated else value)


def assert_reads_as_google(full_name, data, rng):
    try:
        _compare(full_name, data, rng)
    except AssertionError as error:
        error.add_note(f"{full_name} {data.hex()}")
        raise


def _compare(full_name, data, rng):
    ours, google_class = message_type(full_name), message_class(full_name)
    theirs = google_class.FromString(data)
    expected = canonical_bytes(theirs)
    for write, share in [(False, 0), (False, 1), (True, 0.5), (True, 1)]:
        message = ours.decode(data)
        touch(message, rng, write=write, share=share)
        encoded = bytes(message)
        assert write or encoded == data
        assert message.encoded_len() == len(encoded)
        assert message.encode_to_vec(canonical=True) == expected
        assert canonical_bytes(google_class.FromString(encoded)) == expected
        assert message == ours.decode(expected)
        assert str(message) == str(ours.decode(expected))
        assert message.unknown_fields() == unknown_bytes(theirs)
        assert_same_values(message, theirs)
