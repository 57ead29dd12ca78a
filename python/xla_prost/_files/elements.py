"""The sizes of XLA's array element types."""

import re

from xla_prost import PrimitiveType

# XLA names each type for its width: S4, BF16, F8E5M2, C128.
_BITS = {PrimitiveType.PRED: 1} | {
    member: int(width[1])
    for member in PrimitiveType
    if (width := re.match(r"(?:[SUFC]|BF)(\d+)", member.name))
}


def element_bits(element_type: PrimitiveType) -> int | None:
    """Bits in one element, or None for tuples, tokens and types that this schema lacks."""
    return _BITS.get(element_type)
