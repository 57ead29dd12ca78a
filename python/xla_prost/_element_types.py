"""XLA's element types as numpy dtypes, and where a literal keeps each."""

from typing import Any, NamedTuple

import numpy as np

from xla_prost import PrimitiveType
from xla_prost._extras import needs_extra


class ElementType(NamedTuple):
    primitive_type: PrimitiveType
    dtype_name: str
    from_ml_dtypes: bool = False

    @property
    def field(self) -> str:
        """The `LiteralProto` field that holds such elements."""
        return f"{self.primitive_type.name.lower()}s"

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self.from_ml_dtypes:
            return np.dtype(self.dtype_name)
        with needs_extra("numpy", f"the element type {self.primitive_type.name.lower()}"):
            import ml_dtypes
        if not hasattr(ml_dtypes, self.dtype_name):
            raise ImportError(
                f"ml_dtypes {ml_dtypes.__version__} has no {self.dtype_name}: "
                "pip install --upgrade ml_dtypes"
            )
        scalar_type: type[np.generic] = getattr(ml_dtypes, self.dtype_name)
        return np.dtype(scalar_type)


_NUMPY_TYPES = {
    "PRED": "bool",
    **{f"S{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"C{bits}": f"complex{bits}" for bits in (64, 128)},
}
_ML_DTYPES_TYPES = {
    **{f"S{bits}": f"int{bits}" for bits in (1, 2, 4)},
    **{f"U{bits}": f"uint{bits}" for bits in (1, 2, 4)},
    "BF16": "bfloat16",
    "F4E2M1FN": "float4_e2m1fn",
    "F6E2M3FN": "float6_e2m3fn",
    "F6E3M2FN": "float6_e3m2fn",
    "F8E3M4": "float8_e3m4",
    "F8E4M3": "float8_e4m3",
    "F8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "F8E4M3FN": "float8_e4m3fn",
    "F8E4M3FNUZ": "float8_e4m3fnuz",
    "F8E5M2": "float8_e5m2",
    "F8E5M2FNUZ": "float8_e5m2fnuz",
    "F8E8M0FNU": "float8_e8m0fnu",
}
_ALL = [
    ElementType(PrimitiveType[name], dtype_name, name in _ML_DTYPES_TYPES)
    for name, dtype_name in (_NUMPY_TYPES | _ML_DTYPES_TYPES).items()
]
_BY_PRIMITIVE_TYPE = {each.primitive_type: each for each in _ALL}
_BY_DTYPE_NAME = {each.dtype_name: each for each in _ALL}


def of_primitive_type(primitive_type: PrimitiveType) -> ElementType:
    if primitive_type not in _BY_PRIMITIVE_TYPE:
        raise ValueError(f"numpy has no dtype for the element type {primitive_type.name}")
    return _BY_PRIMITIVE_TYPE[primitive_type]


def of_dtype(dtype: np.dtype[Any]) -> ElementType:
    if (found := _BY_DTYPE_NAME.get(dtype.name)) is None:
        raise TypeError(f"XLA has no element type for the dtype {dtype}")
    return found
