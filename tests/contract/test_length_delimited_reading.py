"""Length-delimited messages are read one at a time, from bytes or from a file."""

import io

import pytest
from core_samples import each_sample

from xla_prost import CrossProgramPrefetch, DecodeError, HloModuleProto


class Trickle(io.RawIOBase):
    """Gives one byte a call and cannot seek, as a pipe may."""

    def __init__(self, data):
        self.source = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:1])


def merge_into_new(message_type, source):
    message = message_type()
    message.merge_length_delimited(source)
    return message


each_reader = pytest.mark.parametrize(
    "read",
    [lambda message_type, source: message_type.decode_length_delimited(source), merge_into_new],
    ids=["decode", "merge"],
)


@each_sample
@each_reader
@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview])
def test_what_follows_the_message_in_bytes_is_ignored(sample, read, wrap):
    data = bytes([len(sample.data)]) + sample.data + b"\xff\xff"
    assert read(sample.type, wrap(data)) == sample.build()


@each_sample
@each_reader
@pytest.mark.parametrize("open_file", [io.BytesIO, Trickle])
def test_a_file_advances_by_exactly_one_message(sample, read, open_file):
    file = open_file(bytes([len(sample.data)]) + sample.data + b"\x00rest")
    assert read(sample.type, file) == sample.build()
    assert read(sample.type, file) == sample.type()
    assert file.read() == b"rest"


@each_reader
def test_a_stream_of_large_messages_ends_with_eof_error(read, module_bytes, tmp_path):
    module = HloModuleProto.decode(module_bytes)
    with open(tmp_path / "stream", "w+b") as file:
        module.encode_length_delimited(file)
        module.encode_length_delimited(file)
        file.seek(0)
        assert [read(HloModuleProto, file) for _ in range(2)] == [module, module]
        with pytest.raises(EOFError):
            read(HloModuleProto, file)


@each_reader
@pytest.mark.parametrize("wrap", [bytes, io.BytesIO])
@pytest.mark.parametrize("data", ["80", "04", "040801", "0108", "80" * 11, "ff" * 9 + "01"])
def test_a_cut_or_bad_message_is_a_decode_error(read, wrap, data):
    with pytest.raises(DecodeError):
        read(CrossProgramPrefetch, wrap(bytes.fromhex(data)))


@each_reader
def test_empty_bytes_hold_no_message(read):
    with pytest.raises((DecodeError, EOFError)):
        read(CrossProgramPrefetch, b"")


@each_reader
@pytest.mark.parametrize("source", [io.StringIO("\x00"), "path", None], ids=type)
def test_what_gives_no_bytes_is_a_type_error(read, source):
    with pytest.raises(TypeError):
        read(CrossProgramPrefetch, source)


def test_merging_keeps_what_was_there_and_a_failure_changes_nothing():
    message = CrossProgramPrefetch(parameter=1, index=[1])
    message.merge_length_delimited(bytes.fromhex("03120102"))
    with pytest.raises(DecodeError):
        message.merge_length_delimited(io.BytesIO(bytes.fromhex("03080918")))
    assert message == CrossProgramPrefetch(parameter=1, index=[1, 2])
