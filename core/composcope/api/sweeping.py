"""Compare many embeddings of the same entities: layers, checkpoints, models or files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure

from composcope.api.analysing import in_study_order, kept_columns
from composcope.api.loading import whole_study
from composcope.display import Details, Displayed
from composcope.encoders.devices import running_on
from composcope.errors import InputError, within_memory
from composcope.evaluation.scores import plain_numbers, score_name
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location, read_entities
from composcope.readers.columns.images import with_images, without_texts
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.columns.texts import with_texts
from composcope.readers.files.source import Source
from composcope.readers.objects import annotated_table_of
from composcope.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.study import Entities, Study
from composcope.study.filters import Filter, Names, Where, as_list
from composcope.sweeps import figures, summary
from composcope.sweeps.plan import Job, Plan, file_jobs, model_jobs, preset_jobs, untrained_jobs
from composcope.sweeps.sweep import KEYS, SUMS, Sweep

PRINTED = ("tuned_r2", "cosine", "hits", "l2", "ridge_r2", "rho1")
PRINTED_DISAGREEMENTS = 5


class SweepResult(Displayed):
    """The scores that `sweep` measured. Each embedding is a point, known by its label or by its number from 1.

    Printing it gives the ranking, and the comparison of two points if there is one.

    Attributes:
        warnings: A list of sentences on anything that failed or that calls for caution.

    Methods:
        scores(key="tuned_r2"): Return a DataFrame of one score, with a row for each point.
        table(): Return a DataFrame of every score, with a row for each point.
        compare(first, second): Return a DataFrame of the differences between two points, with 95% intervals.
        disagreements(a, b): Return a DataFrame of the entities, starting where two points disagree most.
        details(): Return a view that prints every table.
        study(point): Return one point as a `Study`, for `analyze`.
        figures(): Return a Plotly figure for each score, and one of the shares of the variance.
        to_dict(): Return what the command prints as JSON.

    Example:
        >>> import numpy as np
        >>> import composcope
        >>> study = composcope.load("known", permutations=0).study
        >>> noise = np.random.default_rng(0).normal(size=study.embeddings.shape)
        >>> swept = composcope.sweep(study, {"real": study.embeddings, "noise": noise}, permutations=0)
        >>> print(swept.compare("real", "noise").loc["tuned_r2", "low"] > 0)
        True
        >>> np.array_equal(swept.study("noise").embeddings, noise)
        True
    """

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
        """Return a row for each point, with the score, its interval and, if it has shuffles, its corrected p-value.

        The p-value is corrected over all the points. If there are texts, "tuned_r2" also has `over_words`, which is the
        score minus that of random word vectors. The other keys are "ridge_r2", "r2", "cosine", "hits", "l2",
        "fit_residual" and "rho1".
        """
        if key not in KEYS:
            raise InputError(f"There is no score '{key}'. Choose from {', '.join(KEYS)}.")
        return self._sweep.scores(key)

    def table(self) -> pd.DataFrame:
        """Return what `sweep --out` writes: a row for each point, with its label and a column for each score."""
        return self._sweep.table()

    def compare(self, first: str | int, second: str | int) -> pd.DataFrame:
        """Return the first point's scores minus the second's, with paired 95% intervals."""
        return self._sweep.difference(self._sweep.point(str(first)), self._sweep.point(str(second)))

    def disagreements(self, a: str | int, b: str | int) -> pd.DataFrame:
        """Return a row for each entity, starting with those that the sum misses in one point and not in the other.

        `first_error` and `second_error` are the entity's squared errors in `a` and `b`, as shares of their variance.
        `first_relative` and `second_relative` divide those by each point's typical error. The entity `stands_out_in`
        one of the points, by the factor `ratio`.
        """
        return self._sweep.disagreements(self._sweep.point(str(a)), self._sweep.point(str(b)))

    def details(self) -> Displayed:
        """Return a view of this result that prints every table, where the result itself prints the ranking."""
        return Details(self, self._full_summary)

    def study(self, point: str | int) -> Study:
        """Return one point as a `Study`, for `analyze`."""
        return self._sweep.study_of(self._sweep.point(str(point)))

    def figures(self) -> dict[str, Figure]:
        """Return a Plotly figure for each key of `scores`, and "variance" for each column's share at each point."""
        charts = {key: figures.curve(self._sweep, key) for key in KEYS} | {"variance": figures.variance(self._sweep)}
        return {key: chart.checked() for key, chart in charts.items() if chart is not None}

    def to_dict(self) -> dict[str, Any]:
        """Return what the `sweep` command prints as JSON."""
        content = self._sweep.to_dict()
        if self._pair:
            labels = {"first": self._pair[0].label, "second": self._pair[1].label}
            differences = self._sweep.difference(*self._pair).to_dict("index")
            worst = {"disagreements": self._worst_disagreements().to_dict("records")}
            content["comparison"] = plain_numbers(labels | differences | worst)
        return content

    def _worst_disagreements(self) -> pd.DataFrame:
        return summary.worst_disagreements(self._sweep.disagreements(*self._pair), PRINTED_DISAGREEMENTS)

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        finished = self._sweep
        tables = {f"Best first. {summary.about_ranking(finished)}": summary.ranking_table(finished)}
        if self._pair:
            tables[summary.paired_answer(finished, *self._pair)] = summary.difference_table(finished, *self._pair)
            if len(worst := self._worst_disagreements()):
                tables[f"Where they disagree most. {summary.ABOUT_ERRORS}"] = summary.disagreement_table(worst)
        return summary.opening(finished), tables

    def _full_summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        finished, (headline, tables) = self._sweep, self._summary()
        if len(shares := summary.shares_table(finished)):
            tables[f"Shares of the variance between combinations. {summary.about_shares(finished)}".strip()] = shares
        for key in PRINTED:
            note = "" if key in SUMS or not finished.permutations else f" ({summary.about_table(key)})"
            tables[score_name(key, finished.settings.k) + note] = summary.score_table(finished, key)
        return headline, tables


class SweepInterrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. Its `result` holds the points that had finished."""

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
    untrained: bool = False,
    compare: Names = None,
    scheduler: str | None = None,
    use: Sequence[str] | str | None = None,
    id: str | None = None,
    text: str | None = None,
    target: str | None = None,
    images: str | None = None,
    where: Where = None,
    roles: Mapping[str, Role] | None = None,
    encoding: str | None = None,
    permutations: int = DEFAULT_PERMUTATIONS,
    device: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> SweepResult:
    """Test one set of attributes on many embeddings of the same entities, with the same shuffles for all.

    Args:
        attributes: A table, as a path or a DataFrame, which needs texts if there are `models`. Or a `Study`, the
            path of a saved study, or the name of a built-in one.
        embeddings: One file or several, in which each layer is compared. Or a dict from labels to arrays whose
            rows are in the order of the attributes, or to DataFrames that are indexed by id.
        models: Models to encode the texts with, named as in docs/encoders.md.
        layers: Compare every layer of each model, and not only the last.
        preset: The name of a ready-made list of models, such as "minilm-layers".
        untrained: Add each transformer again with random weights, as a control.
        compare: Two embeddings, by label or number, whose difference the summary and `to_dict` give.
        scheduler: The address of a Dask cluster to run on.
        use: The table's attribute columns, as a list or with commas. By default, every column that looks like one.
        id: The table's column of ids. By default it is guessed.
        text: The table's column of texts. By default it is guessed.
        target: The table's column of words, each of which is encoded inside its text.
        images: The table's column of image files, which the models then encode.
        where: Keep the rows with these values in one column: {"upos": ["VERB", "AUX"]} or "upos=VERB,AUX".
        roles: How to read particular columns, such as {"age": "bins"}.
        encoding: The encoding of any text file that is not UTF-8.
        permutations: How many shuffles to draw for each embedding.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        progress: A function that is called with the task's name, the steps done and the steps in all.
        **settings: Settings of `analyze`, such as `seed`, `k`, `blocks` or `centre`.

    Returns:
        A `SweepResult`, with the scores of each embedding.

    Raises:
        InputError: The data or a setting cannot be used. The message says where, and what to do.
        KeyboardInterrupt: On Ctrl-C. If any embeddings had finished, the exception's `result` holds their scores.

    Example:
        >>> import numpy as np
        >>> import composcope
        >>> study = composcope.load("known", permutations=0).study
        >>> noisy = study.embeddings + np.random.default_rng(0).normal(size=study.embeddings.shape)
        >>> swept = composcope.sweep(study, {"clean": study.embeddings, "noisy": noisy}, permutations=19)
        >>> swept.scores().set_index("label")["value"].idxmax()
        'clean'
    """
    run_settings, pair = Settings().changed(settings), as_list(compare)
    if len(pair) not in (0, 2):
        raise InputError(f"compare is '{compare}'. Name two points, such as 1,2.")
    extra_columns = kept_columns(run_settings.blocks, where)
    options = ReadOptions(
        use=use,
        id=id,
        text=text,
        target=target,
        images=images,
        where=where,
        roles=roles or {},
        keep=extra_columns,
        encoding=encoding,
    )
    entities = entities_of(attributes, options, progress)
    jobs = preset_jobs(preset) if preset else []
    jobs += model_jobs([models] if isinstance(models, str) else list(models), all_layers=layers)
    jobs += untrained_jobs(jobs) if untrained else []
    if isinstance(embeddings, Mapping):
        jobs += [
            Job(str(label), vectors=Study.of(entities, in_study_order(each, entities)).embeddings)
            for label, each in embeddings.items()
        ]
    else:
        paths = [embeddings] if isinstance(embeddings, str | os.PathLike) else embeddings
        jobs += file_jobs(entities, [Source.at(path, encoding) for path in paths])
    if not jobs:
        raise InputError("There is nothing to compare. Give files of embeddings, a model or a preset.")
    chosen = Filter().changed(entities, where)
    plan = Plan("Sweep", entities, tuple(jobs)).for_entities(chosen.in_name(chosen.narrow(entities)))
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


def entities_of(attributes: Any, options: ReadOptions, progress: Progress = silent) -> Entities:
    """Read the ids, texts and attributes of a study or a table, without encoding anything."""
    if isinstance(attributes, str | os.PathLike) and (workspace := whole_study(attributes)) is not None:
        return workspace.filter.apply(workspace.study)
    if isinstance(attributes, Study):
        return attributes
    annotated = annotated_table_of(attributes, options)
    entities = read_entities((without_texts if options.encodes_images else with_texts)(annotated, options), options)
    return entities if options.images is None else with_images(entities, annotated.table, options.images, progress)
