"""A change that would break a program stops the update, unless the newest is told to win."""

import pytest
from synthetic_jaxlib import NO_ALIASES, ROOT, proto3

# A message's body before and after.
FIELD_CHANGES = {
    "Type": ("int32 a = 1;", "int64 a = 1;"),
    "Label": ("int32 a = 1;", "repeated int32 a = 1;"),
    "Presence": ("int32 a = 1;", "optional int32 a = 1;"),
    "JoinsOneof": ("optional int32 a = 1;", "oneof o { int32 a = 1; }"),
    "ChangesOneof": ("oneof o { int32 a = 1; }", "oneof p { int32 a = 1; }"),
    "MapKey": ("map<int32, bool> a = 1;", "map<string, bool> a = 1;"),
    "JsonName": ("int32 a = 1;", 'int32 a = 1 [json_name = "b"];'),
    "Renumbered": ("int32 a = 1;", "int32 a = 2;"),
    "NumberReused": ("int32 a = 1;", "string b = 1;"),
    "Swapped": ("int32 a = 1; int32 b = 2;", "int32 b = 1; int32 a = 2;"),
    "Shifted": ("int32 a = 1;", "int32 b = 1; int32 a = 2;"),
    "OtherMessage": ("Type a = 1;", "Label a = 1;"),
    "Values": ("enum E { A = 0; B = 1; }", "enum E { A = 0; C = 1; B = 2; }"),
    "Kind": ("message K {}", "enum K { A = 0; }"),
    "Siblings": (
        "enum E { A = 0; B = 1; } enum F { C = 0; }",
        "enum E { A = 0; } enum F { C = 0; B = 1; }",
    ),
}
BEFORE, AFTER = (
    " ".join(f"message {name} {{ {bodies[side]} }}" for name, bodies in FIELD_CHANGES.items())
    for side in (0, 1)
)


def test_every_breaking_change_is_reported_at_once(project):
    project.update(BEFORE)
    report = project.refusal(project.wheel(AFTER))
    reported = {line.split(":")[0].split(".")[1] for line in report.splitlines()[1:-1]}
    assert reported == FIELD_CHANGES.keys()
    assert "xla.Type: `int32 a = 1` became `int64 a = 1`" in report
    assert "--newest-wins" in report


def test_the_newest_can_win_every_conflict(project):
    project.update(AFTER)
    newest_alone = project.snapshot()[ROOT]
    (project.schema / ROOT).unlink()
    project.update(BEFORE)
    report = project.update(AFTER, "--newest-wins")
    assert "breaking: xla.Type: `int32 a = 1` became `int64 a = 1`" in report
    assert project.snapshot()[ROOT] == newest_alone


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        (
            ["message M { bool a = 1; }", "message M {}", "message M { bool b = 1; }"],
            "retired `bool a = 1` became `bool b = 1`",
        ),
        (
            [
                "message M { bool a = 1; }",
                "message M { bool b = 1; }",
                "message M { bool b = 1; bool a = 2; }",
            ],
            "xla.M.a: the name is an alias of xla.M.b",
        ),
        (
            ["enum E { A = 0; }", "enum F { A = 0; }", "enum F { A = 0; } message E {}"],
            "xla.E: the name is an alias of xla.F",
        ),
    ],
)
def test_retired_numbers_and_former_names_stay_taken(project, history, cause):
    for body in history[:-1]:
        project.update(body)
    assert cause in project.refusal(project.wheel(history[-1]))
    project.update(history[-1], "--newest-wins")
    assert project.aliases() == NO_ALIASES


def test_when_the_newest_wins_there_are_no_aliases(project):
    project.update("message M { bool a = 1; A m = 2; E e = 3; } message A {} enum E { X = 0; }")
    project.update(
        "message M { bool b = 1; B m = 2; } message B {} enum F { X = 0; }", "--newest-wins"
    )
    assert project.numbers("xla.M") == {"b": 1, "m": 2, "e": 3}
    assert project.numbers("xla.A") == {}
    assert project.fields("xla.M")["e"].enum_type.full_name == "xla.F"
    assert project.aliases() == NO_ALIASES


def test_a_schema_that_protoc_refuses_is_not_written(project):
    project.update("message M { bool choice = 1; }")
    wheel = project.wheel("message M { oneof choice { bool a = 2; } }")
    assert '"choice" is already defined' in project.refusal(wheel)


def test_recursion_between_packages_is_reported(project):
    project.update(
        {
            ROOT: proto3('import "b.proto"; message A { tsl.B b = 1; }'),
            "b.proto": proto3("message B {}", "tsl"),
        }
    )
    wheel = project.wheel(
        {
            ROOT: proto3("message A {}"),
            "b.proto": proto3(f'import "{ROOT}"; message B {{ xla.A a = 1; }}', "tsl"),
        }
    )
    assert "contain each other: tsl.B, xla.A" in project.refusal(wheel)
