"""Which source files a kernel's machine code depends on."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# A kernel reads only its module's globals, so imports inside functions do not count. Parsing whole files to find the
# others would add a tenth of a second to every start.
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _candidates(path: Path) -> Iterator[Path]:
    for dots, module, names in _RELATIVE_IMPORT.findall(_text(path)):
        target = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if target.is_dir():  # The names may be modules of that package.
            yield target / "__init__.py"
            yield from (target / f"{name}.py" for name in re.findall(r"\w+", names))
        else:
            yield target.with_suffix(".py")


@cache
def _imports(path: Path) -> set[Path]:
    return set(filter(Path.is_file, _candidates(path)))


def sources(path: Path) -> set[Path]:
    """The file, and all in this package that it imports, directly or not."""
    found: set[Path] = set()
    new = {path}
    while new:
        found |= new
        new = set().union(*map(_imports, new)) - found
    return found


@cache
def digest(path: Path) -> str:
    return hashlib.sha256("\0".join(map(_text, sorted(sources(path)))).encode()).hexdigest()[:12]
