"""Keep folders, which may hold the user's name, out of what is shown or copied. Standard library only."""

import re

# Folders may have spaces, so a path runs to its last separator before a quote, a colon or the line's end.
_FOLDERS = re.compile(r"""(?<![\w/\\:])(?:[A-Za-z]:)?(?:[\\/]+[^\\/\n":]+)+[\\/]+""")


def without_folders(text: str) -> str:
    """Each absolute path is cut down to its last part."""
    return _FOLDERS.sub("", text)
