"""One set of attributes over layers, checkpoints, models or files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure

from composcope.api.analysing import kept_columns
from composcope.api.loading import whole_study
from composcope.encoders.devices import running_on
from composcope.errors import InputError, within_memory
from composcope.evaluation.scores import plain_numbers, score_name
from composcope.export.display import Displayed
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location, read_entities
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.columns.texts import with_texts
from composcope.readers.files.source import Source
from composcope.readers.objects import annotated_table_of
from composcope.study import Entities, Study
from composcope.study.filters import Filter, Names, Where, as_list
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.sweeps import figures, summary
from composcope.sweeps.plan import Job, Plan, file_jobs, model_jobs, preset_jobs
from composcope.sweeps.sweep import KEYS, SUMS, Sweep

PRINTED = ("tuned_r2", "cosine", "hits", "l2", "ridge_r2", "rho1")


class SweepResult(Displayed):
    """What `sweep` found. A point is one embedding, known by its label or its number from 1."""

    def __init__(self, finished: Sweep, pair: list[str]) -> None:
        self._sweep, self._warnings = finished, finished.warnings
        try:
            self._pair = [finished.point(name) for name in pair] or (
                finished.points if len(finished.points) == 2 else []
            )
        except InputError as problem:  # hours of results must not be lost to a typing error
            self._pair, self._warnings = [], [*finished.warnings, str(problem)]

    @property
    def warnings(self) -> list[str]:
        return self._warnings

    def scores(self, key: str = "tuned_r2") -> pd.DataFrame:
        """One row for each point: the value, its interval, and any shuffles, with p corrected over the sweep.

        Where there are texts, "tuned_r2" has `over_words`: the value minus that of random word vectors.
        """
        if key not in KEYS:
            raise InputError(f"There is no score '{key}'. Choose from {', '.join(KEYS)}.")
        return self._sweep.scores(key)

    def compare(self, first: str | int, second: str | int) -> pd.DataFrame:
        """First minus second, with paired 95% intervals."""
        return self._sweep.difference(self._sweep.point(str(first)), self._sweep.point(str(second)))

    def study(self, point: str | int) -> Study:
        """One point, for `analyze`."""
        return self._sweep.study_of(self._sweep.point(str(point)))

    def figures(self) -> dict[str, Figure]:
        """Each score across the points, as a Plotly figure."""
        return {key: figures.curve(self._sweep, key).checked() for key in KEYS}

    def to_dict(self) -> dict[str, Any]:
        content = self._sweep.to_dict()
        if self._pair:
            labels = {"first": self._pair[0].label, "second": self._pair[1].label}
            content["comparison"] = plain_numbers(labels | self._sweep.difference(*self._pair).to_dict("index"))
        return content

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        finished = self._sweep
        tables = {}
        for key in PRINTED:
            note = "" if key in SUMS or not finished.permutations else f" ({summary.about_table(key)})"
            tables[score_name(key, finished.settings.k) + note] = summary.score_table(finished, key)
        if self._pair:
            tables[summary.paired_answer(finished, *self._pair)] = summary.difference_table(finished, *self._pair)
        return summary.opening(finished), tables


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C, with the points that had finished."""

    def __init__(self, result: SweepResult) -> None:
        super().__init__("The finished points are in this exception's `result`.")
        self.result = result


@within_memory()
def sweep(
    attributes: Location | pd.DataFrame | Study,
    embeddings: Location | Sequence[Location] | Mapping[str, Any] = (),
    *,
    models: Sequence[str] | str = (),
    layers: bool = False,
    preset: str | None = None,
    compare: Names = None,
    scheduler: str | None = None,
    use: Sequence[str] | str | None = None,
    id: str | None = None,
    text: str | None = None,
    target: str | None = None,
    where: Where = None,
    roles: Mapping[str, Role] | None = None,
    encoding: str | None = None,
    permutations: int = DEFAULT_PERMUTATIONS,
    device: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> SweepResult:
    """Run one set of attributes over many embeddings of the same entities, with the same shuffles.

    Args:
        attributes: a table, with texts if there are models; or a Study, a saved study or a built-in one's name.
        embeddings: files, in which each layer is a point; or arrays by label, in the attributes' order.
        models: as docs/encoders.md names them.
        layers: take every layer of each model.
        preset: a named list of models, such as "minilm-layers".
        compare: two points to set against each other in the summary and in `to_dict`.
        scheduler: the address of a Dask cluster to run on.
        use, id, text, target, where, roles, encoding: as for `read_study`.
        device: where models run, such as "cpu". By default a GPU, if there is one.
        progress: called with the task, the steps done and the steps in all.
        permutations, settings: as for `analyze`, such as seed, k or blocks.
    """
    run_settings, pair = Settings().changed(settings), as_list(compare)
    if len(pair) not in (0, 2):
        raise InputError(f"compare is '{compare}'. Name two points, such as 1,2.")
    extra_columns = kept_columns(run_settings.blocks, where)
    options = ReadOptions(
        use=use, id=id, text=text, target=target, where=where, roles=roles or {}, keep=extra_columns, encoding=encoding
    )
    entities = entities_of(attributes, options)
    jobs = preset_jobs(preset) if preset else []
    jobs += model_jobs([models] if isinstance(models, str) else list(models), all_layers=layers)
    if isinstance(embeddings, Mapping):
        jobs += [Job(str(label), vectors=Study.of(entities, each).embeddings) for label, each in embeddings.items()]
    else:
        paths = [embeddings] if isinstance(embeddings, str | os.PathLike) else embeddings
        jobs += file_jobs(entities, [Source.at(path, encoding) for path in paths])
    if not jobs:
        raise InputError("There is nothing to compare. Give files of embeddings, a model or a preset.")
    plan = Plan("Sweep", entities, tuple(jobs)).for_entities(Filter().changed(entities, where).narrow(entities))
    if scheduler is None:
        with running_on(device):
            plan = plan.without_cut_words(progress)
    run = Sweep(plan, run_settings, whole_number("permutations", permutations, 0))
    try:
        with running_on(device):
            run.run(progress, scheduler=scheduler)
    except KeyboardInterrupt:
        if not run.points:
            raise
        run.is_interrupted = True
        raise SweepInterrupted(SweepResult(run, pair)) from None
    if not run.points:
        raise InputError(" ".join(["Every job failed.", *run.warnings]))
    return SweepResult(run, pair)


def entities_of(attributes: Any, options: ReadOptions) -> Entities:
    if isinstance(attributes, str | os.PathLike) and (workspace := whole_study(attributes)) is not None:
        return workspace.filter.apply(workspace.study)
    if isinstance(attributes, Study):
        return attributes
    return read_entities(with_texts(annotated_table_of(attributes, options), options), options)
