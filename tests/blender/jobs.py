"""Jobs as an artist runs them, while the artist does other things.

bpy has no event loop, so each operator's own methods run on a plain object, and this file sends the events.
"""

import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import bpy
import harness
from harness import EXAMPLES, OUT, changed, facts, part, render

TIMER = SimpleNamespace(type="TIMER", value="NOTHING")
ESCAPE = SimpleNamespace(type="ESC", value="PRESS")
timers = []


class Overlay:
    def __init__(self, real, **replaced):
        self.real = real
        vars(self).update(replaced)

    def __getattr__(self, name):
        return getattr(self.real, name)


def context():
    manager = Overlay(
        bpy.context.window_manager,
        event_timer_add=lambda *_, **__: timers.append("timer") or "timer",
        event_timer_remove=timers.remove,
        modal_handler_add=lambda operator: None,
    )
    return Overlay(bpy.context, window_manager=manager, temp_override=lambda **_: nullcontext())


def press(module, name, **properties):
    cls = getattr(part(f"operators.{module}"), name)
    reports = []
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith(harness.MODULE)]
    members = {key: value for base in ours for key, value in vars(base).items() if not key.startswith("__")}
    defaults = {p.identifier: getattr(p, "default", ()) for p in rna_type(cls).properties}
    operator = type(name, (), defaults | members | properties)()
    operator.options = SimpleNamespace(is_invoke=True)
    operator.reports = reports
    operator.report = lambda kinds, text: reports.append([*kinds, text])
    with changed((part("operators.job_operator"), "bpy", Overlay(bpy, app=Overlay(bpy.app, background=False)))):
        assert operator.execute(context()) == {"RUNNING_MODAL"}, reports
    return operator


def rna_type(cls):
    return getattr(bpy.ops.viewsplat, cls.bl_idname.partition(".")[2]).get_rna_type()


def pump(operator):
    """Send timer events until it ends, or has its result and waits."""
    while (outcome := operator.modal(context(), TIMER)) == {"PASS_THROUGH"} and not operator._job.waiting_for:
        time.sleep(0.02)
    running = part("addon.jobs").running
    state = {"reports": [*operator.reports], "timers": len(timers), "jobs": [job.status()[0] for job in running]}
    return state | {"outcome": outcome.pop(), "splats": splats()}


def splats():
    is_splat = part("addon.properties").is_splat
    return {scene.name: sorted(obj.name for obj in scene.objects if is_splat(obj)) for scene in bpy.data.scenes}


def import_splat():
    return press("import_splat", "ImportSplat", filepath=str(OUT / "probe.vsplat"))


def cancelling():
    harness.empty_scene()
    operator = import_splat()
    facts["escape passes"] = [*operator.modal(context(), ESCAPE)]
    facts["after escape"] = pump(operator)

    harness.empty_scene()
    operator = import_splat()
    reports = []
    button = SimpleNamespace(job=str(id(operator._job)), report=lambda kinds, text: reports.append([*kinds, text]))
    part("operators.manage_backend").CancelJob.execute(button, context())
    facts["cancelled"] = pump(operator) | {"reports": reports}

    operator = import_splat()
    notices = []
    with changed((part("operators.job_operator"), "announce", lambda *notice: notices.append(notice))):
        operator.cancel(context())
    facts["file closed"] = [notices, len(timers), len(part("addon.jobs").running)]


def busy():
    harness.empty_scene()
    operator = import_splat()
    with changed((part("operators.job_operator"), "is_rendering", lambda: True)):
        facts["while rendering"] = pump(operator)
    facts["after rendering"] = pump(operator)

    harness.empty_scene()
    bpy.ops.mesh.primitive_cube_add()
    operator = import_splat()
    bpy.ops.object.mode_set(mode="EDIT")
    facts["while editing"] = pump(operator) | {"mode": bpy.context.mode}
    bpy.ops.object.mode_set(mode="OBJECT")
    facts["after editing"] = pump(operator)

    bpy.ops.object.select_all(action="DESELECT")
    bpy.context.view_layer.objects.active = bpy.data.objects["Cube"]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.viewsplat.import_splat(filepath=str(OUT / "probe.vsplat"))
    facts["scripted in Edit Mode"] = splats()


def elsewhere():
    first = harness.empty_scene()
    window = bpy.context.window
    other = bpy.data.scenes.new("Other")
    kinds = [("add_ground", "AddGround"), ("make_world", "MakeWorld"), ("preview_export", "PreviewExport")]
    kinds += [("convert_to_native", "ConvertToNative")] * part("addon.versions").HAS_NATIVE_SPLATS
    operator = import_splat()
    window.scene = other
    facts["in another scene"] = pump(operator)
    facts["others in another scene"] = []
    splat = first.view_layers[0].objects.active
    for kind in kinds:
        window.scene = first
        splat.hide_set(False)
        bpy.context.view_layer.objects.active = splat
        operator = press(*kind)
        window.scene = other
        splat.name = f"Before {kind[1]}"
        facts["others in another scene"].append(pump(operator)["outcome"])
    facts["scenes"] = {s.name: [sorted(o.name for o in s.objects), bool(s.world)] for s in bpy.data.scenes}

    window.scene = first
    operator = import_splat()
    window.scene = other
    bpy.data.scenes.remove(first)
    facts["scene deleted"] = pump(operator)


def too_large():
    for label in ("unsaved", "saved"):
        scene = harness.empty_scene()
        if label == "saved":
            bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "large.blend"))
        with changed((part("addon.packing"), "MOST_PACKED_BYTES", 1000)):
            facts[f"too large, {label}"] = pump(import_splat())
        facts[f"path, {label}"] = bpy.data.objects["probe"].viewsplat.data.filepath_raw
        scene.render.resolution_x, scene.render.resolution_y = 40, 24
        bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "large.blend"))
        part("addon.session").stop_all()
        bpy.ops.wm.open_mainfile(filepath=str(OUT / "large.blend"))
        render(f"too large, {label}")


def failing():
    harness.empty_scene()
    files = [SimpleNamespace(name=name) for name in ("02.jpg", "03.jpg")]
    operator = press("import_photos", "ImportPhotos", directory=str(EXAMPLES / "photos"), files=files, quality="draft")
    with changed((part("operators.importing"), "add_splat", lambda *_: 1 / 0)):
        facts["failed"] = pump(operator)
    facts["salvaged"] = [str(path) for path in Path(OUT / "home" / "splats").glob("examples-*")]


harness.run(lambda: [step() for step in (cancelling, busy, elsewhere, too_large, failing)])
