"""Random values of every message mean the same here and in Google's protobuf, in every format."""

import json

import pytest
from google.protobuf import json_format, text_format
from plain_model import build, canonical_bytes, to_google
from random_values import random_model

from google_protobuf import assert_same_values, message_descriptors, pool

pytestmark = pytest.mark.parametrize(
    "descriptor", message_descriptors(), ids=lambda descriptor: descriptor.full_name
)


def random_pairs(cases, descriptor, *, unknown):
    """Our message and Google's, for random values. Types with more fields get more cases."""
    weight = 4 + len(descriptor.fields)
    for rng in cases(quick=weight, long=weight * 8):
        model = random_model(rng, descriptor, unknown=unknown, width=rng.choice([2, 6, 20]))
        yield build(model), to_google(model)


def test_binary_agrees(cases, descriptor):
    for ours, theirs in random_pairs(cases, descriptor, unknown=True):
        expected = canonical_bytes(theirs)
        assert ours.encode_to_vec(canonical=True) == expected
        assert ours.encoded_len() == len(bytes(ours))
        assert canonical_bytes(type(theirs).FromString(bytes(ours))) == expected

        written = theirs.SerializeToString()
        decoded = type(ours).decode(written)
        assert decoded == ours
        assert_same_values(decoded, theirs)
        assert bytes(decoded) == written


def test_json_agrees(cases, descriptor):
    for number, (ours, theirs) in enumerate(random_pairs(cases, descriptor, unknown=False)):
        camel_case = number % 2 == 1
        written = ours.to_json(camel_case=camel_case)
        assert ours.to_dict(camel_case=camel_case) == json.loads(written)
        assert type(ours).from_json(written) == ours
        read = json_format.Parse(written, type(theirs)(), descriptor_pool=pool())
        assert canonical_bytes(read) == canonical_bytes(theirs), written

        expected = json_format.MessageToDict(
            theirs, preserving_proto_field_name=not camel_case, descriptor_pool=pool()
        )
        assert without_float_digits(json.loads(written)) == without_float_digits(expected)
        assert type(ours).from_dict(expected) == ours
        assert type(ours).from_json(json.dumps(expected)) == ours


def without_float_digits(value):
    """Several spellings read back as the same float; reading them is checked separately."""
    if isinstance(value, dict):
        return {key: without_float_digits(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_float_digits(item) for item in value]
    return float if isinstance(value, float) else value


def test_text_agrees(cases, descriptor):
    for number, (ours, theirs) in enumerate(random_pairs(cases, descriptor, unknown=False)):
        written = ours.to_text()
        assert type(ours).from_text(written) == ours
        read = text_format.Parse(written, type(theirs)(), descriptor_pool=pool())
        assert canonical_bytes(read) == canonical_bytes(theirs), written

        expected = text_format.MessageToString(
            theirs,
            as_utf8=number % 2 == 0,
            as_one_line=number % 3 == 0,
            use_short_repeated_primitives=number % 4 > 1,
            pointy_brackets=number % 5 == 4,
            descriptor_pool=pool(),
        )
        assert type(ours).from_text(expected) == ours, expected
