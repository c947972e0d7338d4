"""Activate a Gaussian and project it to a splat on the screen."""

import math
from typing import NamedTuple, TypeAlias

from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real, Truth, anywhere, where
from ...kernels.rows import Rows
from ...scene.gaussians import MEAN, OPACITY, ROTATION, SCALE, SOFTPLUS_GAIN, SOFTPLUS_LIMIT
from ..view import View
from .falloff import FAINTEST
from .harmonics import shade
from .layout import BOTTOM, COLOUR, DEPTH, LEFT, REACH, RIGHT, SHAPE, TOP, U, V
from .vectors import HALF, TINY, TWO, UNIT, ZERO, Vector, cross, dot, plus, product, read, times, write

Quaternion: TypeAlias = tuple[Real, Vector]

DILATION = float32(0.3)  # Square pixels that 3DGS adds to every splat, and the least that anti-aliasing leaves one.
DIMMEST = float32(0.03)  # Any dimmer, and the splats of a distant object would all fall below the faintest that shows.
GAIN, LIMIT = float32(SOFTPLUS_GAIN), float32(SOFTPLUS_LIMIT)
EXP_RANGE, SERIES_BELOW = float32(40), float32(0.002)
BRIGHTEST, WIDEST = float32(1e4), float32(1e9)


class Placement(NamedTuple):
    """A Gaussian's centre on screen, and how the screen moves with the scene around it."""

    depth: Real
    nearness: Real  # 1 / depth, or 1 for an orthographic camera
    x: Real  # Camera coordinates times nearness
    y: Real
    slope_x: Real  # x and y, limited to just outside the frame, or 0 for an orthographic camera
    slope_y: Real
    du: Vector  # Pixels per scene unit
    dv: Vector


class Spread(NamedTuple):
    """The screen covariance is [[a·a, a·b], [a·b, b·b]] with `added` on its diagonal."""

    added: Real
    bare_trace: Real
    bare_determinant: Real
    determinant: Real


@shared
def bounded_exp(x: Real) -> Real:
    return math.exp(min(max(x, -EXP_RANGE), EXP_RANGE))


@shared
def sigmoid(x: Real) -> Real:
    return UNIT / (UNIT + bounded_exp(-x))


@shared
def activate_scale(view: View, raw: Real) -> Real:
    if not view.softplus:
        return bounded_exp(raw)
    tail = bounded_exp(-abs(raw))
    softplus = max(raw, ZERO) + where(tail < SERIES_BELOW, tail * (UNIT - HALF * tail), math.log(UNIT + tail))
    return min(GAIN * softplus, LIMIT)


@shared
def activate_scales(view: View, work: Rows) -> Vector:
    x, y, z = read(work, SCALE)
    return times((activate_scale(view, x), activate_scale(view, y), activate_scale(view, z)), view.splat_size)


@shared
def activate_rotation(work: Rows) -> tuple[Quaternion, Real]:
    """The unit quaternion, and the factor that made it one."""
    w, axis = work[ROTATION], read(work, ROTATION + 1)
    factor = UNIT / math.sqrt(w * w + dot(axis, axis) + TINY)
    return (w * factor, times(axis, factor)), factor


@shared
def unrotate(rotation: Quaternion, a: Vector) -> Vector:
    """Take a vector of the scene into the Gaussian's own axes."""
    w, axis = rotation
    turn = times(cross(axis, a), TWO)
    return plus(plus(a, turn, -w), cross(axis, turn), UNIT)


@shared
def place(view: View, work: Rows) -> Placement:
    mean = read(work, MEAN)
    depth = dot(view.forward, mean) + view.offset[2]
    nearness = UNIT / (max(depth, TINY) * view.perspective + (UNIT - view.perspective))
    x = (dot(view.right, mean) + view.offset[0]) * nearness
    y = (dot(view.down, mean) + view.offset[1]) * nearness
    slope_x = min(max(x, view.slope_x[0]), view.slope_x[1]) * view.perspective
    slope_y = min(max(y, view.slope_y[0]), view.slope_y[1]) * view.perspective
    du = times(plus(view.right, view.forward, -slope_x), view.fx * nearness)
    dv = times(plus(view.down, view.forward, -slope_y), view.fy * nearness)
    return Placement(depth, nearness, x, y, slope_x, slope_y, du, dv)


@shared
def dilate(view: View, a: Vector, b: Vector) -> Spread:
    """Anti-aliasing widens only the splats that are too thin for the pixels, and by no more than they lack."""
    area = cross(a, b)  # Its square is the determinant, without the cancellation.
    trace, determinant = dot(a, a) + dot(b, b) + TINY, dot(area, area)
    added = max(DILATION - (TWO if view.antialiased else ZERO) * (determinant / trace), ZERO)
    return Spread(added, trace, determinant, determinant + added * (trace + added))


@shared
def dimming(spread: Spread) -> Real:
    """The factor on opacity that lets a widened splat paint as much as before."""
    return max(math.sqrt(spread.bare_determinant / spread.determinant), DIMMEST)


@shared
def _channel(value: Real) -> Real:
    return where(value > ZERO, min(value, BRIGHTEST), ZERO)


@shared
def project(view: View, work: Rows, splat: Rows) -> Truth:
    """Fill `splat` from the Gaussian in `work`, and say whether it shows. One that holds a NaN does not."""
    alpha = sigmoid(work[OPACITY]) * view.opacity
    at = place(view, work)
    visible = (alpha > FAINTEST) & (at.depth > view.near) & (at.depth < view.far)
    if not anywhere(visible):
        return visible

    scales, rotation = activate_scales(view, work), activate_rotation(work)[0]
    a, b = product(unrotate(rotation, at.du), scales), product(unrotate(rotation, at.dv), scales)
    spread = dilate(view, a, b)
    xx, yy = dot(a, a) + spread.added, dot(b, b) + spread.added
    if view.antialiased:
        alpha *= dimming(spread)
        visible = visible & (alpha > FAINTEST)
    u, v = view.fx * at.x + view.cx, view.fy * at.y + view.cy
    reach = TWO * math.log(max(alpha / FAINTEST, UNIT))
    half_width, half_height = math.sqrt(reach * xx), math.sqrt(reach * yy)
    left, right = max(u - half_width + HALF, ZERO), min(u + half_width + HALF, view.width)
    top, bottom = max(v - half_height + HALF, ZERO), min(v + half_height + HALF, view.height)
    visible = visible & (left < right) & (top < bottom) & (abs(u) + abs(v) + half_width + half_height < WIDEST)
    if not anywhere(visible):
        return visible

    across = math.sqrt(yy / spread.determinant)
    red, green, blue = times(shade(view, work), view.gain)
    splat[U], splat[V], splat[REACH], splat[DEPTH] = u, v, reach, at.depth
    splat[LEFT], splat[RIGHT], splat[TOP], splat[BOTTOM] = left, right, top, bottom
    write(splat, SHAPE, (across, -across * dot(a, b) / yy, UNIT / math.sqrt(yy)))
    write(splat, COLOUR, (_channel(red), _channel(green), _channel(blue)))
    return visible
