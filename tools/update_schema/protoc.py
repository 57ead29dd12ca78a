"""Compiles .proto files with the protoc of grpcio-tools."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from .errors import UpdateError


def compile_files(folder: Path, paths: Iterable[str]) -> list[FileDescriptorProto]:
    """Returns the descriptors, with comments, of `paths` in `folder` and of their imports."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "descriptors.binpb")
        options = ["-I.", "--include_imports", "--include_source_info", f"-o{output}"]
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *options, *paths]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode:
            raise UpdateError(f"protoc refuses the files:\n{result.stderr.rstrip()}")
        return list(FileDescriptorSet.FromString(output.read_bytes()).file)
