"""Camera paths that the photos support. Blender turns a `Route` into a curve; `follow` samples it directly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ..presets import PathKind
from .camera import Camera, nearest_rotation
from .scene import Scene
from .viewpoints import distances, looking_at, subject_of, targets_of, viewpoints

VIDEO_PIXELS = 1920 * 1080
ZOOM = 1.12  # A path's lens is a little longer than the photos', which keeps their ragged borders out of the frame.
_WOBBLE = 0.5  # How much of the hand-held wobble from one photo to the next a fly-through keeps
_WIDEST_GAP = np.radians(60)  # Photos with a wider gap between them do not go all the way round.
_CENTRED = np.cos(np.radians(12))  # Cameras that all look this nearly at the subject share it as their pivot.


class Route(NamedTuple):
    """In the scene's frame. A loop goes round a closed route at one speed, or there and back on an open one."""

    points: np.ndarray  # (stops, 3)
    targets: np.ndarray  # (stops, 3): what the camera looks at from each
    closed: bool
    lens: Camera


def _walking_order(cameras: Sequence[Camera]) -> list[int]:
    """The shortest of the walks that always go to the nearest unvisited camera."""
    table = distances(cameras)

    def walk(start: int) -> list[int]:
        order, left = [start], set(range(len(cameras))) - {start}
        while left:
            order.append(min(left, key=table[order[-1]].__getitem__))
            left.remove(order[-1])
        return order

    return min(map(walk, range(len(cameras))), key=lambda order: table[order[:-1], order[1:]].sum())


def _smoothed(points: np.ndarray) -> np.ndarray:
    middle = _WOBBLE * points[1:-1] + (1 - _WOBBLE) * (points[:-2] + points[2:]) / 2
    return np.vstack([points[0], middle, points[-1]])


def azimuths(offsets: np.ndarray) -> tuple[np.ndarray, bool]:
    """Angles that run on without a jump from one side of the widest gap, and whether they go all the way round."""
    angles = np.arctan2(offsets[:, 1], offsets[:, 0])
    ordered = np.sort(angles)
    gaps = np.diff(ordered, prepend=ordered[-1] - 2 * np.pi)
    first = ordered[gaps.argmax()]
    return first + (angles - first) % (2 * np.pi), bool(gaps.max() < _WIDEST_GAP)


def _orbit(offsets: np.ndarray) -> np.ndarray:
    """A smooth arc whose radius and height follow the cameras'. Offsets are from the pivot, with z up."""
    angles, closed = azimuths(offsets)
    span = 2 * np.pi if closed else np.ptp(angles)
    stops = angles.min() + np.linspace(0, span, 5 + int(2 * span), endpoint=not closed)
    weights = np.exp((np.cos(stops[:, None] - angles) - 1) / (0.15 * span + 1e-3) ** 2) + 1e-12
    radius, height = (weights @ np.column_stack([np.hypot(*offsets.T[:2]), offsets[:, 2]])).T / weights.sum(1)
    return np.column_stack([radius * np.cos(stops), radius * np.sin(stops), height])


def _sway(offsets: np.ndarray) -> np.ndarray:
    """A small ellipse among the few cameras in the middle of the set."""
    table = np.linalg.norm(offsets[:, None] - offsets, axis=2)
    group = offsets[table[table.sum(1).argmin()].argsort(stable=True)[:3]]
    middle = group.mean(0)
    right, down, _ = looking_at(middle, np.zeros(3), np.array([0, 0, 1.0]))[:3, :3].T
    wide, tall = (max(0.4 * np.ptp(group @ axis), 0.01 * float(np.linalg.norm(middle))) for axis in (right, down))
    phases = np.arange(8)[:, None] * np.pi / 4
    return middle + max(wide, tall / 2) * np.cos(phases) * right + max(tall / 2, wide / 3) * np.sin(phases) * down


def plan(scene: Scene, kind: PathKind, pivot: np.ndarray | None = None) -> Route:
    """The pivot is the subject unless one is given."""
    cameras, to_upright = viewpoints(scene), nearest_rotation(scene.scene_to_upright[:3, :3])
    cameras = [cameras[i] for i in _walking_order(cameras)]
    kind = kind if distances(cameras).any() else "sway"  # One viewpoint gives no way to go.
    centres, subject = np.array([camera.centre for camera in cameras]), subject_of(scene, cameras)
    target = subject if pivot is None else pivot
    offsets = (centres - target) @ to_upright.T
    closed = azimuths(offsets)[1]
    if kind == "fly-through":
        points = _smoothed(centres)
        closed &= bool(np.linalg.norm(centres[0] - centres[-1]) < 1.5 * distances(cameras).diagonal(1).max())
    else:
        points, closed = (_orbit if kind == "orbit" else _sway)(offsets) @ to_upright + target, closed or kind == "sway"
    targets = np.tile(target, (len(points), 1))
    aims = [camera.camera_to_world[:3, 2] @ (subject - camera.centre) for camera in cameras]
    if kind == "fly-through" and pivot is None and (aims < _CENTRED * np.linalg.norm(offsets, axis=1)).any():
        targets = _smoothed(targets_of(scene, cameras))
    lens = cameras[0]
    half = min(1.0, (VIDEO_PIXELS / (lens.width * lens.height)) ** 0.5) / 2
    lens = lens.resized(2 * max(1, round(lens.width * half)), 2 * max(1, round(lens.height * half)))
    return Route(points, targets, closed, replace(lens, fx=lens.fx * ZOOM, fy=lens.fy * ZOOM))


def follow(scene: Scene, route: Route, frames: int) -> list[Camera]:
    """One seamless loop."""
    stops, times = np.hstack([route.points, route.targets]), np.arange(frames) / frames
    stops = np.vstack([stops, stops[: int(route.closed)]])
    along = np.append(0, (np.linalg.norm(np.diff(stops[:, :3], axis=0), axis=1) + 1e-6).cumsum())
    spline = CubicSpline(along / along[-1], stops, bc_type="periodic" if route.closed else "natural")
    up = nearest_rotation(scene.scene_to_upright[:3, :3])[2]
    return [
        replace(route.lens, camera_to_world=looking_at(stop[:3], stop[3:], up), name=f"{number:04}.png")
        for number, stop in enumerate(spline(times if route.closed else (1 - np.cos(2 * np.pi * times)) / 2))
    ]
