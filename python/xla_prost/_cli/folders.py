"""Finding the modules in a dump folder, and reading them in parallel."""

import contextlib
import functools
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

from xla_prost import Message, message_type
from xla_prost._cli import terminal
from xla_prost._cli.facts import Facts, overview
from xla_prost._files.errors import OtherKindError
from xla_prost._files.holders import HOLDERS
from xla_prost._files.names import parse_name

# Less than this is read before worker processes could start.
_FEWEST_BYTES_FOR_WORKERS = 2**20


class Outcome(NamedTuple):
    facts: Facts | None
    """Just a path and an error for a bad file; None for a file that is not meant as a module."""
    warnings: list[str]


def failure(path: str, error: BaseException) -> Facts:
    text = terminal.describe(error)
    return {"path": path, "error": text.removeprefix(f"{path}: ")}


def read_folder(folder: str, cls: type[Message] | None, jobs: int) -> list[Facts]:
    """A row for each module at any depth, and a failure for each bad file, in order of path."""
    rows: list[Facts] = []
    paths = list(_candidates(folder, lambda error: rows.append(failure(error.filename, error))))
    outcomes: list[Outcome] = []
    try:
        terminal.progress(0, len(paths))
        for outcome in _read_all(paths, cls, jobs):
            outcomes.append(outcome)
            terminal.progress(len(outcomes), len(paths))
    finally:
        terminal.progress(len(paths), len(paths))
    for facts, texts in outcomes:
        for text in texts:
            terminal.warning(text)
        if facts:
            rows.append(facts)
    if others := sorted(p for p, (facts, _) in zip(paths, outcomes, strict=True) if not facts):
        terminal.warning(f"no HLO module was found in {terminal.some(others, 3)}")
    if not rows:
        raise ValueError(
            "no file in this folder holds an HLO module as protobuf; "
            "XLA writes them with --xla_dump_hlo_as_proto"
        )
    return sorted(rows, key=lambda row: row["path"])


def _candidates(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    for parent, _, names in os.walk(folder, onerror=on_error):
        for name in names:
            path = os.path.join(parent, name)
            form, cls, _ = parse_name(name)
            # XLA's many .txt files are HLO text and reports. A pipe would never end.
            unnamed = cls is None and form is not None and not name.endswith((".txt", ".txt.gz"))
            special = os.path.exists(path) and not os.path.isfile(path)
            if (cls in HOLDERS or unnamed) and not special:
                yield path


def _read_all(paths: list[str], cls: type[Message] | None, jobs: int) -> Iterator[Outcome]:
    read = functools.partial(_read_one, cls.full_name() if cls else None)
    workers = min(jobs or _usable_cores(), len(paths))
    if workers < 2 or sum(map(_size, paths)) < _FEWEST_BYTES_FOR_WORKERS:
        yield from map(read, paths)
        return

    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor  # Slow to import.

    pool = ProcessPoolExecutor(workers, initializer=_leave_interrupts_to_parent)
    try:
        yield from pool.map(read, paths)
    except BrokenExecutor:
        raise ValueError("a worker was killed, perhaps for memory; try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _read_one(type_name: str | None, path: str) -> Outcome:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        facts: Facts | None
        try:
            facts = overview(path, message_type(type_name) if type_name else None)
        except terminal.EXPECTED_ERRORS as error:
            bystander = isinstance(error, OtherKindError) and parse_name(path).type is None
            facts = None if bystander else failure(path, error)
    return Outcome(facts, [str(warning.message) for warning in caught])


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(path)
    return 0
