"""What is read from a large input is hidden from young collections, but not from a full one."""

import gc
import weakref

import pytest

from xla_prost import HloComputationProto, HloInstructionProto, HloModuleProto, ShapeProto

INSTRUCTION = HloInstructionProto(name="x" * 200, shape=ShapeProto(dimensions=[2, 3]))
COMPUTATION = HloComputationProto(instructions=[INSTRUCTION] * 100)
LARGE = HloModuleProto(computations=[COMPUTATION] * 8).encode_to_vec()


class Marker:
    """A list takes no weak reference, so this is put in the cycle to show when it is freed."""


@pytest.fixture(autouse=True)
def only_requested_collections():
    assert len(LARGE) >= 128 * 1024
    gc.disable()
    yield
    gc.enable()


def first(module):
    return module.computations[0].instructions[0]


def through_a_message_list(module, marker):
    shape = first(module).shape
    shape.tuple_shapes.extend([shape, marker])
    return shape.tuple_shapes


def through_the_root(module, marker):
    first(module).shape.dimensions.extend([module, marker])
    return first(module).shape.dimensions


def through_a_dict(module, marker):
    instruction = first(module)
    instruction.merge(HloInstructionProto.from_dict({"frontend_attributes": {"map": {"a": "b"}}}))
    held = [instruction, marker]
    instruction.frontend_attributes.map["held"] = held
    return held


def through_a_list_alone(module, marker):
    dimensions = first(module).shape.dimensions
    dimensions.extend([dimensions, marker])
    return dimensions


def through_a_replaced_list(module, marker):
    dimensions = through_a_list_alone(module, marker)
    first(module).shape.dimensions = [1]
    return dimensions


def through_a_cleared_list(module, marker):
    dimensions = through_a_list_alone(module, marker)
    first(module).shape.clear()
    return dimensions


def through_a_clone(module, marker):
    return through_the_root(module.clone(), marker)


def through_a_merge(module, marker):
    target = HloModuleProto(name="target")
    target.merge(module)
    return through_the_root(target, marker)


CYCLES = [
    through_a_message_list,
    through_the_root,
    through_a_dict,
    through_a_list_alone,
    through_a_replaced_list,
    through_a_cleared_list,
    through_a_clone,
    through_a_merge,
]


@pytest.mark.parametrize("make_cycle", CYCLES)
def test_one_full_collection_frees_a_cycle(make_cycle):
    marker = Marker()
    watched = weakref.ref(marker)
    make_cycle(HloModuleProto.decode(LARGE), marker)
    del marker
    assert watched() is not None
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("make_cycle", CYCLES)
def test_a_cycle_that_is_held_is_left_whole(make_cycle):
    held = make_cycle(HloModuleProto.decode(LARGE), Marker())
    before = [id(item) for item in held]
    watched = weakref.ref(held[-1])
    for generation in (0, 1, 2, 2):
        gc.collect(generation)
    assert [id(item) for item in held] == before
    assert watched() is held[-1]


def test_edits_survive_collections_in_the_middle_of_a_walk():
    module = HloModuleProto.decode(LARGE)
    for index, computation in enumerate(module.computations):
        for instruction in computation.instructions:
            instruction.shape.dimensions.append(index)
            instruction.shape.tuple_shapes.append(ShapeProto(dimensions=[index]))
        gc.collect(index % 3)
    for index, computation in enumerate(HloModuleProto.decode(bytes(module)).computations):
        shape = ShapeProto(dimensions=[2, 3, index], tuple_shapes=[ShapeProto(dimensions=[index])])
        assert [instruction.shape for instruction in computation.instructions] == [shape] * 100


def test_a_module_without_a_cycle_needs_no_collection():
    module = HloModuleProto.decode(LARGE)
    assert first(module).shape.dimensions == [2, 3]
    watched = weakref.ref(first(module).shape)
    del module
    assert watched() is None


def test_a_message_that_gains_its_first_object_after_a_collection_is_seen_by_the_next():
    marker = Marker()
    watched = weakref.ref(marker)
    instruction = first(HloModuleProto.decode(LARGE))
    gc.collect()
    instruction.operand_ids.extend([instruction, marker])
    del instruction, marker
    gc.collect()
    assert watched() is None


def test_cycles_do_not_pile_up_in_a_process_that_has_only_young_collections():
    watched = []
    for _ in range(100):
        marker = Marker()
        watched.append(weakref.ref(marker))
        through_a_message_list(HloModuleProto.decode(LARGE), marker)
    del marker
    gc.collect(1)
    assert sum(reference() is not None for reference in watched) <= 20
