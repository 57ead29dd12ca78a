"""Whatever the bytes, a message reads as in Google's protobuf: untouched, read or written."""

import google.protobuf.message
import pytest
from partial_use import assert_reads_as_google, touch
from plain_model import canonical_bytes, to_google
from random_values import random_model
from unusual_encoder import UnusualEncoder

from google_protobuf import assert_same_values, message_class, message_descriptors
from xla_prost import DecodeError, message_type

# The messages with maps, oneofs, recursion or many kinds of field, where most of the cases go.
RICH_TYPES = [
    "xla.CompileOptionsProto",
    "xla.CrossProgramPrefetch",
    "xla.FrontendAttributes",
    "xla.HloInstructionProto",
    "xla.HloScheduleProto",
    "xla.LiteralProto",
    "xla.OptionOverrideProto",
    "xla.ParameterReplication",
    "xla.ResultAccuracy",
    "xla.ShapeProto",
    "xla.WhileLoopBackendConfig",
    "stream_executor.dnn.AlgorithmProto",
]
TYPES = [descriptor.full_name for descriptor in message_descriptors()]


def unusual_bytes(rng, full_name):
    model = random_model(rng, message_class(full_name).DESCRIPTOR, unknown=False)
    return UnusualEncoder(rng).encode(model)


@pytest.mark.parametrize("full_name", TYPES)
def test_unusual_encoding_reads_as_in_google(cases, full_name):
    weight = 100 if full_name in RICH_TYPES else 3
    for rng in cases(quick=weight, long=weight * 10):
        assert_reads_as_google(full_name, unusual_bytes(rng, full_name), rng)


@pytest.mark.parametrize("full_name", RICH_TYPES)
def test_merging_unusual_encodings_equals_decoding_them_joined(cases, full_name):
    for rng in cases(quick=100, long=2000):
        first, second = unusual_bytes(rng, full_name), unusual_bytes(rng, full_name)
        message = message_type(full_name).decode(first)
        touch(message, rng, write=rng.random() < 0.5, share=rng.choice([0, 0.5, 1]))
        message.merge(second)
        expected = canonical_bytes(message_class(full_name).FromString(first + second))
        assert message.encode_to_vec(canonical=True) == expected, f"{first.hex()} {second.hex()}"


@pytest.mark.parametrize("full_name", RICH_TYPES)
def test_two_unusual_encodings_are_equal_when_google_reads_them_alike(cases, full_name):
    ours, google_class = message_type(full_name), message_class(full_name)
    for rng in cases(quick=100, long=2000):
        model = random_model(rng, google_class.DESCRIPTOR, unknown=False)
        first, second = (UnusualEncoder(rng).encode(model) for _ in range(2))
        alike = len({canonical_bytes(google_class.FromString(d)) for d in (first, second)}) == 1
        assert (ours.decode(first) == ours.decode(second)) is alike, f"{first.hex()} {second.hex()}"


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(data))
        byte = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256), rng.randrange(64)])
        removed, added = rng.choice([(1, 1), (1, 1), (1, 0), (0, 1), (len(data), 0)])
        data[start : start + removed] = [byte] * added
    return bytes(data)


@pytest.mark.parametrize("full_name", RICH_TYPES)
def test_damaged_input_is_refused_exactly_when_google_refuses_it(cases, full_name):
    google_class = message_class(full_name)
    for rng in cases(quick=300, long=10_000):
        model = random_model(rng, google_class.DESCRIPTOR, unknown=True, depth=2, width=3)
        data = damaged(rng, canonical_bytes(to_google(model)))
        try:
            theirs = google_class.FromString(data)
        except google.protobuf.message.DecodeError:
            theirs = None
        try:
            ours = message_type(full_name).decode(data)
        except DecodeError:
            ours = None
        assert (ours is None) == (theirs is None), data.hex()
        if ours is not None:
            assert_same_values(ours, theirs, data.hex())
            assert bytes(ours) == data
