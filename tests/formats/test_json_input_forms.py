"""Each way to spell a value in JSON is read, and each mistake is named."""

import json
import math
import re

import pytest

from xla_prost import (
    CrossProgramPrefetch,
    DecodeError,
    FrontendAttributes,
    HloInstructionProto,
    HloModuleProto,
    HloScheduleProto,
    KnownTripCount,
    LiteralProto,
    OptionOverrideProto,
    PrecisionConfig,
    ShapeProto,
    WhileLoopBackendConfig,
    well_known,
)

SEVEN_TRIPS = WhileLoopBackendConfig(known_trip_count=KnownTripCount(n=7))
SHAPE_URL = "type.googleapis.com/xla.ShapeProto"
ACCEPTED = [
    ('{"known_trip_count":{"n":"7"},"dynamic_variables":[]}', SEVEN_TRIPS),
    ('{"knownTripCount": {"n": 7}}', SEVEN_TRIPS),
    ('{"n": 9223372036854775807}', KnownTripCount(n=2**63 - 1)),
    ('{"n": "-9223372036854775808"}', KnownTripCount(n=-(2**63))),
    ('{"u64s": [18446744073709551615, "1"]}', LiteralProto(u64s=[2**64 - 1, 1])),
    ('{"s32s": ["1", 2.0, 3e2, -0]}', LiteralProto(s32s=[1, 2, 300, 0])),
    ('{"element_type": "F32"}', ShapeProto(element_type=11)),
    ('{"element_type": 11}', ShapeProto(element_type=11)),
    ('{"element_type": 999}', ShapeProto(element_type=999)),
    (
        '{"f64s": ["NaN", "Infinity", "-Infinity", "1.5", -0.0, 2]}',
        LiteralProto(f64s=[math.nan, math.inf, -math.inf, 1.5, -0.0, 2.0]),
    ),
    ('{"f32s": [3.4028235e38, 1e-45]}', LiteralProto(f32s=[3.4028234663852886e38, 1e-45])),
    ('{"u8s": "+/8="}', LiteralProto(u8s=b"\xfb\xff")),
    ('{"u8s": "-_8"}', LiteralProto(u8s=b"\xfb\xff")),
    ('{"shape": null, "name": null, "dimensions": null}', HloInstructionProto()),
    ('{"shape": {}}', HloInstructionProto(shape=ShapeProto())),
    ('{"int_field": null, "bool_field": false}', OptionOverrideProto(bool_field=False)),
    ('{"name": "\\u00e9\\ud83d\\ude00é"}', HloInstructionProto(name="é😀é")),
    (
        '{"sequences": {"-1": {}}}',
        HloScheduleProto(sequences={-1: HloScheduleProto.InstructionSequence()}),
    ),
    ('"-1.500s"', well_known.Duration(seconds=-1, nanos=-500_000_000)),
    ('"1970-01-01T01:00:01.5+01:00"', well_known.Timestamp(seconds=1, nanos=500_000_000)),
    ('"5"', well_known.UInt64Value(value=5)),
    (
        json.dumps({"element_type": "F32", "@type": SHAPE_URL}),
        well_known.Any(type_url=SHAPE_URL, value=b"\x10\x0b"),
    ),
]


@pytest.mark.parametrize(("text", "expected"), ACCEPTED, ids=[text for text, _ in ACCEPTED])
def test_accepted_as_str_bytes_or_dict(text, expected):
    cls = type(expected)
    assert cls.from_json(text) == cls.from_json(text.encode()) == expected
    assert cls.from_dict(json.loads(text)) == expected


def test_a_dict_may_hold_pythons_own_values():
    values = [math.nan, math.inf, -math.inf]
    assert LiteralProto.from_dict({"f64s": values}) == LiteralProto(f64s=values)
    assert LiteralProto.from_dict({"s64s": (1, 2)}) == LiteralProto(s64s=[1, 2])
    assert list(HloScheduleProto.from_dict({"sequences": {1: {}}}).sequences) == [1]


@pytest.mark.parametrize("value", [b"v", {"v"}, object()], ids=type)
def test_a_dict_with_a_value_that_json_lacks_is_refused(value):
    with pytest.raises(DecodeError):
        FrontendAttributes.from_dict({"map": {"k": value}})


@pytest.mark.parametrize("text", ['name: "a"', "tuple_index: 1", "fusion_kind: 'a'"])
def test_text_format_is_not_called_a_json_value(text):
    with pytest.raises(DecodeError) as caught:
        HloInstructionProto.from_json(text)
    assert not re.search("got (null|a boolean)", str(caught.value))


def test_nan_and_infinity_as_pythons_json_module_writes_them():
    values = [math.nan, math.inf, -math.inf]
    assert LiteralProto.from_json(json.dumps({"f64s": values})) == LiteralProto(f64s=values)


def test_a_byte_order_mark_crlf_and_blank_lines_read_like_a_clean_file():
    text = '\ufeff\r\n{\r\n  "map": {"owner": "équipe"}\r\n\r\n}\r\n'
    for data in text, text.encode():
        assert FrontendAttributes.from_json(data).map == {"owner": "équipe"}


# Each with the words that the error must hold.
REFUSED = [
    (KnownTripCount, '{"n": 1.5}', "1.5"),
    (KnownTripCount, '{"n": "seven"}', "seven"),
    (CrossProgramPrefetch, '{"offset": true}', "offset"),
    (CrossProgramPrefetch, '{"offset": ""}', "offset"),
    (CrossProgramPrefetch, '{"offset": 9223372036854775808}', "offset"),
    (CrossProgramPrefetch, '{"offset": -9223372036854775809}', "offset"),
    (CrossProgramPrefetch, '{"index": 1}', "index"),
    (CrossProgramPrefetch, '{"index": [1, null]}', r"index\[1\]"),
    (CrossProgramPrefetch, "[]", "object"),
    (LiteralProto, '{"s32s": [2147483648]}', "s32s"),
    (LiteralProto, '{"u32s": [-1]}', "u32s"),
    (LiteralProto, '{"f32s": [1e39]}', "f32s"),
    (LiteralProto, '{"preds": [1]}', "preds"),
    (LiteralProto, '{"u8s": "*"}', "base64"),
    (HloInstructionProto, '{"name": 1}', "name"),
    (ShapeProto, '{"element_type": "F33"}', "F33"),
    (ShapeProto, '{"element_type": "F32", "elementType": "F16"}', "element_?[tT]ype"),
    (OptionOverrideProto, '{"int_field": 1, "bool_field": true}', "bool_field"),
    (FrontendAttributes, '{"map": {"k": null}}', "map"),
    (HloScheduleProto, '{"sequences": {"one": {}}}', "one"),
    (well_known.Duration, '"1 minute"', "1 minute"),
    (well_known.Any, '{"@type": "type.googleapis.com/other.Type"}', r"other\.Type"),
    (well_known.Any, '{"element_type": "F32"}', "@type"),
    (
        HloModuleProto,
        '{"computations": [{}, {"instructions": [{"id": "x"}]}]}',
        r"computations\[1\]\.instructions\[0\]\.id",
    ),
]


@pytest.mark.parametrize(("cls", "text", "words"), REFUSED, ids=[text for _, text, _ in REFUSED])
def test_a_wrong_value_is_refused_with_its_cause(cls, text, words):
    with pytest.raises(DecodeError, match=words):
        cls.from_json(text)
    with pytest.raises(DecodeError, match=words):
        cls.from_dict(json.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "\n\n",
        '{\n\n"name": "a",}',
        '{\n\n"name": "a',
        "{}\n\n{}",
        '{\n\n"name": "\\ud800"}',
        '{"name": "a",\n\n"name": "b"}',
        b'{\n\n"name": "\xe9"}',
    ],
    ids=repr,
)
def test_bad_syntax_is_refused_with_its_line(text):
    with pytest.raises(DecodeError, match="line 3"):
        HloInstructionProto.from_json(text)


def test_an_unknown_key_is_named_and_can_be_ignored():
    value = {"known_trip_count": {"newer": {"a": [1, {"b": None}]}, "n": 7}}
    cls = WhileLoopBackendConfig
    for read, source in (cls.from_json, json.dumps(value)), (cls.from_dict, value):
        with pytest.raises(DecodeError, match=r"(?s)newer.*ignore_unknown=True"):
            read(source)
        assert read(source, ignore_unknown=True) == SEVEN_TRIPS


def test_ignore_unknown_skips_enum_names_but_not_wrong_values():
    text = '{"operand_precision": ["HIGH", "NEWER"], "algorithm": "NEWER"}'
    expected = PrecisionConfig(operand_precision=["HIGH"])
    assert PrecisionConfig.from_json(text, ignore_unknown=True) == expected
    with pytest.raises(DecodeError, match="seven"):
        KnownTripCount.from_json('{"n": "seven"}', ignore_unknown=True)


@pytest.mark.parametrize("value", [None, 1, {"n": 7}], ids=type)
def test_from_json_takes_only_text(value):
    with pytest.raises(TypeError):
        KnownTripCount.from_json(value)


def test_a_value_that_json_lacks_is_found_in_the_dict():
    instructions = [{"name": "a"}, {"name": "b", "backend_config": b"{}"}]
    place = "as base64 text, in data['computations'][0]['instructions'][1]['backend_config']"
    with pytest.raises(DecodeError, match=re.escape(place)):
        HloModuleProto.from_dict({"computations": [{"instructions": instructions}]})
