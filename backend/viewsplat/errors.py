"""The errors that users are meant to read."""

OUT_OF_MEMORY = (
    "There is not enough memory. Close other programs, or try fewer photos, a lower quality or a smaller picture."
)


class ViewSplatError(Exception):
    """A problem with the user's input or machine. The message names the cause and needs no traceback."""


class BackendError(ViewSplatError):
    """One that came from another process, or that keeps Blender from using it."""
