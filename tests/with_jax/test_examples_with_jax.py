"""The examples that need JAX run, and print the right answers."""

import os
import subprocess
import sys
from pathlib import Path

from hlo_samples import DUMPS
from xla_prost import HloSnapshot

EXAMPLES = Path(__file__).parents[2] / "examples"


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_compiler_pass():
    result = python(EXAMPLES / "compiler_pass.py")
    assert result.stdout.splitlines() == [
        "before: [-1.   -0.46  0.46  1.  ]",
        "inside: [-1.  -0.5  0.5  1. ]",
        "after:  [-1.   -0.46  0.46  1.  ]",
    ], result.stderr


def test_replay_snapshot_of_this_jax(tmp_path):
    program = "import jax, numpy; jax.jit(lambda x: (x.T @ x).sum(0))(numpy.eye(3, 5)).tolist()"
    python("-c", program, XLA_FLAGS=f"--xla_dump_to={tmp_path} --xla_dump_hlo_snapshots")
    (snapshot,) = tmp_path.glob("*.snapshot.*.pb")
    result = python(EXAMPLES / "replay_snapshot.py", snapshot)
    assert (result.returncode, result.stdout) == (0, f"{snapshot.name}: same result\n")


def test_replay_snapshot_notices_another_result(tmp_path):
    (original,) = DUMPS.glob("jax-0.12.1/*.snapshot.*.pb")
    snapshot = HloSnapshot.decode(original.read_bytes())
    next(part for part in snapshot.result.tuple_literals if part.f32s).f32s[0] = -12345
    altered = tmp_path / "altered.pb"
    altered.write_bytes(bytes(snapshot))
    result = python(EXAMPLES / "replay_snapshot.py", original, altered)
    assert result.returncode == 1
    assert result.stdout == f"{original.name}: same result\naltered.pb: DIFFERENT result\n"
