"""Finding the faults in a module that XLA would abort on, refuse, or silently carry along."""

from collections.abc import Iterator
from dataclasses import dataclass

from xla_prost import HloModuleProto
from xla_prost.hlo._check_computation import Fault, ModuleSoFar, computation_faults
from xla_prost.hlo._check_entry import entry_faults
from xla_prost.hlo._module import require_encodable_module


@dataclass(frozen=True)
class Problem:
    """One fault that `check` found. Its `str` is one line."""

    path: str
    """The field at fault, from the module: `computations[2].instructions[7].operand_ids[0]`."""

    message: str
    """What is wrong with it."""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def check(module: HloModuleProto) -> list[Problem]:
    """The faults in how the module's parts refer to each other; empty for what XLA wrote.

    It covers ids, names and their order, roots and the entry, parameter numbers and replication,
    tuple elements, prefetches, aliases, payloads and the schedule, in time linear in the module's
    size. Whether shapes suit their opcodes is left to XLA. A wrong value in a list or dict is an
    `EncodeError`, as in encoding.
    """
    require_encodable_module(module)
    return [Problem(path, message) for path, message in _faults(module)]


def _faults(module: HloModuleProto) -> Iterator[Fault]:
    so_far = ModuleSoFar(module)
    for position, computation in enumerate(module.computations):
        yield from computation_faults(computation, f"computations[{position}]", so_far)
    yield from entry_faults(module)
