"""Code written for Google's classes, such as gRPC's, accepts these."""

import pytest
from core_samples import UNKNOWN, each_sample, each_state

from google_protobuf import message_class
from xla_prost import DecodeError, FrontendAttributes


@each_sample
def test_the_three_methods_return_what_googles_do(sample):
    def use(cls):
        message = cls.FromString(UNKNOWN + sample.data)
        consumed = message.ParseFromString(sample.data)
        return consumed, cls.SerializeToString(message)

    assert use(sample.type) == use(message_class(sample.type.full_name()))


@each_sample
@each_state
def test_a_failed_parse_changes_nothing(sample, in_state):
    message = in_state(sample.build())
    with pytest.raises(DecodeError):
        message.ParseFromString(b"\x0e")
    assert bytes(message) == sample.data


def test_deterministic_serialisation_ignores_map_order():
    forward = FrontendAttributes(map={"a": "1", "b": "2"})
    backward = FrontendAttributes(map={"b": "2", "a": "1"})
    assert backward.SerializeToString() != bytes(forward)
    assert backward.SerializeToString(deterministic=True) == bytes(forward)
