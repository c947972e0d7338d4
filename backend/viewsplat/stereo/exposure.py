"""How each photo's exposure and white balance differ from the others'."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .sheets import Sheet, sample, sight

_STRIDE, _FEWEST_PIXELS = 4, 30


def estimate_gains(sheets: Sequence[Sheet], partners: Sequence[Sequence[int]]) -> Tensor:
    """(photos, 3) factors by which each photo's sRGB values exceed the set's typical ones."""
    count = len(sheets)
    system, ratios = 1e-3 * torch.eye(count), torch.zeros(count, 3)
    for own, sheet in enumerate(sheets):
        points, colour = sheet.points()[:, ::_STRIDE, ::_STRIDE].contiguous(), sheet.colour[:, ::_STRIDE, ::_STRIDE]
        for other in partners[own]:
            seen = sight(points, sheet.camera, sheets[other])
            pair = torch.stack([colour, sample(sheets[other].colour, seen.x, seen.y)])
            usable = seen.agrees & (seen.trust > 0) & ((pair > 0.04) & (pair < 0.96)).flatten(0, 1).all(0)
            if usable.sum() >= _FEWEST_PIXELS:
                link = torch.zeros(count)
                link[own], link[other] = 1, -1
                system += usable.float().mean() * link.outer(link)
                ratios += usable.float().mean() * link.outer((pair[0] / pair[1])[:, usable].log().median(1).values)
    return torch.linalg.solve(system, ratios).exp()
