"""The `xla-prost` command. Each subcommand is a module with `add_to` and `run`."""

from xla_prost._cli.program import main

__all__ = ["main"]
