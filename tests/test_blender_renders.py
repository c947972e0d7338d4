from dataclasses import replace

import av
import numpy as np
import pytest
from blenders import BLENDERS, play
from cases import transform
from plyfile import PlyData, PlyElement

from viewsplat import Camera, FrameRequest, Instance, Scene, create_renderer, load, read_cameras, save
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import PROBE_CAMERA, probe_scene
from viewsplat.scene.camera import OPENGL_TO_OPENCV
from viewsplat.scene.gaussians import HARMONICS, SH_CONSTANT, Gaussians

pytestmark = pytest.mark.slow
RED, GREEN, BLUE = np.eye(3)


def balls(means, size, colour):
    rest = [6, *np.log([size] * 3), 1, 0, 0, 0, *(colour - 0.5) / SH_CONSTANT]
    return Scene(Gaussians(np.array([[*mean, *rest] for mean in means], np.float32)))


@pytest.fixture(scope="module", params=BLENDERS)
def blender(request, tmp_path_factory):
    out, steps = tmp_path_factory.mktemp("renders"), np.arange(-0.7, 0.71, 0.02)
    save(balls([(0, 0, 0)], 0.03, GREEN), out / "dot.ply")
    save(balls([(x, y, 0) for x in steps for y in steps], 0.025, GREEN), out / "wall.ply")
    static = probe_scene(200).gaussians
    static.raw[:, HARMONICS:] *= 0.3  # Colours past white would be clipped at different stages.
    save(Scene(static), out / "static.ply")
    poses = [transform((0, -angle, 0), translation=(3.5 * np.sin(angle), 0, 0)) for angle in (-0.3, 0, 0.3)]
    cameras = tuple(replace(PROBE_CAMERA, camera_to_world=pose, name=f"{i}.jpg") for i, pose in enumerate(poses))
    save(replace(probe_scene(200), gaussians=static, cameras=cameras), out / "probe.vsplat")
    PlyData([PlyElement.describe(np.zeros(3, [(axis, "f4") for axis in "xyz"]), "vertex")]).write(out / "points.ply")
    return play(request.param, "renders", out)


def spot(picture):
    """The centre of what is there, and its variance along each axis."""
    weights, pixels = picture[..., 3] / picture[..., 3].sum(), np.indices(picture.shape[:2])
    centre = (pixels * weights).sum(axis=(1, 2))
    return centre, (pixels**2 * weights).sum(axis=(1, 2)) - centre**2


def test_a_gaussian_lands_where_cycles_puts_a_mesh(blender):
    for name in blender.facts["camera settings"]:
        ours, theirs = blender.picture(f"dot {name}"), blender.picture(f"ball {name}")
        assert ours.shape == theirs.shape and np.linalg.norm(spot(ours)[0] - spot(theirs)[0]) < 0.5, name


@pytest.mark.parametrize("name", ["defocused", "moving"])
def test_blur_is_as_wide_as_in_cycles(blender, name):
    ours, theirs = (
        spot(blender.picture(f"{k} {name}"))[1] - spot(blender.picture(f"{k} plain"))[1] for k in ("dot", "ball")
    )
    assert theirs.max() > 8 and ours == pytest.approx(theirs, abs=0.15 * theirs.max())


def test_clipping_instances_and_depth(blender):
    assert not blender.picture("clipped far").any() and not blender.picture("clipped near").any()
    assert blender.picture("instanced").sum() == pytest.approx(2 * blender.picture("dot plain").sum(), rel=0.1)
    assert blender.facts["depths"][-1] == 1e10
    assert min(abs(depth - blender.facts["true depth"]) for depth in blender.facts["depths"]) < 1e-3


def test_what_cannot_be_rendered_is_reported(blender):
    assert "perspective and orthographic" in blender.facts["panorama"] and "stereoscopy" in blender.facts["stereo"]
    assert len(blender.facts["caveats"]) == 1 and "Render With Meshes" in blender.facts["caveats"][0]


def test_a_crash_fails_the_frame_and_the_next_one_renders(blender):
    assert "stopped unexpectedly" in blender.facts["killed frame"] and not (blender.out / "killed.png").exists()
    assert (blender.picture("failed layers") == (1, 0, 1, 1)).all()
    assert np.array_equal(blender.picture("restarted"), blender.picture("still0012"))


@pytest.mark.parametrize("kind", ["sway", "fly-through", "orbit"])
def test_a_camera_path_moves_and_loops(blender, kind):
    steps = np.linalg.norm(np.diff(blender.facts[kind], axis=0), axis=1)
    assert (
        np.allclose(blender.facts[kind][0], blender.facts[kind][12], atol=1e-4) and 0.01 < steps.min() < steps.max() < 1
    )
    assert blender.facts["frame range"] == [1, 12] and blender.facts["imported cameras"] == 3


def test_an_animation_equals_stills_and_a_run_that_starts_midway(blender):
    for number in (1, 4, 9, 12):
        assert psnr(blender.picture(f"frame{number:04}"), blender.picture(f"still{number:04}")) > 55
    for number in range(7, 13):
        assert np.array_equal(blender.picture(f"frame{number:04}"), blender.picture(f"split{number:04}"))
    assert psnr(blender.picture("frame0001"), blender.picture("frame0004")) < 25


def test_a_video_has_the_right_frames(blender):
    with av.open(blender.out / "clip.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") / 255 for frame in video.decode(video=0)]
    stills = [blender.picture(f"frame{number:04}") for number in range(1, 12)]
    assert len(frames) == 12
    assert [np.argmax([psnr(frame, still) for still in stills]) for frame in frames] == [*range(11), 10]


def test_a_mesh_and_a_splat_hide_each_other(blender):
    together, mesh, splat = (blender.picture(name) for name in ("together", "mesh alone", "splat alone"))
    assert np.allclose(together[60, [30, 60, 100, 155], :3], [RED, RED, GREEN, BLUE], atol=0.02)
    assert np.allclose(mesh[60, 100, :3], RED, atol=0.02) and together[..., 3].min() == 1
    clear = (mesh[..., 0] == 0) & (mesh[..., 2] == 1)
    assert psnr(together[clear], splat[clear]) > 35 and psnr(together[:, 84:112], splat[:, 84:112]) > 35
    # The bar's edges over the wall mix red with green, and let no blue world through.
    assert together[30:90, 50:110, 2].max() < 0.05 and together[40:60, 60, :2].min(1).max() > 0.2
    assert psnr(blender.picture("switched back"), splat) > 40


def test_compositing_follows_a_cut_and_keeps_the_users_nodes(blender):
    assert psnr(blender.picture("cut0001"), blender.picture("together")) > 40
    assert np.allclose(blender.picture("cut0002")[89, [60, 100], :3], [RED, GREEN], atol=0.02)
    assert np.allclose(blender.picture("inverted")[60, [60, 100], :3], [1 - RED, 1 - GREEN], atol=0.1)
    assert blender.facts["restored"]


def test_an_export_holds_the_objects_transform(blender):
    pose = np.array(blender.facts["export camera"]) @ OPENGL_TO_OPENCV
    camera = Camera(160, 120, 160 * 50 / 36, 160 * 50 / 36, 80, 60, pose)
    frame = create_renderer("cpu").render(FrameRequest(camera, [Instance(load(blender.out / "z.ply"))]))
    placed = blender.picture("placed")
    assert placed[..., 3].mean() > 0.3 and psnr(frame.colour, placed) > 35
    assert psnr(blender.picture("again ply"), placed) > 35 and psnr(blender.picture("again spz"), placed) > 30
    if "native" in blender.facts:
        assert blender.facts["native"] == "GAUSSIAN_SPLAT"
        assert np.corrcoef(blender.picture("native")[..., 3].ravel(), placed[..., 3].ravel())[0, 1] > 0.9


def test_a_frozen_export_holds_the_look_and_the_crop(blender):
    assert blender.picture("adaptive").any() and psnr(blender.picture("frozen"), blender.picture("adaptive")) > 45
    assert len(load(blender.out / "frozen.ply").gaussians) < 140
    assert len(read_cameras(blender.out / "cameras.json")) == 3
    assert (blender.out / "whole.vsplat").read_bytes() == (blender.out / "probe.vsplat").read_bytes()
    assert "not a Gaussian splat" in blender.facts["point cloud"]
