"""Each way to spell a value in text format is read as Google does, and each mistake is named."""

import pytest
from google.protobuf import text_format

from google_protobuf import assert_same_values, message_class, pool
from xla_prost import DecodeError, FrontendAttributes, ShapeProto, message_type

ACCEPTED = {
    "xla.ShapeProto": [
        "",
        "# only a comment",
        "# first\nelement_type: F32 # why\n\ndimensions: 1#tight\n",
        "dimensions: 1 dimensions: 2",
        "dimensions: [1, 2] dimensions: [] dimensions: 3",
        "dimensions: [ # open\n 1,\n 2 ]",
        "dimensions: 1, dimensions: 2; element_type: 11",
        "dimensions: [0x1F, -0x10, 017, 0, -9223372036854775808]",
        "element_type: 999",
        "element_type: -1",
        "layout {} tuple_shapes: {} tuple_shapes <> tuple_shapes: < dimensions: 1 >",
        "tuple_shapes: [{}, <element_type: F32>]",
        "tuple_shapes [{}, {}]",
        "is_dynamic_dimension: [true, True, t, 1, false, False, f, 0]",
    ],
    "xla.LiteralProto": [
        "f64s: [1, -1.5, .5, 5., 1e3, 1E-3, 1.5f, 2F, -0, -0.0, 1e999]",
        "f32s: [inf, -inf, Infinity, -infinity, nan, NaN, 0.1, 3.40282347e+38]",
        "u64s: [18446744073709551615, 0xffffffffffffffff]",
        r'u8s: "\377\0\x7f\xA\1a é"',
    ],
    "xla.OpMetadata": [
        """op_name: 'single "quoted"'""",
        """op_name: "joined " # between\n 'up' """,
        r'op_name: "\a\b\f\n\r\t\v\\\'\" # not a comment"',
        r'op_name: "\303\251 \xc3\xa9 \u00e9 \U0001F600 é"',
        r'op_name: "\303" "\251"',
    ],
    "xla.FrontendAttributes": [
        'map { key: "k" value: "v" } map { value: "w" key: "k" }',
        'map: [{ key: "a" }, { value: "b" }, {key: "c", value: "d"}]',
    ],
    "xla.HloScheduleProto": ["sequences { key: -1 value { instruction_ids: [1] } } sequences {}"],
    "xla.OptionOverrideProto": ["int_field: 0"],
    "google.protobuf.Any": [
        "[type.googleapis.com/xla.ShapeProto] { element_type: F32 }",
        "[type.googleapis.com/xla.ShapeProto]: < >",
        r'type_url: "type.googleapis.com/other.Type" value: "\010\001"',
    ],
}


def rows(table):
    return [(full_name, row) for full_name, entries in table.items() for row in entries]


@pytest.mark.parametrize(("full_name", "text"), rows(ACCEPTED))
def test_accepted_as_str_or_bytes(full_name, text):
    theirs = text_format.Parse(text, message_class(full_name)(), descriptor_pool=pool())
    assert_same_values(message_type(full_name).from_text(text), theirs)
    assert_same_values(message_type(full_name).from_text(text.encode()), theirs)


def test_a_byte_order_mark_crlf_and_blank_lines_read_like_a_clean_file():
    text = '\ufeff# é\r\n\r\nmap {\r\n\tkey: "owner"\r\n\tvalue: "équipe"\r\n}\r\n'
    for data in text, text.encode():
        assert FrontendAttributes.from_text(data).map == {"owner": "équipe"}


# Each with the words that the error must hold.
REFUSED = {
    "xla.ShapeProto": [
        ("dimensions: 1.5", "dimensions"),
        ("dimensions: 9223372036854775808", "dimensions"),
        ("dimensions: 09", "dimensions"),
        ("dimensions: [1 2]", ""),
        ("dimensions: [1,", ""),
        ("dimensions 1", ":"),
        ("dimensions:", ""),
        ("element_type: F33", "F33"),
        ("element_type: F32 element_type: F16", "element_type"),
        ("element_type: [F32]", "element_type"),
        ("is_dynamic_dimension: 2", "is_dynamic_dimension"),
        ("layout: 1", "layout"),
        ("layout {", "}"),
        ("layout { >", ""),
        ("}", ""),
    ],
    "xla.OpMetadata": [
        ('op_name: "open', "string"),
        ("op_name: bare", "op_name"),
        (r'op_name: "\377"', "UTF-8"),
        (r'op_name: "\ud800"', ""),
        ("source_line: 2147483648", "source_line"),
    ],
    "xla.LiteralProto": [("u32s: -1", "u32s"), ("f32s: one", "f32s")],
    "xla.OptionOverrideProto": [("int_field: 1 bool_field: true", "bool_field")],
    "google.protobuf.Any": [("[type.googleapis.com/other.Type] {}", r"other\.Type")],
}


@pytest.mark.parametrize(("full_name", "row"), rows(REFUSED), ids=str)
def test_a_mistake_is_refused_with_its_line_and_cause(full_name, row):
    text, words = row
    with pytest.raises(DecodeError, match="line 3") as caught:
        message_type(full_name).from_text("# one\r\n\n" + text)
    caught.match(words or "line")


def test_bytes_that_are_not_utf8_are_refused_with_their_line():
    with pytest.raises(DecodeError, match="UTF-8") as caught:
        FrontendAttributes.from_text('map {\nkey: "é" }'.encode("latin-1"))
    caught.match("line 2")


@pytest.mark.parametrize(
    "newer",
    [
        "newer: -1.5e3",
        "newer: NAME",
        "newer: -inf",
        "newer: \"a }\" 'b'",
        "newer: [1, 2]",
        "newer: []",
        "newer { a: 1 b < c: [{}, {}] > [type.googleapis.com/other.Type] {} }",
        "newer: [{ a: 1 }];",
    ],
)
def test_an_unknown_field_is_named_and_can_be_ignored(newer):
    text = f"tuple_shapes {{ dimensions: 1 {newer} dimensions: 2 }}"
    with pytest.raises(DecodeError, match=r"(?s)newer.*ignore_unknown=True"):
        ShapeProto.from_text(text)
    expected = ShapeProto(tuple_shapes=[ShapeProto(dimensions=[1, 2])])
    assert ShapeProto.from_text(text, ignore_unknown=True) == expected


def test_control_characters_in_the_input_are_escaped_in_the_error():
    with pytest.raises(DecodeError) as in_text:
        ShapeProto.from_text('element_type: "\x1b[2J"')
    with pytest.raises(DecodeError) as in_json:
        ShapeProto.from_json('{"\\u001b[2J": 1}')
    assert str(in_text.value).isprintable()
    assert str(in_json.value).isprintable()
