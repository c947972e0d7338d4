"""The steps from photos to their placements, in order."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files.photos import Photo
from ..progress import Progress
from ..protocol import Message
from . import diagnosis
from .advice import ADVICE, unrelated
from .exchange import FEWEST_POINTS, Placement, read_photo, write_placements
from .mapping import solve
from .matching import extract_features, match_features

_log = logging.getLogger(__name__)


def _placement(number: int, model: Any, image: Any) -> Placement:
    tracks = np.unique([point.point3D_id for point in image.get_observation_points2D()])
    return Placement(
        photo=number,
        size=np.array([image.camera.width, image.camera.height]),
        lens=np.array(image.camera.params),
        camera_to_world=np.vstack([image.cam_from_world().inverse().matrix(), [0, 0, 0, 1]]),
        points=np.array([model.point3D(track).xyz for track in tracks]).reshape(-1, 3),
        tracks=tracks,
    )


def _place(given: Sequence[Photo], pixels: float, seed: int, progress: Progress) -> list[Placement]:
    photos = diagnosis.screen(given)
    features = extract_features(photos, pixels, progress)
    diagnosis.check_texture(features)
    matches = match_features(features, progress)
    matches = diagnosis.on_turntable(photos, features, matches) or matches
    diagnosis.check_parallax(photos, features, matches)
    if not (model := solve(photos, features, matches, seed, progress)):
        raise unrelated()
    found = (_placement(given.index(photos[i - 1]), model, model.image(i)) for i in sorted(model.reg_image_ids()))
    placements = [placement for placement in found if len(placement.points) >= FEWEST_POINTS]
    if len(placements) < 2:
        raise unrelated()
    placed = {given[placement.photo] for placement in placements}
    if missing := [photo.name for photo in photos if photo not in placed]:
        _log.warning("Left out, as they could not be placed: %s. %s", ", ".join(missing), ADVICE)
    return placements


class Solver:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def handle(self, request: Message) -> Message:
        if request["type"] == "check":  # To come this far, every library has loaded.
            return {}
        photos = [read_photo(message) for message in request["photos"]]
        placements = _place(photos, request["pixels"], request["seed"], self._progress)
        return {"placements": write_placements(placements, Path(request["folder"]))}
