"""How two processes talk: length-prefixed JSON over the child's standard input and output.

Blender imports this module, so it uses the standard library alone. Scenes travel in files, and pixels in
shared memory, that the parent names. docs/architecture.md describes each message.
"""

import json
import struct
from typing import IO, Any, Literal, TypedDict, cast

VERSION = 3
_LENGTH = struct.Struct("<I")
_LONGEST = 1 << 26

Message = dict[str, Any]
Matrix = list[list[float]]
Encoding = Literal["srgb8", "linear", "layers"]
SCRATCH_VARIABLE = "VIEWSPLAT_SCRATCH"  # Names the folder for those files, which the backend removes as it ends.
COMPENSATED_PEAK = 20.0  # A compensated `srgb8` frame holds the fourth root of linear values over this.
# An `srgb8` pixel reaches the GPU as the bits of a float, and Metal may flush NaNs and denormals. Alpha, the top byte,
# holds the sign and most of the exponent. Its bytes 0, 127, 128 and 255 could make one of those, and are skipped.
OPAQUE_LEVEL = 251  # Levels up to half of this are stored plus 1, and the rest plus 3.


class ProtocolError(Exception):
    """The other side sent something that is not a message."""


class CameraMessage(TypedDict):
    """The fields of `viewsplat.Camera`."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    camera_to_world: Matrix
    orthographic: bool


class RegionMessage(TypedDict):
    """The fields of `viewsplat.Region`."""

    scene_to_unit: Matrix
    shape: str
    keep: bool


class InstanceMessage(TypedDict):
    """The fields of `viewsplat.Instance`, with the scene named by the key that it was loaded under."""

    scene: str
    scene_to_world: Matrix
    adaptation: float
    opacity: float
    splat_size: float
    exposure: float
    antialias: bool
    regions: list[RegionMessage]


class FrameMessage(TypedDict):
    camera: CameraMessage
    near: float
    far: float
    instances: list[InstanceMessage]


def pixel_layout(camera: CameraMessage, encoding: Encoding) -> tuple[int, int]:
    """The bytes of RGBA colour, and of the float32 depth that follows it. Rows run from the top of the camera."""
    pixels = camera["width"] * camera["height"]
    return pixels * {"srgb8": 4, "linear": 16, "layers": 32}[encoding], pixels * 4


def resized(frame: FrameMessage, width: int, height: int) -> FrameMessage:
    """The same view with another number of pixels."""
    camera = frame["camera"]
    x, y = width / camera["width"], height / camera["height"]
    lens = {"fx": camera["fx"] * x, "fy": camera["fy"] * y, "cx": camera["cx"] * x, "cy": camera["cy"] * y}
    return cast(FrameMessage, frame | {"camera": camera | lens | {"width": width, "height": height}})


def send(stream: IO[bytes], message: Message) -> None:
    body = json.dumps(message).encode()
    stream.write(_LENGTH.pack(len(body)) + body)
    stream.flush()


class Decoder:
    """Turns bytes, in whatever pieces they arrive, into messages."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        self._pending += data
        messages = []
        while len(self._pending) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._pending)[0]
            if end > _LONGEST:
                raise ProtocolError(f"unexpected output {bytes(self._pending[:60])!r}")
            if len(self._pending) < end:
                break
            try:
                message = json.loads(self._pending[_LENGTH.size : end])
            except (ValueError, RecursionError) as error:
                raise ProtocolError("a message is not JSON") from error
            if not isinstance(message, dict) or "type" not in message:
                raise ProtocolError("a message has no type")
            messages.append(message)
            del self._pending[:end]
        return messages
