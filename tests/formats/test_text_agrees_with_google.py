"""Text format agrees with Google's in both directions, on real dumps and on the vectors."""

import pytest
from google.protobuf import text_format

from google_protobuf import assert_same_values, message_class, pool
from xla_prost import message_type

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown fields:UserWarning")


def google_text(message):
    return text_format.MessageToString(message, descriptor_pool=pool())


def google_parse(full_name, text):
    return text_format.Parse(text, message_class(full_name)(), descriptor_pool=pool())


def assert_agrees(full_name, data):
    ours = message_type(full_name).decode(data)
    expected = google_text(message_class(full_name).FromString(data))
    read = google_parse(full_name, ours.to_text())
    assert google_text(read) == expected
    assert_same_values(type(ours).from_text(expected), read)


def test_dumps(binary_dump):
    assert_agrees(binary_dump.type, binary_dump.data)


def test_vectors(valid_vector):
    assert_agrees(valid_vector["type"], bytes.fromhex(valid_vector["hex"]))


def test_text_that_xla_wrote(text_dump):
    ours = message_type(text_dump.type).from_text(text_dump.data)
    theirs = google_parse(text_dump.type, text_dump.data)
    assert_same_values(ours, theirs)
    assert google_parse(text_dump.type, ours.to_text()) == theirs
