"""Memory that Blender and the backend share, for pixels. Blender imports this module: standard library only.

It is a mapped file, except on Windows. That cannot delete a file while either side maps it, but it can share memory by
name, and frees that when both have let go, however they end.
"""

import mmap
import sys
from pathlib import Path


def attach(path: Path, size: int, create: bool = False) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=f"{path.parent.name}-{path.name}")
    with path.open("x+b" if create else "r+b") as file:
        if create:
            file.truncate(size)
        return mmap.mmap(file.fileno(), size)
