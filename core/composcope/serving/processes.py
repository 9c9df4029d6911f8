"""Fit a classroom's analyses in worker processes. Threads would compete with the pages for the interpreter lock."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.synchronize import Barrier
from typing import TypeVar

from threadpoolctl import threadpool_limits

from composcope.cache import Cache
from composcope.evaluation import entity_details
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Nulls, Run
from composcope.figures.style import MAX_POINTS
from composcope.serving.policy import CLASSROOM
from composcope.settings import Settings
from composcope.study import Study

T = TypeVar("T")

COUNT = CLASSROOM.threads

_pool: ProcessPoolExecutor | None = None
_last_fit = Cache(1)  # used only inside a worker process


def start() -> None:
    """Start the workers. Call this before Streamlit starts, or each would run a page as its main script."""
    global _pool
    context = multiprocessing.get_context("spawn")
    _pool = ProcessPoolExecutor(COUNT, context, _set_up, (context.Barrier(COUNT),))
    for _ in range(COUNT):
        _pool.submit(os.getpid)  # none is idle before the barrier, so each of these spawns a process


def fit(study: Study, settings: Settings, shuffles: int) -> Run:
    """Fit a run. A worker process also draws the shuffles and precomputes what the pages need; a thread does not."""
    if (run := _in_a_process(_fit_and_precompute, study, settings, shuffles)) is None:
        return Run(study, settings)
    run.study = study
    return run


def with_another_seed(other: Run, settings: Settings, shuffles: int) -> Run:
    """Like `fit`, but share the fit of `other`, so that thirty seeds do not take thirty times the memory."""
    run = other.with_settings(settings)
    if shuffles and (drawn := _in_a_process(_draw_shuffles, other.study, settings, shuffles)):
        run.nulls = drawn
    return run


def _in_a_process(
    work: Callable[[Study, Settings, int], T], study: Study, settings: Settings, shuffles: int
) -> T | None:
    """Return the result of `work` from a worker process, or None if there are no workers."""
    global _pool
    if (pool := _pool) is not None:
        try:
            return pool.submit(work, study, settings, shuffles).result()
        except BrokenExecutor:  # such as one that the system ended for lack of memory
            logging.getLogger(__name__).warning("A fitting process ended. Fits go on, more slowly, without them.")
            _pool = None
    return None


def _draw_shuffles(study: Study, settings: Settings, shuffles: int) -> Nulls:
    run = _last_fit.get((study.digest, settings.fit_key), lambda: Run(study, settings)).with_settings(settings)
    Evaluation(run, 0).extend(shuffles)
    return run.nulls


def _fit_and_precompute(study: Study, settings: Settings, shuffles: int) -> Run:
    gc.collect(1)  # frees the previous run; a full collection would add a tenth to the time
    run = Run(study, settings)
    if shuffles:
        _ = Evaluation(run, 0).extend(shuffles).verdict
    elif run.is_testable:  # the Failures page asks for no shuffles, but it needs the map's points
        entity_details.map_points(Evaluation(run, 0), False, MAX_POINTS)
    del run.study  # the server has the study, and would have to validate a copy again
    return run


def _set_up(all_started: Barrier) -> None:
    threadpool_limits(1)
    if hasattr(os, "nice"):
        os.nice(4)  # pages come first, but other programs must not starve the fits
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the server ends these
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    gc.freeze()
    all_started.wait()


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
