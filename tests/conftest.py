"""The `--long` option, seeded random cases, and the test data as fixtures.

Imports nothing but pytest, so that it also loads on interpreters with no other package.
"""

import json
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

DATA = Path(__file__).parent / "data"
VECTORS = json.loads((DATA / "wire_vectors.json").read_text(encoding="utf-8"))
BINARY_DUMP_TYPES = {
    "*/*.hlo.pb": "xla.HloProto",
    "*/*.snapshot.*.pb": "xla.HloSnapshot",
    "*/*-memory-usage-report.pb": "xla.MemoryUsageReportProto",
    "*/*/compile_options.pb": "xla.CompileOptionsProto",
    "*/*/topology.pb": "xla.PjRtTopologyDescriptionProto",
    "*-unoptimized/*.hlo_unoptimized_snapshot.pb": "xla.HloUnoptimizedSnapshot",
}
TEXT_DUMP_TYPES = {
    "*/*.debug_options": "xla.DebugOptions",
    "*/*/compile_options.textproto": "xla.CompileOptionsProto",
    "*/*/topology.textproto": "xla.PjRtTopologyDescriptionProto",
}
CASES_RUN = pytest.StashKey[Counter]()

pytest.register_assert_rewrite("edit_session", "partial_use")


class Dump(NamedTuple):
    type: str
    data: bytes


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run many more random cases")


def pytest_configure(config):
    config.stash[CASES_RUN] = Counter()


def pytest_terminal_summary(terminalreporter, config):
    counts = config.stash[CASES_RUN]
    if config.getoption("--long") and counts:
        terminalreporter.section("random cases run")
        for test, count in [*counts.items(), ("in all", counts.total())]:
            terminalreporter.line(f"{count:>10,}  {test}")


@pytest.fixture
def cases(request):
    """`cases(quick=, long=)` yields one `random.Random` a case, seeded by test and case number."""

    def generate(*, quick, long):
        for number in range(long if request.config.getoption("--long") else quick):
            request.config.stash[CASES_RUN][request.node.originalname] += 1
            yield random.Random(f"{request.node.name} {number}")

    return generate


def _dumps(types):
    for pattern, full_name in types.items():
        paths = sorted((DATA / "dumps").glob(pattern))
        if not paths:
            raise FileNotFoundError(f"no dump in {DATA} matches {pattern}")
        for path in paths:
            name = path.relative_to(DATA / "dumps").as_posix()
            yield pytest.param(Dump(full_name, path.read_bytes()), id=name)


def _vectors(*, error):
    chosen = [vector for vector in VECTORS if vector.get("error", False) == error]
    return [pytest.param(vector, id=vector["name"]) for vector in chosen]


@pytest.fixture(params=list(_dumps(BINARY_DUMP_TYPES)))
def binary_dump(request):
    """Each file that XLA wrote as one plain binary message."""
    return request.param


@pytest.fixture(params=list(_dumps(TEXT_DUMP_TYPES)))
def text_dump(request):
    """Each file that XLA wrote in text format."""
    return request.param


@pytest.fixture(params=_vectors(error=False))
def valid_vector(request):
    """Each wire input that Google's protobuf accepts, with its JSON and canonical encoding."""
    return request.param


@pytest.fixture(params=_vectors(error=True))
def invalid_vector(request):
    """Each wire input that Google's protobuf refuses."""
    return request.param


@pytest.fixture(scope="session")
def module_bytes():
    """A small optimised `HloModuleProto`, exactly as XLA wrote it."""
    from xla_prost import HloProto

    path = DATA / "dumps/jax-0.12.1/module_0000.jit_loops.cpu_after_optimizations.hlo.pb"
    return bytes(HloProto.decode(path.read_bytes()).hlo_module)
