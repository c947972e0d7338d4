from ..progress import Progress
from ..serving import Responder, serve


def _start(progress: Progress) -> Responder:
    from .handlers import Handlers  # Slow to import, so the greeting goes first.

    return Handlers(progress)


serve(_start)
