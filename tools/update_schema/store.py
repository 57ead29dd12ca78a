"""Reads and writes the schema folder, which is all the state that the tool has."""

import json
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from .descriptors import read_definitions
from .errors import UpdateError
from .model import Aliases, Schema
from .proto_text import HEADER, render_files
from .protoc import compile_files
from .sources import Release

_ALIASES, _SOURCES = "aliases.toml", "sources.txt"


def covered_releases(folder: Path) -> list[Release]:
    if not _proto_paths(folder):
        return []
    lines = (folder / _SOURCES).read_text(encoding="utf-8-sig").splitlines()
    return [Release.parse(line) for line in lines if line.strip() and not line.startswith("#")]


def load(folder: Path) -> Schema:
    """A folder with no .proto files is an empty schema."""
    paths = _proto_paths(folder)
    if not paths:
        return Schema()
    try:
        aliases = Aliases(**tomllib.loads((folder / _ALIASES).read_text(encoding="utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise UpdateError(f"cannot read {folder / _ALIASES}: {error}") from error
    return Schema(read_definitions(compile_files(folder, paths)), aliases)


def save(folder: Path, schema: Schema, releases: Iterable[Release]) -> None:
    """Touches `folder` only once protoc has accepted the new files."""
    protos = render_files(schema.definitions)
    with tempfile.TemporaryDirectory() as scratch:
        _write(Path(scratch), protos)
        compile_files(Path(scratch), protos)

    _write(folder, protos)
    for path in set(_proto_paths(folder)) - protos.keys():
        (folder / path).unlink()
        for parent in (folder / path).parents:
            if any(parent.iterdir()):
                break
            parent.rmdir()
    sources = [f"# {HEADER}", *map(str, releases)]
    _write(folder, {_ALIASES: _aliases_text(schema.aliases), _SOURCES: "\n".join(sources) + "\n"})


def _aliases_text(aliases: Aliases) -> str:
    lines = [f"# {HEADER}"]
    for table, entries in asdict(aliases).items():
        lines += ["", f"[{table}]"]
        lines += [f"{json.dumps(key)} = {json.dumps(entries[key])}" for key in sorted(entries)]
    return "\n".join(lines) + "\n"


def _proto_paths(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.proto"))


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8", newline="\n")
