"""Read what torch saved, as data alone."""

import pickle
from pathlib import Path
from typing import Any

import torch

from ..errors import ViewSplatError


class _Inert:
    """Takes the place of any class that a training framework left beside the weights."""

    def __init__(self, *_: Any, **__: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def read_torch_file(path: Path) -> Any:
    """Tensors stay on disk until they are used, and no code in the file runs."""
    try:
        strangers = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(type("Inert", (_Inert,), {}), name) for name in strangers]):
            return torch.load(path, "cpu", weights_only=True, mmap=True)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ViewSplatError(f"Cannot open {path}: {error.strerror}.") from error
    except (OSError, RuntimeError, ValueError, LookupError, EOFError, pickle.UnpicklingError) as error:
        raise ViewSplatError(
            f"Cannot open {path}: it is damaged, cut off, or not a torch file of plain data."
        ) from error
