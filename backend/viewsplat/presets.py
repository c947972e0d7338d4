"""The choices that users are offered. Blender reads this module too, so it uses the standard library alone."""

from typing import Literal, NamedTuple

Device = Literal["auto", "cpu", "cuda"]
Quality = Literal["draft", "standard", "best"]
PathKind = Literal["fly-through", "orbit", "sway"]
Method = Literal["stereo", "spf", "spfv2", "spfv2l"]
Shape = Literal["box", "sphere"]
Axes = Literal["y-down", "y-up", "z-up"]

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".png", ".tif", ".tiff", ".webp", ".avif", ".bmp", ".mpo")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi")
SPLAT_SUFFIXES = (".vsplat", ".ply", ".spz", ".sog", ".splat")

AXES = (
    ("y-down", "Y Down", "As in the original 3DGS code, SuperSplat and most viewers"),
    ("y-up", "Y Up", "As in three.js, Unity and glTF"),
    ("z-up", "Z Up", "As in Blender and nerfstudio"),
)
TO_Z_UP: dict[Axes, list[list[float]]] = {
    "y-down": [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]],
    "y-up": [[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]],
    "z-up": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
}


SPZ_VERSIONS = (3, 4)
BAKED_SHARE, BAKED_DEGREE = 0.4, 2  # What a bake keeps of the Gaussians, and its harmonics, unless told otherwise
CHECKPOINT_GIGABYTES: dict[Method, float] = {"spf": 2.6, "spfv2": 2.6, "spfv2l": 5.0}  # Of the weights alone
LICENCE_NOTICE = "Its weights descend from non-commercial ones (MASt3R or VGGT), so do not use it for commercial work."


def export_megabytes(gaussians: int, degree: int, suffix: str) -> float:
    """Exact for a PLY, and typical for an SPZ."""
    harmonics = 3 * ((degree + 1) ** 2 - 1)
    return gaussians * (4 * (17 + harmonics) if suffix == ".ply" else 19 + 0.45 * harmonics) / 1e6


def export_shape(gaussians: int, degree: int, baked: bool, budget: int | None, chosen: int | None) -> tuple[int, int]:
    """The most Gaussians that an export has, and its harmonics' degree."""
    count = min(budget or (int(BAKED_SHARE * gaussians) if baked else gaussians), gaussians)
    usual = max(BAKED_DEGREE, degree) if baked else degree
    return count, usual if chosen is None else chosen if baked or count < gaussians else min(chosen, degree)


FINEST = 4  # Pixels for each Gaussian of a budget. A sharper picture than that could not be kept.


class Preset(NamedTuple):
    summary: str
    feature_pixels: int  # Each of these three is the most for one photo.
    depth_pixels: int
    colour_pixels: int
    photo_budget: int  # Gaussians
    scene_budget: int
    passes: int  # Of refinement, over all the photos

    def budget(self, photos: int) -> int:
        return min(self.photo_budget, self.scene_budget // photos)


PRESETS: dict[Quality, Preset] = {
    "draft": Preset("One pass, with no refinement", 500_000, 110_000, 400_000, 110_000, 2_000_000, 0),
    "standard": Preset(
        "Refined, with detail up to 1.5 megapixels", 1_000_000, 270_000, 1_500_000, 450_000, 4_000_000, 8
    ),
    "best": Preset(
        "Refined for longer, with detail up to 4 megapixels", 2_000_000, 700_000, 4_000_000, 1_200_000, 7_000_000, 14
    ),
}
