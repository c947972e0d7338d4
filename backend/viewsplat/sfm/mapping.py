"""COLMAP's incremental mapper and bundle adjustment, set up for a handful of photos."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pycolmap

from ..files.photos import USUAL_FOCAL, Photo
from ..kernels.threads import pool
from ..progress import Progress
from .matching import Features

FOCAL_GUESSES = (USUAL_FOCAL, 1.7)  # To start from when EXIF has none. The second is a portrait lens.
FEWEST_INLIERS = 15
# Distortion, or a focal length for each photo, is believed only if it leaves at most this share of the error.
EARNS_ITS_PLACE = 0.85


def _cameras(photos: Sequence[Photo], features: Sequence[Features], guess: float, share: bool) -> list[Any]:
    """A COLMAP camera for each photo. With `share`, photos that look alike in size and EXIF get the same one."""
    known: dict[object, Any] = {}
    cameras = []
    for photo, found in zip(photos, features, strict=True):
        key = (photo.size, photo.device, photo.focal) if share else photo
        if key not in known:
            focal = (photo.focal or guess) * max(found.size)
            known[key] = pycolmap.Camera.create_from_model_name(len(known) + 1, "SIMPLE_RADIAL", focal, *found.size)
            known[key].has_prior_focal_length = photo.focal is not None
        cameras.append(known[key])
    return cameras


def _verify(cameras: list[Any], features: Sequence[Features], matches: dict, seed: int) -> dict[tuple[int, int], Any]:
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=FEWEST_INLIERS, detect_watermark=False)
    options.ransac.random_seed, options.ransac.max_error, options.ransac.max_num_trials = seed, 2.5, 2000

    def verify(pair: tuple[int, int]) -> Any:
        a, b = ((cameras[i], features[i].points.astype(float)) for i in pair)
        return pycolmap.estimate_two_view_geometry(*a, *b, matches[pair], options)

    return dict(zip(matches, pool.map(verify, matches), strict=True))


def _map(cameras: list[Any], features: Sequence[Features], geometries: dict, seed: int, progress: Progress) -> Any:
    """The largest model that COLMAP can build, or None. Photo i has the image id i + 1."""
    options = pycolmap.IncrementalPipelineOptions(
        min_model_size=2, extract_colors=False, random_seed=seed, num_threads=1, ba_refine_extra_params=False
    )
    options.ba_refine_focal_length = len(features) > 2  # Two photos hardly fix it, so the prior is safer.
    options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.4
    options.ba_global_max_refinements, options.ba_local_max_refinements = 2, 1
    options.ba_global_function_tolerance = options.ba_local_function_tolerance = 1e-4
    options.triangulation.ignore_two_view_tracks = False
    options.triangulation.min_angle = options.mapper.filter_min_tri_angle = 0.5
    options.mapper.init_min_tri_angle, options.mapper.init_min_num_inliers = 2, 50
    options.mapper.abs_pose_min_num_inliers, options.mapper.abs_pose_min_inlier_ratio = 12, 0.15
    options.mapper.abs_pose_refine_extra_params = False
    models = pycolmap.ReconstructionManager()
    with pycolmap.Database.open(":memory:") as database:
        for camera in {camera.camera_id: camera for camera in cameras}.values():
            database.write_camera(camera, use_camera_id=True)
        for number, (camera, found) in enumerate(zip(cameras, features, strict=True), start=1):
            image = pycolmap.Image(name=str(number), camera_id=camera.camera_id, image_id=number)
            database.write_keypoints(database.write_image(image, use_image_id=True), found.points)
        for (i, j), geometry in geometries.items():
            database.write_two_view_geometry(i + 1, j + 1, geometry)
        pipeline = pycolmap.IncrementalPipeline(options, database, models)

        def report() -> None:
            progress("Placing cameras", models.get(models.size() - 1).num_reg_images() / (len(features) + 1))

        pipeline.add_callback(pycolmap.IncrementalPipelineCallback.NEXT_IMAGE_REG_CALLBACK, report)
        pipeline.run()
    return max((models.get(i) for i in range(models.size())), key=_merit, default=None)


def _merit(model: Any) -> tuple[int, int]:
    return model.num_reg_images(), model.compute_num_observations()


def _adjusted(model: Any, distortion: bool) -> Any:
    model = copy.deepcopy(model)
    options = pycolmap.BundleAdjustmentOptions(refine_extra_params=distortion, print_summary=False)
    options.refine_focal_length = model.num_reg_images() > 2
    options.ceres.loss_function_type, options.ceres.loss_function_scale = pycolmap.LossFunctionType.CAUCHY, 0.5
    solver = options.ceres.solver_options
    solver.num_threads, solver.function_tolerance, solver.max_num_iterations = 1, 1e-5, 50
    config = pycolmap.BundleAdjustmentConfig()
    for number in model.reg_image_ids():
        config.add_image(number)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    # pycolmap.bundle_adjustment would do the same, but it turns COLMAP's logging back on.
    pycolmap.create_default_bundle_adjuster(options, config, model).solve()
    model.update_point_3d_errors()
    return model


def typical_error(model: Any) -> float:
    """The median reprojection error in pixels."""
    return float(np.median([point.error for point in model.points3D.values()] or [np.inf]))


def _with_own_cameras(model: Any) -> Any:
    """The same model with a camera for each image, so that each can have its own zoom."""
    split = pycolmap.Reconstruction()
    for number in model.reg_image_ids():
        image = model.image(number)
        camera = copy.deepcopy(image.camera)
        camera.camera_id = number
        split.add_camera_with_trivial_rig(camera)
        points = np.array([point.xy for point in image.points2D])
        own = pycolmap.Image(name=image.name, keypoints=points, camera_id=number, image_id=number)
        split.add_image_with_trivial_frame(own, image.cam_from_world())
    for point in model.points3D.values():
        split.add_point3D(point.xyz, point.track)
    return split


def solve(photos: Sequence[Photo], features: Sequence[Features], matches: dict, seed: int, progress: Progress) -> Any:
    """A COLMAP model of as many photos as possible, with the simplest lenses that explain them, or None."""
    progress("Placing cameras", 0)
    guesses = FOCAL_GUESSES[: 1 if all(photo.focal for photo in photos) else None]
    attempts = [(guess, True) for guess in guesses] + [(guesses[0], False)] * (len(photos) > 2)
    models = []
    for guess, share in attempts:
        cameras = _cameras(photos, features, guess, share)
        if model := _map(cameras, features, _verify(cameras, features, matches, seed), seed, progress):
            models.append(model)
            if model.num_reg_images() == len(photos):
                break
    if not models:
        return None
    best, distortion = _adjusted(max(models, key=_merit), distortion=False), False
    if best.num_reg_images() > 2:
        bent = _adjusted(best, distortion=True)
        if typical_error(bent) < EARNS_ITS_PLACE * typical_error(best):
            best, distortion = bent, True
        zoomed = _adjusted(_with_own_cameras(best), distortion)
        if typical_error(zoomed) < EARNS_ITS_PLACE * typical_error(best):
            best = zoomed
    progress("Placing cameras", 1)
    return best
