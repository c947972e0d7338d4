"""Validate and zip the extension with Blender's own tool. Run it with a Python that has bpy."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main(archive: Path) -> None:
    spec = find_spec("bpy")
    assert spec and spec.origin, "This Python has no bpy."
    tool = next(Path(spec.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    archive.parent.mkdir(parents=True, exist_ok=True)
    for arguments in (["build", "--source-dir", ROOT, "--output-filepath", archive], ["validate", archive]):
        subprocess.run([sys.executable, str(tool), *map(str, arguments)], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
