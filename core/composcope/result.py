"""What an analysis found."""

import os
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from composcope.analysis.additivity import HIGHER_IS_BETTER
from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import ALPHA
from composcope.errors import InputError
from composcope.evaluation import components
from composcope.evaluation.baselines import BASELINES, SCORES, Yardsticks, about_yardsticks, hold_out_pair
from composcope.evaluation.diagnosis import Diagnosis, about_causes, untested_table
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Linearity, Score, mean_over_shuffles, plain_numbers
from composcope.evaluation.verdict import Finding, decide
from composcope.files import replacing
from composcope.study import Study
from composcope.study.settings import Settings, whole_number
from composcope.study.workspace import Workspace

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FORMAT = 1

OnBatch = Callable[["Result"], bool | None]


class Result:
    """The statistics of a study after some number of shuffles. `analyze` makes one; it never changes."""

    def __init__(self, run: Run, permutations: int) -> None:
        self._run = run
        self.permutations = min(permutations, run.shuffles)
        self._nulls = {key: _read_only(values[: self.permutations]) for key, values in run.nulls.items()}

    @property
    def study(self) -> Study:
        return self._run.study

    @property
    def settings(self) -> Settings:
        return self._run.settings

    def extend(self, permutations: int, *, on_batch: OnBatch | None = None) -> "Result":
        """The result with this many shuffles in all. Those already drawn are kept."""
        permutations = whole_number("permutations", permutations, 0)
        for done in self._run.shuffle(permutations):
            answer = None if on_batch is None else on_batch(Result(self._run, done))
            if answer is False or answer is np.False_:
                return Result(self._run, done)
        return Result(self._run, permutations)

    @cached_property
    def linearity(self) -> Linearity:
        run = self._run
        return Linearity(
            _read_only(run.cca.correlations[: run.components]),
            self._null("correlations", run.components),
            run.cca_shuffles.p_values(self._null("stepwise", run.components)),
            _read_only(run.held_out),
        )

    @cached_property
    def additivity(self) -> dict[str, Score]:
        """Each held-out score by key. All are NaN when the design cannot be tested."""
        return {key: self._score(key) for key in HIGHER_IS_BETTER}

    @property
    def hits_curve(self) -> tuple[Array, Array]:
        """Hits@1, Hits@2 and so on: real, and for each shuffle."""
        real = np.empty(0) if self._run.scorer is None else self._run.scorer.real["curve"]
        return _read_only(real), self._null("plain.curve", len(real))

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """One row for each entity, most surprising first. The index is the entity's position in the study."""
        return untested_table(self._run) if self._run.scorer is None else diagnosis_of(self).entities.copy()

    @property
    def combinations(self) -> pd.DataFrame:
        """One row for each combination, most surprising first."""
        return diagnosis_of(self).combinations.copy()

    @property
    def clusters(self) -> pd.DataFrame:
        """Groups of entities that miss in the same direction, named by their distinctive words."""
        return diagnosis_of(self).clusters.copy()

    @property
    def baselines(self) -> pd.DataFrame:
        """The held-out scores of each predictor with their 95% intervals, from the lowest R2 up."""
        return yardsticks_of(self).table()

    @cached_property
    def verdict(self) -> list[Finding]:
        yardsticks = None if self._run.scorer is None else yardsticks_of(self)
        return decide(self._run, self.linearity, self.additivity["r2"], yardsticks)

    def hold_out(self, first: str, second: str) -> pd.DataFrame:
        """A harder test: each predictor's scores on the rows with both attributes, none of which it has seen."""
        return hold_out_pair(self._run, first, second)

    @property
    def attribute_vectors(self) -> pd.DataFrame:
        """The least-squares vector of each attribute."""
        return pd.DataFrame(self._run.residuals.attribute_vectors, index=list(self.study.attribute_names))

    def component(self, number: int) -> components.Component:
        """The weights, loadings and scores of one canonical component, counted from 1."""
        return components.component(self._run, number)

    @property
    def warnings(self) -> list[str]:
        extra = []
        if not self.permutations:
            extra.append("No shuffles were drawn, so shuffled values and p-values are undefined.")
        elif 1 / (self.permutations + 1) > ALPHA:
            extra.append(f"With {self.permutations} shuffles, p cannot reach {ALPHA}. Use 19 or more.")
        if np.isnan(self._run.held_out).any():
            extra.append("Some held-out correlations are undefined: the folds have too few distinct entities.")
        if self._run.scorer is not None:
            extra += about_yardsticks(self._run) + about_causes(self._run)
        return [*self._run.warnings, *extra]

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON takes it. An undefined value is None."""
        run = self._run
        real_curve, null_curves = self.hits_curve
        blank = {"baselines": {name: dict.fromkeys(SCORES) for name in BASELINES}, "controls": {}}
        data = {
            "entities": len(run.study),
            "dimensions": run.embeddings.shape[1],
            "attributes": run.attributes.shape[1],
            "combinations": run.design.combinations,
            "attribute_rank": run.cca.attributes.rank,
            "embedding_rank": run.cca.embeddings.rank,
            "rows": run.design.rows,
            "leverage_one": None if run.scorer is None else np.count_nonzero(run.scorer.weights.leverage == 1),
        }
        return plain_numbers(
            {
                "format": FORMAT,
                "data": data,
                "settings": asdict(run.settings) | {"permutations": self.permutations},
                "linearity": self.linearity.to_dict(),
                "additivity": {key: score.to_dict() for key, score in self.additivity.items()},
                "hits_curve": {"value": real_curve, "null_mean": mean_over_shuffles(null_curves)},
                **(blank if run.scorer is None else yardsticks_of(self).to_dict()),
                "verdict": [asdict(finding) for finding in self.verdict],
                "warnings": self.warnings,
            }
        )

    def figures(self) -> dict[str, "Figure"]:
        """The main charts by name, as Plotly figures."""
        from composcope.figures.catalogue import main_figures

        return main_figures(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study and its settings as one file, which `load` and the dashboard open."""
        with replacing(Path(path)) as stream:
            Workspace(self.study, settings=self.settings, permutations=self.permutations).write(stream)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML report that opens offline."""
        from composcope.export.report import report_html

        with replacing(Path(path)) as stream:
            stream.write(report_html(self).encode())

    def __repr__(self) -> str:
        from composcope.export.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from composcope.export.summary import as_html

        return as_html(self)

    def _null(self, key: str, *width: int) -> Array:
        return self._nulls.get(key, np.empty((0, *width)))

    def _score(self, key: str) -> Score:
        scorer, plain, matched = self._run.scorer, self._null(f"plain.{key}"), self._null(f"matched.{key}")
        if scorer is None:
            return Score(key, np.nan, plain, matched, np.nan, np.nan)
        p_values = scorer.p_value(key, plain), scorer.p_value(key, matched)
        return Score(key, float(scorer.real[key]), plain, matched, *p_values)


def _read_only(values: Array) -> Array:
    """Every result of a run shares its arrays, so none may write to them."""
    view = values.view()
    view.flags.writeable = False
    return view


def run_of(result: Result) -> Run:
    """The workings behind a result, for the package's own figures and pages. Not public."""
    return result._run


def yardsticks_of(result: Result) -> Yardsticks:
    return _testable(result).extra(Yardsticks, result.settings.k)


def diagnosis_of(result: Result) -> Diagnosis:
    return _testable(result).extra(Diagnosis)


def _testable(result: Result) -> Run:
    if result._run.scorer is None:
        raise InputError(result._run.untestable)
    return result._run
