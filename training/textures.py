"""Random textures with the mix of plain areas, grain and sharp edges that photos have."""

import numpy as np
from PIL import Image, ImageDraw

SIZE = 512


def colour(rng: np.random.Generator) -> np.ndarray:
    """An sRGB colour, more often muted than vivid."""
    return np.clip(rng.uniform(0.12, 0.95) + rng.normal(0, rng.choice([0.03, 0.08, 0.2]), 3), 0.03, 0.97)


def _noise(rng: np.random.Generator, slope: float, stretch: float = 1) -> np.ndarray:
    """Tileable, with unit variance and a spectrum that falls as 1 / f^slope."""
    frequency = np.hypot(np.fft.fftfreq(SIZE)[:, None] * stretch, np.fft.rfftfreq(SIZE)) + 2 / SIZE
    field = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIZE, SIZE))) / frequency**slope)
    return (field - field.mean()) / field.std()


def _patches(rng: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of all sizes: the "dead leaves" model of natural images."""
    palette = [colour(rng) for _ in range(rng.integers(2, 7))]
    image = Image.new("RGB", (SIZE, SIZE), tuple((palette[0] * 255).astype(int)))
    draw = ImageDraw.Draw(image)
    for _ in range(rng.choice([60, 400, 2500])):
        centre, radius = rng.uniform(0, SIZE, 2), min(4 / np.sqrt(rng.uniform(1e-3, 1)), 90) * rng.uniform(0.5, 1.5, 2)
        fill = tuple((np.clip(palette[rng.integers(len(palette))] * rng.uniform(0.6, 1.2), 0, 1) * 255).astype(int))
        (draw.ellipse if rng.random() < 0.6 else draw.rectangle)([*(centre - radius), *(centre + radius)], fill=fill)
    return np.asarray(image) / 255


def _tiles(rng: np.random.Generator) -> np.ndarray:
    rows, columns = rng.choice([4, 8, 16], 2)
    shades = rng.uniform(0.7, 1.1, (rows, columns, 1)).repeat(SIZE // rows, 0).repeat(SIZE // columns, 1)
    joints = (np.arange(SIZE)[:, None] % (SIZE // rows) < 3) | (np.arange(SIZE) % (SIZE // columns) < 3)
    return np.where(joints[..., None], colour(rng), shades * colour(rng))


def texture(rng: np.random.Generator, plain: float) -> np.ndarray:
    """(SIZE, SIZE, 3) sRGB values. `plain` is the chance of a surface with almost nothing to match."""
    if rng.random() < plain:
        return np.clip(colour(rng) * (1 + 0.015 * _noise(rng, 1.5)[..., None]), 0, 1)
    kind = rng.random()
    if kind < 0.45:
        base = _patches(rng)
    elif kind < 0.6:
        base = _tiles(rng)
    else:
        mix = 0.5 + 0.5 * np.tanh(_noise(rng, rng.uniform(1, 1.8), rng.choice([1, 1, 8])) * rng.uniform(0.5, 4))
        base = mix[..., None] * colour(rng) + (1 - mix[..., None]) * colour(rng)
    return np.clip(base * (1 + rng.uniform(0.03, 0.15) * _noise(rng, 1)[..., None]), 0, 1)
