"""Compiles the committed schema for the other libraries."""

import hashlib
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import ROOT

DESCRIPTORS = "descriptors.binpb"


def compile_schema(cache: Path) -> Path:
    """Returns a folder with `xla` (Google's classes), `xla_protobuf_py` and the descriptors."""
    schema = ROOT / "schema"
    files = sorted(schema.glob("xla/**/*.proto"))
    fingerprint = hashlib.sha256(f"{version('grpcio-tools')} {version('protoc-gen-py')}".encode())
    for file in files:
        fingerprint.update(file.read_bytes())
    folder = cache / f"generated-{fingerprint.hexdigest()[:12]}"
    if folder.exists():
        return folder

    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache) as scratch:
        output = Path(scratch, "output")
        (output / "xla_protobuf_py").mkdir(parents=True)
        plugin = shutil.which("protoc-gen-py", path=sysconfig.get_path("scripts"))
        arguments = [
            # Only xla/, so that each library uses its own well-known types.
            f"--proto_path=xla={schema / 'xla'}",
            f"--python_out={output}",
            f"--plugin=protoc-gen-py={plugin}",
            f"--py_out={output / 'xla_protobuf_py'}",
            f"--descriptor_set_out={output / DESCRIPTORS}",
            "--include_imports",
            *(file.relative_to(schema).as_posix() for file in files),
        ]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *arguments], check=True)
        output.rename(folder)
    return folder
