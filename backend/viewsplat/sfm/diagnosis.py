"""Tell photos and captures that cannot work from those that can, and say why."""

import logging
from collections.abc import Sequence

import numpy as np
import pycolmap
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ..errors import ViewSplatError
from ..files.photos import Photo, fit
from .advice import only_turned
from .matching import Features

Matches = dict[tuple[int, int], np.ndarray]

BLURRED = 0.2  # Of the set's usual sharpness. Sharp photos of real sets stay above 0.45.
FEWEST_FEATURES, FIRM_MATCHES = 30, 40
STILL, STILL_SHARE = 0.001, 0.3  # A match that moved less than this share of the long side stood still.
TURN_ERROR = 0.002  # What a turn of the camera may leave unexplained, as a share of the long side
_log = logging.getLogger(__name__)


def _sharpness(photo: Photo, pixels: float) -> np.ndarray:
    """Fine detail, half-corrected by coarse for exposure and content. It has four directions, for shakes."""
    grey = np.asarray(photo.image.convert("L").resize(fit(photo.image.size, pixels)), np.float32)
    energies = []
    for smooth in (ndimage.gaussian_filter(grey, sigma) for sigma in (0.8, 2.5)):
        bends = [np.diff(smooth, 2, axis) for axis in (0, 1)]
        bends += [turned[2:, 2:] - 2 * turned[1:-1, 1:-1] + turned[:-2, :-2] for turned in (smooth, smooth[::-1])]
        energies.append([np.square(bend).mean() + 1e-6 for bend in bends])
    return energies[0] / np.sqrt(energies[1])


def screen(photos: Sequence[Photo]) -> list[Photo]:
    """Leave out copies, and photos that are far more blurred than the rest."""
    thumbnails = [np.asarray(photo.image.convert("L").resize((48, 48)), np.float32) for photo in photos]
    pixels = min(250_000, *(photo.image.width * photo.image.height for photo in photos))
    measured, kept, notes = np.array([_sharpness(photo, pixels) for photo in photos]), list[int](), []
    sharpness = (measured / np.median(measured, axis=0)).min(1)
    for number, photo in enumerate(photos):
        twin = next((photos[i] for i in kept if np.abs(thumbnails[i] - thumbnails[number]).max() < 4), None)
        if twin and np.abs(np.diff(thumbnails[number])).max() > 8:  # Blank pictures are alike without being copies.
            notes.append(f"{photo.name} is a copy of {twin.name}")
        elif len(photos) > 2 and sharpness[number] < BLURRED:
            notes.append(f"{photo.name} is blurred")
        else:
            kept.append(number)
    if len(kept) < 2:
        raise ViewSplatError(f"There is only one photo to go by: {notes[0]}. Take them from different places.")
    if notes:
        _log.warning("Left out: %s.", ", ".join(notes))
    return [photos[number] for number in kept]


def check_texture(features: Sequence[Features]) -> None:
    if sum(len(found.points) >= FEWEST_FEATURES for found in features) < 2:
        raise ViewSplatError("These photos are too plain to match. Include textured things around the subject.")


def _centred(features: Sequence[Features], pair: tuple[int, int], matches: np.ndarray) -> np.ndarray:
    """(2, matches, 2) positions from the pictures' centres, in long sides."""
    views = (features[i] for i in pair)
    return np.array([(f.points[m] - np.divide(f.size, 2)) / max(f.size) for f, m in zip(views, matches.T, strict=True)])


def _on_subject(photo: Photo, found: Features) -> np.ndarray:
    assert photo.mask
    x, y = found.points.astype(int).clip(0, np.subtract(found.size, 1)).T
    return np.asarray(photo.mask.resize(found.size))[y, x] > 127


def on_turntable(photos: Sequence[Photo], features: Sequence[Features], matches: Matches) -> Matches | None:
    """If the background stood still, the matches that lie on the subject."""
    shifts = [np.hypot(*np.diff(_centred(features, pair, found), axis=0)[0].T) for pair, found in matches.items()]
    stills = [(shift < STILL).sum() >= max(FIRM_MATCHES, STILL_SHARE * len(shift)) for shift in shifts]
    if np.mean(stills) <= 0.5:
        return None
    if not all(photo.mask for photo in photos):
        raise ViewSplatError(
            "The background is the same in these photos, so the camera stood still. "
            "Walk around the subject instead. If it turned on a table, give a mask for each photo."
        )
    inside = [_on_subject(photo, found) for photo, found in zip(photos, features, strict=True)]
    return {(i, j): found[inside[i][found[:, 0]] & inside[j][found[:, 1]]] for (i, j), found in matches.items()}


def _turn_error(points: np.ndarray, photos: Sequence[Photo]) -> float:
    """How far most matches are from where the best turn and zoom would put them."""

    def misses(values: np.ndarray) -> np.ndarray:
        rays = Rotation.from_rotvec(values[:3]).apply(np.column_stack([points[0], np.full(len(points[0]), values[3])]))
        return (rays[:, :2] / rays[:, 2:] * values[4] - points[1]).ravel()

    low, high = np.array([(-4, 4)] * 3 + [(0.8 * p.focal, 1.25 * p.focal) if p.focal else (0.3, 2) for p in photos]).T
    fitted = least_squares(
        misses, (low + high) / 2, bounds=(low, high), loss="soft_l1", f_scale=TURN_ERROR, max_nfev=60
    )
    return float(np.percentile(np.hypot(*fitted.fun.reshape(-1, 2).T), 90))


def check_parallax(photos: Sequence[Photo], features: Sequence[Features], matches: Matches) -> None:
    """Refuse a set in which a turn of the camera explains every pair that matches."""
    options, turned = pycolmap.RANSACOptions(max_error=0.003, random_seed=0), False
    for pair, found in matches.items():
        points = _centred(features, pair, found)
        fitted = pycolmap.estimate_fundamental_matrix(*points, options) if len(found) >= FIRM_MATCHES else None
        if fitted and fitted["num_inliers"] >= FIRM_MATCHES:
            if _turn_error(points[:, fitted["inlier_mask"]], [photos[i] for i in pair]) > TURN_ERROR:
                return
            turned = True
    if turned:
        raise only_turned()
