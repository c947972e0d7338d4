"""With no VIEWSPLAT_PYTHON: install the backend, make a splat, render, save, reopen and export."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import bpy
import harness
from harness import EXAMPLES, OUT, facts, failure, part, render


def import_photos():
    files = [{"name": name} for name in ("02.jpg", "03.jpg")]
    bpy.ops.viewsplat.import_photos(directory=str(EXAMPLES / "photos"), files=files, quality="draft")


def install(launching, environment):
    facts["before"] = failure(import_photos)
    facts["offline"] = failure(bpy.ops.viewsplat.install_backend)
    bpy.context.preferences.system.use_online_access = True

    session = part("addon.session").Session(launching.installer)
    pending = session.ask({"type": "install", "folder": str(environment.folder)})
    while not environment.python.exists():
        assert pending.result(0.01) is None
    session.stop()
    facts["interrupted"] = launching.state()

    launching.old_folder().mkdir(parents=True)
    facts["with the old one"] = failure(import_photos)
    bpy.ops.viewsplat.install_backend()
    facts["installed"] = launching.state()
    facts["receipt"] = environment.receipt()._asdict()
    facts["folders"] = [path.name for path in environment.folder.parent.iterdir() if path.is_dir()]
    facts["old one kept"] = launching.old_folder().exists()
    site_packages = next(environment.folder.rglob("site-packages"))
    facts["libraries"] = [path.stem for path in site_packages.glob("*.dist-info")]
    paths = (f"/{path.relative_to(environment.folder).as_posix()}" for path in environment.folder.rglob("*"))
    as_on_windows = (re.sub(r"^/lib/python3\.\d+/", "/Lib/", path) for path in paths)
    facts["longest path"] = max(map(len, as_on_windows))


def work():
    import_photos()
    render("first")
    for percentage in (110, 120):  # Each needs more memory for its frame.
        render("larger", (bpy.context.scene.render, "resolution_percentage", percentage))
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "saved.blend"))
    part("addon.session").stop_all()
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "saved.blend"))
    render("reopened")
    bpy.ops.viewsplat.export_static(filepath=str(OUT / "Zoë 写真.ply"), budget=5000)
    bpy.ops.viewsplat.copy_report()
    facts["report"] = part("operators.manage_backend").CopyReport.latest


def maintain(launching, environment):
    part("addon.session").stop_all()
    receipt = environment.receipt()
    environment.receipt_file.write_text(json.dumps(receipt._replace(pins=receipt.pins[1:])._asdict()))
    shutil.rmtree(next(environment.folder.rglob("plyfile-*.dist-info")))
    facts["outdated"] = failure(lambda: render("outdated"))
    (witness := environment.folder / "witness").touch()
    bpy.ops.viewsplat.install_backend()
    facts["updated"] = [launching.state(), witness.exists(), any(environment.folder.rglob("plyfile-*.dist-info"))]

    (environment.folder / "pyvenv.cfg").write_text(f"home = {OUT / 'Old Blender'}\n", encoding="utf-8")
    facts["orphaned"] = failure(lambda: render("orphaned"))
    bpy.context.preferences.system.use_online_access = False
    bpy.ops.viewsplat.install_backend()
    render("repaired")

    (launching.old_folder() / "bin").mkdir(parents=True)
    bpy.ops.viewsplat.remove_backend()
    facts["left"] = [
        str(path) for path in (*environment.folder.parent.iterdir(), launching.old_folder()) if path.is_dir()
    ]
    facts["render without"] = failure(lambda: render("without"))


def scenario():
    harness.empty_scene()
    launching = part("addon.launching")
    install(launching, launching.environment())
    work()
    maintain(launching, launching.environment())
    bpy.ops.preferences.addon_disable(module=harness.MODULE)
    left = Path(tempfile.gettempdir()).iterdir()
    facts["temporary files"] = [path.name for path in left if not path.name.startswith("blender_")]


harness.run(scenario)
