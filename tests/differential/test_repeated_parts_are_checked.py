"""A large input repeats its small sub-messages, and each must be judged as if it stood alone."""

import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError
from wire_records import delimited, nested

from google_protobuf import assert_same_values, message_class
from xla_prost import DecodeError, HloComputationProto, HloModuleProto, LiteralProto, ShapeProto


def assert_judged_as_by_google(cls, data):
    try:
        expected = message_class(cls.full_name()).FromString(data)
    except GoogleDecodeError:
        with pytest.raises(DecodeError):
            cls.decode(data)
    else:
        assert_same_values(cls.decode(data), expected)


@pytest.mark.parametrize("size", [1, 4, 5, 12, 13, 28, 29, 59, 60, 61])
def test_a_near_twin_is_checked_wherever_it_differs(size):
    def instruction(name):
        return delimited(2, delimited(7, delimited(2, name)))

    name = b"a" * size
    twins = instruction(name) * 200
    assert HloComputationProto.decode(twins).instructions[-1].metadata.op_name == name.decode()
    for at in range(size):
        with pytest.raises(DecodeError, match=r"UTF-8.*instructions\[200\]"):
            HloComputationProto.decode(twins + instruction(name[:at] + b"\xff" + name[at + 1 :]))


def test_the_same_record_is_checked_again_as_another_type():
    # As a program's result this has an unknown field. As an instruction it has an invalid name.
    record = delimited(2, delimited(1, b"\xff" * 8))
    valid = delimited(1, b"x" * 2000) + nested([3, 4], record)
    assert HloModuleProto.decode(valid).computations[0].program_shape.result.unknown_fields()
    with pytest.raises(DecodeError, match=r"computations\[1\]\.instructions\[0\]\.name"):
        HloModuleProto.decode(valid + delimited(3, record))


def test_a_twin_counts_its_levels_where_it_stands():
    deep = nested([4] * 10, b"")
    assert ShapeProto.decode(deep * 100 + nested([4] * 90, deep)).tuple_shapes
    with pytest.raises(DecodeError, match="100"):
        ShapeProto.decode(deep * 100 + nested([4] * 91, deep))


def test_a_twin_that_is_in_unusual_order_reads_as_the_first_did():
    unusual = delimited(4, delimited(3, b"\x01") + b"\x10\x0b" + delimited(3, b"\x02"))
    assert_judged_as_by_google(ShapeProto, unusual * 200)


@pytest.mark.parametrize("length", [9, 10, 11, 16, 17, 24])
def test_a_long_packed_number_is_found_at_every_offset(length):
    for before in range(18):
        for after in range(10):
            payload = b"\x01" * before + b"\x80" * (length - 1) + b"\x01" + b"\x01" * after
            assert_judged_as_by_google(LiteralProto, delimited(5, payload))
