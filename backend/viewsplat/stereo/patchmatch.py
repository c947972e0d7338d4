"""One PatchMatch sweep: each pixel tries its neighbours' planes and some random ones, and keeps the best.

A plane is an inverse depth and its change for a step right and a step down. On the CPU, 16 pixels of a row
share each instruction; on the GPU each has a thread.

A sweep reads only the last sweep's planes, so its result does not depend on the threads.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ..kernels.access import Lane, gather, gather_bytes, lane_number, load_row, store_row
from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES, Real, where
from ..kernels.rows import Rows, stack_rows
from ..render.maths.vectors import Vector, dot, plus, read, write
from ..render.renderer import Array

MARGIN = 32  # Maps are padded by this much on every side, which covers the window, the jumps and a partial block.
FARTHEST_JUMP = 16
_CROSS, _CORNERS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
WINDOW = np.vstack([(0, 0), _CROSS, _CORNERS, 3 * _CROSS, 2 * _CORNERS])
SAMPLES = len(WINDOW)
AROUND = np.vstack([_CROSS, 3 * _CROSS])
NEIGHBOURS = len(AROUND)
NEIGHBOUR_ROWS = 4 * NEIGHBOURS
JUMPS, CANDIDATES = 6, 10
_INFINITY = float32(np.inf)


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

    warps: Array  # (sources, 3, 4)
    limits: Array  # (sources, 3): width, height, and pixels moved for a unit of inverse depth
    numbers: Array  # Each one's index in the three tables below
    quads: Array  # (photos, pixels) int32: the grey levels of a pixel and those right, below and diagonal
    colours: Array  # (photos, pixels) int32: red, green and blue
    nearness: Array  # (photos, pixels) float32: inverse depth


@shared
def _at(maps: np.ndarray, channel: int, x: int, y: int, lane: Lane) -> Real:
    return load_row(maps[channel, uint64(y + MARGIN)], x + MARGIN, lane)


@shared
def _three(maps: np.ndarray, x: int, y: int, lane: Lane) -> Vector:
    return _at(maps, 0, x, y, lane), _at(maps, 1, x, y, lane), _at(maps, 2, x, y, lane)


@shared
def _distance(a: Vector, b: Vector) -> Real:
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


@shared
def _column(warps: np.ndarray, source: int, column: int) -> Vector:
    return warps[source, 0, column], warps[source, 1, column], warps[source, 2, column]


@shared
def _prepare_window(
    image: np.ndarray, x: int, y: int, lane: Lane, edge: Real, weights: Rows, centred: Rows
) -> tuple[Real, Real]:
    """Weigh the window's pixels by their likeness to its centre. Returns their mean grey and its variance."""
    centre = _three(image, x, y, lane)
    weight_sum = mean = variance = 0.0 * centre[0]
    for k in range(SAMPLES):
        weights[k] = math.exp(
            -_distance(centre, _three(image, x + WINDOW[k, 0], y + WINDOW[k, 1], lane)) / (2.0 * edge)
        )
        centred[k] = _at(image, 3, x + WINDOW[k, 0], y + WINDOW[k, 1], lane)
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
    scale = 1.0 / max(centre[2], 1e-6)
    u, v = centre[0] * scale, centre[1] * scale
    # Over so small a window the homography is as good as affine.
    right, down = plus(along_x, along_w, plane[1]), plus(along_y, along_w, plane[2])
    ux, vx = (right[0] - u * right[2]) * scale, (right[1] - v * right[2]) * scale
    uy, vy = (down[0] - u * down[2]) * scale, (down[1] - v * down[2]) * scale
    area, last_u, last_v = ux * vy - uy * vx, width - 1.0, height - 1.0
    seen = (u > -0.5) & (u < last_u + 0.5) & (v > -0.5) & (v < last_v + 0.5) & (area > 0.1)

    photo = sources.numbers[source]
    quads, mean, square, mixed = sources.quads[photo], 0.0 * xs, 0.0 * xs, 0.0 * xs
    for k in range(SAMPLES):
        dx, dy = float32(WINDOW[k, 0]), float32(WINDOW[k, 1])
        at_u, at_v = min(max(u + ux * dx + uy * dy, 0.0), last_u), min(max(v + vx * dx + vy * dy, 0.0), last_v)
        column, row = math.floor(at_u), math.floor(at_v)
        a, b, c, d = gather_bytes(quads, row * width + column)
        upper, lower = a + (b - a) * (at_u - column), c + (d - c) * (at_u - column)
        grey = upper + (lower - upper) * (at_v - row) - own_mean
        mean += weights[k] * grey
        square += weights[k] * grey * grey
        mixed += centred[k] * grey
    variance = max(square - mean * mean, 0.0)
    likeness = (mixed + settings.noise) / math.sqrt((own_variance + settings.noise) * (variance + settings.noise))
    pixel = math.floor(min(max(v, 0.0), last_v) + 0.5) * width + math.floor(min(max(u, 0.0), last_u) + 0.5)
    red, green, blue, _ = gather_bytes(sources.colours[photo], pixel)
    tint = min(_distance(own_colour, (red, green, blue)) / 90.0, 1.0)
    picture = where(seen, min(1.0 - likeness, 0.8) + settings.colour * tint, 0.6 + 0.5 * settings.colour)
    if settings.consistency == 0.0:
        return picture, picture
    ahead = (plane[0] * scale - gather(sources.nearness[photo], pixel)) * sources.limits[source, 2]
    # Lying behind what a source sees may be occlusion. Lying in front of it cannot be.
    disagreement = where(seen, where(ahead > 0.0, min(ahead / 3.0, 1.3), min(-ahead / 3.0, 0.7)), 0.7)
    return picture, picture + settings.consistency * disagreement


@shared
def _roughness(settings: Settings, plane: Vector, neighbours: Rows) -> Real:
    roughness = 0.0 * plane[0]
    for k in range(NEIGHBOURS):
        step, other = (0.0, float32(AROUND[k, 0]), float32(AROUND[k, 1])), read(neighbours, 4 * k)
        gap = abs(plane[0] + dot(plane, step) - other[0]) + abs(other[0] - dot(other, step) - plane[0])
        roughness += neighbours[4 * k + 3] * min(gap * settings.parallax * 0.4, 1.0)
    return roughness * (settings.smoothness / float32(NEIGHBOURS))


@shared
def _candidate(
    settings: Settings, number: int, planes: np.ndarray, x: int, y: int, lane: Lane, best: Vector, dice: np.ndarray
) -> Vector:
    """The pixel's own plane, then those of near and far pixels, then nudges to the best so far, then any depth."""
    if number == 0:
        return _three(planes, x, y, lane)
    if number <= JUMPS:
        reach = 2.99 if number <= 3 else float32(FARTHEST_JUMP)
        dx, dy = int(dice[3 * number * LANES] * reach), int(dice[(3 * number + 1) * LANES] * reach)
        nearness, slope_x, slope_y = _three(planes, x + dx, y + dy, lane)
        return nearness - slope_x * float32(dx) - slope_y * float32(dy), slope_x, slope_y
    at = 3 * number * LANES
    a, b, c = load_row(dice, at, lane), load_row(dice, at + LANES, lane), load_row(dice, at + 2 * LANES, lane)
    pixel = 1.0 / settings.parallax
    if number == JUMPS + 1:
        return best[0] + a * abs(a) * pixel, best[1], best[2]
    if number == JUMPS + 2:
        return best[0] + a * 0.15 * pixel, best[1] + b * abs(b) * 0.25 * pixel, best[2] + c * abs(c) * 0.25 * pixel
    return abs(a) * settings.nearest, 0.0 * a, 0.0 * a


class Sweep(NamedTuple):
    """The maps are padded by `MARGIN`."""

    image: Array  # Red, green, blue and grey
    planes: Array
    dice: Array  # Noise from -1 to 1
    out: Array  # Gets the planes and their cost


@shared
def improve(settings: Settings, sweep: Sweep, sources: Sources, x: int, y: int, lane: Lane, work: tuple) -> None:
    """Work on the 16 pixels that starts at (x, y). `work` has rows: `SAMPLES` twice, then `NEIGHBOUR_ROWS`."""
    (image, planes, dice, out), (weights, centred, neighbours), count = sweep, work, len(sources.numbers)
    xs, colour = lane_number(lane) + float32(x), _three(image, x, y, lane)
    mean, variance = _prepare_window(image, x, y, lane, settings.edge, weights, centred)
    for k in range(NEIGHBOURS):
        write(neighbours, 4 * k, _three(planes, x + AROUND[k, 0], y + AROUND[k, 1], lane))
        contrast = _distance(colour, _three(image, x + AROUND[k, 0], y + AROUND[k, 1], lane))
        neighbours[4 * k + 3] = math.exp(-contrast / settings.edge) + 0.1
    throws, window = (
        dice[(y * 7919 + x * 131) % (len(dice) - 3 * CANDIDATES * LANES) :],
        (weights, centred, mean, variance, colour),
    )
    zero = 0.0 * xs
    best, best_cost, best_match = _three(planes, x, y, lane), zero + _INFINITY, zero + 1.0
    for number in range(CANDIDATES):
        nearness, slope_x, slope_y = _candidate(settings, number, planes, x, y, lane, best, throws)
        plane = min(max(nearness, settings.farthest), settings.nearest), slope_x, slope_y
        cost_sum, lowest, match = zero, zero + _INFINITY, zero + _INFINITY
        for source in range(count):
            picture, cost = _compare(settings, sources, source, xs, float32(y), plane, window)
            cost_sum, lowest, match = cost_sum + cost, min(cost, lowest), min(picture, match)
        cost = settings.best * lowest + (1.0 - settings.best) / float32(count) * cost_sum
        cost += _roughness(settings, plane, neighbours)
        wins = cost < best_cost
        best = where(wins, plane[0], best[0]), where(wins, plane[1], best[1]), where(wins, plane[2], best[2])
        best_cost, best_match = min(cost, best_cost), where(wins, match, best_match)
    for channel, value in enumerate((best[0], best[1], best[2], best_match)):
        store_row(out[channel, y + MARGIN], x + MARGIN, lane, value)


@kernel
def sweep_rows(task: int, tasks: int, settings: Settings, sweep: Sweep, sources: Sources) -> None:
    work = stack_rows(SAMPLES), stack_rows(SAMPLES), stack_rows(NEIGHBOUR_ROWS)
    height, width = sweep.image.shape[1] - 2 * MARGIN, sweep.image.shape[2] - 2 * MARGIN
    for y in range(task * height // tasks, (task + 1) * height // tasks):
        for x in range(0, width, LANES):
            improve(settings, sweep, sources, x, y, None, work)
