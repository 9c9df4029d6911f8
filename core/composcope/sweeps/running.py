"""Running the jobs of a sweep, in this process or on a Dask cluster."""

import pkgutil
import time
from collections.abc import Iterator
from typing import Any

from composcope.encoders import devices
from composcope.errors import InputError, import_extra
from composcope.progress import Progress, silent
from composcope.settings import Settings
from composcope.study import Entities
from composcope.sweeps.plan import Job, Plan, without_vectors
from composcope.sweeps.points import FailedPoint, Point, PointCallback, describe_error, run_job

CONNECT_SECONDS = 15
WORKERLESS_SECONDS = 120  # a cluster that scales on demand starts with no worker
POLL_SECONDS = 0.1


def run_plan(
    plan: Plan,
    settings: Settings,
    permutations: int,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
    keep: PointCallback | None = None,
) -> Iterator[Point | FailedPoint]:
    """Yield each point or failure as soon as it is ready. All points share one seed, and so the same shuffles.

    Vectors do not come back from a cluster, so `keep` is not called there.
    """
    if scheduler is not None:
        yield from _on_cluster(plan, settings, permutations, scheduler, progress)
        return
    for position, job in enumerate(plan.jobs):
        progress("Jobs", position, len(plan.jobs))
        yield from run_job(position, job, plan.entities, settings, permutations, progress, keep)


def _on_cluster(
    plan: Plan, settings: Settings, permutations: int, scheduler: str, progress: Progress
) -> Iterator[Point | FailedPoint]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that `dask scheduler` prints."
        ) from error
    with client:
        _require_package(client, scheduler)
        # Send the entities as a task: scattered data is lost if its worker dies, but a task's result is recomputed.
        entities = client.submit(_identity, without_vectors(plan.entities), pure=False)
        positions = {
            client.submit(
                _run_on_worker, position, job, entities, settings, permutations, devices.asked(), pure=False
            ): position
            for position, job in enumerate(plan.jobs)
        }
        progress("Jobs", 0, len(positions))
        waiting = dict(positions)
        while waiting:
            try:
                future = _next_done(client, list(waiting), scheduler, progress)
            except InputError as error:
                if len(waiting) == len(positions):
                    raise
                yield from (
                    FailedPoint(position, plan.jobs[position].label, str(error)) for position in waiting.values()
                )
                return
            position = waiting.pop(future)
            try:
                finished = future.result()
            except Exception as error:
                finished = [FailedPoint(position, plan.jobs[position].label, describe_error(error))]
            yield from finished
            progress("Jobs", len(positions) - len(waiting), len(positions))


def _require_package(client: Any, scheduler: str) -> None:
    """Check that the scheduler and every worker can import this version of Composcope.

    The scheduler needs it because it unpickles each task. The check uses `pkgutil`, which runs without Composcope.
    """
    for who, run in (("The Dask scheduler", client.run_on_scheduler), ("A worker of the scheduler", client.run)):
        try:
            run(pkgutil.resolve_name, f"{__name__}:WORKERLESS_SECONDS")
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{who} at {scheduler} cannot load this version of Composcope ({describe_error(error)}). "
                "Install it for the scheduler and for every worker, and start them again."
            ) from error
        except OSError:
            pass  # a worker that has just left is no reason to stop


def _next_done(client: Any, futures: list[Any], scheduler: str, progress: Progress) -> Any:
    """Wait for a future to finish. This polls, because Dask's own wait never returns if there is no worker."""
    last_seen = time.monotonic()
    while not (done := [future for future in futures if future.done()]):
        try:
            has_workers = bool(client.nthreads())
        except (OSError, RuntimeError) as error:
            raise InputError(f"The Dask scheduler at {scheduler} stopped answering. Start it again.") from error
        if has_workers:
            last_seen = time.monotonic()
        elif (waited := time.monotonic() - last_seen) < WORKERLESS_SECONDS:
            progress("Waiting for a worker (seconds)", int(waited), WORKERLESS_SECONDS)
        else:
            raise InputError(
                f"The Dask scheduler at {scheduler} has had no worker for {WORKERLESS_SECONDS} seconds. "
                f"Start one with `dask worker {scheduler}`, and run again."
            )
        time.sleep(POLL_SECONDS)
    return done[0]


def _identity(value: Any) -> Any:
    return value


def _run_on_worker(
    position: int, job: Job, entities: Entities, settings: Settings, permutations: int, device: str | None
) -> list[Point | FailedPoint]:
    with devices.running_on(device):
        return list(run_job(position, job, entities, settings, permutations))
