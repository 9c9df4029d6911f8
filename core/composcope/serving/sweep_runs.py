"""Autosave a sweep point by point while it runs, and load it again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from hashlib import sha256

from composcope.errors import InputError
from composcope.progress import Cancelled, Progress
from composcope.serving.autosave import ABOUT, AutosavedWork, SavedItem
from composcope.serving.jobs import as_input_error
from composcope.study import Study
from composcope.sweeps import stored
from composcope.sweeps.points import FailedPoint, Point, run_of, with_tuned_sum_and_variance
from composcope.sweeps.sweep import Sweep

KIND = "sweeps"
OUTLINE, ENTITIES = "sweep.json", "entities.composcope"
SCORES, VECTORS = "point-{}-{}.npz", "point-{}-{}.composcope"  # formatted with the job and the layer


@dataclass(eq=False)
class SweepRun:
    sweep: Sweep
    is_finished: bool = False


class SweepWork(AutosavedWork[SweepRun]):
    """A sweep that saves each point as it arrives. Its result can be shown from the start."""

    def __init__(self, sweep: Sweep) -> None:
        plan, self.run = sweep.plan, SweepRun(sweep)
        name = plan.title if plan.title == plan.entities.name else f"{plan.title} on {plan.entities.name}"
        super().__init__(title=f"{name}, {datetime.now().astimezone():%d %b %H:%M:%S}", result=self.run)
        self.digest = sha256(repr((plan.digest, sweep.settings, sweep.permutations)).encode()).hexdigest()
        # The same vectors with the same settings are one item. A model's weights may change under the same name.
        self.key = (self.key if any(job.encoder for job in plan.jobs) else self.digest)[:16]
        self.item = SavedItem(KIND, self.key)
        self._is_repeat = self.item.has(ABOUT)  # then the stored list of points stays until this one is complete
        self._has_saved = False

    def __call__(self, progress: Progress) -> SweepRun:
        sweep = self.run.sweep
        try:
            sweep.run(progress, keep=self._save_point)
            if sweep.failures and not sweep.points:
                raise InputError(" ".join(f"{each.label} failed. {each.message}" for each in sweep.failures))
        except Cancelled:
            raise
        except Exception as error:
            if sweep.points:
                raise
            reason = as_input_error(error)
            raise InputError(f"The new sweep gave no result, so an earlier one is shown. {reason}") from error
        finally:
            if not sweep.points:
                self.result = None
        self.run.is_finished = True
        if sweep.points:
            self._save(sweep)
        return self.run

    def _save_point(self, point: Point, study: Study) -> None:
        self._save(replace(self.run.sweep, arrived=[*self.run.sweep.arrived, point]), (point, study))

    def _save(self, sweep: Sweep, new: tuple[Point, Study] | None = None) -> None:
        """Write the vectors last: they are the largest file, and so the one that a full disk refuses."""
        item, is_finished = self.item, self.run.is_finished
        if self._has_saved and not item.folder.exists():  # the user deleted it while it ran
            return
        try:
            if not (item.folder / ENTITIES).exists():
                item.write(ENTITIES, partial(stored.write_entities, sweep.plan.entities))
            if new is not None:
                item.write(SCORES.format(new[0].job, new[0].layer), partial(stored.write_point, new[0]))
            if is_finished or not self._is_repeat:
                item.save(self.title, OUTLINE, partial(stored.write_outline, sweep, is_finished=is_finished))
            self._has_saved = True
            if new is not None:
                item.write(VECTORS.format(new[0].job, new[0].layer), partial(stored.write_study, new[1]))
        except InputError as problem:
            self.save_error = problem


def load(item: SavedItem) -> SweepRun:
    """Read a saved sweep, and change nothing on disk. A damaged point becomes a failure, so the others still show."""
    entities = item.read(ENTITIES, stored.read_entities)
    sweep, points, is_finished = item.read(OUTLINE, partial(stored.read_outline, entities=entities))

    def recall(point: Point) -> Study | None:
        name = VECTORS.format(point.job, point.layer)
        return item.read(name, stored.read_study) if (item.folder / name).exists() else None

    def migrated(point: Point) -> Point:
        """Compute what format 1 lacks from the point's vectors. If they are gone, leave the point as it is."""
        with suppress(InputError):
            if "tuned" not in point.predictors and (study := recall(point)) is not None:
                return with_tuned_sum_and_variance(point, run_of(entities, study.embeddings, sweep.settings))
        return point

    for job, layer, label in points:
        try:
            sweep.arrived.append(migrated(item.read(SCORES.format(job, layer), stored.read_point)))
        except InputError as problem:
            sweep.arrived.append(FailedPoint(job, label, str(problem)))
    return SweepRun(replace(sweep, recall=recall), is_finished=is_finished)
