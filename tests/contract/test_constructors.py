"""Messages are built from keywords, and a mistake is named at once."""

import pytest
from core_samples import each_sample

from google_protobuf import assert_same_values, message_class, message_descriptors
from xla_prost import CrossProgramPrefetch, HloInstructionProto, Message, message_type


@each_sample
def test_keywords_set_fields(sample):
    message = sample.build()
    assert {name: getattr(message, name) for name in sample.fields()} == sample.fields()


@each_sample
def test_default_is_a_new_empty_message(sample):
    assert sample.type.default() == sample.type()
    assert sample.type.default() is not sample.type.default()
    assert bytes(sample.type.default()) == b""


@each_sample
def test_positional_arguments_are_refused(sample):
    with pytest.raises(TypeError):
        sample.type(*sample.fields().values())


@each_sample
def test_an_unknown_keyword_suggests_the_nearest_field(sample):
    name, value = next(iter(sample.fields().items()))
    with pytest.raises(TypeError, match=rf"(?s){name}s.*\b{name}\b"):
        sample.type(**{f"{name}s": value})


def test_keywords_made_at_run_time_work():
    name = "".join(["off", "set"])
    assert CrossProgramPrefetch(**{name: 3}).offset == 3


def test_none_leaves_a_field_unset():
    assert bytes(HloInstructionProto(shape=None, cross_program_prefetch_index=None)) == b""


def test_every_type_starts_with_googles_defaults():
    for descriptor in message_descriptors():
        message = message_type(descriptor.full_name)()
        assert_same_values(message, message_class(descriptor.full_name)())
        assert bytes(message) == b""


def test_the_base_class_is_not_a_message():
    with pytest.raises(TypeError):
        Message()
    with pytest.raises(TypeError):
        Message.decode(b"")


class Prefetch(CrossProgramPrefetch):
    def end(self):
        return self.offset + 1


def test_a_subclass_is_a_message_with_its_own_methods():
    for message in Prefetch(offset=4), Prefetch.decode(b"\x18\x04"):
        assert type(message) is Prefetch
        assert (message.end(), bytes(message)) == (5, b"\x18\x04")
        assert message.full_name() == "xla.CrossProgramPrefetch"


def test_a_subclass_stands_wherever_its_base_does():
    child = Prefetch(offset=4)
    module = message_type("xla.HloModuleProto")(cross_program_prefetches=[child])
    assert module.cross_program_prefetches[0] is child
    assert bytes(module) == b"\x52\x02\x18\x04"
