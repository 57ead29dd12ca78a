"""What XLA renames or moves keeps its old names as aliases."""

import pytest
from synthetic_jaxlib import NO_ALIASES, ROOT, proto3


def test_renamed_fields_and_values_list_their_names_from_the_oldest(project):
    for name in "abc":
        project.update(f"message M {{ int32 {name} = 1; }} enum E {{ {name.upper()} = 0; }}")
    assert project.numbers("xla.M") == {"c": 1}
    assert project.values("xla.E") == {"C": 0}
    assert project.aliases() == {
        "types": {},
        "fields": {"xla.M.c": ["a", "b"]},
        "values": {"xla.E.C": ["A", "B"]},
    }


def test_the_oldest_name_stays_first_when_a_rename_is_undone(project):
    for field, message in ["aA", "bB", "aA"]:
        project.update(f"message M {{ {message} {field} = 1; }} message {message} {{}}")
    assert project.aliases() == {
        "types": {"xla.B": "xla.A"},
        "fields": {"xla.M.a": ["a", "b"]},
        "values": {},
    }


@pytest.mark.parametrize(
    ("before", "after", "types"),
    [
        pytest.param(
            "message M { map<string, A> a = 1; } message A { B b = 1; } message B {}",
            "message M { map<string, X> a = 1; } message X { Y b = 1; } message Y {}",
            {"xla.A": "xla.X", "xla.B": "xla.Y"},
            id="renamed",
        ),
        pytest.param(
            "message M { enum E { A = 0; } E e = 1; }",
            "enum E { A = 0; } message M { E e = 1; }",
            {"xla.M.E": "xla.E"},
            id="out of its parent",
        ),
        pytest.param(
            "enum E { A = 0; }", "enum F { A = 0; }", {"xla.E": "xla.F"}, id="unused enum"
        ),
        pytest.param(
            "message M { enum Kind { A = 0; } } message N {}",
            "message M {} message N { enum Kind { B = 0; } }",
            {},
            id="unrelated namesakes",
        ),
    ],
)
def test_moved_types_are_recognised(project, before, after, types):
    project.update(before)
    project.update(after)
    assert project.aliases() == NO_ALIASES | {"types": types}


def test_a_moved_message_takes_its_aliases_and_retired_parts_along(project):
    project.update("message M { int32 a = 1; Gone gone = 2; message Gone {} message Kept {} }")
    body = "message M { int32 b = 1; message Kept {} }"
    project.update(body)
    project.update({ROOT: proto3(body, "xla.gpu")})
    project.update({ROOT: proto3(body, "xla.tile")})
    assert project.fields("xla.tile.M")["gone"].message_type.full_name == "xla.tile.M.Gone"
    assert project.aliases() == {
        "types": {
            f"{package}.{name}": f"xla.tile.{name}"
            for package in ("xla", "xla.gpu")
            for name in ("M", "M.Gone", "M.Kept")
        },
        "fields": {"xla.tile.M.b": ["a"]},
        "values": {},
    }
