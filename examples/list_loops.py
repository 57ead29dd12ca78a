"""List a model's loops: how often each runs, and what it carries.

python examples/list_loops.py examples/loops.hlo.pb
"""

import argparse
from pathlib import Path

import xla_prost
from xla_prost import hlo


def main() -> None:
    parser = argparse.ArgumentParser(description="List a model's loops.")
    parser.add_argument("file", type=Path, help="a module, an HloProto or a snapshot")
    module = xla_prost.load_module(parser.parse_args().file)

    index = hlo.Index(module)
    for loop in hlo.instructions(module, "while"):
        count = hlo.trip_count(loop, module)
        body, _condition = index.called_computations(loop)
        print(
            f"{loop.name!r} in {index.computation(loop).name!r}: "
            f"trip count {'unknown' if count is None else count}, "
            f"{len(body.instructions)} instructions, "
            f"carries {hlo.format_shape(loop.shape, layout=False)}"
        )


if __name__ == "__main__":
    main()
