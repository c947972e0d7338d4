"""How many photos does a full circle need? `rings.py FOLDER`, after `examples/make_sample.py --ring FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import viewsplat
from viewsplat.files.transforms import from_frame, to_frame
from viewsplat.render.comparison import psnr

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import truth


def main(folder: Path) -> None:
    cameras, renderer = json.loads((folder / "cameras.json").read_text()), viewsplat.create_renderer("cpu")
    print("| Photos | Step | Placed | Mean PSNR | Worst view |\n|---|---|---|---|---|")
    for count in (8, 16, 24):
        try:
            scene = viewsplat.reconstruct([folder / f"photos/{step:02}.jpg" for step in range(0, 48, 48 // count)])
        except viewsplat.ViewSplatError:
            print(f"| {count} | {360 / count:g}° | 0 | | |")
            continue
        scores = []
        for frame in truth.held_out_frames(cameras, {"frames": [to_frame(camera) for camera in scene.cameras]}):
            picture = renderer.render(viewsplat.FrameRequest(from_frame(frame), [viewsplat.Instance(scene)])).colour
            scores.append(psnr(picture, np.asarray(Image.open(folder / frame["file_path"])) / 255))
        print(f"| {count} | {360 / count:g}° | {len(scene.cameras)} | {np.mean(scores):.1f} | {min(scores):.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
