"""Running one job of a sweep. Each embedding becomes a point, which holds its scores but not its vectors."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, column_means, divide, sum_of_squares
from composcope.analysis.scoring import RowMetrics, interval
from composcope.errors import InputError
from composcope.evaluation.baselines import Baselines
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Score
from composcope.evaluation.variance import variance_table
from composcope.progress import Cancelled, Progress, silent
from composcope.settings import Settings
from composcope.study import Entities, Study
from composcope.sweeps.plan import Job


@dataclass(frozen=True, eq=False)
class Point:
    job: int  # the job's position in the plan
    layer: int
    label: str
    series: str
    dimensions: int
    fingerprint: str
    scores: dict[str, Score]  # the additive scores, and "rho1" for the first correlation
    stepwise: Array  # the statistic behind rho1's p-value: real, then shuffled
    held_out: float
    predictors: dict[str, RowMetrics]  # "tuned" is missing from a point of format 1 whose vectors are gone
    intervals: dict[str, tuple[float, float]]
    entity_errors: dict[str, Array]  # by predictor: squared error over the entities' variance, so that scales compare
    variance: pd.DataFrame  # the table of `variance_table`; empty if the point has no tuned sum
    warnings: list[str]


@dataclass(frozen=True)
class FailedPoint:
    job: int
    label: str
    message: str


PointCallback = Callable[[Point, Study], None]  # receives each point with its vectors, before they are freed


def run_job(
    position: int,
    job: Job,
    entities: Entities,
    settings: Settings,
    permutations: int,
    progress: Progress = silent,
    keep: PointCallback | None = None,
) -> Iterator[Point | FailedPoint]:
    """Score each layer of a job. An error is yielded as a FailedPoint, so that other jobs and layers still run."""
    try:
        layers, notes = job.embeddings(
            entities, lambda task, done, total: progress(f"{job.label}: {task}", done, total)
        )
    except Cancelled:
        raise
    except Exception as error:
        yield FailedPoint(position, job.label, describe_error(error))
        return
    for layer, vectors in enumerate(layers):
        label, series = (f"{job.label} layer {layer}", job.label) if len(layers) > 1 else (job.label, job.series)
        try:
            run = run_of(entities, vectors, settings)
            for done in run.shuffle(permutations):
                progress(f"{label}: shuffling", done, permutations)
            point = _point(run, Evaluation(run, permutations), position, layer, label, series)
        except InputError as error:
            yield FailedPoint(position, label, str(error))
        else:
            point = replace(point, warnings=[*notes, *point.warnings])
            if keep is not None:
                keep(point, job.study(entities, label, layers, layer, notes))
            yield point


def run_of(entities: Entities, vectors: Array, settings: Settings) -> Run:
    return Run(Study.of(entities, vectors), replace(settings, residuals_of="tuned"))


def with_tuned_sum_and_variance(point: Point, run: Run) -> Point:
    """Add the tuned sum's scores, each entity's error under it, and the variance table. They need no shuffles."""
    tuned, vectors = Baselines(run).predictor("tuned"), run.embeddings
    variance = sum_of_squares(vectors, column_means(vectors)) / len(vectors)
    errors = divide(run.residuals.squared_error, np.array(variance)).astype(np.float32)
    return replace(
        point,
        predictors=point.predictors | {"tuned": tuned},
        intervals=point.intervals | {"tuned_r2": interval(tuned.resampled(run.settings.seed)["r2"])},
        entity_errors=point.entity_errors | {"tuned": errors},
        variance=variance_table(run),
    )


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {str(error)[:300]}"


def _point(run: Run, result: Evaluation, position: int, layer: int, label: str, series: str) -> Point:
    baselines, linearity, vectors = result.comparison, result.linearity, run.embeddings
    null = linearity.null[:, 0]
    p = float(linearity.p_values[0])
    resampled = baselines.predictor("additive").resampled(run.settings.seed)
    intervals = {key: interval(values) for key, values in resampled.items()}
    point = Point(
        job=position,
        layer=layer,
        label=label,
        series=series,
        dimensions=vectors.shape[1],
        fingerprint=hashlib.sha256(run.study.embeddings.data).hexdigest(),
        scores=result.additivity | {"rho1": Score("rho1", float(linearity.correlations[0]), null, null, p, p)},
        stepwise=np.append(run.cca_shuffles.observed[0], run.nulls["stepwise"][:, 0] if run.shuffles else []),
        held_out=float(linearity.held_out[0]),
        predictors={name: baselines.predictor(name) for name in ("additive", "ridge")},
        intervals=intervals | {"ridge_r2": baselines.interval("ridge", "r2")},
        entity_errors={},
        variance=pd.DataFrame(),
        warnings=[*run.warnings, *result.shuffle_warnings],
    )
    return with_tuned_sum_and_variance(point, run)
