"""Decoded messages that are moved about are written as what they are, wherever they came from."""

from wire_records import DELIMITED, delimited, integer, tag, varint

from google_protobuf import message_class
from xla_prost import ProgramShapeProto, ShapeProto


def random_record(rng, number):
    """A shape's record, at times with a padded tag or length."""
    payload = bytes(ShapeProto(dimensions=[rng.randrange(9)] * rng.choice([0, 1, 3, 200, 600])))
    tag_width, length_width = (rng.choice([0, 0, 0, 0, 2, 3]) for _ in range(2))
    return tag(number, DELIMITED, tag_width) + varint(len(payload), length_width) + payload


def random_program_shape(rng):
    # Field 1 as a number is an unknown field.
    between = [b""] * 6 + [integer(1, 5)]
    parameters = (random_record(rng, 1) + rng.choice(between) for _ in range(rng.randrange(100)))
    return ProgramShapeProto.decode(b"".join(parameters) + random_record(rng, 2))


def test_stretches_of_several_lists_join_into_one(cases):
    google_class = message_class("xla.ProgramShapeProto")
    for rng in cases(quick=150, long=3000):
        target, other = random_program_shape(rng), random_program_shape(rng)
        sources = [[*each.parameters, each.result] for each in (target, target, other)]
        shapes = []
        for source in rng.choices(sources, k=rng.randrange(1, 5)):
            start = rng.randrange(len(source))
            shapes += source[start : start + rng.randrange(80) : rng.choice([1, 1, 1, 2])]
        for shape in rng.sample(shapes, len(shapes) // 20):
            shape.dimensions.append(10)
        expected = [bytes(shape) for shape in shapes]

        target.parameters[:] = shapes
        found = google_class.FromString(bytes(target))
        assert [shape.SerializeToString() for shape in found.parameters] == expected
        assert target.encoded_len() == len(bytes(target))
        assert bytes(ShapeProto(tuple_shapes=shapes)) == b"".join(delimited(4, e) for e in expected)
