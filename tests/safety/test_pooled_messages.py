"""The messages of a large input share chunks of memory, which no program should notice."""

import gc
import os
import random

import pytest
from capped_process import MIB, capped, resident_bytes

from xla_prost import HloComputationProto, HloInstructionProto, ShapeProto

# With their shapes, these fill several chunks.
COUNT = 60_000


def encoded_computation():
    instructions = [
        HloInstructionProto(id=n, shape=ShapeProto(dimensions=[n])) for n in range(COUNT)
    ]
    return bytes(HloComputationProto(instructions=instructions))


def walked(data):
    instructions = HloComputationProto.decode(data).instructions
    assert all(each.shape.dimensions == [n] for n, each in enumerate(instructions))
    return instructions


@capped()
def test_memory_goes_back_to_the_system_with_the_last_message():
    data = bytes(ShapeProto(tuple_shapes=[ShapeProto()] * 500_000))
    before = resident_bytes()
    shapes = ShapeProto.decode(data).tuple_shapes
    assert resident_bytes() - before > 50 * MIB
    del shapes
    assert resident_bytes() - before < 8 * MIB


@capped(seconds=60)
def test_survivors_stay_whole_while_the_room_around_them_is_used_again():
    data, rng, kept = encoded_computation(), random.Random(0), []
    for turn in range(20):
        kept += [(each.id, each) for each in rng.sample(walked(data), 200)]
        kept = rng.sample(kept, len(kept) * 9 // 10)
        if turn % 4 == 0:
            gc.collect()
        if turn == 3:
            before = resident_bytes()
    assert all(each.id == n and each.shape == ShapeProto(dimensions=[n]) for n, each in kept)
    # A survivor in every chunk would otherwise hold 15 MB a turn.
    assert resident_bytes() - before < 40 * MIB


class Job:
    """It is in a cycle, so only the collector frees it and its shapes."""

    def __init__(self, root):
        self.shapes, self.callback = root.tuple_shapes, self.__init__


@pytest.mark.parametrize("cloned", [False, True])
@capped(seconds=60)
def test_modules_that_dead_cycles_hold_do_not_pile_up(cloned):
    data = b"\x22\x00" * 70_000
    original, before, most = ShapeProto.decode(data), resident_bytes(), 0
    for _ in range(100):
        # The last job is still held during a collection, and so grows old before it dies.
        job = Job(original.clone() if cloned else ShapeProto.decode(data))
        most = max(most, resident_bytes())
    assert len(job.shapes) == 70_000
    assert most - before < 120 * MIB


@pytest.mark.parametrize("switch", ["disable", "set_threshold"])
@capped()
def test_no_collection_starts_while_the_collector_is_off(switch):
    started = []
    gc.disable() if switch == "disable" else gc.set_threshold(0)
    gc.callbacks.append(lambda phase, info: started.append(info))
    jobs = [Job(ShapeProto.decode(b"\x22\x00" * 70_000)) for _ in range(20)]
    assert (len(jobs), started) == (20, [])


@capped()
def test_a_forked_process_edits_only_its_own_copy():
    instructions = walked(encoded_computation())
    child = os.fork()
    if child == 0:
        for instruction in instructions:
            instruction.clear()
        os._exit(any(instruction.shape for instruction in instructions))
    assert os.waitpid(child, 0)[1] == 0
    assert [each.shape.dimensions[0] for each in instructions] == list(range(COUNT))


@capped()
def test_a_class_with_a_finalizer_may_be_assigned_to_one():
    revived = []

    class Revives(ShapeProto):
        __slots__ = ()

        def __del__(self):
            revived.append(self)

    # Each takes the place of the one before, and must not count as finalized already.
    instructions = HloComputationProto.decode(encoded_computation()).instructions
    for number, instruction in enumerate(instructions[:3]):
        instruction.shape.__class__ = Revives
        instruction.shape = None
        gc.collect()
        assert revived.pop().dimensions == [number]


@capped(memory=256 * MIB)
def test_running_out_of_memory_is_a_memory_error():
    root = ShapeProto.decode(b"\x22\x00" * 4_000_000)
    with pytest.raises(MemoryError):
        len(root.tuple_shapes)
    assert len(ShapeProto.decode(b"\x22\x00" * 100_000).tuple_shapes) == 100_000
