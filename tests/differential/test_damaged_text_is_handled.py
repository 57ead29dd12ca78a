"""Damaged JSON and text give a `DecodeError`, or the value that Google's protobuf also reads."""

import contextlib
import re

import pytest
from google.protobuf import json_format, text_format
from plain_model import build
from random_values import random_model

from google_protobuf import assert_same_values, message_class, pool
from xla_prost import DecodeError

TYPES = [
    "xla.CompilationLogEntry",
    "xla.CompileOptionsProto",
    "xla.HloInstructionProto",
    "xla.LiteralProto",
    "xla.PjRtTopologyDescriptionProto",
    "stream_executor.dnn.AlgorithmProto",
]
PIECES = [*"{}[]<>:,;#\"'\\-+.eEx0179 \né", "", "", "null", "\\u", "9" * 30]
# Google's reader rounds a long quoted number that has a point or an exponent; ours does not.
ROUNDED_BY_GOOGLE = re.compile(r'"-?(?=[\d.eE+-]{11})\d*[.eE]')
GOOGLE = {"json": json_format, "text": text_format}


def damaged(rng, text):
    start = rng.randint(0, len(text))
    return text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 1, 1, 5]) :]


@pytest.mark.parametrize("form", GOOGLE)
@pytest.mark.parametrize("full_name", TYPES)
def test_damaged_text_is_refused_or_read_as_in_google(cases, full_name, form):
    google_class = message_class(full_name)
    for rng in cases(quick=200, long=3000):
        message = build(random_model(rng, google_class.DESCRIPTOR, unknown=False, depth=2, width=3))
        text = damaged(rng, getattr(message, f"to_{form}")())
        try:
            ours = getattr(type(message), f"from_{form}")(text)
        except DecodeError as error:
            assert "line" in str(error)  # noqa: PT017
            continue
        # The two readers forgive different mistakes, so only values are compared.
        theirs = None
        with contextlib.suppress(GOOGLE[form].ParseError, ValueError):
            theirs = GOOGLE[form].Parse(text, google_class(), descriptor_pool=pool())
        if theirs is not None and not ROUNDED_BY_GOOGLE.search(text):
            assert_same_values(ours, theirs, repr(text))
