"""From the files, folders or video that a user names to a set of photos."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ..errors import ViewSplatError
from ..limits import MAX_PHOTOS
from ..presets import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from ..progress import Progress, track
from .photos import Photo, UnreadablePhotoError, opened, read_photo

PathName = str | PathLike[str]
_log = logging.getLogger(__name__)


def _is_clutter(path: Path) -> bool:
    return (
        path.name.startswith(".")
        or path.name.lower() in ("thumbs.db", "desktop.ini")
        or path.suffix.lower() in (".xmp", ".aae")
    )


def files_in(source: Path, suffixes: tuple[str, ...] = PHOTO_SUFFIXES) -> list[Path]:
    """The file itself, or those of these kinds directly inside the folder."""
    try:
        if not source.is_dir():
            source.stat()
            return [source]
        return [
            p for p in sorted(source.iterdir()) if p.suffix.lower() in suffixes and not _is_clutter(p) and p.is_file()
        ]
    except OSError as error:
        raise ViewSplatError(f"Cannot read {source}: {error.strerror}.") from error


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the file names whose stem is taken, ignoring case as Windows and macOS do."""
    uses: Counter[str] = Counter()
    unique = []
    for name in map(Path, names):
        stem = name.stem
        while uses[stem.casefold()]:
            uses[name.stem.casefold()] += 1
            stem = f"{name.stem}-{uses[name.stem.casefold()]}"
        uses[stem.casefold()] = 1
        unique.append(stem + name.suffix)
    return unique


def _find_masks(folder: Path, photos: Iterable[Path]) -> dict[Path, Path]:
    """A mask has its photo's stem, or its whole name as in COLMAP, and may add "_mask"."""
    masks = {path.stem.casefold().removesuffix("_mask"): path for path in files_in(folder)}
    found = {photo: masks.get(photo.name.casefold()) or masks.get(photo.stem.casefold()) for photo in photos}
    if missing := [photo.name for photo, mask in found.items() if not mask]:
        raise ViewSplatError(f"{folder} has no mask for {', '.join(missing)}. Name each mask after its photo.")
    if shared := [mask.name for mask, uses in Counter(found.values()).items() if mask and uses > 1]:
        raise ViewSplatError(f"The mask {shared[0]} fits two photos' names. Give each photo a name of its own.")
    return {photo: mask for photo, mask in found.items() if mask}


class PhotoSet:
    """Finding the photos is quick, and refuses what is past a limit before anything heavy is loaded."""

    def __init__(
        self, sources: PathName | Iterable[PathName], masks: PathName | None = None, most: int = MAX_PHOTOS
    ) -> None:
        given = [Path(source) for source in ([sources] if isinstance(sources, str | PathLike) else sources)]
        paths = [path for source in given for path in files_in(source) if not _is_clutter(path)]
        stills = {path.with_suffix("") for path in paths if path.suffix.lower() in PHOTO_SUFFIXES}
        # A Live Photo's clip, a raw file or a sidecar has the stem of its photo.
        paths = [path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES or path.with_suffix("") not in stills]
        paths = paths or [path for source in given for path in files_in(source, VIDEO_SUFFIXES)][:2]
        paths = list({path.resolve(): path for path in paths}.values())
        self._video, self._most = next((p for p in paths if p.suffix.lower() in VIDEO_SUFFIXES), None), most
        if self._video:
            from .video import check_video

            if len(paths) > 1 or masks:
                raise ViewSplatError(f"Give {self._video.name} alone: a scene is made from photos or from one video.")
            check_video(self._video)
            return
        if not 2 <= len(paths) <= most:
            kinds = ", ".join(suffix[1:] for suffix in PHOTO_SUFFIXES)
            cure = "Add one taken a step to the side." if len(paths) == 1 else "Choose fewer." * bool(paths)
            raise ViewSplatError(
                f"A scene takes 2 to {most} photos ({kinds}), but there are {len(paths)}. {cure}".strip()
            )
        self._paths = dict(zip(unique_names(path.name for path in paths), paths, strict=True))
        self._masks = _find_masks(Path(masks), paths) if masks else {}
        for path in paths:
            with suppress(UnreadablePhotoError), opened(path):
                pass

    def read(self, pixels_for: Callable[[int], float], progress: Progress) -> list[Photo]:
        """Each is reduced to about `pixels_for(their number)`. One that cannot be read is logged and left out."""
        if self._video:
            from .video import read_video

            return read_video(self._video, self._most, pixels_for, progress)
        photos, faults = [], []
        for name, path in track(list(self._paths.items()), "Reading photos", progress):
            try:
                photos.append(read_photo(name, path, pixels_for(len(self._paths)), self._masks.get(path)))
            except UnreadablePhotoError as error:
                faults.append(error)
        if len(photos) < 2:
            raise ViewSplatError(f"{faults[0]} That leaves fewer than two photos.")
        for fault in faults:
            _log.warning("%s It is left out.", fault)
        return photos
