"""The sizes of XLA's array element types."""

import functools
import re

from xla_prost import PrimitiveType


@functools.cache
def element_bits(element_type: PrimitiveType) -> int | None:
    """Bits in one element, or None for tuples, tokens and types that this schema lacks."""
    if element_type is PrimitiveType.PRED:
        return 1
    # XLA names each type for its width: S4, BF16, F8E5M2, C128.
    width = re.match(r"(?:[SUFC]|BF)(\d+)", element_type.name)
    return int(width[1]) if width else None
