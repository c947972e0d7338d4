"""Install the backend as a farm node would, with no VIEWSPLAT_PYTHON: offline, interrupted, and then to the end."""

import time

import bpy
import harness
from harness import OUT, facts, failure, part, render


def scenario():
    scene, environment = harness.empty_scene(), part("addon.launching").environment()
    facts["before"] = failure(lambda: bpy.ops.viewsplat.import_splat(filepath=str(OUT / "probe.vsplat")))
    facts["offline"] = failure(bpy.ops.viewsplat.install_backend)
    bpy.context.preferences.system.use_online_access = True

    session = part("addon.session").Session(part("addon.launching").installer)
    pending = session.ask({"type": "install", "folder": str(environment.folder)})
    while not environment.python.exists():
        assert pending.result(0.01) is None
    session.stop()
    facts["interrupted"] = environment.status()[0]

    start = time.monotonic()
    bpy.ops.viewsplat.install_backend()
    facts["installed"], facts["seconds"] = environment.status(), time.monotonic() - start
    bpy.ops.viewsplat.import_splat(filepath=str(OUT / "probe.vsplat"))
    scene.render.resolution_x, scene.render.resolution_y = 40, 24
    render("first")
    bpy.ops.viewsplat.copy_report()
    facts["report"] = part("operators.manage_backend").CopyReport.latest

    installation = part("backend.viewsplat.installation")
    with harness.changed((installation, "requirements", lambda: ["torch==99"])):
        facts["after an update"] = environment.status()[0]
    bpy.ops.viewsplat.remove_backend()
    facts["removed"] = not environment.folder.exists()
    facts["render without"] = failure(lambda: render("without"))


harness.run(scenario)
