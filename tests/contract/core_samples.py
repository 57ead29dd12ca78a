"""The core message types, each with values and the bytes that they must encode to."""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from xla_prost import (
    CrossProgramPrefetch,
    FrontendAttributes,
    KnownTripCount,
    ParameterReplication,
    WhileLoopBackendConfig,
)

# Field 999, a varint: no message of the schema has it.
UNKNOWN = bytes.fromhex("b83e07")


class Sample(NamedTuple):
    type: type
    fields: Callable[[], dict]
    hex: str
    repr: str
    json: str
    text: str
    edit: Callable

    def build(self):
        return self.type(**self.fields())

    @property
    def data(self):
        return bytes.fromhex(self.hex)


SAMPLES = [
    Sample(
        WhileLoopBackendConfig,
        lambda: {"known_trip_count": KnownTripCount(n=7)},
        "0a020807",
        "WhileLoopBackendConfig(known_trip_count=KnownTripCount(n=7))",
        '{"known_trip_count":{"n":"7"}}',
        "known_trip_count {\n  n: 7\n}\n",
        lambda message: setattr(message.known_trip_count, "n", 8),
    ),
    Sample(
        KnownTripCount,
        lambda: {"n": 300},
        "08ac02",
        "KnownTripCount(n=300)",
        '{"n":"300"}',
        "n: 300\n",
        lambda message: setattr(message, "n", -1),
    ),
    Sample(
        CrossProgramPrefetch,
        lambda: {"parameter": 1, "index": [0, 2], "offset": 4096},
        "080112020002188020",
        "CrossProgramPrefetch(parameter=1, index=[0, 2], offset=4096)",
        '{"parameter":"1","index":["0","2"],"offset":"4096"}',
        "parameter: 1\nindex: 0\nindex: 2\noffset: 4096\n",
        lambda message: message.index.append(5),
    ),
    Sample(
        ParameterReplication,
        lambda: {"replicated_at_leaf_buffers": [True, False]},
        "0a020100",
        "ParameterReplication(replicated_at_leaf_buffers=[True, False])",
        '{"replicated_at_leaf_buffers":[true,false]}',
        "replicated_at_leaf_buffers: true\nreplicated_at_leaf_buffers: false\n",
        lambda message: message.replicated_at_leaf_buffers.reverse(),
    ),
    Sample(
        FrontendAttributes,
        lambda: {"map": {"k": "v"}},
        "0a060a016b120176",
        "FrontendAttributes(map={'k': 'v'})",
        '{"map":{"k":"v"}}',
        'map {\n  key: "k"\n  value: "v"\n}\n',
        lambda message: message.map.update(k="w"),
    ),
]

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.type.__name__)


def _decoded_and_read(message):
    decoded = type(message).decode(bytes(message))
    decoded.list_fields()
    return decoded


# A message keeps its values differently in each of these states, and must behave alike in all.
STATES = {
    "built": lambda message: message,
    "decoded": lambda message: type(message).decode(bytes(message)),
    "read": _decoded_and_read,
}
each_state = pytest.mark.parametrize("in_state", STATES.values(), ids=STATES)
