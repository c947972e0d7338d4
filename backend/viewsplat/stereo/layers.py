"""From sheets to one layer of Gaussians for each photo."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from .backing import make_backing
from .cells import choose_cells
from .depth import depth_range, rescale_planes
from .discs import make_discs
from .evidence import NEIGHBOURS, Layer, context_maps, gather_evidence, join
from .exposure import estimate_gains
from .masks import Hull
from .neighbours import surrounding
from .sheets import Sheet, sight
from .shots import Shot

BACKING_SHARE = 0.06  # Of a layer's budget
WITNESSES = 12  # The closest photos, which may rule a guess out


def _detailed(shot: Shot, sheet: Sheet, pixels: float) -> Sheet:
    """The sheet with the photo's colours at a finer resolution."""
    camera, colour = shot.at(pixels)
    if camera.width <= sheet.camera.width:
        return sheet
    trust = interpolate(sheet.trust[None, None], colour.shape[1:], mode="nearest-exact")[0, 0]
    return Sheet(camera, colour, rescale_planes(sheet.planes, camera), trust, shot.mask_at(camera))


def _unseen(backing: Sheet, witnesses: Sequence[Sheet]) -> Tensor:
    """Where no photo shows either the guessed surface or empty space."""
    points = backing.points()
    sightings = [sight(points, backing.camera, witness) for witness in witnesses]
    return ~torch.stack([s.inside & (s.ahead > torch.where(s.trust > 0, -1, 4)) for s in sightings]).any(0)


def make_layers(shots: Sequence[Shot], sheets: Sequence[Sheet], pixels: float, budget: int) -> Iterator[Layer]:
    """For each photo, at most about `budget` Gaussians, the smallest of which would tile it in `pixels`."""
    neighbours = [surrounding(shots, own, WITNESSES) for own in range(len(shots))]
    gains, hull = estimate_gains(shots, sheets), Hull(sheets)
    for own, (shot, sheet, others) in enumerate(zip(shots, sheets, neighbours, strict=True)):
        witnesses, ratios = [sheets[other] for other in others], gains[others[:NEIGHBOURS]] / gains[own]
        maps = context_maps(sheet, witnesses[:NEIGHBOURS], ratios)
        backing, wanted = make_backing(sheet, depth_range(shot))
        wanted &= _unseen(backing, witnesses) & hull.holds(backing.points())
        guesses = choose_cells(backing, round(BACKING_SHARE * budget), wanted)
        front = _detailed(shot, sheet, pixels)
        subject = front.subject & hull.holds(front.points())
        parts = (front, choose_cells(front, budget - len(guesses.x), subject)), (backing, guesses)
        yield join(
            [
                gather_evidence(
                    sheet, maps, witnesses[:NEIGHBOURS], ratios, cells, make_discs(part.camera, cells), part is backing
                )
                for part, cells in parts
            ]
        )
