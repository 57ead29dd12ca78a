"""Times xla_prost beside Google's protobuf and protobuf-py. See `python -m bench --help`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
