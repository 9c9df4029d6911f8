"""The statistics of an analysis, which the pages, the exports and `Result` all read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from composcope.analysis.additivity import HIGHER_IS_BETTER
from composcope.analysis.arrays import Array
from composcope.analysis.design import DesignMatrix
from composcope.analysis.failures.anatomy import Anatomy
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.interaction_test import InteractionTest
from composcope.analysis.shuffles import ALPHA
from composcope.errors import within_memory
from composcope.evaluation import order, scores, variance
from composcope.evaluation.against import against, around_group_means
from composcope.evaluation.baselines import Baselines
from composcope.evaluation.captions import Match, match
from composcope.evaluation.composition import Composition
from composcope.evaluation.contrast import Contrast, contrast
from composcope.evaluation.diagnosis import Diagnosis, about_causes, untested_table
from composcope.evaluation.prediction import Combination, predict
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Linearity, Score
from composcope.evaluation.split import Split, hold_out_pair, split
from composcope.evaluation.variance import about_shares, shares
from composcope.evaluation.verdict import INTERACTIONS_UNTESTED, Finding, decide
from composcope.settings import Settings, whole_number
from composcope.study import Study
from composcope.study.workspace import Workspace


class Evaluation:
    """The statistics of a study after some number of shuffles. It never changes."""

    def __init__(self, run: Run, permutations: int, workspace: Workspace | None = None) -> None:
        """Take the first `permutations` shuffles of a run. `workspace` holds its study as it was before any filter."""
        self.run, self.permutations = run, min(permutations, run.shuffles)
        self.workspace = replace(
            workspace or Workspace(run.study), settings=run.settings, permutations=self.permutations
        )
        self._nulls = {key: _read_only(values[: self.permutations]) for key, values in run.nulls.items()}

    @property
    def is_testable(self) -> bool:
        """Whether the design allows additivity to be tested."""
        return self.run.is_testable

    @property
    def untestable(self) -> str:
        """The reason that additivity cannot be tested, or "" if it can."""
        return self.run.untestable

    @property
    def design(self) -> DesignMatrix:
        """The rows that the test of additivity predicts."""
        return self.run.design

    @property
    def residual_model(self) -> str | None:
        """The name of the model whose residuals are shown as failures. None if the design allows no prediction."""
        return self.run.residual_model

    @property
    def misses(self) -> Residuals:
        """The predictions and errors of `residual_model`, as arrays."""
        return self.run.residuals

    @property
    def comparison(self) -> Baselines:
        return self.run.memo.get(("baselines", self.settings.k), lambda: Baselines(self.run))

    @property
    def diagnosis(self) -> Diagnosis:
        return self.run.sampled_memo.get(("diagnosis", self.run.residual_model), lambda: Diagnosis(self.run))

    @property
    def functions(self) -> Composition:
        return self.run.memo.get("composition", lambda: Composition(self.run))

    def anatomy(self, entity: int) -> Anatomy:
        return Anatomy.of(self.run.design, self.run.embeddings, self.run.least_squares, entity)

    @property
    def study(self) -> Study:
        return self.run.study

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @within_memory()
    def extend(self, permutations: int, *, on_batch: Callable[[Self], bool | None] | None = None) -> Self:
        """Return a result with this many shuffles in all, reusing those that are already drawn."""
        permutations = whole_number("permutations", permutations, 0)
        for done in self.run.shuffle(permutations):
            answer = None if on_batch is None else on_batch(self._after(done))
            if answer is False or answer is np.False_:
                return self._after(done)
        return self._after(permutations)

    def _after(self, permutations: int) -> Self:
        return type(self)(self.run, permutations, self.workspace)

    @cached_property
    def linearity(self) -> Linearity:
        run = self.run
        return Linearity(
            _read_only(run.cca.correlations[: run.components]),
            self._null("correlations", run.components),
            run.cca_shuffles.p_values(self._null("stepwise", run.components)),
            _read_only(run.held_out.correlations),
        )

    @cached_property
    def additivity(self) -> dict[str, Score]:
        """Each held-out score by key. All are NaN when the design cannot be tested."""
        return {key: self._score(key) for key in HIGHER_IS_BETTER}

    @property
    def hits_curve(self) -> tuple[Array, Array]:
        """Hits@1, Hits@2 and so on, for the real pairing and for each shuffle."""
        real = self.run.scorer.real["curve"] if self.is_testable else np.empty(0)
        return _read_only(real), self._null("plain.curve", len(real))

    def diagnosis_table(self) -> pd.DataFrame:
        """Return a row for each entity, the most surprising first. The index is the entity's position in the study."""
        return self.diagnosis.entities.copy() if self.run.residual_model else untested_table(self.run)

    @property
    def combinations(self) -> pd.DataFrame:
        """One row for each combination, most surprising first."""
        return self.diagnosis.combinations.copy()

    @property
    def baselines(self) -> pd.DataFrame:
        """The held-out scores of each predictor with their 95% intervals, from the lowest R2 up."""
        return self.comparison.table()

    @property
    def composable(self) -> pd.DataFrame | None:
        """`baselines` for only the rows that can be composed. None unless a tenth or more of the rows cannot."""
        return self.comparison.composable()

    @property
    def composition(self) -> pd.DataFrame | None:
        """The held-out scores of each function of the parts, and of the sum of the labels. None without parts."""
        return None if self.study.parts is None else self.functions.table()

    @property
    def shares(self) -> pd.DataFrame:
        """The held-out R2 with each column alone and without it, and the loss from leaving it out."""
        return self.run.memo.get("shares", lambda: shares(self.run, self.comparison)).copy()

    @property
    def interactions(self) -> InteractionTest:
        """Whether attributes interact, and their share of the variance."""
        return variance.interactions(self.run)

    @property
    def variance(self) -> pd.DataFrame:
        """The share of the variance between combinations for each column, each pair of columns, and the rest."""
        return self.run.memo.get("variance", lambda: variance.variance_table(self.run)).copy()

    @cached_property
    def verdict(self) -> list[Finding]:
        baselines = self.comparison if self.is_testable else None
        return decide(self.run, self.linearity, self.additivity["r2"], baselines, self.interactions)

    @within_memory()
    def hold_out(self, first: str, second: str) -> pd.DataFrame:
        """Hold out all the rows that have both attributes, and return each predictor's scores on them."""
        key = "hold out", self.settings.k, first, second
        return self.run.memo.get(key, lambda: hold_out_pair(self.run, first, second)).copy()

    @within_memory()
    def against(self, column: str, adjust_for: Sequence[str] = ()) -> pd.DataFrame:
        """Test whether `surprise` is associated with a column of the study. Return a row for each comparison.

        Numbers get Spearman's correlation. Categories get an AUROC, which is above 0.5 where `value` is more
        surprising than `versus`. `adjusted` holds text length and the columns in `adjust_for` fixed.
        """
        fixed = (adjust_for,) if isinstance(adjust_for, str) else tuple(adjust_for)
        key = "against", self.run.residual_model, column, fixed
        return self.run.memo.get(key, lambda: against(self.run, self.surprise, column, fixed)).copy()

    @property
    def surprise(self) -> pd.Series:
        """Each ranked entity's surprise, by position. If no model can predict, it is measured from the group's mean."""
        return self.diagnosis.ranked["surprise"] if self.residual_model else around_group_means(self.run)

    @within_memory()
    def split(self, column: str, train: str) -> pd.DataFrame:
        """Fit on the entities that have one value of a column, and score those with each other value.

        Returns a row for each value, the training one first. It has the tuned sum's `r2` and its `gap` from the
        training rows' own held-out score, each with `_low` and `_high`; the `cosine` and squared error `l2`; the
        numbers of `entities`, of those with an `unseen` attribute and of those with a copy `in_training`; and the R² of
        each other predictor.
        """
        return self._split(column, train).scores.copy()

    def split_misses(self, column: str, train: str) -> pd.DataFrame:
        """List the entities outside training, the worst first. `surprise` is relative to the median training error."""
        return self._split(column, train).misses.copy()

    def _split(self, column: str, train: str) -> Split:
        return self.run.memo.get(("split", column, train), lambda: split(self.run, column, str(train)))

    @within_memory()
    def contrast(self, column: str, a: str, b: str, by: str | None = None) -> Contrast:
        """Test whether the change from value `a` of a column to `b` is one direction, also for each value of `by`."""
        return self.run.memo.get(("contrast", column, a, b, by), lambda: contrast(self.run, column, str(a), str(b), by))

    def predict(self, attributes: Combination) -> Array:
        """Return the tuned sum's vector for any combination, after the preprocessing that is in force.

        Give attributes by name, as in ["adjective=red", "noun=car"], or by column, as in {"adjective": "red"}. An
        attribute that is a number takes its value, and is at its mean if it is left out.
        """
        return predict(self.run, attributes)

    @property
    def match(self) -> Match | None:
        """How often each image is nearer to its right caption than to its wrong one. None without captions."""
        return self.run.memo.get("match", lambda: match(self.study))

    def swap(self, a: str, b: str) -> order.Swap:
        """Test whether the vectors tell which word is in which of two columns that share a vocabulary."""
        return order.swap(self.run, a, b)

    @property
    def attribute_vectors(self) -> pd.DataFrame:
        """The least-squares vector of each attribute."""
        return pd.DataFrame(self.run.least_squares.attribute_vectors, index=list(self.study.attribute_names))

    def component(self, number: int) -> scores.Component:
        """Return the weights, loadings and scores of one canonical component, counted from 1."""
        return scores.component(self.run, number)

    @property
    def shuffle_warnings(self) -> list[str]:
        """The warnings about shuffles and folds, which need no further model to be fitted."""
        extra = []
        if not self.permutations:
            extra.append("No shuffles were drawn, so shuffled values and p-values are undefined.")
        elif 1 / (self.permutations + 1) > ALPHA:
            extra.append(f"With {self.permutations} shuffles, p cannot reach {ALPHA}. Use 19 or more.")
        if np.isnan(self.run.held_out.correlations).any():
            extra.append("Some held-out correlations are undefined: the folds have too few distinct entities.")
        return extra

    @property
    def analysis_warnings(self) -> list[str]:
        """The warnings about the data and the statistics. `Result.warnings` adds those of tests that were asked for."""
        extra = self.shuffle_warnings
        if self.is_testable:
            extra += self.comparison.warnings + about_causes(self.run) + about_shares(self.run)
            if np.isnan(self.interactions.p_value):
                extra.append(INTERACTIONS_UNTESTED)
            elif count := self.interactions.sampled_rows:
                extra.append(f"Interactions are tested on a fixed sample of {count:,} rows.")
        if self.study.parts is not None:
            extra += self.functions.warnings
        return [*self.run.warnings, *extra]

    def _null(self, key: str, *width: int) -> Array:
        return self._nulls.get(key, np.empty((0, *width)))

    def _score(self, key: str) -> Score:
        plain, matched = self._null(f"plain.{key}"), self._null(f"matched.{key}")
        if not self.is_testable:
            return Score(key, np.nan, plain, matched, np.nan, np.nan)
        scorer = self.run.scorer
        p_values = scorer.p_value(key, plain), scorer.p_value(key, matched)
        return Score(key, float(scorer.real[key]), plain, matched, *p_values)


def _read_only(values: Array) -> Array:
    """Return a view that cannot be written to, since all results of a run share its arrays."""
    view = values.view()
    view.flags.writeable = False
    return view
