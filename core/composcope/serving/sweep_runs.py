"""Sweeps that run in a thread, and the owner's, which go on the shelf point by point."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

from composcope.errors import InputError
from composcope.progress import Progress
from composcope.serving.autosave import SavedItem, items
from composcope.serving.tasks import Task
from composcope.study import Study
from composcope.sweeps import stored
from composcope.sweeps.points import FailedPoint, Point, run_of, with_tuned_sum
from composcope.sweeps.sweep import Sweep

KIND = "sweeps"
OUTLINE, ENTITIES = "sweep.json", "entities.composcope"
SCORES, VECTORS = "point-{}-{}.npz", "point-{}-{}.composcope"  # by job and layer


@dataclass(eq=False)
class SweepRun:
    sweep: Sweep
    task: Task[object] | None = None  # none if it was read from the shelf
    is_finished: bool = False

    @property
    def is_running(self) -> bool:
        return self.task is not None and self.task.is_running


@dataclass(eq=False)
class Autosaved(SweepRun):
    item: SavedItem = field(kw_only=True)
    title: str = field(kw_only=True)
    content: str = field(kw_only=True)  # a hash of all that was asked for
    is_repeat: bool = field(kw_only=True)  # then the stored list of points stays until this one is whole
    unsaved: InputError | None = None  # why some of it is not on the shelf
    _is_listed: bool = False

    def work(self, progress: Progress) -> Sweep:
        self.sweep.run(progress, keep=self._keep)
        self.is_finished = True
        if self.sweep.points:
            self._save(self.sweep)
        return self.sweep

    def _keep(self, point: Point, study: Study) -> None:
        self._save(replace(self.sweep, arrived=[*self.sweep.arrived, point]), (point, study))

    def _save(self, sweep: Sweep, new: tuple[Point, Study] | None = None) -> None:
        """The vectors go last, since they are what a full disk refuses."""
        item = self.item
        if self._is_listed and not item.folder.exists():  # deleted while it ran
            return
        try:
            if not (item.folder / ENTITIES).exists():
                item.write(ENTITIES, partial(stored.write_entities, sweep.plan.entities))
            if new is not None:
                item.write(SCORES.format(new[0].job, new[0].layer), partial(stored.write_point, new[0]))
            if self.is_finished or not self.is_repeat:
                item.keep(self.title, OUTLINE, partial(stored.write_outline, sweep, is_finished=self.is_finished))
            self._is_listed = True
            if new is not None:
                item.write(VECTORS.format(new[0].job, new[0].layer), partial(stored.write_study, new[1]))
        except InputError as problem:
            self.unsaved = problem


_started: WeakValueDictionary[Path, Autosaved] = WeakValueDictionary()  # each is held by its thread while it runs


def start(sweep: Sweep) -> Autosaved:
    """The same vectors under the same settings are one item. The weights behind a model's name may change."""
    plan = sweep.plan
    content = sha256(repr((plan.digest, sweep.settings, sweep.permutations)).encode()).hexdigest()
    if earlier := next((run for run in under_way() if run.content == content), None):  # as on a double click
        return earlier
    item = SavedItem(KIND, (uuid.uuid4().hex if any(job.encoder for job in plan.jobs) else content)[:16])
    name = plan.title if plan.title == plan.entities.name else f"{plan.title} on {plan.entities.name}"
    title = f"{name}, {datetime.now().astimezone():%d %b %H:%M:%S}"
    run = _started[item.folder] = Autosaved(
        sweep, item=item, title=title, content=content, is_repeat=item.key in titles()
    )
    run.task = Task(run.work)
    return run


def under_way() -> list[Autosaved]:
    """A reloaded page finds them here."""
    return [run for folder, run in list(_started.items()) if folder == run.item.folder and run.is_running]


def titles() -> dict[str, str]:
    """By key, oldest first."""
    return {item.key: item.title for item in items(KIND)}


def changed(key: str) -> datetime:
    return SavedItem(KIND, key).changed


def load(key: str) -> SweepRun:
    """A damaged point becomes a failure, and the others are shown. Nothing on the shelf is changed."""
    item = SavedItem(KIND, key)
    entities = item.read(ENTITIES, stored.read_entities)
    sweep, points, is_finished = item.read(OUTLINE, partial(stored.read_outline, entities=entities))

    def recall(point: Point) -> Study | None:
        name = VECTORS.format(point.job, point.layer)
        return item.read(name, stored.read_study) if (item.folder / name).exists() else None

    def migrated(point: Point) -> Point:
        """Only format 1 needs its vectors now. Without them, it keeps the scores that it has."""
        with suppress(InputError):
            if "tuned" not in point.predictors and (study := recall(point)) is not None:
                return with_tuned_sum(point, run_of(entities, study.embeddings, sweep.settings))
        return point

    for job, layer, label in points:
        try:
            sweep.arrived.append(migrated(item.read(SCORES.format(job, layer), stored.read_point)))
        except InputError as problem:
            sweep.arrived.append(FailedPoint(job, label, str(problem)))
    return SweepRun(replace(sweep, recall=recall), is_finished=is_finished)
