"""Dense depth for every photo: PatchMatch from coarse to fine, then a check of the photos against each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy import float32
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.lanes import LANES
from ..kernels.threads import spread
from ..progress import Progress
from ..render.renderer import Renderer
from ..scene.camera import Camera
from .neighbours import stereo_partners
from .patchmatch import MARGIN, Settings, Sources, Sweep, sweep_rows
from .sheets import Sheet, pixel_centres, project
from .shots import Shot

PARTNERS = 4
COARSEST_PIXELS = 2500
FARTHEST = 20  # Times the usual depth. The sky is put here.
LUMA = torch.tensor([0.3, 0.55, 0.15])
TUNING = {"consistency": 0.15, "smoothness": 0.4, "colour": 0.1, "edge": 60, "noise": 4, "best": 0.4}  # See `Settings`.
SWEEPS = (3, 5, 8)  # At the finest level, the next, and all coarser ones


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


def _sweep(renderer: Renderer, settings: Settings, sweep: Sweep, sources: Sources) -> None:
    sweep, sources = Sweep(*map(renderer.put, sweep)), Sources(*map(renderer.put, sources))
    if renderer.device == "cuda":
        from ..kernels.gpu import launch
        from .patchmatch_cuda import sweep_pixels

        height, width = (side - 2 * MARGIN for side in sweep.image.shape[1:])
        groups = -(-width // LANES)
        launch(sweep_pixels, height * groups * LANES, settings, sweep, sources, groups)
    else:
        spread(sweep_rows, settings, sweep, sources)


def _match_level(
    sheets: list[Sheet],
    ranges: list[tuple[float, float]],
    partners: list[list[int]],
    sweeps: int,
    rng: np.random.Generator,
    renderer: Renderer,
    tick: Callable[[], None],
) -> list[Sheet]:
    """Improve the planes. In the result, `trust` says how well each pixel matches its best source."""
    images = [torch.cat([s.colour, torch.einsum("c,cyx->yx", LUMA, s.colour)[None]]) * 255 for s in sheets]
    levels = [image.round().byte().numpy() for image in images]
    greys = [np.pad(level[3], (0, 1), "edge") for level in levels]
    quads = _table([np.dstack([g[:-1, :-1], g[:-1, 1:], g[1:, :-1], g[1:, 1:]]) for g in greys], np.int32)
    colours = _table([np.dstack(list(level)) for level in levels], np.int32)
    nearness = _table([sheet.planes[0].numpy() for sheet in sheets], float32)
    tables = [torch.from_numpy(table).to(renderer.memory) for table in (quads, colours, nearness)]
    images, results = ([maps.to(renderer.memory) for maps in kind] for kind in (images, [s.planes for s in sheets]))
    for done in range(sweeps):
        for own, (sheet, others) in enumerate(zip(sheets, partners, strict=True)):
            warps, limits = _warps(sheet.camera, [sheets[other].camera for other in others])
            tuning = TUNING | ({"consistency": 0} if done < sweeps // 2 else {})  # Each first forms its own opinion.
            scales = map(float32, (*ranges[own], np.median(limits[:, 2])))
            settings = Settings(*scales, **{name: float32(value) for name, value in tuning.items()})
            image, planes = (pad(maps, [MARGIN] * 4, "replicate") for maps in (images[own], results[own][:3]))
            sweep = Sweep(image, planes, rng.uniform(-1, 1, 1 << 15).astype(float32), torch.empty_like(image))
            _sweep(renderer, settings, sweep, Sources(warps, limits, np.array(others), *tables))
            results[own] = sweep.out[:, MARGIN:-MARGIN, MARGIN:-MARGIN].contiguous()
            tables[2][own, : sheet.trust.numel()] = results[own][0].flatten()
            tick()
    return [replace(s, planes=r[:3].cpu(), trust=1 - r[3].cpu()) for s, r in zip(sheets, results, strict=True)]


def rehearse_depth(renderer: Renderer) -> np.ndarray:
    """The mean depth and match along each row of a tiny pair. Single pixels may break a tie either way."""
    rng, camera = np.random.default_rng(0), Camera(32, 4, 16, 16, 16, 2)
    wall, aside = torch.from_numpy(rng.random((3, 4, 34), float32)), np.eye(4) + 0.125 * np.eye(4, k=3)
    planes = pad(torch.full((1, 4, 32), 0.8), (0, 0, 0, 0, 0, 2))
    views = (camera, wall[..., :32]), (replace(camera, camera_to_world=aside), wall[..., 2:])
    sheets = [Sheet(*view, planes, planes[1]) for view in views]
    found = _match_level(sheets, [(2, 0.1)] * 2, [[1], [0]], 1, rng, renderer, lambda: None)[0]
    return torch.stack([found.planes[0], found.trust])[..., 4:].mean(2).numpy() / 3


def match_depth(shots: Sequence[Shot], pixels: float, seed: int, renderer: Renderer, progress: Progress) -> list[Sheet]:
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
        sheets = [replace(s, mask=shot.mask_at(s.camera)) for s, shot in zip(sheets, shots, strict=True)]
        sheets = _match_level(sheets, [*map(depth_range, shots)], partners, count, rng, renderer, tick)
    return sheets
