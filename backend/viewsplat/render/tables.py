"""A scene's View MLPs in the form that kernels evaluate: a list of links and a table of weights.

A link adds `factor * weights[column] * work[source]` to `work[target]`. A sparse last layer becomes links that
read the codes directly. A dense one is multiplied out once, at load, which makes every frame cheaper.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.lanes import LANES
from ..limits import check_memory
from ..scene.scene import Scene
from ..scene.view_mlps import INPUTS, ViewMlps, weight_count
from .blocks import to_blocks
from .maths.layout import HIDDEN, INPUT, ONE, STRENGTH

LINK = np.dtype([("target", "i4"), ("source", "i4"), ("column", "i4"), ("factor", "f4")], align=True)
CONSTANT = -1  # The column of a link whose weight is its factor alone
_SPARSE = 2  # Links for each live weight
_CACHED_WEIGHTS = 1 << 22  # A larger table comes from main memory on every frame, so it is as narrow as its codes.
_CHUNK = 256 * LANES


class Wiring(NamedTuple):
    links: np.ndarray
    first_layer: int  # How many of the links lead to hidden units. They come first.
    hidden: int


STATIC = Wiring(np.empty(0, LINK), 0, 0)


def wire(hidden: int, outputs: Sequence[int], layer: np.ndarray) -> Wiring:
    """`layer` takes a row of the table, with a 1 appended, to W1, b1, W2 and b2."""
    units = range(HIDDEN, HIDDEN + hidden)
    ends = [(unit, INPUT + i) for unit in units for i in range(INPUTS)] + [(unit, ONE) for unit in units]
    ends += [(output, unit) for output in outputs for unit in units] + [(output, STRENGTH) for output in outputs]
    weight, column = layer.nonzero()
    links = np.empty(len(weight), LINK)
    links["target"], links["source"] = np.array(ends)[weight].T
    links["column"], links["factor"] = np.where(column == layer.shape[1] - 1, CONSTANT, column), layer[weight, column]
    # Links from one source follow each other, so that no addition has to wait for the one before it.
    links = links[np.lexsort((links["source"], links["target"] < HIDDEN))]
    return Wiring(links, int((links["target"] >= HIDDEN).sum()), hidden)


def wire_directly(mlps: ViewMlps) -> Wiring:
    """For a table that holds every weight."""
    count = weight_count(mlps.hidden, len(mlps.outputs))
    return wire(mlps.hidden, mlps.outputs, np.eye(count, count + 1))


def mlp_table(scene: Scene) -> tuple[Wiring, np.ndarray]:
    """The wiring, and the table that it reads, in blocks."""
    mlps = scene.mlps
    if mlps is None:
        return STATIC, to_blocks(np.empty((len(scene.gaussians), 0), np.float16))
    live = np.asarray(mlps.layers.any(axis=(0, 2)))
    if len(mlps.layers) == 1 and np.count_nonzero(mlps.layers) <= _SPARSE * live.sum():
        return wire(mlps.hidden, mlps.outputs, mlps.layers[0]), to_blocks(mlps.codes)
    wiring, count = wire_directly(mlps), len(mlps.codes)
    links = wiring.links[live[wiring.links["column"]]]
    order, links["column"] = links["column"].copy(), np.arange(len(links))  # The table is then read from end to end.
    halves = mlps.codes.dtype == np.float16 and count * live.sum() > _CACHED_WEIGHTS
    check_memory(count * int(live.sum()) * (2 if halves else 4) / 1e9, "Its View MLPs take that much once expanded.")
    table = np.empty((-(-count // LANES), live.sum(), LANES), np.uint16 if halves else np.float32)
    for first in range(0, count, _CHUNK):
        weights = mlps.expand(order, slice(first, first + _CHUNK))
        table[first // LANES : (first + _CHUNK) // LANES] = to_blocks(weights.astype(np.float16) if halves else weights)
    return Wiring(links, int((links["target"] >= HIDDEN).sum()), mlps.hidden), table
