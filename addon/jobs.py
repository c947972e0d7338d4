"""Long requests, each in a process of its own, so that it stalls no frame and can be cancelled at once."""

import time

from .session import Pending, Session

running: list["Job"] = []


class Job:
    def __init__(self, title: str, session: Session, pending: Pending) -> None:
        self.title, self.session, self.pending = title, session, pending
        self.waiting_for = ""  # What keeps a finished job's result from being added
        self._started = time.monotonic()
        running.append(self)

    def status(self) -> tuple[str, float]:
        """The stage with the time left, and the fraction done."""
        if self.waiting_for:
            return f"Ready, waiting for {self.waiting_for}", 1
        stage, done = self.pending.backend.progress
        if done < 0.1:
            return stage, done
        seconds = (time.monotonic() - self._started) * (1 - done) / done
        left = f"{seconds / 60:.0f} min" if seconds > 90 else f"{5 * (seconds // 5 + 1):.0f} s"
        return f"{stage}, about {left} left", done

    def end(self, wait: bool = True) -> None:
        if self in running:
            running.remove(self)
        self.session.stop(wait)


def end_all() -> None:
    for job in running[:]:
        job.end()
