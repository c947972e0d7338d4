"""SIFT features, and the matches between photos."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pycolmap
import torch

from ..files.photos import Photo, fit
from ..kernels.threads import pool
from ..progress import Progress, track

PEAK_THRESHOLD, RATIO, FARTHEST_ANGLE = 0.002, 0.85, 0.7  # Looser than COLMAP's, which suit far more photos.
MOST_FEATURES = 5000
PARTNERS, PREVIEW_FEATURES = 10, 600

pycolmap.logging.minloglevel = int(pycolmap.logging.Level.FATAL)


class Features(NamedTuple):
    size: tuple[int, int]  # Of the picture that they were found in
    points: np.ndarray  # (features, 2), coarsest first
    descriptors: torch.Tensor  # (features, 128), unit length


def _extract(photo: Photo, pixels: float) -> Features:
    options = pycolmap.FeatureExtractionOptions()
    options.sift.peak_threshold, options.sift.estimate_affine_shape = PEAK_THRESHOLD, True
    options.sift.max_num_features = MOST_FEATURES
    size = fit(photo.image.size, pixels)
    extractor = pycolmap.FeatureExtractor.create(options, pycolmap.Device.cpu)
    keypoints, descriptors = extractor.extract_from_uint8_array(np.asarray(photo.image.convert("L").resize(size)))
    table = pycolmap.keypoints_to_matrix(keypoints)
    order = np.argsort(-table[:, 2], kind="stable")[:MOST_FEATURES]
    vectors = torch.nn.functional.normalize(torch.tensor(descriptors.data[order], dtype=torch.float32))
    return Features(size, table[order, :2], vectors)


def extract_features(photos: Sequence[Photo], pixels: float, progress: Progress) -> list[Features]:
    jobs = [pool.submit(_extract, photo, pixels) for photo in photos]
    return [job.result() for job in track(jobs, "Finding features", progress)]


def _match(a: torch.Tensor, b: torch.Tensor) -> np.ndarray:
    """Mutual nearest neighbours that pass the ratio test, as (matches, 2) indices."""
    if min(len(a), len(b)) < 2:
        return np.empty((0, 2), np.uint32)
    similarity = a @ b.T
    best_of_b = similarity.amax(0)
    partner = torch.from_numpy(similarity.numpy().argmax(1))
    best = similarity.gather(1, partner[:, None])[:, 0]
    second = similarity.scatter_(1, partner[:, None], 0).amax(1)
    angle, next_angle = best.clamp(max=1).acos(), second.clamp(max=1).acos()
    (kept,) = ((best == best_of_b[partner]) & (angle < RATIO * next_angle) & (angle < FARTHEST_ANGLE)).nonzero().T
    return torch.stack([kept, partner[kept]], dim=1).numpy().astype(np.uint32)


def _likely_pairs(features: Sequence[Features]) -> list[tuple[int, int]]:
    """Each photo's best partners by its coarse features, and its neighbour in the list. Time then grows linearly."""
    pairs = list(combinations(range(len(features)), 2))
    if len(features) <= PARTNERS + 2:
        return pairs
    scores = np.zeros((len(features), len(features)))
    for i, j in pairs:
        scores[i, j] = scores[j, i] = len(_match(*(features[k].descriptors[:PREVIEW_FEATURES] for k in (i, j))))
    partners = np.argsort(-scores, axis=1, kind="stable")[:, :PARTNERS]
    return [(i, j) for i, j in pairs if j == i + 1 or j in partners[i] or i in partners[j]]


def match_features(features: Sequence[Features], progress: Progress) -> dict[tuple[int, int], np.ndarray]:
    pairs = track(_likely_pairs(features), "Matching photos", progress)
    return {(i, j): _match(features[i].descriptors, features[j].descriptors) for i, j in pairs}
