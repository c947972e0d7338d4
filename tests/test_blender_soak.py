from dataclasses import replace

import numpy as np
import pytest
from blenders import BLENDERS, play

from viewsplat import save
from viewsplat.render.probe import probe_scene


@pytest.mark.slow
@pytest.mark.opengl
@pytest.mark.parametrize("python", BLENDERS[-1:])
def test_a_long_day_ends_with_flat_memory_and_nothing_left_over(python, tmp_path):
    for number in range(20):  # 3 MB each, so that one kept for each round would show
        scene = probe_scene(20_000, degree=1, seed=number)
        scene.gaussians.raw[:, 4:7] -= 3
        save(
            replace(scene, mlps=replace(scene.mlps, codes=scene.mlps.codes.astype(np.float32))),
            tmp_path / f"{number}.vsplat",
        )
    (tmp_path / "temporary").mkdir()
    facts = play(python, "soak", tmp_path, TMPDIR=str(tmp_path / "temporary")).facts
    blender, midway, last, children, files = np.array(facts["memory"]).T
    print(f"Megabytes in each round: Blender {blender // 1e6}, the backend {last // 1e6}")
    assert facts["frames"] >= 2000 and facts["drawn"] >= 1970
    assert np.median(blender[-5:]) - np.median(blender[2:7]) < 10e6 and np.median(last - midway) < 2e6
    assert children.max() == 1 and files.max() <= 2
    assert (facts["processes"], facts["files"], facts["images"]) == (0, [], [])
