"""The gradients of `adapt` and `project`. `slopes` has the layout of `work` and holds its gradient."""

import numpy as np

from ...kernels.compiler import shared
from ...kernels.lanes import Real, where
from ...kernels.rows import Rows
from ...scene.gaussians import HARMONICS, MEAN, OPACITY, ROTATION, SCALE
from ..tables import CONSTANT
from ..view import View
from .harmonics import C0, DEGREE_0, direction_gradient, shade
from .layout import BASIS, COLOUR, DEPTH, HIDDEN, INPUT, REACH, SHAPE, U, V
from .projection import (
    DIMMEST,
    GAIN,
    LIMIT,
    Spread,
    activate_rotation,
    activate_scale,
    activate_scales,
    dilate,
    dimming,
    place,
    sigmoid,
    unrotate,
)
from .vectors import HALF, TWO, UNIT, ZERO, Vector, cross, dot, plus, product, read, times, write
from .view_mlp import EPSILON, towards


@shared
def _scale_slope(view: View, raw: Real) -> Real:
    scale = activate_scale(view, raw)
    return where(scale < LIMIT, GAIN * sigmoid(raw), ZERO) if view.softplus else scale


@shared
def _shade_backward(view: View, work: Rows, given: Vector, slopes: Rows) -> None:
    red, green, blue = shade(view, work)
    given = where(red > ZERO, given[0], ZERO), where(green > ZERO, given[1], ZERO), where(blue > ZERO, given[2], ZERO)
    write(slopes, HARMONICS, times(given, C0))
    if view.columns == DEGREE_0:
        return
    for k in range(1, (view.columns - HARMONICS) // 3):
        write(slopes, HARMONICS + 3 * k, times(given, work[BASIS + k]))
        slopes[BASIS + k] = dot(given, read(work, HARMONICS + 3 * k))
    offset, length = towards(view, view.eye, work)
    direction = times(offset, -UNIT / length)
    turn = direction_gradient(view, direction, slopes)
    sideways = plus(turn, direction, -dot(turn, direction))
    write(slopes, MEAN, plus(read(slopes, MEAN), sideways, view.perspective / length))


@shared
def _dilate_backward(spread: Spread, a: Vector, b: Vector, given: Vector, for_log_alpha: Real) -> Vector:
    """The gradient for the covariance's xx, xy and yy before anti-aliasing, given the one for them after it."""
    added, trace, determinant = spread.added, spread.bare_trace, spread.bare_determinant
    for_widened = -HALF * for_log_alpha / spread.determinant
    for_ratio = -TWO * where(added > ZERO, given[0] + given[2] + for_widened * (trace + TWO * added), ZERO) / trace
    for_determinant = HALF * for_log_alpha / determinant + for_widened + for_ratio
    for_trace = for_widened * added - for_ratio * determinant / trace
    through_trace = given[0] + for_trace, given[1], given[2] + for_trace
    return plus(through_trace, (dot(b, b), -TWO * dot(a, b), dot(a, a)), for_determinant)


@shared
def project_backward(view: View, work: Rows, given: Rows, slopes: Rows) -> None:
    """From `given`, the gradient for a splat, to the one for the raw columns of `work`."""
    at, scales = place(view, work), activate_scales(view, work)
    (w, axis), factor = activate_rotation(work)
    own_du, own_dv = unrotate((w, axis), at.du), unrotate((w, axis), at.dv)
    a, b = product(own_du, scales), product(own_dv, scales)
    opacity, for_shape = sigmoid(work[OPACITY]), read(given, SHAPE)
    for_log_alpha = given[REACH]
    if view.antialiased:
        spread = dilate(view, a, b)
        for_shape = _dilate_backward(spread, a, b, for_shape, where(dimming(spread) > DIMMEST, for_log_alpha, ZERO))
    slopes[OPACITY] = for_log_alpha * (UNIT - opacity)
    for_xx, for_xy, for_yy = for_shape
    for_a, for_b = plus(times(a, TWO * for_xx), b, for_xy), plus(times(b, TWO * for_yy), a, for_xy)
    for_scales = times(plus(product(for_a, own_du), product(for_b, own_dv), UNIT), view.splat_size)
    x, y, z = read(work, SCALE)
    write(slopes, SCALE, product(for_scales, (_scale_slope(view, x), _scale_slope(view, y), _scale_slope(view, z))))

    # The gradient for a small turn in the scene's frame is a torque; (0, torque) q takes it to the quaternion.
    for_du, for_dv = unrotate((-w, axis), product(for_a, scales)), unrotate((-w, axis), product(for_b, scales))
    torque = times(plus(cross(for_du, at.du), cross(for_dv, at.dv), UNIT), TWO * factor)
    slopes[ROTATION] = -dot(torque, axis)
    write(slopes, ROTATION + 1, plus(cross(torque, axis), torque, w))

    stretch = at.nearness * view.perspective
    for_x = view.fx * (given[U] - where(at.x == at.slope_x, stretch * dot(for_du, view.forward), ZERO))
    for_y = view.fy * (given[V] - where(at.y == at.slope_y, stretch * dot(for_dv, view.forward), ZERO))
    for_depth = given[DEPTH] - stretch * (for_x * at.x + for_y * at.y + dot(for_du, at.du) + dot(for_dv, at.dv))
    sideways = plus(times(view.right, for_x * at.nearness), view.down, for_y * at.nearness)
    write(slopes, MEAN, plus(sideways, view.forward, for_depth))
    _shade_backward(view, work, times(read(given, COLOUR), view.gain), slopes)


@shared
def _follow_back(
    links: np.ndarray, first: int, last: int, weights: Rows, work: Rows, slopes: Rows, for_weights: Rows, wanted: bool
) -> None:
    for i in range(first, last):
        link = links[i]
        slope = link["factor"] * slopes[link["target"]]
        if link["column"] != CONSTANT:
            if wanted:
                for_weights[link["column"]] += slope * work[link["source"]]
            slope *= weights[link["column"]]
        slopes[link["source"]] += slope


@shared
def adapt_backward(
    view: View, links: np.ndarray, base: Rows, weights: Rows, work: Rows, slopes: Rows, for_weights: Rows, wanted: bool
) -> None:
    """Turn `slopes` into the base Gaussian's gradient. If `wanted`, add that of its weights to `for_weights`."""
    if view.links == 0:
        return
    for row in range(INPUT, HIDDEN + view.hidden):
        slopes[row] = ZERO
    _follow_back(links, view.first_layer, view.links, weights, work, slopes, for_weights, wanted)
    for unit in range(HIDDEN, HIDDEN + view.hidden):
        slopes[unit] = where(abs(work[unit]) > ZERO, slopes[unit] * view.adaptation, ZERO)
    _follow_back(links, 0, view.first_layer, weights, work, slopes, for_weights, wanted)
    offset, length = towards(view, view.mlp_eye, base)
    for_direction = read(slopes, INPUT)
    for_offset = plus(for_direction, offset, (slopes[INPUT + 3] - dot(for_direction, read(work, INPUT))) / length)
    write(slopes, MEAN, plus(read(slopes, MEAN), for_offset, -view.perspective / (length + EPSILON)))
