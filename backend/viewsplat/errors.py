"""The one error that users are meant to read."""


class ViewSplatError(Exception):
    """A problem with the user's input or machine. The message names the cause and needs no traceback."""
