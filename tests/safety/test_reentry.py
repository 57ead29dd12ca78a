"""Python code that runs inside a call may change the same message. Needs only pytest."""

import collections
import contextlib
import copy
import gc
import io
import weakref

import pytest
from capped_process import capped

from xla_prost import EncodeError, FrontendAttributes, HloInstructionProto, ShapeProto

in_own_process = capped(memory=None, seconds=10)
DATA = bytes(
    HloInstructionProto(
        name="add",
        shape=ShapeProto(dimensions=[2]),
        operand_ids=[1, 2, 3],
        frontend_attributes=FrontendAttributes(map={"a": "1", "b": "2"}),
    )
)
MEDDLING = [
    lambda message: message.list_fields(),
    lambda message: message.clear(),
    lambda message: message.merge(DATA),
    lambda message: message.ParseFromString(DATA),
    lambda message: message.discard_unknown_fields(),
    lambda message: message.operand_ids.clear(),
    lambda message: message.operand_ids.extend(range(1000)),
    lambda message: setattr(message, "operand_ids", [9]),
    lambda message: setattr(message, "name", "longer" * 100),
    lambda message: setattr(message, "shape", None),
    lambda message: message.frontend_attributes and message.frontend_attributes.map.clear(),
    lambda message: (bytes(message), repr(message), copy.copy(message), gc.collect(0)),
]


class Number:
    def __init__(self, hook):
        self.hook = hook

    def __index__(self):
        self.hook()
        return 5

    def __float__(self):
        return float(self.__index__())


class File(io.BytesIO):
    def __init__(self, hook, data=b""):
        super().__init__(data)
        self.hook = hook

    def write(self, data):
        self.hook()
        return super().write(data)

    def read(self, size=-1):
        self.hook()
        return super().read(size)


class Mapping(collections.UserDict):
    def __getitem__(self, key):
        self.hook()
        return super().__getitem__(key)


def by_index(message, hook):
    message.id = Number(hook)
    assert message.id == 5


def by_float(message, hook):
    message.epsilon = Number(hook)
    assert message.epsilon == 5


def by_iterator(message, hook):
    message.operand_ids = (hook() or number for number in range(3))
    assert message.operand_ids == [0, 1, 2]


def by_mapping(message, hook):
    attributes, mapping = message.frontend_attributes, Mapping(k="v")
    mapping.hook = hook
    attributes.map = mapping
    assert attributes.map == {"k": "v"}


def by_write(message, hook):
    file = File(hook)
    assert message.encode(file) == len(DATA)
    assert file.getvalue() == DATA


def by_read(message, hook):
    message.merge_length_delimited(File(hook, b"\x03\x12\x01x"))
    assert message.opcode == "x"


def during(operate):
    def by_item_in_place(message, hook):
        message.operand_ids.insert(1, Number(hook))
        result = operate(message)
        if isinstance(result, bytes):
            HloInstructionProto.decode(result)

    return by_item_in_place


def on_freeing(overwrite):
    def by_finaliser(message, hook):
        weakref.finalize(message.shape, hook)
        overwrite(message)

    return by_finaliser


ENTRIES = {
    "__index__": by_index,
    "__float__": by_float,
    "iterator": by_iterator,
    "mapping": by_mapping,
    "write": by_write,
    "read": by_read,
    "encoding": during(bytes),
    "canonical encoding": during(lambda message: message.encode_to_vec(canonical=True)),
    "comparing": during(lambda message: message == HloInstructionProto.decode(DATA)),
    "merging into itself": during(lambda message: message.merge(message)),
    "finaliser on assignment": on_freeing(lambda message: setattr(message, "shape", None)),
    "finaliser on clear": on_freeing(HloInstructionProto.clear),
    "finaliser on parse": on_freeing(lambda message: message.ParseFromString(DATA)),
}


@pytest.mark.parametrize("entry", ENTRIES)
@in_own_process
def test_code_run_by_a_call_may_use_the_same_message(entry):
    for meddle in MEDDLING:
        message, calls = HloInstructionProto.decode(DATA), []

        def hook(message=message, meddle=meddle, calls=calls):
            if not calls:
                calls.append("started")
                meddle(message)
                calls.append("finished")

        ENTRIES[entry](message, hook)
        assert calls == ["started", "finished"]
        assert HloInstructionProto.decode(bytes(message)) == message


@in_own_process
def test_a_value_that_differs_at_each_conversion_still_gives_valid_bytes():
    class Growing:
        value = 1

        def __index__(self):
            self.value = self.value * 200 % 2**62
            return self.value

    message = HloInstructionProto(shape=ShapeProto(), id=7)
    message.shape.dimensions.append(Growing())
    for _ in range(10):
        assert HloInstructionProto.decode(bytes(message)).id == 7


@in_own_process
def test_a_list_that_grows_while_it_is_encoded_does_not_encode_for_ever():
    message = HloInstructionProto()
    operands = message.operand_ids
    operands.append(Number(lambda: operands.append(operands[0])))
    with contextlib.suppress(EncodeError):
        assert set(HloInstructionProto.decode(bytes(message)).operand_ids) == {5}


@in_own_process
def test_an_exception_from_the_callers_code_passes_through():
    def interrupt():
        raise KeyboardInterrupt

    for entry in "__index__", "__float__", "iterator", "mapping", "write", "read", "encoding":
        message = HloInstructionProto.decode(DATA)
        with pytest.raises(KeyboardInterrupt):
            ENTRIES[entry](message, interrupt)
        message.operand_ids = [1, 2, 3]
        assert bytes(message) == DATA


@in_own_process
def test_the_collector_may_run_code_in_the_middle_of_any_call():
    for meddle in MEDDLING[:-1]:
        message = HloInstructionProto()
        gc.callbacks.append(lambda *_, message=message, meddle=meddle: meddle(message))
        gc.set_threshold(1)
        for _ in range(10):
            message.ParseFromString(DATA)
            message.list_fields()
            message.merge(DATA)
            HloInstructionProto.decode(bytes(copy.copy(message)))
        gc.callbacks.pop()
        assert HloInstructionProto.decode(bytes(message)) == message
