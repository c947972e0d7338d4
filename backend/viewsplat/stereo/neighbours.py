"""Which other photos each photo should be compared and blended with."""

from collections.abc import Sequence

import numpy as np

from .shots import Shot, parallax

USEFUL_PARALLAX, WIDE_PARALLAX = np.radians(3), np.radians(25)


def stereo_partners(shots: Sequence[Shot], own: int, count: int) -> list[int]:
    """Those that share the most points, at an angle that fixes depth yet leaves the surface recognisable."""
    shot, scores = shots[own], {}
    for number, other in enumerate(shots):
        if number != own:
            angles = parallax(shot, other)
            worth = np.minimum(angles / USEFUL_PARALLAX, 1) ** 2 * np.exp(-angles / WIDE_PARALLAX)
            scores[number] = float(worth @ (np.isin(shot.tracks, other.tracks) + 0.05))
    ranked = sorted(scores, key=lambda number: -scores[number])[:count]
    return [number for number in ranked if scores[number] >= 0.05 * scores[ranked[0]]]


def surrounding(shots: Sequence[Shot], own: int, count: int) -> list[int]:
    """The closest in viewpoint, preferring one on each side to several that stand behind each other."""
    subject = np.median(shots[own].points, axis=0)
    directions = np.array([shot.camera.centre - subject for shot in shots])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    steps = directions - directions[own]
    lengths = np.linalg.norm(steps, axis=1) + 1e-9
    costs, chosen = lengths.copy(), []
    costs[own] = np.inf
    for _ in range(min(count, len(shots) - 1)):
        chosen.append(int(costs.argmin()))
        alignment = steps @ steps[chosen[-1]] / (lengths * lengths[chosen[-1]])
        costs *= 1 + 1.5 * np.maximum(alignment, 0) ** 2
        costs[chosen[-1]] = np.inf
    return chosen
