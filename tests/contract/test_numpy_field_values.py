"""numpy's arrays and scalars are accepted wherever Python's lists and numbers are."""

import ml_dtypes
import numpy as np
import pytest

from xla_prost import CrossProgramPrefetch, HloInstructionProto, LiteralProto

DTYPES = {
    "preds": np.bool_,
    "s32s": np.int32,
    "s64s": np.int64,
    "u32s": np.uint32,
    "u64s": np.uint64,
    "f32s": np.float32,
    "f64s": np.float64,
}
LAYOUTS = {
    "contiguous": lambda array: array,
    "strided": lambda array: array[::2],
    "reversed": lambda array: array[::-1],
    "empty": lambda array: array[:0],
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": lambda array: np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1),
    "objects": lambda array: array.astype(object),
    "list of scalars": list,
}


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.parametrize("arrange", LAYOUTS.values(), ids=LAYOUTS)
def test_an_array_gives_a_list_of_python_values(name, arrange):
    values = arrange(np.array([0, 1, -2, 300, 2**31 - 1]).astype(DTYPES[name]))
    expected = np.asarray(values).tolist()
    message = LiteralProto(**{name: values})
    assert bytes(message) == bytes(LiteralProto(**{name: expected}))
    assert repr(getattr(message, name)) == repr(expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_an_array_of_another_dtype_is_converted_by_value(dtype):
    values = np.array([1, 2], dtype)
    message = LiteralProto(s64s=values, f32s=values, f64s=values.astype(np.float16))
    assert message == LiteralProto(s64s=[1, 2], f32s=[1.0, 2.0], f64s=[1.0, 2.0])


def test_the_array_is_copied():
    values = np.array([1, 2])
    message = CrossProgramPrefetch(index=values)
    values[:] = 0
    assert message.index == [1, 2]


@pytest.mark.parametrize(
    ("name", "values", "error"),
    [
        ("s64s", np.array([1.0]), TypeError),
        ("s32s", np.array([1.0], np.float32), TypeError),
        ("s64s", np.array([True]), TypeError),
        ("preds", np.array([1], np.uint8), TypeError),
        ("s64s", np.zeros((2, 2), np.int64), TypeError),
        ("s64s", np.array(1), TypeError),
        ("f64s", np.array([1j]), TypeError),
        ("c64s", np.array([1j], np.complex64), TypeError),
        ("u8s", np.array([object()]), TypeError),
        ("u8s", np.str_("a"), TypeError),
        ("bf16s", np.array([1.5], ml_dtypes.bfloat16), (TypeError, ValueError)),
        ("s32s", np.array([2**31]), ValueError),
        ("s64s", np.array([2**63], np.uint64), ValueError),
        ("u64s", np.array([-1]), ValueError),
    ],
)
def test_an_array_that_does_not_fit_is_refused(name, values, error):
    with pytest.raises(error, match=name):
        LiteralProto(**{name: values})


def test_scalars_become_python_values():
    message = HloInstructionProto(
        id=np.int8(3), epsilon=np.float32(0.5), is_stable=np.True_, name=np.str_("a")
    )
    assert repr((message.id, message.epsilon, message.is_stable, message.name)) == (
        "(3, 0.5, True, 'a')"
    )


def test_scalars_put_into_a_list_in_place_encode():
    message = LiteralProto()
    message.s64s.extend(np.arange(2))
    message.preds.append(np.True_)
    message.f32s.append(np.float32(0.5))
    assert message == LiteralProto(s64s=[0, 1], preds=[True], f32s=[0.5])
