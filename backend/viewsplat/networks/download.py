"""Get the authors' checkpoints from Hugging Face, through its own client and cache."""

import io
import logging
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from tqdm import tqdm

from ..errors import ViewSplatError
from ..files.photo_sets import PathName
from ..presets import LICENCE_NOTICE, Method
from ..progress import Progress, forwards

REPOSITORY, DATA_SETS = "myeon01/ViewSplat", ("re10k", "acid")
_log = logging.getLogger(__name__)


def find_checkpoint(method: Method, checkpoint: PathName | None, online: bool, progress: Progress) -> Path:
    """`checkpoint` is a file, or the data set of a published one. Once that is cached, the network is not used."""
    if checkpoint and str(checkpoint) not in DATA_SETS:
        return Path(checkpoint)
    name = f"{checkpoint or DATA_SETS[0]}_{method}_viewsplat.ckpt"
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name), str):
        return Path(cached)
    cure = f"You can also fetch {name} from huggingface.co/{REPOSITORY} yourself, and choose it as the checkpoint."
    if not online:
        raise ViewSplatError(f"The method {method} is a download. Allow Online Access in Preferences > System. {cure}")

    progress = forwards(progress)  # A Xet download has two bars: one of bytes received, and one of bytes written.

    class Bar(tqdm):
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            progress("Downloading", min(self.n / (self.total or float("inf")), 1))

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Or the client would report on the machine as it downloads.
    try:
        gigabytes = (get_hf_file_metadata(hf_hub_url(REPOSITORY, name)).size or 0) / 1e9
        _log.warning("The checkpoint %s is a download of %.1f GB. %s", name, gigabytes, LICENCE_NOTICE)
        return Path(hf_hub_download(REPOSITORY, name, tqdm_class=Bar))
    except Exception as error:  # The client's HTTP library, and so its errors, change between releases.
        raise ViewSplatError(
            f"Cannot download {name}: {str(error).partition(chr(10))[0].rstrip('.')}. {cure}"
        ) from error
