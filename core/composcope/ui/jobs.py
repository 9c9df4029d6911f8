"""Work that runs outside the page script, which any click would stop."""

import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from threadpoolctl import threadpool_limits

from composcope.errors import InputError
from composcope.progress import Cancelled, Progress
from composcope.result import Result, run_of
from composcope.run import Run
from composcope.settings import Settings
from composcope.study import Study

T = TypeVar("T")

PATIENCE = 3.0  # seconds for which shuffling goes on after the last viewer asked
MOST_ANALYSES = 40
MOST_BYTES = 1 << 30

# BLAS threads spin while they wait. On a small machine they would starve the pages, and each other.
threadpool_limits(max(1, (os.cpu_count() or 1) // 2), user_api="blas")


# However many viewers ask, only so many analyses compute at once. They take turns between batches.
_workers = threading.Semaphore(max(2, (os.cpu_count() or 1) // 2))


_fitted: WeakValueDictionary[Hashable, Run] = WeakValueDictionary()  # some run of each study and settings, k aside


def as_input_error(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    logging.getLogger(__name__).error("Background work failed", exc_info=error)
    return InputError(f"The work failed ({type(error).__name__}: {error}). The terminal has the details.")


class Task(Generic[T]):
    """One piece of work in its own thread, which reports progress and can be cancelled."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.value: T | None = None
        self.error: InputError | None = None
        self.progress = ("Starting", 0, 1)
        self.is_cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def cancel(self) -> None:
        self.is_cancelled = True

    def _report(self, task: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.progress = (task, done, total)

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self.value = work(self._report)
        except Cancelled:
            pass
        except Exception as error:
            self.error = as_input_error(error)


class Analysis:
    """A Run that draws shuffles for as long as some viewer asks for more."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.run: Run | None = None
        self.error: InputError | None = None
        self._asked: dict[int, float] = {}  # when each number of shuffles was last asked for
        self._changed = threading.Condition()
        self._is_working = False
        self._results: Recent[Result] = Recent(3)

    def result(self, permutations: int, *, at_least: int = 0, wait: float = 0) -> Result | None:
        """The result so far, after waiting briefly for `at_least` shuffles. None while the study is prepared."""
        with self._changed:
            self._asked[permutations] = time.monotonic() + wait
            if not self._is_working and not self._has(permutations):
                self._is_working = True
                threading.Thread(target=self._work, daemon=True).start()
            self._changed.wait_for(lambda: self._has(min(at_least, permutations)), wait)
            self._asked[permutations] = time.monotonic()
            if (run := self.run) is None:
                return None
            count = min(permutations, run.shuffles)
            return self._results.get(count, lambda: Result(run, count))

    def withdraw(self, permutations: int) -> None:
        """Stop at the end of this batch, unless another viewer asks again."""
        with self._changed:
            self._asked.pop(permutations, None)

    def _has(self, permutations: int) -> bool:
        return self.error is not None or (self.run is not None and self.run.shuffles >= permutations)

    def _prepare(self) -> Run:
        key = self.study.digest, replace(self.settings, k=1)
        other = _fitted.get(key)
        run = _fitted[key] = Run(self.study, self.settings) if other is None else other.with_k(self.settings.k)
        return run

    def _work(self) -> None:
        try:
            with _workers:
                run = self.run or self._prepare()
            while True:
                with self._changed:
                    self.run = run
                    self._changed.notify_all()
                    recent = time.monotonic() - PATIENCE
                    wanted = max((count for count, when in self._asked.items() if when > recent), default=0)
                    if run.shuffles >= wanted:
                        self._is_working = False
                        return
                with _workers:
                    next(run.shuffle(wanted))
        except Exception as error:
            with self._changed:
                self.error, self._is_working = as_input_error(error), False
                self._changed.notify_all()


class Recent(Generic[T]):
    """Values shared by all viewers, bounded in number and size. The least recently used go first."""

    def __init__(self, most: int, most_bytes: int = MOST_BYTES) -> None:
        self._most, self._most_bytes = most, most_bytes
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T], size: int = 0) -> T:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = make(), size
            self._entries.move_to_end(key)
            while len(self._entries) > 1 and (
                len(self._entries) > self._most or sum(size for _, size in self._entries.values()) > self._most_bytes
            ):
                self._entries.popitem(last=False)
            return self._entries[key][0]


_analyses: Recent[Analysis] = Recent(MOST_ANALYSES)


_made: WeakKeyDictionary[Result, Recent[Any]] = WeakKeyDictionary()


def once(result: Result, make: Callable[..., T], *arguments: Hashable) -> T:
    """`make(result, *arguments)`, shared by all who view this result."""
    return _made.setdefault(result, Recent(16)).get((make, arguments), lambda: make(result, *arguments))


def once_for_any_k(result: Result, make: Callable[..., T], *arguments: Hashable) -> T:
    """Like `once`, for what depends on neither k nor the shuffles."""
    return run_of(result).extra(_shelf).get((make, arguments), lambda: make(result, *arguments))


def _shelf(run: Run) -> Recent[Any]:
    return Recent(32)


def analysis_of(study: Study, settings: Settings) -> Analysis:
    """Keyed on content, so viewers who ask for the same result share one computation."""
    return _analyses.get((study.digest, settings), lambda: Analysis(study, settings), 4 * study.embeddings.nbytes)
