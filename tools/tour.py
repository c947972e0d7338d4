"""Drive a real Blender window under Xvfb and save screenshots: `tour.py BLENDER EXTENSION.zip OUT`.

It needs xvfb-run, ImageMagick and VIEWSPLAT_PYTHON. The steps are in tour_steps.py.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(blender: str, archive: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        screen = f"-screen 0 1600x900x24 -nocursor -fbdir {scratch}"
        display = ["xvfb-run", "--auto-servernum", "--server-args", screen]
        window = ["--factory-startup", "--window-geometry", "0", "0", "1600", "900", "--enable-event-simulate"]
        steps = ["--python", HERE / "tour_steps.py", "--", archive, HERE.parent / "examples" / "photos", scratch]
        line = [*display, blender, *window, *map(str, steps)]
        status = subprocess.call(line, env=os.environ | {"BLENDER_USER_RESOURCES": scratch}, timeout=1500)
        # Blender's own screenshots are black under Xvfb, so the steps copy the server's frame buffer.
        for shot in [*Path(scratch).glob("*.xwd"), *Path(scratch).glob("*.png")]:
            subprocess.run(["convert", shot, out / f"{shot.stem}.png"], check=True)
    sys.exit(status)


if __name__ == "__main__":
    main(sys.argv[1], *(Path(argument).absolute() for argument in sys.argv[2:]))
