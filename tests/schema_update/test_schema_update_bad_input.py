"""An input that the tool cannot use gets an error that names the cause, and changes nothing."""

import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from synthetic_jaxlib import ROOT, proto3, write_wheel

EDITION = 'edition = "2023"; package xla;'


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"", id="empty"),
        pytest.param(lambda data: data[:-30], id="truncated"),
        pytest.param(lambda data: data[:60] + bytes(20) + data[80:], id="overwritten"),
    ],
)
def test_a_corrupt_wheel(project, damage):
    project.update("message M {}")
    wheel = project.wheel("message M { int32 a = 1; }")
    wheel.write_bytes(damage(wheel.read_bytes()))
    assert f"{wheel} is not a sound wheel" in project.refusal(wheel)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"project": "jax"}, "'jax 1.0' is not a release of jaxlib"),
        ({"version": "new"}, "no valid version"),
        ({}, "embeds none of XLA's descriptors"),
    ],
)
def test_the_wrong_wheel(project, metadata, cause):
    wheel = write_wheel(project.scratch / "other.whl", bytes(200), **metadata)
    assert cause in project.refusal(wheel)


def test_a_folder_that_is_no_crate(project):
    assert "not a crate" in project.refusal(project.scratch)


@pytest.mark.parametrize(
    ("imported", "embedded_packages", "cause"),
    [
        ("a.proto", [], "one descriptor of a.proto, found 0"),
        ("a.proto", ["a", "b"], "one descriptor of a.proto, found 2"),
        ("../a.proto", ["a"], "not a relative path"),
    ],
)
def test_a_bad_import(project, imported, embedded_packages, cause):
    files = [FileDescriptorProto(name=ROOT, package="xla", syntax="proto3", dependency=[imported])]
    files += [FileDescriptorProto(name=imported, package=name) for name in embedded_packages]
    library = bytes(200) + b"\0".join(file.SerializeToString() for file in files)
    assert cause in project.refusal(write_wheel(project.scratch / "jaxlib.whl", library))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('syntax = "proto2"; package xla; message M {}', "proto2"),
        (proto3("message M { repeated int32 a = 1 [packed = false]; }"), "xla.M.a uses packed"),
        (proto3("enum E { option allow_alias = true; A = 0; B = 0; }"), "xla.E uses allow_alias"),
        (
            proto3(
                'import "google/protobuf/struct.proto";message M { google.protobuf.Struct s = 1; }'
            ),
            "google.protobuf.Struct, which the library lacks",
        ),
        (EDITION + "message M { int32 a = 1 [default = 3]; }", "xla.M.a uses a default value"),
        (EDITION + "enum E { option features.enum_type = CLOSED; A = 0; }", "enum_type"),
        (EDITION + "option features.repeated_field_encoding = EXPANDED;", "repeated_field"),
        (EDITION + "message M { M m = 1 [features.message_encoding = DELIMITED]; }", "encoding"),
        (
            EDITION + "message M { int32 a = 1 [features.field_presence = LEGACY_REQUIRED]; }",
            "required",
        ),
    ],
)
def test_what_plain_proto3_cannot_say(project, text, cause):
    assert cause in project.refusal(project.wheel({ROOT: text}), "--newest-wins")


def test_the_command_reports_a_missing_file_without_a_traceback(tmp_path):
    command = [sys.executable, "-m", "tools.update_schema", str(tmp_path / "missing.whl")]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    assert "missing.whl" in result.stderr
