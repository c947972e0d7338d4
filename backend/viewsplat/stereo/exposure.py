"""How each photo's exposure and white balance differ from the others'."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from .neighbours import surrounding
from .sheets import Sheet, sample, sight
from .shots import Shot

KEPT = 1.12  # Differences up to this factor stay, and View MLPs blend between them. Larger ones would show as seams.
_STRIDE, _FEWEST_PIXELS, _PARTNERS = 4, 30, 4


def estimate_gains(shots: Sequence[Shot], sheets: Sequence[Sheet]) -> Tensor:
    """(photos, 3) factors by which each photo's sRGB values exceed the set's typical ones."""
    count = len(sheets)
    system, ratios = 1e-3 * torch.eye(count), torch.zeros(count, 3)
    for own, sheet in enumerate(sheets):
        points, colour = sheet.points()[:, ::_STRIDE, ::_STRIDE].contiguous(), sheet.colour[:, ::_STRIDE, ::_STRIDE]
        for other in surrounding(shots, own, _PARTNERS):
            seen = sight(points, sheet.camera, sheets[other])
            pair = torch.stack([colour, sample(sheets[other].colour, seen.x, seen.y)])
            usable = seen.agrees & (seen.trust > 0) & ((pair > 0.04) & (pair < 0.96)).flatten(0, 1).all(0)
            if usable.sum() >= _FEWEST_PIXELS:
                link = torch.zeros(count)
                link[own], link[other] = 1, -1
                system += usable.float().mean() * link.outer(link)
                ratios += usable.float().mean() * link.outer((pair[0] / pair[1])[:, usable].log().median(1).values)
    return torch.linalg.solve(system, ratios).exp()


def level_exposure(shots: Sequence[Shot], sheets: Sequence[Sheet]) -> tuple[list[Shot], list[Sheet]]:
    """Bring every photo to within `KEPT` of the set's typical exposure and white balance."""
    gains = estimate_gains(shots, sheets)
    gains = gains / gains.median(0).values
    factors = gains.clamp(1 / KEPT, KEPT) / gains
    tables = (factors[..., None] * torch.arange(256)).round().clamp(max=255).int().flatten(1).tolist()
    return (
        [replace(shot, image=shot.image.point(table)) for shot, table in zip(shots, tables, strict=True)],
        [replace(s, colour=(s.colour * f[:, None, None]).clamp(max=1)) for s, f in zip(sheets, factors, strict=True)],
    )
