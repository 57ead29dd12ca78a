"""What XLA wrote reads as in Google's protobuf, and is written back byte for byte."""

from field_walk import assign_a_copy_to_every_field, assign_every_field_back, walk

from google_protobuf import assert_same_values, message_class
from xla_prost import Message, message_type


def test_values_are_googles_and_bytes_are_the_inputs(binary_dump):
    message = message_type(binary_dump.type).decode(binary_dump.data)
    assert bytes(message) == binary_dump.data
    assert_same_values(message, message_class(binary_dump.type).FromString(binary_dump.data))
    assert bytes(message) == binary_dump.data
    assert message.encoded_len() == len(binary_dump.data)
    assert bytes(message.clone()) == binary_dump.data


def test_each_sub_message_encodes_to_its_part_of_the_input(binary_dump):
    message = message_type(binary_dump.type).decode(binary_dump.data)
    children = [value for _, _, value in walk(message) if isinstance(value, Message)]
    assert children or binary_dump.type == "xla.MemoryUsageReportProto"
    assert all(bytes(child) in binary_dump.data for child in children)


def test_writing_every_field_again_gives_the_inputs_bytes(binary_dump):
    for assign in assign_every_field_back, assign_a_copy_to_every_field:
        message = message_type(binary_dump.type).decode(binary_dump.data)
        assign(message)
        assert bytes(message) == binary_dump.data
