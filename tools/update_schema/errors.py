"""The failure that the command reports without a traceback."""


class UpdateError(Exception):
    """An input cannot be read, or the schema cannot take it."""
