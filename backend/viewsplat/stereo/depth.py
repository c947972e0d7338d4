"""Dense depth for every photo: PatchMatch from coarse to fine, then a check of the photos against each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy import float32
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.threads import spread
from ..progress import Progress
from ..scene.camera import Camera
from .neighbours import stereo_partners
from .patchmatch import MARGIN, Settings, Sources, sweep
from .poses import Shot
from .sheets import Sheet, pixel_centres, project

PARTNERS = 4
COARSEST_PIXELS = 2500
FARTHEST = 20  # Times the usual depth. The sky is put here.
LUMA = torch.tensor([0.3, 0.55, 0.15])
TUNING = {"consistency": 0.15, "smoothness": 0.4, "colour": 0.1, "edge": 60, "noise": 4, "best": 0.4}  # See `Settings`.
SWEEPS = (3, 5, 8)  # At the finest level, the next, and all coarser ones


def _padded(maps: Tensor) -> np.ndarray:
    return pad(maps, [MARGIN] * 4, "replicate").numpy()


def rescale_planes(planes: Tensor, camera: Camera) -> Tensor:
    """Planes for a finer camera, each taken from the coarse pixel that holds it."""
    ratio_x, ratio_y = planes.shape[2] / camera.width, planes.shape[1] / camera.height
    x, y = pixel_centres(camera)
    x, y = x * ratio_x, y * ratio_y
    nearness, slope_x, slope_y = planes[:, y.int(), x.int()]
    nearness = nearness + slope_x * (x.frac() - 0.5) + slope_y * (y.frac() - 0.5)
    return torch.stack([nearness, slope_x * ratio_x, slope_y * ratio_y])


def _first_planes(shot: Shot, camera: Camera) -> Tensor:
    """Each pixel starts at the depth of the nearest sparse point."""
    x, y, nearness = project(camera, torch.tensor(shot.points.T, dtype=torch.float32))
    nearest = torch.cdist(torch.dstack(pixel_centres(camera)).flatten(0, 1), torch.stack([x, y], dim=1)).argmin(1)
    return pad(nearness[nearest].view(1, camera.height, camera.width), (0, 0, 0, 0, 0, 2))


def _table(maps: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    table: np.ndarray = np.zeros((len(maps), max(m.nbytes for m in maps) // 4), dtype)
    for row, values in zip(table, maps, strict=True):
        row[: values.nbytes // 4] = values.reshape(-1).view(dtype)
    return table


def _warps(own: Camera, others: Sequence[Camera]) -> tuple[np.ndarray, np.ndarray]:
    """`Sources.warps` and `limits`. The kernel counts pixels from their centres."""
    shift = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    warps = np.array([shift @ c.intrinsics @ (c.world_to_camera @ own.camera_to_world)[:3] for c in others])
    warps[..., :3] = warps[..., :3] @ np.linalg.inv(shift @ own.intrinsics)
    limits = [(c.width, c.height, c.fx * max(float(np.linalg.norm(c.centre - own.centre)), 1e-6)) for c in others]
    return warps.astype(float32), np.array(limits, float32)


def depth_range(shot: Shot) -> tuple[float, float]:
    """The largest and smallest inverse depths that are worth trying."""
    return float(2 / np.percentile(shot.depths, 2)), float(1 / (FARTHEST * np.median(shot.depths)))


def _match_level(
    shots: Sequence[Shot],
    sheets: list[Sheet],
    partners: list[list[int]],
    sweeps: int,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> list[Sheet]:
    """Improve the planes. In the result, `trust` says how well each pixel matches its best source."""
    images = [torch.cat([s.colour, torch.einsum("c,cyx->yx", LUMA, s.colour)[None]]) * 255 for s in sheets]
    levels = [image.round().byte().numpy() for image in images]
    greys = [np.pad(level[3], (0, 1), "edge") for level in levels]
    quads = _table([np.dstack([g[:-1, :-1], g[:-1, 1:], g[1:, :-1], g[1:, 1:]]) for g in greys], np.uint32)
    colours = _table([np.dstack(list(level)) for level in levels], np.uint32)
    nearness = _table([sheet.planes[0].numpy() for sheet in sheets], float32)
    sheets = list(sheets)
    for done in range(sweeps):
        for own, (shot, sheet, others) in enumerate(zip(shots, sheets, partners, strict=True)):
            warps, limits = _warps(sheet.camera, [sheets[other].camera for other in others])
            tuning = TUNING | ({"consistency": 0} if done < sweeps // 2 else {})  # Each first forms its own opinion.
            ranges = map(float32, (*depth_range(shot), np.median(limits[:, 2])))
            settings = Settings(*ranges, **{name: float32(value) for name, value in tuning.items()})
            sources = Sources(warps, limits, np.array(others), quads, colours, nearness)
            image, dice = _padded(images[own]), rng.uniform(-1, 1, 1 << 15).astype(float32)
            out = np.empty_like(image)
            spread(sweep, settings, image, _padded(sheet.planes), sources, dice, out)
            result = torch.from_numpy(out)[:, MARGIN:-MARGIN, MARGIN:-MARGIN].contiguous()
            sheets[own] = replace(sheet, planes=result[:3], trust=1 - result[3])
            nearness[own, : result[0].numel()] = result[0].flatten().numpy()
            tick()
    return sheets


def match_depth(shots: Sequence[Shot], pixels: float, seed: int, progress: Progress) -> list[Sheet]:
    """A sheet of about this many pixels for each shot. Its `trust` says only how well each pixel matches."""
    rng = np.random.default_rng(seed)
    partners = [stereo_partners(shots, own, PARTNERS) for own in range(len(shots))]
    pixels = min(pixels, max(shot.image.width * shot.image.height for shot in shots))
    coarsest = max(0, round(np.log(pixels / COARSEST_PIXELS) / np.log(4)))
    sheets: list[Sheet] = []
    sweeps = {level: SWEEPS[min(level, len(SWEEPS) - 1)] for level in range(coarsest, -1, -1)}
    work = np.repeat([0.25**level for level in sweeps], [count * len(shots) for count in sweeps.values()]).cumsum()
    fractions = iter((work / work[-1]).tolist())

    def tick() -> None:
        progress("Measuring depth", next(fractions))

    for level, count in sweeps.items():
        views = [shot.at(pixels / 4**level) for shot in shots]
        if sheets:
            planes = [rescale_planes(sheet.planes, camera) for sheet, (camera, _) in zip(sheets, views, strict=True)]
        else:
            planes = [_first_planes(shot, camera) for shot, (camera, _) in zip(shots, views, strict=True)]
        sheets = [Sheet(*view, start, torch.zeros_like(start[0])) for view, start in zip(views, planes, strict=True)]
        sheets = _match_level(shots, sheets, partners, count, rng, tick)
    return sheets
