"""Lists, dicts and sub-messages are ordinary objects, with ordinary identity."""

import collections
import gc
import types

import pytest
from core_samples import each_state

from google_protobuf import assert_same_values, message_class
from xla_prost import (
    CrossProgramPrefetch,
    FrontendAttributes,
    HloInstructionProto,
    HloModuleProto,
    HloScheduleProto,
    LiteralProto,
    ShapeProto,
)


def test_a_change_in_place_counts_at_any_depth(module_bytes):
    ours = HloModuleProto.decode(module_bytes)
    theirs = message_class("xla.HloModuleProto").FromString(module_bytes)
    key = next(iter(ours.schedule.sequences))
    for module in ours, theirs:
        module.computations[0].instructions[1].shape.dimensions.append(8)
        module.schedule.sequences[key].instruction_ids.reverse()
        del module.computations[1].instructions[0]
    assert_same_values(HloModuleProto.decode(bytes(ours)), theirs)


@each_state
def test_each_read_gives_the_same_object(in_state):
    message = in_state(
        HloInstructionProto(shape=ShapeProto(), frontend_attributes=FrontendAttributes())
    )
    shape, operands, mapping = message.shape, message.operand_ids, message.frontend_attributes.map
    message.name = "written"
    bytes(message)
    assert message.shape is shape
    assert message.operand_ids is operands
    assert message.frontend_attributes.map is mapping
    assert (type(operands), type(mapping)) == (list, dict)


def test_an_assigned_or_appended_message_is_shared():
    shape = ShapeProto()
    first, second = HloInstructionProto(shape=shape), HloInstructionProto()
    second.shape = shape
    second.operand_shapes_with_layout = [shape]
    second.operand_shapes_with_layout.append(shape)
    assert first.shape is second.shape is second.operand_shapes_with_layout[0] is shape
    shape.dimensions.append(4)
    decoded = HloInstructionProto.decode(bytes(second))
    assert [decoded.shape, *decoded.operand_shapes_with_layout] == [ShapeProto(dimensions=[4])] * 3


def test_a_child_moved_between_decoded_parents_brings_its_own_values():
    first, second = (
        HloInstructionProto.decode(bytes(HloInstructionProto(shape=ShapeProto(dimensions=[size]))))
        for size in (1, 2)
    )
    first.shape, second.shape = second.shape, first.shape
    assert (bytes(first).hex(), bytes(second).hex()) == ("1a031a0102", "1a031a0101")


@each_state
def test_a_reference_outlives_reordering_clearing_and_its_parent(in_state):
    parent = in_state(ShapeProto(tuple_shapes=[ShapeProto(dimensions=[n]) for n in range(3)]))
    first, _, last = parent.tuple_shapes
    parent.tuple_shapes.reverse()
    first.dimensions.append(9)
    decoded = ShapeProto.decode(bytes(parent))
    assert [shape.dimensions for shape in decoded.tuple_shapes] == [[2], [1], [0, 9]]
    parent.clear()
    first.dimensions.append(10)
    assert bytes(parent) == b""
    del parent
    gc.collect()
    assert (first.dimensions, last.dimensions) == ([0, 9, 10], [2])


@each_state
@pytest.mark.parametrize(
    ("cls", "name", "old", "new"),
    [
        (CrossProgramPrefetch, "index", [1], [2]),
        (FrontendAttributes, "map", {"a": "1"}, {"b": "2"}),
        (ShapeProto, "tuple_shapes", [ShapeProto()], [ShapeProto(dimensions=[1])]),
    ],
)
def test_an_assigned_container_is_copied_and_the_old_one_detached(in_state, cls, name, old, new):
    message, assigned = in_state(cls(**{name: old})), new.copy()
    held = getattr(message, name)
    assert held is not old
    setattr(message, name, assigned)
    assert held == old
    held.clear()
    assigned.clear()
    assert message == cls(**{name: new})


@each_state
def test_assigning_a_field_its_own_container_keeps_it(in_state):
    prefetch, attributes = in_state(CrossProgramPrefetch(index=[0])), in_state(FrontendAttributes())
    index, mapping = prefetch.index, attributes.map
    prefetch.index += [1]
    attributes.map |= {"k": "v"}
    assert prefetch.index is index
    assert attributes.map is mapping
    assert (bytes(prefetch).hex(), bytes(attributes).hex()) == ("12020001", "0a060a016b120176")


def test_another_fields_list_is_copied():
    message = HloInstructionProto(dimensions=[1])
    message.operand_ids = message.dimensions
    message.dimensions.append(2)
    assert message.operand_ids == [1]


@pytest.mark.parametrize(
    "make",
    [tuple, iter, collections.deque, dict.fromkeys, lambda _: range(1, 3), collections.UserList],
)
def test_any_iterable_will_do(make):
    index = CrossProgramPrefetch(index=make([1, 2])).index
    assert (type(index), index) == (list, [1, 2])


@pytest.mark.parametrize(
    "make", [collections.OrderedDict, collections.UserDict, types.MappingProxyType]
)
def test_any_mapping_will_do(make):
    mapping = FrontendAttributes(map=make({"k": "v"})).map
    assert (type(mapping), mapping) == (dict, {"k": "v"})


def test_an_ordered_dict_is_copied_in_its_own_order():
    ordered = collections.OrderedDict(a="1", b="2")
    ordered.move_to_end("a")
    assert list(FrontendAttributes(map=ordered).map) == ["b", "a"]


@each_state
def test_dicts_iterate_and_encode_in_wire_or_insertion_order(in_state):
    sequences = {key: HloScheduleProto.InstructionSequence() for key in (3, 1, 2)}
    message = in_state(HloScheduleProto(sequences=sequences))
    assert list(message.sequences) == [3, 1, 2]
    message.sequences[3] = message.sequences.pop(3)
    assert list(HloScheduleProto.decode(bytes(message)).sequences) == [1, 2, 3]


@each_state
def test_an_edit_that_python_calls_equal_still_counts(in_state):
    message = in_state(LiteralProto(f32s=[0.0], f64s=[0.0]))
    message.f32s[0] = message.f64s[0] = -0.0
    assert bytes(message) == bytes(LiteralProto(f32s=[-0.0], f64s=[-0.0]))
