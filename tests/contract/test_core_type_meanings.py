"""The five core types have the fields, defaults and encodings that XLA gives them."""

import inspect

import pytest

from xla_prost import (
    CrossProgramPrefetch,
    DebugOptions,
    FrontendAttributes,
    KnownTripCount,
    ParameterReplication,
    WhileLoopBackendConfig,
    WhileLoopUnrolling,
)


def test_an_unknown_trip_count_differs_from_zero():
    unknown = WhileLoopBackendConfig()
    zero = WhileLoopBackendConfig(known_trip_count=KnownTripCount(n=0))
    assert (bytes(unknown), bytes(zero)) == (b"", bytes.fromhex("0a00"))
    assert unknown != zero
    assert WhileLoopBackendConfig.decode(b"").known_trip_count is None
    assert WhileLoopBackendConfig.decode(bytes(zero)).known_trip_count.n == 0


def test_defaults():
    prefetch = CrossProgramPrefetch()
    assert (prefetch.parameter, prefetch.index, prefetch.offset) == (0, [], 0)
    assert ParameterReplication().replicated_at_leaf_buffers == []
    assert FrontendAttributes().map == {}
    assert KnownTripCount().n == 0


def test_default_lists_and_dicts_are_not_shared():
    CrossProgramPrefetch().index.append(1)
    FrontendAttributes.default().map["k"] = "v"
    assert CrossProgramPrefetch().index == []
    assert FrontendAttributes.default().map == {}


@pytest.mark.parametrize(
    ("number", "name", "prost_name"),
    [
        (0, "NO_UNROLL", "NoUnroll"),
        (1, "DOUBLE_BUFFER", "DoubleBuffer"),
        (2, "FULL_UNROLL", "FullUnroll"),
        (3, "AUTO_UNROLL", "AutoUnroll"),
    ],
)
def test_while_loop_unrolling_members(number, name, prost_name):
    member = WhileLoopUnrolling(number)
    assert member.name == name
    assert getattr(WhileLoopUnrolling, prost_name) is member
    assert member.as_str_name() == f"WHILE_LOOP_UNROLLING_{name}"
    assert WhileLoopUnrolling.from_str_name(f"WHILE_LOOP_UNROLLING_{name}") is member
    assert WhileLoopUnrolling.try_from(number) is member
    assert WhileLoopUnrolling.is_valid(number)
    options = DebugOptions(xla_gpu_enable_while_loop_unrolling=member)
    assert DebugOptions.decode(bytes(options)).xla_gpu_enable_while_loop_unrolling is member


def test_while_loop_unrolling_has_todays_members_and_defaults_to_none():
    assert sorted(WhileLoopUnrolling) == [0, 1, 2, 3, 4]
    assert WhileLoopUnrolling.default() is WhileLoopUnrolling.NoUnroll


@pytest.mark.parametrize(
    ("core_type", "topic"),
    [
        (WhileLoopBackendConfig, "loop"),
        (CrossProgramPrefetch, "prefetch"),
        (ParameterReplication, "replica"),
        (FrontendAttributes, "hint"),
        (WhileLoopUnrolling, "unroll"),
    ],
)
def test_the_docstring_explains_the_type(core_type, topic):
    prose = inspect.getdoc(core_type).replace(core_type.__name__, "")
    assert topic in prose.lower()
