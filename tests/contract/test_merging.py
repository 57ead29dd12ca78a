"""`merge` overwrites scalars and changes lists, maps and sub-messages in place."""

import pytest
from core_samples import UNKNOWN, each_sample, each_state

from google_protobuf import assert_same_values, message_class
from xla_prost import (
    CompileOptionsProto,
    CrossProgramPrefetch,
    DecodeError,
    EncodeError,
    FrontendAttributes,
    HloInstructionProto,
    KnownTripCount,
    OptionOverrideProto,
    ResultAccuracy,
    ShapeProto,
)

each_source = pytest.mark.parametrize(
    "as_source",
    [lambda message: message, bytes, lambda message: memoryview(bytearray(bytes(message)))],
    ids=["message", "bytes", "memoryview"],
)


@each_sample
@each_state
@each_source
def test_merge_gives_what_google_gives(sample, in_state, as_source):
    message, source = in_state(sample.build()), sample.build()
    sample.edit(source)
    message.merge(as_source(source))
    joined = sample.data + bytes(source)
    assert_same_values(message, message_class(sample.type.full_name()).FromString(joined))


@each_sample
@each_state
def test_a_message_merges_into_itself(sample, in_state):
    message = in_state(sample.build())
    message.merge(message)
    assert_same_values(message, message_class(sample.type.full_name()).FromString(sample.data * 2))


@each_state
@each_source
def test_held_references_see_the_merge(in_state, as_source):
    def instruction(name, dimension, **attributes):
        return HloInstructionProto(
            name=name,
            shape=ShapeProto(dimensions=[dimension]),
            frontend_attributes=FrontendAttributes(map=attributes),
        )

    message = in_state(instruction("old", 1, a="1", b="1"))
    shape, dimensions = message.shape, message.shape.dimensions
    attributes, operands = message.frontend_attributes.map, message.operand_ids
    source = instruction("new", 2, b="2", c="2")
    source.operand_ids = [5]
    message.merge(as_source(source))
    assert (message.name, dimensions, operands) == ("new", [1, 2], [5])
    assert attributes == {"a": "1", "b": "2", "c": "2"}
    assert message.shape is shape
    assert shape.dimensions is dimensions
    assert message.frontend_attributes.map is attributes


@each_state
def test_an_unset_scalar_does_not_overwrite_but_a_written_zero_does(in_state):
    message = in_state(CrossProgramPrefetch(parameter=1, offset=2))
    message.merge(CrossProgramPrefetch(parameter=0))
    assert message.parameter == 1
    message.merge(b"\x08\x00")
    assert message == CrossProgramPrefetch(offset=2)


@each_state
def test_what_comes_from_the_source_is_copied(in_state):
    source = in_state(ShapeProto(dimensions=[1], tuple_shapes=[ShapeProto(dimensions=[2])]))
    child, message = source.tuple_shapes[0], ShapeProto()
    message.merge(source)
    source.dimensions.clear()
    child.dimensions.clear()
    assert message == ShapeProto(dimensions=[1], tuple_shapes=[ShapeProto(dimensions=[2])])


@each_state
def test_a_map_value_is_replaced_and_not_merged(in_state):
    old = {"k": OptionOverrideProto(int_field=1)}
    message = in_state(CompileOptionsProto(env_option_overrides=old))
    message.merge(CompileOptionsProto(env_option_overrides={"k": OptionOverrideProto()}))
    assert message.env_option_overrides == {"k": OptionOverrideProto()}


@each_state
def test_a_oneof_member_merges_with_itself_and_replaces_a_sibling(in_state):
    message = in_state(ResultAccuracy(tolerance=ResultAccuracy.Tolerance(atol=1.0)))
    message.merge(ResultAccuracy(tolerance=ResultAccuracy.Tolerance(ulps=2)))
    assert message.tolerance == ResultAccuracy.Tolerance(atol=1.0, ulps=2)
    message.merge(ResultAccuracy(mode=0))
    assert (message.mode, message.tolerance) == (0, None)


@each_sample
@each_state
def test_a_failed_merge_changes_nothing(sample, in_state):
    message = in_state(sample.build())
    with pytest.raises(DecodeError):
        message.merge(sample.data + UNKNOWN + b"\x0e")
    assert bytes(message) == sample.data
    assert dict(message.list_fields()) == sample.fields()


def test_a_source_with_a_wrong_value_changes_nothing():
    message, source = CrossProgramPrefetch(index=[1]), CrossProgramPrefetch(parameter=9, index=[2])
    source.index.append(None)
    with pytest.raises(EncodeError):
        message.merge(source)
    assert message == CrossProgramPrefetch(index=[1])


@pytest.mark.parametrize("source", [KnownTripCount(n=1), "text", None, {"offset": 1}], ids=type)
def test_another_type_is_refused(source):
    with pytest.raises(TypeError):
        CrossProgramPrefetch().merge(source)
