"""JSON and dicts agree with Google's in both directions, on real dumps and on the vectors."""

import json

import pytest
from google.protobuf import json_format

from google_protobuf import assert_same_values, message_class, pool
from xla_prost import message_type

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown fields:UserWarning")
each_spelling = pytest.mark.parametrize("camel_case", [False, True], ids=["proto", "camel"])


def assert_agrees(full_name, data, camel_case):
    ours, google_class = message_type(full_name).decode(data), message_class(full_name)
    theirs = google_class.FromString(data)
    options = {"preserving_proto_field_name": not camel_case, "descriptor_pool": pool()}
    expected = json_format.MessageToDict(theirs, **options)
    written = ours.to_json(camel_case=camel_case)
    assert json.loads(written) == ours.to_dict(camel_case=camel_case) == expected

    read = json_format.Parse(
        written, google_class(), descriptor_pool=pool(), max_recursion_depth=101
    )
    assert json_format.MessageToDict(read, **options) == expected
    assert_same_values(type(ours).from_json(json_format.MessageToJson(theirs, **options)), read)
    assert_same_values(type(ours).from_dict(expected), read)


@each_spelling
def test_dumps(binary_dump, camel_case):
    assert_agrees(binary_dump.type, binary_dump.data, camel_case)


@each_spelling
def test_vectors(valid_vector, camel_case):
    assert_agrees(valid_vector["type"], bytes.fromhex(valid_vector["hex"]), camel_case)


def test_vectors_give_their_recorded_json(valid_vector):
    message = message_type(valid_vector["type"]).decode(bytes.fromhex(valid_vector["hex"]))
    # Compared as text, where -0.0 differs from 0.0 and `false` from 0.
    expected = json.dumps(valid_vector["json"], sort_keys=True)
    assert json.dumps(message.to_dict(), sort_keys=True) == expected
