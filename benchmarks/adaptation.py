"""What does the view head add? `adaptation.py BENCH SCENE...`, where BENCH is the folder that holds score.py.

Every column is PSNR on held-out photos, from the same cameras and depth.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewsplat import Camera, FrameRequest, Instance, Scene, create_renderer
from viewsplat.files.photo_sets import PhotoSet
from viewsplat.files.transforms import from_frame, to_frame
from viewsplat.fitting.fitter import Rates
from viewsplat.presets import PRESETS
from viewsplat.progress import silent
from viewsplat.reconstruction import Options
from viewsplat.render.comparison import over, psnr
from viewsplat.scene.gaussians import HARMONICS, MEAN, OPACITY, ROTATION, SCALE
from viewsplat.scene.view_mlps import weight_count
from viewsplat.stereo import pipeline
from viewsplat.stereo.head import ViewHead
from viewsplat.stereo.method import Stereo
from viewsplat.stereo.refine import refine

sys.path.insert(0, sys.argv[1])
import score

PRESET = PRESETS["standard"]
RIVAL_RATES = Rates(0.4, 0.6, 0.12, 0.06, 0.02, 0.003)  # Tuned for it: it must fade its own floaters.
ATTRIBUTES = {
    "position": slice(MEAN, OPACITY),
    "opacity": slice(OPACITY, SCALE),
    "scale": slice(SCALE, ROTATION),
    "rotation": slice(ROTATION, HARMONICS),
    "colour": slice(HARMONICS, None),
}


def held_out_cameras(folder: Path, scene: Scene) -> list[Camera]:
    reference = json.loads((folder / "reference.json").read_text())
    frames = {camera.name: to_frame(camera) for camera in scene.cameras}
    points = score.triangulate(reference["photos"], frames)
    return [from_frame(score.locate(name, view, points, frames)) for name, view in reference["heldout"].items()]


def judge(folder: Path, cameras: list[Camera], scene: Scene) -> float:
    backdrop = np.mean([score.pixels(path).mean((0, 1)) for path in (folder / "photos").iterdir()], axis=0)
    renderer = create_renderer("cpu")
    frames = {camera.name: renderer.render(FrameRequest(camera, [Instance(scene)])) for camera in cameras}
    return float(np.mean([psnr(over(f, backdrop), score.pixels(folder / "heldout" / n)) for n, f in frames.items()]))


def without(scene: Scene, columns: slice) -> Scene:
    """The scene with no residual on these columns."""
    assert scene.mlps
    layers, hidden, outputs = scene.mlps.layers.copy(), scene.mlps.hidden, len(scene.mlps.outputs)
    first = weight_count(hidden, 0)
    layers[0, first:-outputs].reshape(outputs, -1)[columns] = layers[0, -outputs:][columns] = 0
    return replace(scene, mlps=replace(scene.mlps, layers=layers))


def measure(folder: Path) -> dict[str, float]:
    stereo = Stereo(Options(device="cpu"))
    renderer = create_renderer("cpu")
    shots = stereo.place(PhotoSet(folder / "photos").read(stereo.pixels_for, silent), silent)
    shots, sheets = stereo.pipeline.measure(shots, silent)
    untrained, forward = (
        pipeline.predict(shots, sheets, head, PRESET.budget(len(shots)), "cpu", silent)
        for head in (ViewHead(), ViewHead.load())
    )
    bare, start = replace(untrained, mlps=None), time.perf_counter()
    ours = refine(forward, shots, PRESET.passes, 0, renderer, silent)
    middle = time.perf_counter()
    rival = refine(bare, shots, PRESET.passes, 0, renderer, silent, RIVAL_RATES)
    # A static pass is quicker, so the rival gets as many as fit in our time.
    if (passes := round(PRESET.passes * (middle - start) / (time.perf_counter() - middle))) > PRESET.passes:
        rival = refine(bare, shots, passes, 0, renderer, silent, RIVAL_RATES)
    cameras = held_out_cameras(folder, ours)
    scenes = {"Untrained": untrained, "Static rival": rival, "Head alone": forward, "Head, refined": ours}
    row = {name: judge(folder, cameras, scene) for name, scene in scenes.items()}
    return row | {k: row["Head, refined"] - judge(folder, cameras, without(ours, v)) for k, v in ATTRIBUTES.items()}


def main(folders: list[Path]) -> None:
    rows = []
    for folder in folders:
        rows.append(measure(folder))
        if len(rows) == 1:
            print("| Scene |", " | ".join(rows[0]), "|")
        print(f"| {folder.name} |", " | ".join(f"{value:.2f}" for value in rows[-1].values()), "|", flush=True)
    print("| Mean |", " | ".join(f"{np.mean([row[name] for row in rows]):.2f}" for name in rows[0]), "|")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[2:]])
