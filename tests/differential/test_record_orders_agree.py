"""Every short sequence of known and unknown records reads as in Google's protobuf."""

import itertools

import pytest
from partial_use import assert_reads_as_google
from wire_records import delimited, integer

ENTRY = delimited(1, b"k") + delimited(2, integer(3, 1))
# For each type: its kinds of field, with unknown numbers below, among and above them.
RECORDS = {
    "xla.ShapeProto": [
        integer(1, 1),
        integer(2, 11),
        delimited(3, b"\x02"),
        integer(3, 3),
        delimited(4, b""),
        integer(4, 1),
        delimited(5, delimited(1, b"\x01")),
        integer(9, 1),
    ],
    "xla.CompileOptionsProto": [
        delimited(2, b""),
        delimited(7, ENTRY),
        delimited(7, delimited(1, b"a")),
        delimited(7, ENTRY + integer(3, 1)),
        integer(7, 1),
        delimited(11, b""),
        integer(99, 1),
    ],
    "xla.ResultAccuracy": [
        integer(1, 0),
        delimited(1, b""),
        delimited(2, integer(3, 1)),
        delimited(2, integer(9, 1)),
        integer(2, 1),
        integer(9, 1),
    ],
}


@pytest.mark.parametrize("full_name", RECORDS)
def test_every_order_of_records_reads_as_in_google(cases, full_name):
    records = RECORDS[full_name]
    orders = (order for n in itertools.count(1) for order in itertools.product(records, repeat=n))
    up_to_three, up_to_four = (sum(len(records) ** n for n in range(1, end)) for end in (4, 5))
    for rng, order in zip(cases(quick=up_to_three, long=up_to_four), orders, strict=False):
        assert_reads_as_google(full_name, b"".join(order), rng)
