"""`xla-prost convert`."""

import argparse
import warnings
from typing import Literal

from xla_prost._cli.arguments import Commands, add_command
from xla_prost._cli.opening import open_parsed
from xla_prost._files import save
from xla_prost._files.saving import form_for

_DESCRIPTION = """
Write a file's message in the form that OUT's suffix gives:

  binary       .pb .binpb .bin
  text format  .txtpb .textproto .pbtxt .txt .debug_options
  JSON         .json

Add .gz for gzip. OUT is replaced in one step, and may be the same file as IN.
"""
_EXAMPLES = """
xla-prost convert model.hlo.pb model.hlo.txtpb
xla-prost convert model.hlo.txtpb model.hlo.pb.gz
xla-prost convert options.json options.pb --type CompileOptionsProto
"""
_PERMIT = "give --drop-unknown to convert without them"


def add_to(commands: Commands) -> None:
    parser = add_command(
        commands,
        "convert",
        run,
        brief="convert between binary, text format, JSON and gzip",
        description=_DESCRIPTION,
        examples=_EXAMPLES,
    )
    parser.add_argument("source", metavar="IN", help="the file to read")
    parser.add_argument("target", metavar="OUT", help="the file to write")
    parser.add_argument(
        "--drop-unknown",
        action="store_true",
        help="go ahead even if fields from a newer XLA are lost; binary to binary keeps them",
    )


def run(arguments: argparse.Namespace) -> int:
    form = form_for(arguments.target)
    parsed = open_parsed(arguments.source, arguments.type)
    if parsed.skipped and not arguments.drop_unknown:
        raise ValueError(
            f"{arguments.source}: unknown fields would be lost ({parsed.skipped_names()}); "
            f"{_PERMIT}"
        )
    # The writers know best what they leave out, which may be inside an `Any`.
    with warnings.catch_warnings():
        action: Literal["ignore", "error"] = "ignore" if arguments.drop_unknown else "error"
        warnings.simplefilter(action, UserWarning)
        try:
            save(parsed.message, arguments.target)
        except UserWarning:
            raise ValueError(
                f"{arguments.source}: it has unknown fields, which {form.value} cannot hold; "
                f"{_PERMIT}"
            ) from None
    return 0
