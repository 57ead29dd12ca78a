"""Small wheels that embed descriptors as jaxlib does, and a schema folder to update from them."""

import tomllib
import zipfile
from importlib import resources

from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_tools import protoc

from tools.update_schema.command import main

ROOT = "xla/pjrt/proto/compile_options.proto"
NO_ALIASES = {"types": {}, "fields": {}, "values": {}}


def proto3(body, package="xla"):
    return f'syntax = "proto3"; package {package}; {body}'


def compile_folder(folder, output):
    paths = [str(path) for path in sorted(folder.rglob("*.proto"))]
    includes = [f"-I{folder}", f"-I{resources.files('grpc_tools') / '_proto'}"]
    assert protoc.main(["protoc", *includes, "--include_imports", f"-o{output}", *paths]) == 0
    return descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def write_wheel(path, library, version="1.0", project="jaxlib"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("jaxlib/libjax_common.so", library)
        wheel.writestr("jaxlib.dist-info/METADATA", f"Name: {project}\nVersion: {version}\n")
    return path


class Project:
    def __init__(self, scratch, capsys):
        self.scratch, self.capsys = scratch, capsys
        self.schema = scratch / "schema"
        self.wheels = 0

    def library(self, files):
        """`files` is texts by path, or the body of the root file."""
        self.wheels += 1
        folder = self.scratch / f"protos{self.wheels}"
        write_files(folder, {ROOT: proto3(files)} if isinstance(files, str) else files)
        descriptors = compile_folder(folder, self.scratch / "wheel.binpb")
        # A real library also has the bare paths, in its log messages.
        parts = [part for f in descriptors for part in (f.name.encode(), f.SerializeToString())]
        return b"\0".join([b"\x7fELF" + bytes(200), *parts, b"\xff\xff"])

    def wheel(self, files, version=None):
        library = self.library(files)
        path = self.scratch / f"jaxlib{self.wheels}.whl"
        return write_wheel(path, library, version or f"0.{self.wheels}")

    def run(self, source, *flags):
        status = main([str(source), "--schema", str(self.schema), *flags])
        return status, self.capsys.readouterr()

    def update(self, files, *flags, version=None):
        status, output = self.run(self.wheel(files, version), *flags)
        assert status == 0, output.err
        return output.out

    def refusal(self, source, *flags):
        """Returns the error, having checked that nothing was written."""
        before = self.snapshot()
        status, output = self.run(source, *flags)
        assert status == 1
        assert self.snapshot() == before
        return output.err

    def snapshot(self):
        files = [path for path in self.schema.rglob("*") if path.is_file()]
        return {path.relative_to(self.schema).as_posix(): path.read_text() for path in files}

    def aliases(self):
        return tomllib.loads((self.schema / "aliases.toml").read_text())

    def pool(self):
        """The schema as Google's protobuf sees it."""
        pool = descriptor_pool.DescriptorPool()
        for file in compile_folder(self.schema, self.scratch / "schema.binpb"):
            pool.Add(file)
        return pool

    def fields(self, message):
        return self.pool().FindMessageTypeByName(message).fields_by_name

    def numbers(self, message):
        return {name: field.number for name, field in self.fields(message).items()}

    def values(self, enum):
        return {value.name: value.number for value in self.pool().FindEnumTypeByName(enum).values}
