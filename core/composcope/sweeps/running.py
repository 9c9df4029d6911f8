"""The same jobs, here or on a Dask cluster."""

from collections.abc import Iterator
from typing import Any

from composcope.errors import InputError, import_extra
from composcope.progress import Progress, silent
from composcope.study import Entities
from composcope.study.settings import Settings
from composcope.sweeps.jobs import Job, Plan, without_vectors
from composcope.sweeps.points import Failure, Keeper, Point, describe, run_job

CONNECT_SECONDS = 15


def outcomes(
    plan: Plan,
    settings: Settings,
    permutations: int,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
    keep: Keeper | None = None,
) -> Iterator[Point | Failure]:
    """Each point or failure as soon as it is known. One seed gives every point the same shuffles.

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
) -> Iterator[Point | Failure]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that `dask scheduler` prints."
        ) from error
    with client:
        # Data that is scattered dies with its worker. The result of a task is computed again.
        entities = client.submit(_unchanged, without_vectors(plan.entities), pure=False)
        positions = {
            client.submit(_whole_job, position, job, entities, settings, permutations, pure=False): position
            for position, job in enumerate(plan.jobs)
        }
        progress("Jobs", 0, len(positions))
        for done, future in enumerate(distributed.as_completed(positions, loop=client.loop), start=1):
            try:
                finished = future.result()
            except Exception as error:
                finished = [Failure(positions[future], plan.jobs[positions[future]].label, describe(error))]
            yield from finished
            progress("Jobs", done, len(positions))


def _unchanged(value: Any) -> Any:
    return value


def _whole_job(
    position: int, job: Job, entities: Entities, settings: Settings, permutations: int
) -> list[Point | Failure]:
    return list(run_job(position, job, entities, settings, permutations))
