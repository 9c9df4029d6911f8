"""Work that runs outside the page script, which any click would stop."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from composcope.errors import OUT_OF_MEMORY, InputError
from composcope.progress import Cancelled, Progress

T = TypeVar("T")


def as_input_error(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        return InputError(OUT_OF_MEMORY)
    logging.getLogger(__name__).error("Background work failed", exc_info=error)
    return InputError(f"The work failed ({type(error).__name__}: {error}). The terminal has the details.")


class Task(Generic[T]):
    """One piece of work in its own thread, which reports progress and can be cancelled."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.value: T | None = None
        self.error: InputError | None = None
        self.progress = ("Starting", 0, 1)
        self.seconds_left: float | None = None  # of the steps that `progress` counts
        self._first_report = (time.monotonic(), 0)  # of those steps: when, and how many were done
        self.is_cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def cancel(self) -> None:
        self.is_cancelled, self.seconds_left = True, None

    def _report(self, task: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        now, (_, done_before, total_before) = time.monotonic(), self.progress
        if total != total_before or done < done_before:  # a new stage, with a pace of its own
            self._first_report = now, done
        start, first = self._first_report
        self.seconds_left = (now - start) * (total - done) / (done - first) if done > first else None
        self.progress = (task, done, total)

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self.value = work(self._report)
        except Cancelled:
            pass
        except Exception as error:
            self.error = as_input_error(error)
