"""A literal of floats to and from numpy."""

from bench.contenders import PROTOBUF_PY, UPB, XLA_PROST
from bench.inputs import Inputs
from bench.jobs import Code, Group, Job


def _contents(inputs: Inputs, data: object) -> object:
    """Leaves out the parts of a shape that a writer may spell out or leave to their defaults."""
    literal = inputs.google_class("LiteralProto").FromString(data)
    shape = literal.shape
    outline = shape.element_type, shape.dimensions[:], shape.layout.minor_to_major[:]
    literal.ClearField("shape")
    return outline, literal.SerializeToString()


FROM_NUMPY = Job(
    "literal.from_numpy",
    "`from_numpy`, encode",
    lambda c: Code(c.encode.format("from_numpy(array)")),
    lambda inputs: {"array": inputs.array(inputs.literal_floats)},
    {"upb": 50},
    _contents,
    contenders=(XLA_PROST, UPB, PROTOBUF_PY),
)
TO_NUMPY = Job(
    "literal.to_numpy",
    "Decode, `to_numpy`",
    lambda c: Code(
        f"to_numpy({c.decode.format('LiteralProto', 'data')})",
        answer="result.dtype.name, result.shape, result.tobytes()",
    ),
    lambda inputs: {"data": inputs.literal(inputs.literal_floats)},
    {"upb": 1},
    contenders=(XLA_PROST, UPB, PROTOBUF_PY),
)

LITERALS = Group(
    "A literal of 4 million floats",
    "The other libraries store `array.tolist()`, which is faster for them than the array itself, "
    "and hand their repeated field to numpy.",
    [FROM_NUMPY, TO_NUMPY],
)
