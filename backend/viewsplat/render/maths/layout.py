"""Where each value lies in the two small arrays that the maths works in."""

from ...scene.gaussians import COLUMNS_BY_DEGREE
from ...scene.view_mlps import INPUTS, MAX_HIDDEN

# `work` starts with a Gaussian's raw columns. These rows follow.
INPUT = COLUMNS_BY_DEGREE[-1]
ONE = INPUT + INPUTS
STRENGTH = ONE + 1
HIDDEN = STRENGTH + 1
BASIS = HIDDEN + MAX_HIDDEN
WORK_ROWS = BASIS + 16

# A `splat` is a projected Gaussian. At an offset (x, y) from its centre, its squared Mahalanobis distance is
# (SHAPE[0] x + SHAPE[1] y)² + (SHAPE[2] y)², which cannot cancel to a negative number as a conic can.
# REACH is the squared distance at which it becomes too faint to show: 2 log(255 alpha).
# In a splat's gradient, the three SHAPE rows stand for the covariance's xx, xy and yy instead, and REACH for log alpha.
U, V, REACH, SHAPE, COLOUR, DEPTH = 0, 1, 2, 3, 6, 9
BLENDED_ROWS = 10
# Its box, which truncates to the first pixel inside and the first one past it.
LEFT, RIGHT, TOP, BOTTOM = 10, 11, 12, 13
SPLAT_ROWS = 14
