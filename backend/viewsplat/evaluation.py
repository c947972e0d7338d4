"""Judge a reconstruction on photos that it was not made from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity

from .errors import ViewSplatError
from .files.pictures import write_png
from .fitting.bake import bake
from .presets import Quality
from .progress import Progress
from .render.comparison import over, psnr
from .render.cpu.renderer import CpuRenderer
from .render.request import FrameRequest, Instance
from .stereo import pipeline
from .stereo.head import SHIPPED_WEIGHTS, ViewHead
from .stereo.poses import FEWEST_POINTS, among_themselves

ERROR_GAIN = 4


def evaluate_photos(
    sources: Sequence[Path],
    folder: Path,
    every: int,
    quality: Quality,
    head: Path | None,
    seed: int,
    progress: Progress,
) -> dict[str, dict[str, float]]:
    """Scores for each held-out photo. All photos are placed together; only the others give depth and colour."""
    preset, view_head = pipeline.find_preset(quality), ViewHead.load(head or SHIPPED_WEIGHTS)
    shots = pipeline.place(pipeline.read_photos(sources, preset, progress), preset, seed, progress)
    held_out = shots[1:-1][(min(every, len(shots) - 1) - 1) // 2 :: every]
    inputs = among_themselves([shot for shot in shots if shot not in held_out])
    if not held_out or min(len(shot.points) for shot in inputs) < FEWEST_POINTS:
        raise ViewSplatError("Evaluation needs three or more photos that still overlap when one is held out.")
    scene = pipeline.build(inputs, preset, view_head, seed, progress)
    rivals = {"": scene, "static_": bake(Instance(scene), progress)}
    backdrop = np.mean([np.mean(np.asarray(shot.image), axis=(0, 1)) for shot in inputs], axis=0) / 255
    renderer, scores = CpuRenderer(), dict[str, dict[str, float]]()
    for shot in held_out:
        photo, camera = np.asarray(shot.image) / 255, shot.camera.resized(*shot.image.size)
        row, columns = scores.setdefault(camera.name, {}), [np.vstack([photo, np.zeros_like(photo)])]
        for prefix, rival in rivals.items():
            picture = over(renderer.render(FrameRequest(camera, [Instance(rival)])), backdrop)
            row[f"{prefix}psnr"] = psnr(picture, photo)
            similarity = structural_similarity(picture, photo, data_range=1, channel_axis=2, gaussian_weights=True)
            row[f"{prefix}ssim"] = float(similarity)
            columns.append(np.vstack([picture, (ERROR_GAIN * np.abs(picture - photo)).clip(0, 1)]))
        write_png((np.hstack(columns) * 255).round().astype(np.uint8), folder / f"{Path(camera.name).stem}.png")
    return scores
