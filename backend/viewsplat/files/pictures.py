"""Rendered frames as PNG files or as a video."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image, ImageColor

from ..errors import ViewSplatError
from ..render.encoding import to_srgb8
from ..render.request import Frame
from ..scene.camera import Camera
from .atomic import replacing
from .photo_sets import unique_names

FRAME_RATE = 30


def on_background(colour: str | None) -> Callable[[Frame], Frame]:
    """A function that puts a frame over this CSS colour, if there is one."""
    try:
        values = np.array([*ImageColor.getrgb(colour)[:3], 255] if colour else [0] * 4, np.float32) / 255
    except ValueError as error:
        raise ViewSplatError(f"The background must be a colour's name or #RRGGBB, not {colour!r}.") from error

    def finish(frame: Frame) -> Frame:
        alpha = frame.colour[..., 3:]  # Colours are clipped to it first, as they are in a transparent picture.
        return Frame(np.minimum(frame.colour, alpha) + (1 - alpha) * values, frame.depth) if colour else frame

    return finish


def write_png(pixels: np.ndarray, path: Path) -> None:
    with replacing(path) as stream:
        Image.fromarray(pixels).save(stream, "PNG", compress_level=1)


def write_pictures(cameras: Sequence[Camera], frames: Iterable[Frame], folder: Path) -> None:
    """One straight-alpha PNG for each camera, named after it. A Windows path splits at both kinds of slash."""
    names = unique_names(f"{PureWindowsPath(camera.name).stem or 'frame'}.png" for camera in cameras)
    for name, frame in zip(names, frames, strict=True):
        write_png(to_srgb8(frame), folder / name)


def write_video(cameras: Sequence[Camera], frames: Iterable[Frame], path: Path) -> None:
    """H.264 in an MP4, over black. An odd width or height grows by one pixel, as players need even ones."""
    import av

    width, height = cameras[0].width, cameras[0].height
    if any((camera.width, camera.height) != (width, height) for camera in cameras):
        raise ViewSplatError("A video needs cameras of one size. Render these to a folder instead.")
    with replacing(path) as stream, av.open(stream, "w", "mp4") as video:
        track = video.add_stream("libx264", FRAME_RATE, {"crf": "17", "preset": "fast"})
        codec = track.codec_context
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = 1  # BT.709. Untagged, players guess by size.
        for frame in frames:
            pixels = (frame.colour[..., :3].clip(0, 1) * 255 + 0.5).astype(np.uint8)
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            picture = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
            video.mux(track.encode(picture))
        video.mux(track.encode())
