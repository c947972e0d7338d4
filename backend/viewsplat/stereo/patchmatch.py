"""One PatchMatch sweep: each pixel tries its neighbours' planes and some random ones, and keeps the best.

A plane is an inverse depth and its change for a step right and a step down. Sixteen pixels of a row share
each instruction. A sweep reads only the last sweep's planes, so its result does not depend on the threads.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES, Real, lane_numbers, lanes, where
from ..kernels.rows import Rows, gather, gather_bytes, rows, stack_rows
from ..render.maths.vectors import Vector, dot, plus, read, write

MARGIN = 32  # Maps are padded by this much on every side, which covers the window, the jumps and a partial block.
FARTHEST_JUMP = 16
_CROSS, _CORNERS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
WINDOW = np.vstack([(0, 0), _CROSS, _CORNERS, 3 * _CROSS, 2 * _CORNERS])
SAMPLES = len(WINDOW)
AROUND = np.vstack([_CROSS, 3 * _CROSS])
NEIGHBOURS = len(AROUND)
_NEIGHBOUR_ROWS = 4 * NEIGHBOURS
JUMPS, CANDIDATES = 6, 10


class Settings(NamedTuple):
    nearest: float32  # The largest inverse depth to try
    farthest: float32
    parallax: float32  # How many pixels a unit of inverse depth moves a point, in a typical source photo
    consistency: float32  # The weight of agreeing with the source photos' own depth
    smoothness: float32
    colour: float32  # The weight of the centre pixel's colour
    edge: float32  # The colour difference at which a neighbour stops counting as the same surface
    noise: float32  # Variance that is put down to noise. It keeps plain areas from matching by chance.
    best: float32  # The share of the cost that the best source decides. The rest is the mean of all.


class Sources(NamedTuple):
    """The photos to match against. Pixel (x, y) at inverse depth w is seen at warp @ (x, y, 1, w)."""

    warps: np.ndarray  # (sources, 3, 4)
    limits: np.ndarray  # (sources, 3): width, height, and pixels moved for a unit of inverse depth
    numbers: np.ndarray  # Each one's index in the three tables below
    quads: np.ndarray  # (photos, pixels) uint32: the grey levels of a pixel and those right, below and diagonal
    colours: np.ndarray  # (photos, pixels) uint32: red, green and blue
    nearness: np.ndarray  # (photos, pixels) float32: inverse depth


@shared
def _at(maps: np.ndarray, channel: int, x: int, y: int) -> Rows:
    return rows(maps, (channel * maps.shape[1] + y + MARGIN) * maps.shape[2] + x + MARGIN)


@shared
def _three(maps: np.ndarray, x: int, y: int) -> Vector:
    return _at(maps, 0, x, y)[0], _at(maps, 1, x, y)[0], _at(maps, 2, x, y)[0]


@shared
def _distance(a: Vector, b: Vector) -> Real:
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


@shared
def _column(warps: np.ndarray, source: int, column: int) -> Vector:
    return warps[source, 0, column], warps[source, 1, column], warps[source, 2, column]


@shared
def _prepare_window(image: np.ndarray, x: int, y: int, edge: Real, weights: Rows, centred: Rows) -> tuple[Real, Real]:
    """Weigh the window's pixels by their likeness to its centre. Returns their mean grey and its variance."""
    centre, weight_sum, mean, variance = _three(image, x, y), lanes(0), lanes(0), lanes(0)
    for k in range(SAMPLES):
        weights[k] = math.exp(-_distance(centre, _three(image, x + WINDOW[k, 0], y + WINDOW[k, 1])) / (2 * edge))
        centred[k] = _at(image, 3, x + WINDOW[k, 0], y + WINDOW[k, 1])[0]
        weight_sum += weights[k]
        mean += weights[k] * centred[k]
    mean /= weight_sum
    for k in range(SAMPLES):
        weights[k] /= weight_sum
        variance += weights[k] * (centred[k] - mean) * (centred[k] - mean)
        centred[k] = weights[k] * (centred[k] - mean)
    return mean, variance


@shared
def _compare(
    settings: Settings, sources: Sources, source: int, xs: Real, y: Real, plane: Vector, window: tuple
) -> tuple[Real, Real]:
    """One source's cost for a plane: from its picture alone, and with its depth as well."""
    weights, centred, own_mean, own_variance, own_colour = window
    along_x, along_y = _column(sources.warps, source, 0), _column(sources.warps, source, 1)
    along_w, width, height = _column(sources.warps, source, 3), sources.limits[source, 0], sources.limits[source, 1]
    centre = plus(plus(plus(_column(sources.warps, source, 2), along_y, y), along_x, xs), along_w, plane[0])
    scale = 1 / max(centre[2], 1e-6)
    u, v = centre[0] * scale, centre[1] * scale
    # Over so small a window the homography is as good as affine.
    right, down = plus(along_x, along_w, plane[1]), plus(along_y, along_w, plane[2])
    ux, vx = (right[0] - u * right[2]) * scale, (right[1] - v * right[2]) * scale
    uy, vy = (down[0] - u * down[2]) * scale, (down[1] - v * down[2]) * scale
    area, last_u, last_v = ux * vy - uy * vx, width - float32(1), height - float32(1)
    seen = (u > -0.5) & (u < last_u + float32(0.5)) & (v > -0.5) & (v < last_v + float32(0.5)) & (area > 0.1)

    start = sources.numbers[source] * sources.quads.shape[1]
    quads, mean, square, mixed = rows(sources.quads, start), lanes(0), lanes(0), lanes(0)
    for k in range(SAMPLES):
        dx, dy = float32(WINDOW[k, 0]), float32(WINDOW[k, 1])
        at_u, at_v = min(max(u + ux * dx + uy * dy, 0), last_u), min(max(v + vx * dx + vy * dy, 0), last_v)
        column, row = math.floor(at_u), math.floor(at_v)
        a, b, c, d = gather_bytes(quads, row * width + column)
        upper, lower = a + (b - a) * (at_u - column), c + (d - c) * (at_u - column)
        grey = upper + (lower - upper) * (at_v - row) - own_mean
        mean += weights[k] * grey
        square += weights[k] * grey * grey
        mixed += centred[k] * grey
    variance = max(square - mean * mean, 0)
    likeness = (mixed + settings.noise) / math.sqrt((own_variance + settings.noise) * (variance + settings.noise))
    pixel = math.floor(min(max(v, 0), last_v) + 0.5) * width + math.floor(min(max(u, 0), last_u) + 0.5)
    red, green, blue, _ = gather_bytes(rows(sources.colours, start), pixel)
    tint = min(_distance(own_colour, (red, green, blue)) / 90, 1)
    picture = where(seen, min(1 - likeness, 0.8) + settings.colour * tint, 0.6 + 0.5 * settings.colour)
    if settings.consistency == 0:
        return picture, picture
    ahead = (plane[0] * scale - gather(rows(sources.nearness, start), pixel)) * sources.limits[source, 2]
    # Lying behind what a source sees may be occlusion. Lying in front of it cannot be.
    disagreement = where(seen, where(ahead > 0, min(ahead / 3, 1.3), min(-ahead / 3, 0.7)), 0.7)
    return picture, picture + settings.consistency * disagreement


@shared
def _roughness(settings: Settings, plane: Vector, neighbours: Rows) -> Real:
    roughness = lanes(0)
    for k in range(NEIGHBOURS):
        step, other = (float32(0), float32(AROUND[k, 0]), float32(AROUND[k, 1])), read(neighbours, 4 * k)
        gap = abs(plane[0] + dot(plane, step) - other[0]) + abs(other[0] - dot(other, step) - plane[0])
        roughness += neighbours[4 * k + 3] * min(gap * settings.parallax * 0.4, 1)
    return roughness * (settings.smoothness / NEIGHBOURS)


@shared
def _candidate(settings: Settings, number: int, planes: np.ndarray, x: int, y: int, best: Vector, dice: Rows) -> Vector:
    """The pixel's own plane, then those of near and far pixels, then nudges to the best so far, then any depth."""
    if number == 0:
        return _three(planes, x, y)
    if number <= JUMPS:
        reach = 2.99 if number <= 3 else FARTHEST_JUMP
        dx, dy = int(dice[3 * number, 0] * reach), int(dice[3 * number + 1, 0] * reach)
        nearness, slope_x, slope_y = _three(planes, x + dx, y + dy)
        return nearness - slope_x * float32(dx) - slope_y * float32(dy), slope_x, slope_y
    a, b, c = read(dice, 3 * number)
    pixel = float32(1) / settings.parallax
    if number == JUMPS + 1:
        return best[0] + a * abs(a) * pixel, best[1], best[2]
    if number == JUMPS + 2:
        return best[0] + a * 0.15 * pixel, best[1] + b * abs(b) * 0.25 * pixel, best[2] + c * abs(c) * 0.25 * pixel
    return abs(a) * settings.nearest, lanes(0), lanes(0)


@kernel
def sweep(
    task: int,
    tasks: int,
    settings: Settings,
    image: np.ndarray,
    planes: np.ndarray,
    sources: Sources,
    dice: np.ndarray,
    out: np.ndarray,
) -> None:
    """`image` is red, green, blue and grey. `out` gets the planes and their cost. `dice` is noise from -1 to 1."""
    weights, centred, neighbours = stack_rows(SAMPLES), stack_rows(SAMPLES), stack_rows(_NEIGHBOUR_ROWS)
    height, width, count = image.shape[1] - 2 * MARGIN, image.shape[2] - 2 * MARGIN, len(sources.numbers)
    for y in range(task * height // tasks, (task + 1) * height // tasks):
        for x in range(0, width, LANES):
            xs, colour = lane_numbers() + float32(x), _three(image, x, y)
            mean, variance = _prepare_window(image, x, y, settings.edge, weights, centred)
            for k in range(NEIGHBOURS):
                write(neighbours, 4 * k, _three(planes, x + AROUND[k, 0], y + AROUND[k, 1]))
                contrast = _distance(colour, _three(image, x + AROUND[k, 0], y + AROUND[k, 1]))
                neighbours[4 * k + 3] = math.exp(-contrast / settings.edge) + 0.1
            throws = rows(dice, (y * 7919 + x * 131) % (len(dice) - 3 * CANDIDATES * LANES))
            best, best_cost, best_match = _three(planes, x, y), lanes(np.inf), lanes(1)
            for number in range(CANDIDATES):
                nearness, slope_x, slope_y = _candidate(settings, number, planes, x, y, best, throws)
                plane = min(max(nearness, settings.farthest), settings.nearest), slope_x, slope_y
                cost_sum, lowest, match = lanes(0), lanes(np.inf), lanes(np.inf)
                for source in range(count):
                    window = weights, centred, mean, variance, colour
                    picture, cost = _compare(settings, sources, source, xs, float32(y), plane, window)
                    cost_sum, lowest, match = cost_sum + cost, min(cost, lowest), min(picture, match)
                cost = settings.best * lowest + (1 - settings.best) / count * cost_sum
                cost += _roughness(settings, plane, neighbours)
                wins = cost < best_cost
                best = where(wins, plane[0], best[0]), where(wins, plane[1], best[1]), where(wins, plane[2], best[2])
                best_cost, best_match = min(cost, best_cost), where(wins, match, best_match)
            for channel in range(3):
                _at(out, channel, x, y)[0] = best[channel]
            _at(out, 3, x, y)[0] = best_match
