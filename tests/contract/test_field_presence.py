"""What can be unset reads as `None`, and reading never changes a message."""

import pytest
from core_samples import each_sample, each_state
from field_walk import read_every_field

from xla_prost import (
    CompileOptionsProto,
    DebugOptions,
    HloInstructionProto,
    OptionOverrideProto,
    ResultAccuracy,
    ShapeProto,
)


@each_state
@pytest.mark.parametrize(
    ("cls", "name", "empty"),
    [
        (HloInstructionProto, "shape", ShapeProto()),
        (HloInstructionProto, "cross_program_prefetch_index", 0),
        (CompileOptionsProto, "compiler_variant", ""),
        (DebugOptions, "xla_cpu_enable_fast_math", False),
        (DebugOptions, "xla_gpu_enable_while_loop_unrolling", 0),
        (OptionOverrideProto, "double_field", 0.0),
    ],
)
def test_unset_differs_from_empty_and_none_unsets(in_state, cls, name, empty):
    assert getattr(in_state(cls()), name) is None
    message = in_state(cls(**{name: empty}))
    assert getattr(message, name) == empty
    assert bytes(message) != b""
    setattr(message, name, None)
    assert (getattr(message, name), bytes(message)) == (None, b"")


@each_state
def test_setting_a_oneof_member_unsets_its_siblings(in_state):
    message = in_state(ResultAccuracy(tolerance=ResultAccuracy.Tolerance(ulps=2)))
    tolerance = message.tolerance
    message.mode = 0
    assert (message.tolerance, bytes(message), tolerance.ulps) == (None, b"\x08\x00", 2)
    message.tolerance = tolerance
    assert (message.mode, bytes(message)) == (None, b"\x12\x02\x18\x02")


@each_state
def test_unsetting_or_failing_to_set_a_sibling_keeps_the_member(in_state):
    message = in_state(OptionOverrideProto(int_field=3))
    message.bool_field = None
    with pytest.raises(TypeError):
        message.string_field = 1
    assert message == OptionOverrideProto(int_field=3)


@each_sample
@each_state
def test_reading_changes_nothing(sample, in_state):
    for message in in_state(sample.type()), in_state(sample.build()):
        before = bytes(message)
        read_every_field(message)
        assert bytes(message) == before
