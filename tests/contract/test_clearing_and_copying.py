"""`clear`, `clone`, the `copy` module and pickle share exactly what they say they share."""

import copy
import pickle

import pytest
from core_samples import UNKNOWN, each_sample, each_state

from xla_prost import (
    CrossProgramPrefetch,
    HloInstructionProto,
    KnownTripCount,
    ShapeProto,
    gpu,
    well_known,
)


def cloned_from(message):
    target = type(message).decode(UNKNOWN + bytes(message))
    target.clone_from(message)
    return target


DEEP_COPIES = {
    "clone": lambda message: message.clone(),
    "clone_from": cloned_from,
    "deepcopy": copy.deepcopy,
    "pickle": lambda message: pickle.loads(pickle.dumps(message)),
}
each_deep_copy = pytest.mark.parametrize("deep_copy", DEEP_COPIES.values(), ids=DEEP_COPIES)


@each_sample
@each_state
def test_clear_restores_the_default(sample, in_state):
    message = in_state(sample.build())
    message.merge(UNKNOWN)
    message.clear()
    assert message == sample.type()
    assert (bytes(message), message.unknown_fields(), list(message.list_fields())) == (b"", b"", [])


@each_sample
@each_state
def test_clear_detaches_held_values_unchanged(sample, in_state):
    message = in_state(sample.build())
    held = dict(message.list_fields())
    message.clear()
    assert held == sample.fields()


@each_sample
@each_state
@each_deep_copy
def test_a_deep_copy_is_equal_and_independent(sample, in_state, deep_copy):
    message = in_state(sample.build())
    first, second = deep_copy(message), deep_copy(message)
    assert type(first) is sample.type
    assert first == message
    sample.edit(first)
    assert bytes(message) == sample.data
    sample.edit(message)
    assert bytes(second) == sample.data


@each_deep_copy
def test_a_deep_copy_of_a_shared_child_shares_nothing(deep_copy):
    child = ShapeProto()
    copied = deep_copy(ShapeProto(tuple_shapes=[child, child]))
    copied.tuple_shapes[0].dimensions.append(1)
    assert copied.tuple_shapes[1] == child == ShapeProto()


@each_sample
@each_state
def test_clone_from_itself_changes_nothing(sample, in_state):
    message = in_state(sample.build())
    message.clone_from(message)
    assert bytes(message) == sample.data


def test_clone_from_a_child_or_a_parent():
    parent = ShapeProto(tuple_shapes=[ShapeProto(dimensions=[1])])
    before = parent.clone()
    parent.tuple_shapes[0].clone_from(parent)
    assert parent == ShapeProto(tuple_shapes=[before])
    parent.clone_from(parent.tuple_shapes[0])
    assert parent == before


@pytest.mark.parametrize("source", [KnownTripCount(n=1), None], ids=type)
def test_clone_from_another_type_is_refused_and_changes_nothing(source):
    message = CrossProgramPrefetch(offset=1)
    with pytest.raises(TypeError):
        message.clone_from(source)
    assert message.offset == 1


@each_sample
@each_state
def test_a_shallow_copy_is_equal_and_has_its_own_lists_and_dicts(sample, in_state):
    message = in_state(sample.build())
    copied = copy.copy(message)
    assert copied == message
    for _, value in copied.list_fields():
        if isinstance(value, list | dict):
            value.clear()
    copied.clear()
    assert bytes(message) == sample.data


@each_state
def test_a_shallow_copy_shares_sub_messages_even_if_they_were_never_read(in_state):
    message = in_state(
        HloInstructionProto(shape=ShapeProto(), operand_shapes_with_layout=[ShapeProto()])
    )
    copied = copy.copy(message)
    assert copied.shape is message.shape
    assert copied.operand_shapes_with_layout is not message.operand_shapes_with_layout
    assert copied.operand_shapes_with_layout[0] is message.operand_shapes_with_layout[0]


# `copy.replace` came with Python 3.13, and only calls this method.
replace = getattr(copy, "replace", lambda message, **changes: message.__replace__(**changes))


@each_sample
def test_replace_changes_a_copy(sample):
    message = sample.type.decode(UNKNOWN)
    assert replace(message, **sample.fields()) == sample.type.decode(sample.data + UNKNOWN)
    assert bytes(message) == UNKNOWN
    with pytest.raises(TypeError, match="no_such_field"):
        replace(message, no_such_field=1)


@each_sample
@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol_works(sample, protocol):
    assert pickle.loads(pickle.dumps(sample.build(), protocol)) == sample.build()


@each_sample
def test_a_pickle_holds_the_wire_bytes(sample):
    assert sample.data in pickle.dumps(sample.build())


@pytest.mark.parametrize("cls", [KnownTripCount, gpu.GpuBackendConfig, well_known.Duration])
def test_nested_and_packaged_types_pickle(cls):
    assert pickle.loads(pickle.dumps((cls, cls()))) == (cls, cls())


class WithDict(KnownTripCount):
    pass


class WithSlots(KnownTripCount):
    __slots__ = ("note",)


@pytest.mark.parametrize("cls", [WithDict, WithSlots])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, DEEP_COPIES["pickle"]])
def test_a_subclass_keeps_its_class_and_its_own_attributes(cls, duplicate):
    message = cls(n=1)
    message.note = "kept"
    copied = duplicate(message)
    assert (type(copied), copied.n, copied.note) == (cls, 1, "kept")
