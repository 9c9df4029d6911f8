"""Run analyses in background threads. Viewers who ask for the same result share one computation."""

import gc
import importlib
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
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.evaluation import entity_details
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Run
from composcope.export import outputs
from composcope.features import MODELS
from composcope.figures import style
from composcope.naming import stored_namer
from composcope.progress import Progress
from composcope.sections.explanations import with_names
from composcope.serving import processes
from composcope.serving.jobs import Job, as_input_error
from composcope.serving.policy import CLASSROOM, policy
from composcope.settings import Settings
from composcope.study import Study

IDLE_SECONDS = 3.0  # for which the work continues after a viewer last asked for it
TURN_SECONDS = 1.0  # a small study finishes within one turn, and a large one cannot keep others waiting
MAX_ANALYSES = 40
MAX_WARM_UP_WAIT = 120  # seconds
POPULAR_STUDIES = ("requests", "known")  # these are also fitted centred and at unit length, and stay in memory

# The runs that are still in use, by fit and by fit and seed, so that a new run can share their work.
_fitted: WeakValueDictionary[Hashable, Run] = WeakValueDictionary()
_tickets = count()


class Analysis:
    """A `Run` that is fitted in the background, and draws shuffles for as long as a viewer asks for more."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.run: Run | None = None
        self.error: InputError | None = None
        self._requested_at: dict[int, float] = {}  # when each number of shuffles was last asked for
        self._changed = threading.Condition()
        self._is_working = False
        # The place in the queue. A viewer who asks again too late for their turn keeps it, and so comes first.
        self._ticket = next(_tickets)
        self._results = Cache(3)

    def result(self, permutations: int, *, at_least: int = 0, wait: float = 0) -> Evaluation | None:
        """Return the result so far, after up to `wait` seconds for `at_least` shuffles. Return None until the fit."""
        with self._changed:
            self._requested_at[permutations] = time.monotonic() + wait
            if not self._is_working and not self._has(permutations):
                self._is_working = True
                _start_threads()
                _waiting.put((self._ticket, self))
            self._changed.wait_for(lambda: self._has(min(at_least, permutations)), wait)
            self._requested_at[permutations] = time.monotonic()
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
        """Withdraw a request. The work stops after the current batch, unless another viewer asks again."""
        with self._changed:
            self._requested_at.pop(permutations, None)

    def _has(self, permutations: int) -> bool:
        return self.error is not None or (self.run is not None and self.run.shuffles >= permutations)

    def _prepare(self, shuffles: int) -> Run:
        """Make the run, reusing the fit of any run of the same study that is still in memory."""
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
        """Work for one turn, or longer if there is nothing to show yet. Then queue again if more is wanted."""
        end = time.monotonic() + TURN_SECONDS
        try:
            while (target := self._target()) is not None:
                if time.monotonic() > end and self._has(policy().first_shuffles):
                    self._ticket = next(_tickets)
                    _waiting.put((self._ticket, self))
                    return
                if self.run is None:
                    self.run = self._prepare(min(target, policy().first_shuffles))
                else:
                    next(self.run.shuffle(target, policy().threads if policy().trusts_visitors else 1), None)
        except Exception as error:
            with self._changed:
                self.error, self._is_working = as_input_error(error), False
                self._changed.notify_all()

    def _target(self) -> int | None:
        """Wake the waiting viewers. Return the most shuffles that any asks for, or None if the work is done."""
        with self._changed:
            self._changed.notify_all()
            recent = time.monotonic() - IDLE_SECONDS
            target = max((shuffles for shuffles, when in self._requested_at.items() if when > recent), default=None)
            self._is_working = target is not None and not self._has(target)
            return target if self._is_working else None


_waiting: PriorityQueue[tuple[int, Analysis]] = PriorityQueue()
_analyses = Cache(MAX_ANALYSES)
# On a busy server, an analysis can be evicted from the cache while the queue or a viewer still holds it.
_in_use: WeakValueDictionary[Hashable, Analysis] = WeakValueDictionary()


def _serve() -> None:
    while True:
        _waiting.get()[1].take_turn()


@cache
def _start_threads() -> None:
    """Start a fixed number of workers. They are daemon threads, since those of an executor would delay Ctrl-C."""
    # BLAS threads spin while they wait. On a small machine they would starve the pages, and each other.
    threadpool_limits(max(1, (os.cpu_count() or 1) // 2), user_api="blas")
    for _ in range(policy().threads):
        threading.Thread(target=_serve, daemon=True).start()


def analysis_of(study: Study, settings: Settings) -> Analysis:
    """Return the shared analysis for a study's content and these settings."""
    key = study.digest, settings
    return _analyses.get(key, lambda: _in_use.setdefault(key, Analysis(study, settings)), 4 * study.embeddings.nbytes)


@cache
def load_default_model() -> None:
    """Start to load the default model, which takes seconds, while the user is still typing. Nothing is downloaded."""

    def load(progress: Progress) -> None:
        if CLASSROOM.can_encode():  # only if it is on this computer already
            encode(DEFAULT_MODEL, ["a"], cache=False)
        elif not MODELS.is_off:
            importlib.import_module("sentence_transformers")

    Job(load)


def warm_up(progress: Progress) -> None:
    """Analyse the built-in studies before a class arrives."""
    processes.start()
    # The largest come first, so that the others can reuse the memory that they worked in.
    variants = list(product(POPULAR_STUDIES, (False, True), (False, True)))
    variants += [(key, False, False) for key in TITLES if key not in POPULAR_STUDIES]
    for done, (key, centre, unit_length) in enumerate(variants):
        progress("Preparing the built-in studies", done, len(variants))
        analysis = analysis_of(built_in(key), Settings(centre=centre, unit_length=unit_length))
        if result := analysis.result(
            CLASSROOM.default_shuffles, at_least=CLASSROOM.default_shuffles, wait=MAX_WARM_UP_WAIT
        ):
            outputs.to_dict(result)
            result.component(1)
            with_names(result.diagnosis.entities, stored_namer(result.study))
            entity_details.map_points(result, False, style.MAX_POINTS)
    gc.freeze()  # these objects are never freed, so the collector need not scan them between page runs
