"""Every type is found where its proto name says, and importing needs nothing else."""

import functools
import importlib
import subprocess
import sys

import pytest

import xla_prost
from google_protobuf import enum_descriptors, message_descriptors


def module_for(package):
    if package == "google.protobuf":
        return "xla_prost.well_known"
    return ".".join(["xla_prost", *package.split(".")[package.split(".")[0] == "xla" :]])


def find(descriptor):
    module = importlib.import_module(module_for(descriptor.file.package))
    path = descriptor.full_name.removeprefix(descriptor.file.package + ".")
    found = functools.reduce(getattr, path.split("."), module)
    assert (found.__module__, found.__qualname__) == (module.__name__, path)
    assert found.__name__ == descriptor.name
    return found


def test_every_message_is_where_its_proto_name_says():
    for descriptor in message_descriptors():
        found = find(descriptor)
        assert issubclass(found, xla_prost.Message)
        assert found.full_name() == descriptor.full_name
        assert xla_prost.message_type(descriptor.full_name) is found


def test_every_enum_is_where_its_proto_name_says():
    for descriptor in enum_descriptors():
        assert set(find(descriptor)) == set(descriptor.values_by_number)


def test_two_nested_core_types_are_also_at_the_top_level():
    assert xla_prost.WhileLoopUnrolling is xla_prost.DebugOptions.WhileLoopUnrolling
    assert xla_prost.KnownTripCount is xla_prost.WhileLoopBackendConfig.KnownTripCount


@pytest.mark.parametrize("name", ["xla.HloProtoo", "HloProto", "", "xla.PrimitiveType"])
def test_a_name_that_is_no_message_is_refused(name):
    with pytest.raises((LookupError, ValueError), match=name or None):
        xla_prost.message_type(name)


def test_a_misspelt_type_is_an_attribute_error():
    with pytest.raises(AttributeError, match="HloModuleProt"):
        _ = xla_prost.HloModuleProt


@pytest.mark.parametrize("name", ["DecodeError", "EncodeError", "UnknownEnumValue"])
def test_errors_are_value_errors(name):
    assert issubclass(getattr(xla_prost, name), ValueError)


def test_import_star_and_dir_offer_the_types():
    namespace = {}
    exec("from xla_prost import *", namespace)
    expected = {"Message", "HloModuleProto", "PrimitiveType", "KnownTripCount", "DecodeError"}
    assert expected <= set(namespace)
    assert expected <= set(dir(xla_prost))


def run(program):
    return subprocess.run(
        [sys.executable, "-c", program], check=True, capture_output=True, text=True
    ).stdout.strip()


def test_importing_and_using_it_loads_no_third_party_package():
    program = """
import sys
before = set(sys.modules)
import xla_prost, xla_prost.gpu
shape = xla_prost.ShapeProto(element_type="F32", dimensions=(2, 3))
repr(xla_prost.ShapeProto.decode(bytes(shape))), shape.to_json(), shape.to_text()
print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert run(program) == "{'xla_prost'}"


def test_a_nested_type_found_before_its_parent_is_the_same_class():
    program = """
import xla_prost
nested = xla_prost.message_type("xla.HloScheduleProto.InstructionSequence")
print(nested is xla_prost.HloScheduleProto.InstructionSequence)
"""
    assert run(program) == "True"
