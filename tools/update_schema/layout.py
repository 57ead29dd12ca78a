"""Chooses each type's file: XLA's own, unless something retired makes that impossible."""

from collections import defaultdict
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from .errors import UpdateError
from .model import Definitions, parent_of
from .proto_text import imports


def assign_files(definitions: Definitions) -> Definitions:
    """Returns the definitions with one package to a file, and no cycle of imports."""
    outermost = {name: _outermost(name, definitions) for name in definitions}
    files = {name: definitions[name].file for name in outermost.values()}

    def placed() -> Definitions:
        return {
            name: replace(definitions[name], file=files[top], package=parent_of(top))
            for name, top in outermost.items()
        }

    packages: dict[str, str] = {}
    for name in sorted(files, key=lambda name: (definitions[name].retired, name)):
        if packages.setdefault(files[name], parent_of(name)) != parent_of(name):
            files[name] = _own_file(name)

    uses = defaultdict(set)
    for name, definition in definitions.items():
        for member in definition.members:
            if target := outermost.get(member.type.removeprefix(".")):
                uses[outermost[name]].add(target)

    # A retired field can point against the direction of today's imports. Splitting the
    # files concerned into their groups of mutually recursive types removes the cycle.
    while cycle := _import_cycle(placed()):
        split = {
            name: _own_file(min(_recursive_group(name, uses)))
            for name, file in files.items()
            if file in cycle
        }
        if split.items() <= files.items():
            names = ", ".join(sorted(split))
            raise UpdateError(f"types of different packages would contain each other: {names}")
        files |= split
    return placed()


def _outermost(name: str, definitions: Definitions) -> str:
    while parent_of(name) in definitions:
        name = parent_of(name)
    return name


def _own_file(name: str) -> str:
    return f"split/{name}.proto"


def _import_cycle(definitions: Definitions) -> list[str]:
    graph = {file: sorted(needed) for file, needed in sorted(imports(definitions).items())}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _recursive_group(name: str, uses: dict[str, set[str]]) -> set[str]:
    return {
        other
        for other in _reachable(name, uses)
        if parent_of(other) == parent_of(name) and name in _reachable(other, uses)
    }


def _reachable(start: str, uses: dict[str, set[str]]) -> set[str]:
    reached, pending = {start}, [start]
    while pending:
        fresh = uses.get(pending.pop(), set()) - reached
        reached |= fresh
        pending += fresh
    return reached
