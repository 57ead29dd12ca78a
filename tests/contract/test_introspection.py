"""`repr`, `match`, `dir`, `help`, weak references and `list_fields` work as for a dataclass."""

import math
import pydoc
import weakref

import pytest
from core_samples import UNKNOWN, each_sample, each_state

import xla_prost
from xla_prost import (
    CrossProgramPrefetch,
    FrontendAttributes,
    HloInstructionProto,
    HloModuleProto,
    KnownTripCount,
    LiteralProto,
    OptionOverrideProto,
    ShapeProto,
    WhileLoopBackendConfig,
)


@each_sample
@each_state
def test_repr_is_a_constructor_call_with_the_set_fields(sample, in_state):
    shown = repr(in_state(sample.build()))
    assert shown.replace("WhileLoopBackendConfig.", "") == sample.repr
    assert repr(sample.type()).endswith(f"{sample.type.__name__}()")


@pytest.mark.parametrize(
    "message",
    [
        ShapeProto(element_type="F32", dimensions=[2]),
        HloInstructionProto(name="é'\n", backend_config=b"\xff", epsilon=0.5),
        OptionOverrideProto(bool_field=False),
        WhileLoopBackendConfig(known_trip_count=KnownTripCount()),
        ShapeProto(element_type=999),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_short_repr_evaluates_to_an_equal_message(message):
    assert (
        eval(repr(message), {name: getattr(xla_prost, name) for name in dir(xla_prost)}) == message
    )


@pytest.mark.parametrize(
    "build",
    [
        lambda: LiteralProto(f32s=[math.pi] * 100_000),
        lambda: LiteralProto(u8s=bytes(100_000)),
        lambda: HloInstructionProto(name="x" * 100_000),
        lambda: FrontendAttributes(map={str(key): "v" for key in range(10_000)}),
        lambda: FrontendAttributes(map={"k" * 100_000: "v"}),
    ],
)
def test_a_long_repr_is_abridged(build):
    shown = repr(build())
    assert len(shown) < 5000
    assert "..." in shown or "…" in shown


def test_a_modules_repr_is_abridged_and_reading_it_changes_nothing(module_bytes):
    module = HloModuleProto.decode(module_bytes)
    assert repr(module).startswith("HloModuleProto(name='jit_loops'")
    assert len(repr(module)) < 5000
    assert bytes(module) == module_bytes


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no repr")


def test_repr_never_raises():
    shape = ShapeProto()
    shape.tuple_shapes += [shape]
    shape.dimensions.extend(["wrong", Unprintable(), 10**5000, shape.dimensions])
    assert repr(shape).startswith("ShapeProto(")


def test_repr_escapes_control_characters():
    assert repr(FrontendAttributes(map={"\x1b[2J": "\r\x9b"})).isprintable()


def test_match_on_keywords():
    match WhileLoopBackendConfig.decode(bytes.fromhex("0a020807")):
        case CrossProgramPrefetch() | WhileLoopBackendConfig(known_trip_count=None):
            count = None
        case WhileLoopBackendConfig(known_trip_count=KnownTripCount(n=count)):
            pass
    assert count == 7


@each_sample
def test_dir_and_help_list_fields_and_methods(sample):
    expected = {*sample.fields(), "decode", "encode_to_vec", "merge", "to_json"}
    assert expected <= set(dir(sample.type))
    assert expected <= set(dir(sample.type()))
    page = pydoc.render_doc(sample.type, renderer=pydoc.plaintext)
    assert [name for name in expected if name not in page] == []


def test_every_public_method_has_a_docstring():
    names = [name for name in dir(xla_prost.Message) if not name.startswith("_")]
    assert "decode" in names
    assert [name for name in names if not getattr(xla_prost.Message, name).__doc__] == []


@each_sample
@each_state
def test_weak_references(sample, in_state):
    message, freed = in_state(sample.build()), []
    reference = weakref.ref(message, freed.append)
    assert reference() is message
    del message
    assert (reference(), freed) == (None, [reference])


@each_sample
@each_state
def test_list_fields_gives_the_set_fields_and_their_own_objects(sample, in_state):
    message = in_state(sample.build())
    message.merge(UNKNOWN)
    assert list(message.list_fields()) == list(sample.fields().items())
    for name, value in message.list_fields():
        assert isinstance(value, int) or value is getattr(message, name)


@each_state
def test_list_fields_follows_presence(in_state):
    message = in_state(
        HloInstructionProto(
            cross_program_prefetch_index=0,
            epsilon=-0.0,
            shape=ShapeProto(),
            name="",
            dimensions=[1],
        )
    )
    message.dimensions.clear()
    assert message.operand_ids == []
    names = [name for name, _ in message.list_fields()]
    assert names == ["shape", "epsilon", "cross_program_prefetch_index"]


@each_state
def test_which_oneof(in_state):
    assert in_state(OptionOverrideProto()).which_oneof("value") is None
    assert in_state(OptionOverrideProto(int_field=0)).which_oneof("value") == "int_field"


@each_sample
def test_which_oneof_refuses_a_group_that_does_not_exist(sample):
    with pytest.raises(ValueError, match="no_such_group"):
        sample.build().which_oneof("no_such_group")
