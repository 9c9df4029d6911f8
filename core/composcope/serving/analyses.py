"""Analyses that run in the background, one for all viewers who ask for the same result."""

import gc
import os
import threading
import time
from collections.abc import Hashable
from functools import cache
from itertools import count, product
from queue import PriorityQueue
from weakref import WeakValueDictionary

from threadpoolctl import threadpool_limits

from composcope.cache import Cache
from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.errors import InputError
from composcope.evaluation import entity_details
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Run
from composcope.figures import style
from composcope.progress import Progress
from composcope.serving import processes
from composcope.serving.jobs import as_input_error
from composcope.serving.policy import CLASSROOM, policy
from composcope.study import Study
from composcope.study.settings import Settings

PATIENCE = 3.0  # seconds for which work goes on after the last viewer asked
TURN = 1.0  # seconds: a small study ends within one turn, and a large one cannot keep others waiting
MAX_ANALYSES = 40

# Some run of each fit, and of each fit and seed.
_fitted: WeakValueDictionary[Hashable, Run] = WeakValueDictionary()
_tickets = count()
LONGEST_WAIT = 120
MAX_USED = ("requests", "known")  # also centred and at unit length; each fit stays in memory for good


class Analysis:
    """A Run that draws shuffles for as long as some viewer asks for more."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.run: Run | None = None
        self.error: InputError | None = None
        self._asked: dict[int, float] = {}  # when each number of shuffles was last asked for
        self._changed = threading.Condition()
        self._is_working = False
        # On a busy server a viewer can ask again too late for their turn. They then come first, not last once more.
        self._ticket = next(_tickets)
        self._results = Cache(3)

    def result(self, permutations: int, *, at_least: int = 0, wait: float = 0) -> Evaluation | None:
        """The result so far, after waiting briefly for `at_least` shuffles. None while the study is prepared."""
        with self._changed:
            self._asked[permutations] = time.monotonic() + wait
            if not self._is_working and not self._has(permutations):
                self._is_working = True
                _start_threads()
                _waiting.put((self._ticket, self))
            self._changed.wait_for(lambda: self._has(min(at_least, permutations)), wait)
            self._asked[permutations] = time.monotonic()
            if (run := self.run) is None:
                return None
            drawn = min(permutations, run.shuffles)
            return self._results.get(drawn, lambda: Evaluation(run, drawn))

    def take_error(self) -> InputError | None:
        """Return the error once. The next request tries again, since memory that ran out may be free by then."""
        with self._changed:
            error, self.error = self.error, None
            return error

    def withdraw(self, permutations: int) -> None:
        """Stop at the end of this batch, unless another viewer asks again."""
        with self._changed:
            self._asked.pop(permutations, None)

    def _has(self, permutations: int) -> bool:
        return self.error is not None or (self.run is not None and self.run.shuffles >= permutations)

    def _prepare(self, shuffles: int) -> Run:
        fit_key = self.study.digest, self.settings.fit_key
        seed_key = *fit_key, self.settings.seed
        if other := _fitted.get(seed_key):
            run = other.with_settings(self.settings)
        elif other := _fitted.get(fit_key):
            run = processes.with_another_seed(other, self.settings, shuffles)
        else:
            run = processes.fit(self.study, self.settings, shuffles)
        _fitted[seed_key] = run
        _fitted.setdefault(fit_key, run)
        return run

    def take_turn(self) -> None:
        """Work for a while, and until there is something to show. Then queue again if more is wanted."""
        end = time.monotonic() + TURN
        try:
            while (wanted := self._still_wanted()) is not None:
                if time.monotonic() > end and self._has(policy().first_shuffles):
                    self._ticket = next(_tickets)
                    _waiting.put((self._ticket, self))
                    return
                if self.run is None:
                    self.run = self._prepare(min(wanted, policy().first_shuffles))
                else:
                    next(self.run.shuffle(wanted, policy().threads if policy().trusts_visitors else 1), None)
        except Exception as error:
            with self._changed:
                self.error, self._is_working = as_input_error(error), False
                self._changed.notify_all()

    def _still_wanted(self) -> int | None:
        """Wake the viewers. Returns the most shuffles that any asks for, or None if there is nothing left to do."""
        with self._changed:
            self._changed.notify_all()
            recent = time.monotonic() - PATIENCE
            wanted = max((shuffles for shuffles, when in self._asked.items() if when > recent), default=None)
            self._is_working = wanted is not None and not self._has(wanted)
            return wanted if self._is_working else None


_waiting: PriorityQueue[tuple[int, Analysis]] = PriorityQueue()
_analyses = Cache(MAX_ANALYSES)
# In a rush, an analysis can leave the recent ones while it is still in the queue.
_in_use: WeakValueDictionary[Hashable, Analysis] = WeakValueDictionary()


def _serve() -> None:
    while True:
        _waiting.get()[1].take_turn()


@cache
def _start_threads() -> None:
    """However many viewers ask, only so many analyses compute at once. An executor's would hold up Ctrl-C."""
    # BLAS threads spin while they wait. On a small machine they would starve the pages, and each other.
    threadpool_limits(max(1, (os.cpu_count() or 1) // 2), user_api="blas")
    for _ in range(policy().threads):
        threading.Thread(target=_serve, daemon=True).start()


def analysis_of(study: Study, settings: Settings) -> Analysis:
    """Keyed on content, so viewers who ask for the same result share one computation."""
    key = study.digest, settings
    return _analyses.get(key, lambda: _in_use.setdefault(key, Analysis(study, settings)), 4 * study.embeddings.nbytes)


def warm_up(progress: Progress) -> None:
    processes.start()
    # The largest come first, so that the others can reuse the memory that they worked in.
    wanted = list(product(MAX_USED, (False, True), (False, True)))
    wanted += [(key, False, False) for key in TITLES if key not in MAX_USED]
    for done, (key, centre, unit_length) in enumerate(wanted):
        progress("Preparing the built-in studies", done, len(wanted))
        analysis = analysis_of(built_in(key), Settings(centre=centre, unit_length=unit_length))
        if result := analysis.result(
            CLASSROOM.default_shuffles, at_least=CLASSROOM.default_shuffles, wait=LONGEST_WAIT
        ):
            result.to_dict()
            result.component(1)
            entity_details.map_points(result, False, style.MAX_POINTS)
    gc.freeze()  # all this stays, so the collector need not walk it between page runs
