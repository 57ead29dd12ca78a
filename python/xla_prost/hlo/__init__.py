"""Everyday questions about an HLO module: its instructions, loops, shapes and soundness."""

from xla_prost.hlo._backend_config import backend_config, set_backend_config, trip_count
from xla_prost.hlo._check import Problem, check
from xla_prost.hlo._index import Index
from xla_prost.hlo._module import entry_computation, instructions
from xla_prost.hlo._shapes import format_shape, leaf_shapes

__all__ = [
    "Index",
    "Problem",
    "backend_config",
    "check",
    "entry_computation",
    "format_shape",
    "instructions",
    "leaf_shapes",
    "set_backend_config",
    "trip_count",
]
