"""The failures that the command tells apart, and the path that every one starts with."""

import contextlib
from collections.abc import Iterator

from xla_prost import DecodeError


class OtherKindError(DecodeError):
    """The file is not damaged, as far as one can tell: it holds something else."""


class TypeNeededError(ValueError):
    """The file's name does not give its message type."""


@contextlib.contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the file's name in front of any DecodeError."""
    try:
        yield
    except DecodeError as error:
        raise type(error)(f"{source}: {error}") from None


@contextlib.contextmanager
def in_public_terms(source: str) -> Iterator[None]:
    """Like `naming`, but raise only classes that a caller can import."""
    try:
        with naming(source):
            yield
    except OtherKindError as error:
        raise DecodeError(*error.args) from None
    except TypeNeededError as error:
        raise ValueError(*error.args) from None
