"""Save frames and gradients, to compare processors: `frames_and_gradients.py OUT.npz`. It needs no torch."""

import sys
from dataclasses import replace

import numpy as np

from viewsplat import FrameRequest, Instance, create_renderer
from viewsplat.kernels.compiler import kernel
from viewsplat.kernels.rows import rows
from viewsplat.render import tables
from viewsplat.render.probe import PROBE_CAMERA, probe_scene


@kernel
def widen(halves, floats):
    for row in range(len(halves) // 16):
        rows(floats, 0)[row] = rows(halves, 0)[row]


def compute():
    arrays = {"every half": np.empty(1 << 16, np.float32)}
    widen(np.arange(1 << 16, dtype=np.uint16), arrays["every half"])
    renderer = create_renderer("cpu")
    camera = PROBE_CAMERA.resized(100, 60)
    rng = np.random.default_rng(0)
    scene = probe_scene(500)
    singles = replace(scene, mlps=replace(scene.mlps, codes=scene.mlps.codes.astype(np.float32)))
    tables._CACHED_WEIGHTS = 0  # The weights are then halves if the codes are, as in a real scene.
    for name, instance in {"halves": Instance(scene), "singles": Instance(singles, antialias=True)}.items():
        request = FrameRequest(camera, [instance])
        resident = renderer.load(instance.scene)
        assert resident.weights.itemsize == instance.scene.mlps.codes.itemsize
        drawn = renderer.draw(request, [resident.batch(request, instance)])
        arrays |= {f"{name}: colour": drawn.colour.copy(), f"{name}: depth": drawn.depth.copy()}
        upstream = (rng.normal(size=values.shape).astype(np.float32) for values in (drawn.colour, drawn.depth))
        for_base, for_weights = drawn.backward(*upstream, True)
        arrays |= {f"{name}: base gradient": for_base.copy(), f"{name}: weight gradient": for_weights.copy()}
    return arrays


if __name__ == "__main__":
    np.savez(sys.argv[1], **compute())
