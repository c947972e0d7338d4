"""A scene's View MLPs in the form that kernels evaluate: a list of links and a table of weights.

A link adds weight times `work[source]` to `work[target]`. Weights that are zero for every Gaussian have
no link and equal ones share a column, so a structured head costs only what it uses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..scene.scene import Scene
from ..scene.view_mlps import INPUTS
from .maths.layout import HIDDEN, INPUT, ONE, STRENGTH


class Wiring(NamedTuple):
    links: np.ndarray  # (links, 3) int32: target row, source row, column of the weight table
    first_layer: int  # How many of the links lead to hidden units. They come first.
    hidden: int


STATIC = Wiring(np.empty((0, 3), np.int32), 0, 0)


def wire(hidden: int, outputs: Sequence[int], columns: np.ndarray) -> Wiring:
    """`columns` holds, for each of W1, b1, W2 and b2's weights, its column in the table, or -1 if it is zero."""
    units = range(HIDDEN, HIDDEN + hidden)
    ends = [(unit, INPUT + i) for unit in units for i in range(INPUTS)] + [(unit, ONE) for unit in units]
    ends += [(output, unit) for output in outputs for unit in units] + [(output, STRENGTH) for output in outputs]
    links = np.column_stack([ends, columns])[columns >= 0].astype(np.int32)
    # Links from one source follow each other, so that no addition has to wait for the one before it.
    links = links[np.lexsort((links[:, 1], links[:, 0] < HIDDEN))]
    return Wiring(links, int((links[:, 0] >= HIDDEN).sum()), hidden)


def mlp_table(scene: Scene) -> tuple[Wiring, np.ndarray]:
    """The wiring, and the float32 (Gaussians, columns) table that it reads."""
    mlps = scene.mlps
    if mlps is None:
        return STATIC, np.empty((len(scene.gaussians), 0), np.float32)
    recipes = np.concatenate(list(mlps.layers), axis=1)
    live = np.flatnonzero(recipes.any(axis=1))
    _, distinct, column_of_live = np.unique(recipes[live], axis=0, return_index=True, return_inverse=True)
    columns = np.full(len(recipes), -1)
    columns[live] = column_of_live
    return wire(mlps.hidden, mlps.outputs, columns), mlps.expand(live[distinct])
