"""`-0.0` stays `-0.0`, and a float that was only read keeps its bits."""

import math

import pytest
from core_samples import each_state
from field_walk import read_every_field

from xla_prost import HloInstructionProto, LiteralProto, Statistic


@each_state
@pytest.mark.parametrize(
    ("cls", "name", "expected"),
    [
        (Statistic, "stat_val", "110000000000000080"),
        (HloInstructionProto, "epsilon", "c50100000080"),
    ],
)
def test_negative_zero_is_written(in_state, cls, name, expected):
    message = in_state(cls(**{name: -0.0}))
    assert math.copysign(1, getattr(message, name)) == -1
    assert bytes(message).hex() == message.encode_to_vec(canonical=True).hex() == expected


SIGNALLING_32, SIGNALLING_64 = "0100a0ff", "010000000000f4ff"


@pytest.mark.parametrize(
    ("cls", "data", "edit"),
    [
        (HloInstructionProto, "c501" + SIGNALLING_32, {"name": "edited"}),
        (Statistic, "11" + SIGNALLING_64, {"stat_name": "edited"}),
        (LiteralProto, "4204" + SIGNALLING_32, {"preds": [True]}),
        (LiteralProto, "4a08" + SIGNALLING_64, {"preds": [True]}),
    ],
)
def test_a_signalling_nan_survives_reading_and_edits_beside_it(cls, data, edit):
    message = cls.decode(bytes.fromhex(data))
    read_every_field(message)
    assert bytes(message).hex() == message.encode_to_vec(canonical=True).hex() == data
    for name, value in edit.items():
        setattr(message, name, value)
    assert bytes(message).hex() == bytes(message.clone()).hex() == bytes(cls(**edit)).hex() + data


def test_a_signalling_nan_survives_an_edit_to_its_list():
    message = LiteralProto.decode(bytes.fromhex("4204" + SIGNALLING_32))
    message.f32s.append(0.0)
    assert bytes(message).hex() == "4208" + SIGNALLING_32 + "00000000"
