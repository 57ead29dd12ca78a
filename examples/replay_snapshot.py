"""Run a snapshot's module on its arguments again, and compare with the result that it recorded.

XLA_FLAGS="--xla_dump_to=dump --xla_dump_hlo_snapshots" python your_program.py
python examples/replay_snapshot.py dump/*.snapshot.*.pb
"""

import argparse
import sys
from pathlib import Path

import jax
import numpy as np

import xla_prost
import xla_prost.jax
from xla_prost import HloSnapshot, literals


def replays_alike(path: Path) -> bool:
    snapshot = xla_prost.load(path, HloSnapshot)
    if snapshot.hlo is None or snapshot.hlo.hlo_module is None or snapshot.result is None:
        sys.exit(f"{path} holds no module with a recorded result")
    replayed = xla_prost.jax.run(snapshot.hlo.hlo_module, *snapshot.arguments)
    recorded = literals.to_numpy(snapshot.result)
    pairs = zip(jax.tree.leaves(replayed), jax.tree.leaves(recorded), strict=True)
    # Another version of XLA, or another processor, may round differently.
    return all(np.allclose(new, old, rtol=1e-4, atol=1e-6, equal_nan=True) for new, old in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay snapshots and compare their results.")
    parser.add_argument("snapshots", type=Path, nargs="+")
    all_alike = True
    for path in parser.parse_args().snapshots:
        alike = replays_alike(path)
        print(f"{path.name}: {'same result' if alike else 'DIFFERENT result'}")
        all_alike &= alike
    sys.exit(0 if all_alike else 1)


if __name__ == "__main__":
    main()
