"""Each small wire input is read, or refused, as Google's protobuf does."""

import pytest
from field_walk import assign_a_copy_to_every_field, assign_every_field_back, read_every_field

from google_protobuf import assert_same_values, message_class
from xla_prost import DecodeError, message_type

TOUCHES = {
    "untouched": lambda message: None,
    "read": read_every_field,
    "assigned back": assign_every_field_back,
    "assigned copies": assign_a_copy_to_every_field,
}


@pytest.mark.parametrize("touch", TOUCHES)
def test_a_valid_vector_holds(valid_vector, touch):
    cls, data = message_type(valid_vector["type"]), bytes.fromhex(valid_vector["hex"])
    message = cls.decode(data)
    TOUCHES[touch](message)
    encoded = bytes(message)
    assert touch.startswith("assigned") or encoded == data
    assert message.encoded_len() == len(encoded)
    assert message.encode_to_vec(canonical=True).hex() == valid_vector["canonical_hex"]
    assert cls.decode(encoded).encode_to_vec(canonical=True).hex() == valid_vector["canonical_hex"]
    assert message == cls.decode(bytes.fromhex(valid_vector["canonical_hex"]))
    assert_same_values(message, message_class(valid_vector["type"]).FromString(data))


def test_merging_a_valid_vector_into_nothing_equals_decoding_it(valid_vector):
    message = message_type(valid_vector["type"])()
    message.merge(bytes.fromhex(valid_vector["hex"]))
    assert message.encode_to_vec(canonical=True).hex() == valid_vector["canonical_hex"]


def test_an_invalid_vector_is_refused_with_its_type_and_offset(invalid_vector):
    cls, data = message_type(invalid_vector["type"]), bytes.fromhex(invalid_vector["hex"])
    message = cls()
    for read in cls.decode, message.merge:
        with pytest.raises(DecodeError, match=r"(byte|offset) \d+") as caught:
            read(data)
        assert cls.__name__ in str(caught.value)
    assert bytes(message) == b""
