"""What the view head is told about each Gaussian. Nothing here depends on the scene's size, pose or colours."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from .cells import Cells
from .discs import Discs, unit
from .filters import blur, highest
from .sheets import Sheet, inset, project, sample, sight

NEIGHBOURS, OWN_FEATURES, PAIR_FEATURES = 4, 18, 15


class Layer(NamedTuple):
    """Gaussians with their evidence, one for each index of the last axis."""

    raw: Tensor  # (14, n)
    own: Tensor  # (OWN_FEATURES, n)
    pairs: Tensor  # (NEIGHBOURS, PAIR_FEATURES, n). The first feature is 0 where a photo has fewer neighbours.
    towards: Tensor  # (3, n): the unit vector to the Gaussian's own camera
    steps: Tensor  # (NEIGHBOURS, 3, n): the unit vector to each neighbouring camera, less `towards`
    tints: Tensor  # (NEIGHBOURS, 6, n): how the colour differs in each neighbour, at this point and by exposure
    detail: Tensor  # (3, n)
    turn: Tensor  # (4, n)
    footprint: Tensor  # (n,)
    slack: Tensor  # (n,): how far along its ray a Gaussian may be moved, which is about two pixels of parallax

    def select(self, which: Tensor) -> "Layer":
        return Layer(*(values.gather(-1, which.expand(*values.shape[:-1], -1)) for values in self))

    def to(self, device: torch.device | str) -> "Layer":
        return Layer(*(values.to(device) for values in self))

    def split(self, size: int) -> list["Layer"]:
        return [Layer(*parts) for parts in zip(*(values.split(size, dim=-1) for values in self), strict=True)]


def join(layers: Sequence[Layer]) -> Layer:
    return Layer(*(torch.cat(parts, dim=-1) for parts in zip(*layers, strict=True)))


def _squash(values: Tensor) -> Tensor:
    """Linear up to about 1, then logarithmic."""
    return values.clamp(-1e3, 1e3).asinh() / 2


def context_maps(sheet: Sheet, witnesses: Sequence[Sheet], gains: Tensor) -> Tensor:
    """What surrounds each pixel: trust, contrast, steps in depth, and the mismatch with each neighbour."""
    trust, depth = sheet.trust[None], sheet.planes[:1].log()
    contrast = (sheet.colour - blur(sheet.colour, 1)).abs().mean(0, keepdim=True)
    points, mismatches = sheet.points(), []
    for witness, gain in zip(witnesses, gains, strict=True):
        seen = sample(witness.colour, *project(witness.camera, points)[:2]) / gain[:, None, None]
        mismatches.append((seen - sheet.colour).abs().mean(0))
    steps = torch.cat([highest(depth, 1) - depth, depth + highest(-depth, 1), depth + highest(-depth, 5)])
    trusts = torch.cat([trust, blur(trust, 2), blur(trust, 10)])
    return torch.cat([trusts, _squash(blur(contrast, 2) * 100), _squash(steps * 60), blur(torch.stack(mismatches), 2)])


def gather_evidence(
    sheet: Sheet, maps: Tensor, witnesses: Sequence[Sheet], gains: Tensor, cells: Cells, discs: Discs, guessed: bool
) -> Layer:
    """`gains` is each witness's exposure over the sheet's. `guessed` marks a backing."""
    camera, points = sheet.camera, discs.raw[:3]
    x, y, nearness = project(camera, points)
    around = sample(maps, x, y)
    colour = cells.colour if guessed else sample(sheet.colour, x, y)
    surface = discs.raw[:3] if guessed else points + discs.towards * discs.distance * (1 - nearness / cells.planes[0])
    directions = [torch.tensor(w.camera.centre, dtype=torch.float32)[:, None] - points for w in witnesses]
    steps = torch.stack([unit(direction) - discs.towards for direction in directions])
    angles = steps.square().sum(1).sqrt() + 1e-4
    sightings = [sight(surface, camera, witness) for witness in witnesses]
    sameness = torch.stack([seen.inside / (1 + (seen.ahead / 2) ** 2) for seen in sightings])
    pairs, tints = [], []
    for i, (witness, seen, gain) in enumerate(zip(witnesses, sightings, gains[..., None], strict=True)):
        change = (sample(witness.colour, seen.x, seen.y) - colour * gain) * seen.inside
        tints.append(torch.cat([change, colour * (gain - 1)]).half())
        # How far along the way to each other neighbour this one stands, and whether those see the point too.
        shared_way = ((steps * steps[i]).sum(1) / angles**2).clamp(-1, 2)
        shared_way[i] = 0
        features = [
            torch.ones_like(x),
            seen.inside * (inset(witness.camera, seen.x, seen.y) / 12).clamp(max=1),
            sameness[i],
            seen.inside * _squash(seen.ahead.relu()),
            seen.inside * _squash((-seen.ahead).relu()),
            seen.inside * seen.trust,
            _squash(change.abs().mean(0) * 30),
            seen.inside * _squash(around[7 + i] * 30),
            (angles[i] * 8).log() / 2,
            (angles[i] / angles.amin(0)).log().clamp(max=3),
            (discs.distance / directions[i].square().sum(0).sqrt() * witness.camera.fx / camera.fx).log().clamp(-1, 1),
            (discs.normal * (steps[i] + discs.towards)).sum(0),
            shared_way.amax(0),
            (shared_way * sameness).amax(0),
            shared_way.amin(0),
        ]
        pairs.append(torch.stack(features).half())
    size = discs.footprint * nearness * camera.fx
    own = [
        *(around[:7] * (1 - 0.9 * guessed)),
        torch.full_like(x, float(guessed)),
        torch.full_like(x, len(witnesses) / NEIGHBOURS),
        _squash(inset(camera, x, y).clamp(max=40) / 8),
        size.log().clamp(min=0) / 2,
        (cells.size > 1).float(),
        (discs.normal * discs.towards).sum(0),
        _squash(cells.detail.abs().mean(0) * 60),
        _squash(cells.detail.mean(0) * 60),
        cells.colour.mean(0) * 2 - 1,
        sameness.sum(0) / 2,
        _squash((sample(sheet.planes[:1], x, y, "nearest")[0] / nearness).log() * 10),
    ]

    def filled(values: Tensor) -> Tensor:
        return values if len(values) == NEIGHBOURS else pad(values, (0, 0, 0, 0, 0, NEIGHBOURS - len(values)))

    pairwise = filled(torch.stack(pairs)), discs.towards, filled(steps), filled(torch.stack(tints))
    slack = discs.distance * (2 / (camera.fx * angles.amin(0))).clamp(max=0.05)
    return Layer(discs.raw, torch.stack(own).half(), *pairwise, cells.detail, discs.turn, discs.footprint, slack)
