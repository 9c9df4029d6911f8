"""Background jobs, and the registry in which pages find them again.

Any click stops a page's script, and a reload clears its session state. So long work runs as a `Job` in its own thread,
and the server holds it in a `Slot`, which belongs to one user and one form or kind of run.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from composcope.errors import OUT_OF_MEMORY, InputError
from composcope.progress import Cancelled, Progress

T = TypeVar("T")

MAX_WAIT = 600  # seconds for which a job waits for a cancelled one to stop


def as_input_error(error: Exception) -> InputError:
    """Turn any exception into a message for the user. An unexpected one is also logged."""
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        return InputError(OUT_OF_MEMORY)
    logging.getLogger(__name__).error("Background work failed", exc_info=error)
    return InputError(f"The work failed ({type(error).__name__}: {error}). The terminal has the details.")


class Job(Generic[T]):
    """A function that runs in its own thread, reports its progress and can be cancelled."""

    def __init__(
        self, work: Callable[[Progress], T], inputs: object = None, *, after: Collection["Job[Any]"] = ()
    ) -> None:
        """Start `work` once the jobs in `after` have ended. `inputs` is everything that decides its result."""
        self.work, self.inputs = work, inputs
        self.value: T | None = None
        self.error: InputError | None = None
        self.is_cancelled = False
        self.ended_at = math.inf
        self.progress = ("Starting", 0, 1)
        self.seconds_left: float | None = None  # in the current stage
        self._stage_start = (time.monotonic(), 0)  # the time of the stage's first report, and the steps done by then
        self._thread = threading.Thread(target=self._run, args=(list(after),), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def cancel(self) -> None:
        """Make the work stop at its next report of progress."""
        self.is_cancelled, self.seconds_left = True, None

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        now, (_, done_before, total_before) = time.monotonic(), self.progress
        if total != total_before or done < done_before:  # a new stage, which has its own speed
            self._stage_start = now, done
        start, first = self._stage_start
        self.seconds_left = (now - start) * (total - done) / (done - first) if done > first else None
        self.progress = (stage, done, total)

    def _run(self, after: list["Job[Any]"]) -> None:
        while after:
            after.pop().wait(MAX_WAIT)
        try:
            self.value = self.work(self._report)
        except Cancelled:
            pass
        except Exception as error:
            self.error = as_input_error(error)
        finally:
            self.ended_at = time.monotonic()


_registry: dict["Slot", list[Job[Any]]] = {}
_lock = threading.RLock()


@dataclass(frozen=True)
class Slot:
    """A place in the registry. Equal slots hold the same jobs, and no call lists those of another user."""

    user: Hashable
    name: str
    lifetime: float = math.inf  # seconds for which a job stays after it has ended

    def jobs(self) -> list[Job[Any]]:
        """Return this slot's jobs, oldest first."""
        with _lock:
            _remove_expired()
            return list(_registry.get(self, ()))

    def latest(self) -> Job[Any] | None:
        return next(reversed(self.jobs()), None)

    def start(
        self, inputs: object, work: Callable[[Progress], T], *, replacing: Collection[Job[Any]] = (), wait: bool = False
    ) -> Job[T]:
        """Start a job, and remove those that it is `replacing`. With `wait`, it begins only once they have stopped.

        If a job with the same inputs is running, as after a double click, return that one and change nothing.
        """
        with _lock:
            for job in self.jobs():
                if job.is_running and not job.is_cancelled and job.inputs == inputs:
                    return job
            self.remove(*replacing)
            job = Job(work, inputs, after=replacing if wait else ())
            _registry.setdefault(self, []).append(job)
            return job

    def remove(self, *jobs: Job[Any]) -> None:
        """Remove these jobs, and cancel any that are still running."""
        with _lock:
            for job in jobs:
                job.cancel()
            _registry[self] = [job for job in self.jobs() if job not in jobs]


def _remove_expired() -> None:
    """Go through every user's slots, since a user who has left never asks for theirs again."""
    now = time.monotonic()
    for slot, jobs in list(_registry.items()):
        jobs[:] = [job for job in jobs if job.ended_at > now - slot.lifetime]
        if not jobs:
            del _registry[slot]
