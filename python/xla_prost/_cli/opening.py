"""Opening the files named on the command line."""

from xla_prost import DecodeError, HloModuleProto, Message
from xla_prost._files.contents import read_contents
from xla_prost._files.errors import OtherKindError, TypeNeededError, naming
from xla_prost._files.holders import HOLDERS, module_in
from xla_prost._files.loading import parse_file, parse_module_file, warn_of_skipped
from xla_prost._files.names import parse_name
from xla_prost._files.parsing import Parsed


def open_parsed(path: str, cls: type[Message] | None) -> Parsed:
    """As `load`, but a file that holds a module needs no type under any name."""
    with naming(path):
        data = read_contents(path)
        try:
            return parse_file(path, data, cls)
        except TypeNeededError:
            try:
                return parse_module_file(path, data, arguments=True)
            except DecodeError as error:
                raise TypeNeededError(
                    f"{path}: the name does not say which message this is, so give --type "
                    f"(tried as a module: {error})"
                ) from None
        except DecodeError as error:
            if cls or parse_name(path).type not in HOLDERS:
                raise
            # People give XLA's names to bare modules too.
            try:
                return parse_module_file(path, data, arguments=True)
            except DecodeError:
                raise error from None


def open_message(path: str, cls: type[Message] | None) -> Message:
    parsed = open_parsed(path, cls)
    warn_of_skipped(path, parsed)
    return parsed.message


def open_module(path: str, cls: type[Message] | None) -> tuple[Message, HloModuleProto]:
    """The file's message and the module in it. A snapshot may come without its arguments."""
    with naming(path):
        data = read_contents(path)
        parsed = (
            parse_file(path, data, cls) if cls else parse_module_file(path, data, arguments=False)
        )
        module = module_in(parsed.message)
        if module is None:
            raise OtherKindError(f"{parsed.message.full_name()} holds no HLO module")
    warn_of_skipped(path, parsed)
    return parsed.message, module
