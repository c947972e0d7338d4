"""SIFT features, and the matches between photos."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pycolmap

from ..files.photos import Photo, fit
from ..kernels.threads import pool
from ..progress import Progress, track

PEAK_THRESHOLD, RATIO, FARTHEST_ANGLE = 0.002, 0.85, 0.7  # Looser than COLMAP's, which suit far more photos.
MOST_FEATURES = 5000
PARTNERS, PREVIEW_FEATURES = 10, 600
_ROWS = 256  # Of similarities at a time, which then stay in the cache

pycolmap.logging.minloglevel = int(pycolmap.logging.Level.FATAL)


class Features(NamedTuple):
    size: tuple[int, int]  # Of the picture that they were found in
    points: np.ndarray  # (features, 2), coarsest first
    descriptors: np.ndarray  # (features, 128), unit length


def _extract(photo: Photo, pixels: float) -> Features:
    options = pycolmap.FeatureExtractionOptions()
    options.sift.peak_threshold, options.sift.estimate_affine_shape = PEAK_THRESHOLD, True
    options.sift.max_num_features = MOST_FEATURES
    size = fit(photo.image.size, pixels)
    extractor = pycolmap.FeatureExtractor.create(options, pycolmap.Device.cpu)
    keypoints, descriptors = extractor.extract_from_uint8_array(np.asarray(photo.image.convert("L").resize(size)))
    table = pycolmap.keypoints_to_matrix(keypoints)
    order = np.argsort(-table[:, 2], kind="stable")[:MOST_FEATURES]
    vectors = descriptors.data[order].astype(np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return Features(size, table[order, :2], vectors)


def extract_features(photos: Sequence[Photo], pixels: float, progress: Progress) -> list[Features]:
    jobs = [pool.submit(_extract, photo, pixels) for photo in photos]
    return [job.result() for job in track(jobs, "Finding features", progress)]


def _match(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Mutual nearest neighbours that pass the ratio test, as (matches, 2) indices."""
    if min(len(a), len(b)) < 2:
        return np.empty((0, 2), np.uint32)
    partner = np.empty(len(a), np.intp)
    best, second = np.empty((2, len(a)), np.float32)
    best_of_b = np.zeros(len(b), np.float32)
    for first in range(0, len(a), _ROWS):
        rows = slice(first, first + _ROWS)
        similarity = a[rows] @ b.T
        np.maximum(best_of_b, similarity.max(0), out=best_of_b)
        partner[rows] = similarity.argmax(1)
        nearest = np.arange(len(similarity)), partner[rows]
        best[rows] = similarity[nearest]
        similarity[nearest] = 0
        second[rows] = similarity.max(1)
    angle, next_angle = np.arccos(np.minimum([best, second], 1))
    (kept,) = ((best == best_of_b[partner]) & (angle < RATIO * next_angle) & (angle < FARTHEST_ANGLE)).nonzero()
    return np.column_stack([kept, partner[kept]]).astype(np.uint32)


def _likely_pairs(features: Sequence[Features]) -> list[tuple[int, int]]:
    """Each photo's best partners by its coarse features, and its neighbour in the list. Time then grows linearly."""
    pairs = list(combinations(range(len(features)), 2))
    if len(features) <= PARTNERS + 2:
        return pairs
    scores = np.zeros((len(features), len(features)))
    previews = [found.descriptors[:PREVIEW_FEATURES] for found in features]
    counts = pool.map(lambda pair: len(_match(previews[pair[0]], previews[pair[1]])), pairs)
    for (i, j), count in zip(pairs, counts, strict=True):
        scores[i, j] = scores[j, i] = count
    partners = np.argsort(-scores, axis=1, kind="stable")[:, :PARTNERS]
    return [(i, j) for i, j in pairs if j == i + 1 or j in partners[i] or i in partners[j]]


def match_features(features: Sequence[Features], progress: Progress) -> dict[tuple[int, int], np.ndarray]:
    pairs = _likely_pairs(features)
    jobs = [pool.submit(_match, features[i].descriptors, features[j].descriptors) for i, j in pairs]
    return {pair: job.result() for pair, job in zip(pairs, track(jobs, "Matching photos", progress), strict=True)}
