"""Run independent jobs on several threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

MAX_THREADS = 4

_blas_lock = threading.Lock()  # BLAS's thread limit is process-wide, so only one caller may set it at a time


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def run_parallel(jobs: Sequence[Callable[[], T]], threads: int | None = None) -> list[T]:
    """Run the jobs and return their results in order. By default, use as many threads as BLAS is allowed."""
    threads = threads or min((each.num_threads for each in _blas().lib_controllers), default=1)
    if min(threads, len(jobs)) < 2 or not _blas_lock.acquire(blocking=False):
        return [job() for job in jobs]
    pool = ThreadPoolExecutor(min(threads, MAX_THREADS))
    try:
        with _blas().limit(limits=max(1, threads // MAX_THREADS)):
            return list(pool.map(lambda job: job(), jobs))
    finally:
        pool.shutdown(cancel_futures=True)
        _blas_lock.release()
