"""Render the photo sets that the shipped view head is trained on. Run it with a Python that has bpy and Pillow.

Set N depends on N alone, and a set's folder appears only when it is whole, so a stopped run can be repeated.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import stage
from mathutils import Matrix, Vector
from numpy.random import Generator
from PIL import ExifTags, Image, ImageFilter

WIDTH, HEIGHT, SAMPLES = 384, 288, 6
KINDS = ("facing", "arc", "wide", "facing", "arc", "ring")


def camera_path(rng: Generator, kind: str, distance: float) -> np.ndarray:
    """Camera positions in the order that a person would take them."""
    count = {"facing": 10, "arc": 11, "wide": 13, "ring": 29}[kind]
    steps = np.arange(count) - (count - 1) / 2 + rng.normal(0, 0.22, count)
    if kind == "facing":
        reach = rng.uniform(0.06, 0.2)
        azimuth, elevation = reach * np.cos(steps * 0.6), rng.uniform(0.05, 0.3) + 0.6 * reach * np.sin(steps * 0.6)
        azimuth, elevation = (angles + rng.normal(0, 0.2 * reach, count) for angles in (azimuth, elevation))
    else:
        step = np.radians(rng.uniform(*{"arc": (3.5, 8), "wide": (8, 13), "ring": (8, 12.5)}[kind]))
        azimuth, elevation = steps * step, rng.uniform(0.05, 0.55) + rng.normal(0, 0.45 * step, count)
    elevation = np.maximum(elevation, -0.03)
    back = np.stack([np.sin(azimuth) * np.cos(elevation), -np.cos(azimuth) * np.cos(elevation), np.sin(elevation)], 1)
    return back * distance * np.exp(rng.normal(0, 0.03 if kind == "facing" else 0.07, (count, 1)))


def develop(rng: Generator, render: Path, gains: np.ndarray, grain: float, softness: float) -> Image.Image:
    """Give a clean render a camera's faults: blur, exposure, white balance, vignetting and noise."""
    image = Image.open(render).convert("RGB").filter(ImageFilter.GaussianBlur(float(softness * rng.random())))
    y, x = np.mgrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
    pixels = np.asarray(image) * gains * (1 - 0.03 * (x * x + y * y))[..., None]
    return Image.fromarray(np.clip(pixels + rng.normal(0, grain, pixels.shape), 0, 255).round().astype(np.uint8))


def configure(scene: Any, rng: Generator) -> None:
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x, scene.render.resolution_y = (WIDTH, HEIGHT) if rng.random() < 0.8 else (HEIGHT, WIDTH)
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.diffuse_bounces = SAMPLES, 2, 1
    scene.cycles.denoising_quality, scene.cycles.denoising_prefilter = "FAST", "NONE"
    scene.cycles.caustics_reflective = False
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)


def render_set(number: int, folder: Path) -> None:
    rng = np.random.default_rng(number)
    kind = KINDS[number % len(KINDS)]
    all_round = kind in ("wide", "ring")
    lens = int(rng.integers(25, 60 if all_round else 42))
    distance = max(3, lens / 10 * rng.uniform(0.85, 1.2))
    stage.build(rng, 1.2 * distance, all_round)
    scene: Any = bpy.context.scene
    configure(scene, rng)
    scene.camera.data.lens = lens
    exif = Image.Exif()
    # A 35 mm equivalent is measured on the diagonal; Blender's lens, on a 36 mm long side.
    equivalent = round(lens * np.hypot(36, 24) / np.hypot(36, 36 * HEIGHT / WIDTH))
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = equivalent
    drift, grain, softness = rng.choice([0.003, 0.015, 0.04]), rng.uniform(0.3, 2.5), rng.choice([0, 0.4, 0.8])
    target, frame = np.array([0, 0, 0.7]), folder / "frame.png"
    scene.render.filepath = str(frame)
    for shot, position in enumerate(camera_path(rng, kind, distance)):
        back = Vector(position + rng.normal(0, 0.035 * distance, 3))
        turn = back.to_track_quat("Z", "Y").to_matrix().to_4x4() @ Matrix.Rotation(rng.normal(0, 0.03), 4, "Z")
        scene.camera.matrix_world = Matrix.Translation(target + position) @ turn
        bpy.ops.render.render(write_still=True)
        gains = np.exp(rng.normal(0, drift) + rng.normal(0, drift / 3, 3))
        develop(rng, frame, gains, grain, softness).save(folder / f"{shot:02}.jpg", quality=93, exif=exif)
    frame.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder outside the repository")
    parser.add_argument("--sets", type=int, default=72)
    options = parser.parse_args()
    partial = options.cache.absolute() / ".partial"
    for number in range(options.sets):
        folder = options.cache / f"{number:03}"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            render_set(number, partial)
            partial.rename(folder)


if __name__ == "__main__":
    main()
