"""Carry a rendered view's true camera into a reconstruction's frame, to compare the two pictures."""

import json
from pathlib import Path
from typing import Any

import numpy as np

CAMERAS = json.loads(Path(__file__).with_name("cameras.json").read_text())


def locate(cameras: dict[str, Any], name: str, found: dict[str, Any]) -> np.ndarray:
    """The pose of the view `name` in `cameras`, given those `found` for the photos, by stem. All use OpenGL's axes."""
    poses = {Path(frame["file_path"]).stem: np.array(frame["transform_matrix"]) for frame in cameras["frames"]}
    ours, true, wanted = np.array(list(found.values())), np.array([poses[s] for s in found]), poses[Path(name).stem]
    u, _, vt = np.linalg.svd((ours[:, :3, :3] @ true[:, :3, :3].swapaxes(1, 2)).sum(0))
    rotation, a, b = u @ vt, true[:, :3, 3], ours[:, :3, 3]
    scale = np.linalg.norm(b - b.mean(0)) / np.linalg.norm(a - a.mean(0))
    pose = np.eye(4)
    pose[:3, :3] = rotation @ wanted[:3, :3]
    pose[:3, 3] = scale * rotation @ (wanted[:3, 3] - a.mean(0)) + b.mean(0)
    return pose


def held_out_frames(cameras: dict[str, Any], exported: dict[str, Any]) -> list[dict[str, Any]]:
    """transforms.json frames for the held-out views, in the frame of a scene whose cameras are `exported`."""
    found = {Path(frame["file_path"]).stem: frame["transform_matrix"] for frame in exported["frames"]}
    names = [frame["file_path"] for frame in cameras["frames"] if frame["file_path"].startswith("heldout")]
    lens = exported["frames"][0]
    return [lens | {"file_path": name, "transform_matrix": locate(cameras, name, found).tolist()} for name in names]
