"""Messages in files: what XLA dumps, and what people save."""

from xla_prost._files.loading import load, load_module
from xla_prost._files.saving import save

__all__ = ["load", "load_module", "save"]
