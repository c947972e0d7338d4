"""Judge a reconstruction on photos that it was not made from."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from .errors import ViewSplatError
from .files import chunks
from .files.pictures import write_png
from .fitting.bake import bake
from .networks.conversion import square
from .progress import Progress, silent, track
from .reconstruction import Options
from .render.comparison import over, psnr
from .render.devices import create_renderer
from .render.renderer import Renderer
from .render.request import FrameRequest, Instance
from .scene.camera import Camera

Scores = dict[str, float]
ERROR_GAIN = 4
PAPER_SIDE = 256
_log = logging.getLogger(__name__)


def mean_of(rows: Sequence[Scores]) -> Scores:
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def _judge(
    renderer: Renderer, rivals: Mapping[str, Instance], camera: Camera, image: Image.Image, backdrop: np.ndarray
) -> tuple[Scores, np.ndarray]:
    """The scores, and a sheet of the photo and each rival's picture above its error."""
    pixels, camera, scores = np.asarray(image.convert("RGBA")) / 255, camera.resized(*image.size), Scores()
    photo = backdrop + (pixels[..., :3] - backdrop) * pixels[..., 3:]
    columns = [np.vstack([photo, np.zeros_like(photo)])]
    for prefix, rival in rivals.items():
        picture = over(renderer.render(FrameRequest(camera, [rival])), backdrop)
        similarity = structural_similarity(picture, photo, data_range=1, channel_axis=2, gaussian_weights=True)
        scores |= {f"{prefix}psnr": psnr(picture, photo), f"{prefix}ssim": float(similarity)}
        columns.append(np.vstack([picture, (ERROR_GAIN * np.abs(picture - photo)).clip(0, 1)]))
    return scores, (np.hstack(columns) * 255).round().astype(np.uint8)


def evaluate_photos(
    sources: Sequence[Path], masks: Path | None, folder: Path, every: int, options: Options, progress: Progress
) -> dict[str, Scores]:
    """Scores for each held-out photo, of the adaptive scene and of its baked export."""
    photo_set = options.find_photos(sources, masks)
    method = options.start(progress)
    photos = photo_set.read(method.pixels_for, progress)
    if not (held_out := photos[1:-1][(min(every, len(photos) - 1) - 1) // 2 :: every]):
        raise ViewSplatError("Evaluation needs three or more photos that still overlap when one is held out.")
    inputs = [photo for photo in photos if photo not in held_out]
    scene, views = method.reconstruct(inputs, held_out, progress)
    rivals = {"": Instance(scene), "static_": Instance(bake(Instance(scene), device=options.device, progress=progress))}
    backdrop = np.mean([np.mean(np.asarray(photo.image), axis=(0, 1)) for photo in inputs], axis=0) / 255
    renderer, scores = create_renderer(options.device), {}
    for camera, image in views:
        scores[camera.name], sheet = _judge(renderer, rivals, camera, image, backdrop)
        write_png(sheet, folder / f"{Path(camera.name).stem}.png")
    return scores


def evaluate_chunks(
    sources: Sequence[Path], index_file: Path, options: Options, progress: Progress
) -> dict[str, Scores]:
    """Scores for each clip, as the paper takes them: on the middle square, over black. Static is the bare base."""
    index, paths = chunks.read_index(index_file), chunks.find_chunks(sources)
    method, renderer, scores = options.start(progress), create_renderer(options.device), {}
    for key, contexts, targets in (
        e for path in track(paths, "Scoring", progress) for e in chunks.examples(path, index)
    ):
        try:
            scene, views = method.reconstruct(contexts, targets, silent)
        except ViewSplatError as error:
            _log.warning("Left out %s. %s", key, error)
            continue
        rivals = {"": Instance(scene), "static_": Instance(scene, adaptation=0)}
        squares = (square(camera, image, min(PAPER_SIDE, *image.size)) for camera, image in views)
        scores[key] = mean_of([_judge(renderer, rivals, *view, np.zeros(3))[0] for view in squares])
    if not scores:
        raise ViewSplatError(
            f"No clip of {index_file} could be scored from the {len(paths)} .torch chunks that were given."
        )
    if len(scores) < len(index):
        _log.warning("%d of the index's %d clips were scored.", len(scores), len(index))
    return scores
