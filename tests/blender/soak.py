"""A long working day: 20 rounds, each of an import, 100 viewport frames, a killed backend and a deletion."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import bpy
import harness
import psutil
from harness import OUT, draw_off_screen, facts, part
from mathutils import Matrix

ROUNDS, FRAMES, SIZE = 20, 100, (160, 120)


def scenario():
    scene, blender = harness.empty_scene(), psutil.Process()
    harness.add_camera(scene)
    harness.start_gpu()
    session, arrived = part("addon.session").for_viewports, []
    viewport = part("addon.viewport").Viewport(lambda: arrived.append(viewport._failures == 0))
    facts["memory"], facts["drawn"] = [], 0
    for number in range(ROUNDS):
        bpy.ops.viewsplat.import_splat(filepath=str(OUT / f"{number}.vsplat"))
        depsgraph, camera, sizes = bpy.context.evaluated_depsgraph_get(), scene.camera, []
        projection = camera.calc_matrix_camera(depsgraph, x=SIZE[0], y=SIZE[1])
        instances = part("addon.instances").splat_instances(depsgraph)
        for step in range(FRAMES):
            if step == FRAMES // 5:
                os.kill(session.backend._process.pid, 9)
            pose, wanted = Matrix.Translation((step / 500, 0, 0)) @ camera.matrix_world, sum(arrived) + 1
            frame = part("addon.cameras").frame_message(projection, pose, SIZE, instances)
            while sum(arrived) < wanted:
                picture = draw_off_screen(SIZE, partial(viewport.draw, frame, projection @ pose.inverted(), True))
                while part("addon.viewport").poll():
                    time.sleep(0.001)
            facts["drawn"] += bool(picture.any())
            if step in (FRAMES // 2, FRAMES - 1):
                sizes.append(psutil.Process(session.backend._process.pid).memory_info().rss)
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.collections])
        bpy.data.orphans_purge(do_recursive=True)
        facts["memory"].append(
            [blender.memory_info().rss, *sizes, len(blender.children()), len([*session.backend.folder.iterdir()])]
        )
    facts["frames"], facts["images"] = sum(arrived), [image.name for image in bpy.data.images if image.packed_file]
    bpy.ops.preferences.addon_disable(module=harness.MODULE)
    facts["processes"] = len(blender.children(recursive=True))
    facts["files"] = [path.name for path in Path(tempfile.gettempdir()).glob("*viewsplat*")]


harness.run(scenario)
