"""Score each way of combining the parts' own vectors into the whole."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double, row_chunks, row_cosines
from composcope.analysis.models.base import HeldOut, Scope
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.models.matrices import Matrices
from composcope.analysis.models.mixtures import Mixture, MixtureFit
from composcope.analysis.models.ridge import RidgeFit, best_step
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.retrieval import Ranks
from composcope.analysis.scoring import Guess, PairedDifference, RowMetrics, interval
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import format_names, pluralise
from composcope.evaluation.run import MAX_WHOLES, MIN_COMBINATIONS, Run

LABELS, BOTH = "labels", "labels and parts"  # the tuned sum of the labels; `matrices` with the labels as well
SCORES = ("cosine", "l2", "r2")
COLUMNS = [*SCORES, "r2_low", "r2_high", "lead", "lead_low", "lead_high"]


class Composition:
    """Scores all functions on the same wholes. Each whole is held out with any that have the same words."""

    def __init__(self, run: Run) -> None:
        self._run, self._seed = run, run.settings.seed
        self.design, self.parts = run.wholes
        self.is_testable = self.design.combinations >= MIN_COMBINATIONS
        parts = self.parts if self.is_testable else run.study.parts or self.parts
        self.names = [name for name, function in FUNCTIONS.items() if function.suits(parts)]
        self._additive_rows = self.design.rows_in(run.design) if run.is_testable else None
        self._sample = sample_rows(self.design.rows, MAX_WHOLES, self._seed, Stream.BASELINES)

    @property
    def differs_from_baselines(self) -> bool:
        """Whether the result also has a tuned sum of the labels on other rows than these."""
        return self._run.is_testable and self._additive_rows is None

    def predictor(self, name: str) -> RowMetrics:
        return self._run.memo.get(("function", name), lambda: self._score(name))

    def gap(self, name: str, other: str) -> PairedDifference:
        mine, theirs = self.predictor(name), self.predictor(other)
        return self._pooled(mine.on(theirs.is_scored)).gap(self._pooled(theirs.on(mine.is_scored)), self._seed)

    def table(self) -> pd.DataFrame:
        """Score each function, and the sum of the labels. `lead` is the gain in R2 over that sum, with an interval."""
        if not self.is_testable:
            return pd.DataFrame(np.nan, [*self.names, LABELS], COLUMNS)
        rows = {}
        for name in (*self.names, LABELS):
            scores, resampled = self.predictor(name).scores(), self._pooled(self.predictor(name)).resampled(self._seed)
            rows[name] = [
                *(scores[key] for key in SCORES),
                *interval(resampled["r2"]),
                *astuple(self.gap(name, LABELS)),
            ]
        return pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)

    @property
    def best(self) -> str:
        return max(self.names, key=lambda name: np.nan_to_num(self.predictor(name).scores()["r2"], nan=-np.inf))

    @property
    def simplest_of_the_best(self) -> str:
        """The first function in the list that is not clearly worse than the best."""
        return next(name for name in self.names if not self.gap(self.best, name).low > 0)

    @property
    def weights(self) -> pd.Series:
        """The weights of the weighted sum: one for each slot or, for words, one for each band of frequency."""
        if not self.is_testable:
            return pd.Series(np.nan, self.parts.slots)
        fit = self._run.held_out_by("weighted")
        assert isinstance(fit, MixtureFit)
        if not self.parts.is_words:
            return pd.Series(fit.weights, self.parts.slots)
        counts = pd.Series(np.bincount(self.parts.counts[0].indices, minlength=len(self.parts.vocabulary)))
        spans = counts[counts > 0].groupby(pd.Series(self.parts.frequency_bands)).agg(["min", "max"])
        names = [f"in {' to '.join(f'{count:,}' for count in dict.fromkeys(span))}" for span in spans.to_numpy()]
        return pd.Series(fit.weights[spans.index], names)

    @property
    def explained(self) -> dict[str, float]:
        """The shares of the variance that the labels explain, that the parts add to that, and that neither explains."""
        if not self.is_testable:
            return dict.fromkeys(("labels", "parts", "left"), np.nan)
        labels = max(self.predictor(LABELS).scores()["r2"], 0)
        both = max(self.predictor(BOTH).scores()["r2"], labels)
        return {"labels": labels, "parts": both - labels, "left": 1 - both}

    def unnamed_share(self, entity: int) -> float:
        """Return the share of the labels' error on this entity that its parts explain, or NaN if it is not scored."""
        if (row := self.design.row_of[entity]) < 0:
            return np.nan
        by_labels, by_both = (self.predictor(name).error[row] for name in (LABELS, BOTH))
        return float(np.clip(1 - by_both / by_labels, 0, 1)) if by_labels > 0 else np.nan

    @property
    def untestable(self) -> str:
        """The reason that no function can be scored, or "" if they can."""
        if self.is_testable:
            return ""
        if self.parts.is_words:
            reason = "no text has two words with vectors" if not self.design.rows else "too few texts differ in words"
            remedy = "texts with different words, two or more in each, or name the columns that hold their parts"
        else:
            reason = "each whole is its own only part" if not self.design.rows else "too few wholes differ in parts"
            remedy = "wholes with different parts, other than themselves"
        return f"Composition cannot be tested: {reason}. Give at least {MIN_COMBINATIONS} {remedy}."

    @property
    def warnings(self) -> list[str]:
        study, found = self._run.study, [self.untestable] if self.untestable else []
        if study.parts is not None and len(alone := study.labels[(self.design.row_of < 0) & (study.parts.sizes > 0)]):
            kind = (
                pluralise(len(alone), "text of one word", "texts of one word")
                if self.parts.is_words
                else pluralise(len(alone), "whole that is its own only part", "wholes that are their own only part")
            )
            found.append(f"Composition leaves out {kind}, since there is nothing to combine: {format_names(alone)}.")
        if (rows := self.design.rows) > MAX_WHOLES:
            found.append(f"Matrices are fitted and scored on a fixed sample of {MAX_WHOLES:,} of the {rows:,} wholes.")
        return found

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {key: row[key] for key in SCORES} | {"r2_interval": [row["r2_low"], row["r2_high"]]}
            for name, row in self.table().iterrows()
        }

    def _pooled(self, predictor: RowMetrics) -> RowMetrics:
        """Merge texts with the same words into one row, so that they are resampled together. Only R2 stays valid."""
        if (twins := self.parts.twins) is None:
            return predictor
        is_scored = predictor.is_scored
        blank = np.where(np.bincount(twins, is_scored) > 0, 0, np.nan)
        error, floor = (
            np.bincount(twins, np.where(is_scored, each, 0)) for each in (predictor.error, predictor.mean_error)
        )
        return RowMetrics(blank, error + blank, floor, Ranks(blank * np.nan, blank * np.nan))

    def _score(self, name: str) -> RowMetrics:
        vectors, twins, unranked = self.design.vectors, self.parts.twins, np.arange(0)
        if not self.is_testable:
            blank = np.full(self.design.rows, np.nan)
            return RowMetrics(blank, blank, blank, Ranks(blank, blank))
        if name == LABELS and self._additive_rows is not None:
            twins = None  # it is the tuned sum of Baselines, which tells twins apart by their labels
        rows, guess = self._fit(name)
        predictor = RowMetrics.score(guess, MeanOfOthers(vectors, twins).predict, vectors, rows, unranked)
        if isinstance(function := FUNCTIONS.get(name), Mixture) and function.is_fixed:
            chunks = row_chunks(*vectors.shape)
            cosines = [
                row_cosines(function.terms(self.parts.take(c), self.parts)[0], double(vectors[c])) for c in chunks
            ]
            return replace(predictor, cosine=np.concatenate(cosines))
        return predictor

    def _fit(self, name: str) -> tuple[Array, Guess]:
        """Return the rows that are scored, and a function that gives their held-out predictions."""
        attributes, vectors, rows = self.design.attributes, self.design.vectors, np.arange(self.design.rows)
        if name == LABELS and (places := self._additive_rows) is not None:
            return rows, lambda some: self._run.held_out_by("tuned").predict(places[some])
        if name == LABELS:
            twins = self.parts.twins
            ridge = RidgeFit(attributes, vectors, best_step(attributes, vectors, twins))
            return rows, (ridge if twins is None else ridge.without_twins(twins)).predict
        fit: HeldOut
        if name == BOTH:
            rows = self._sample
            fit = Matrices().held_out(self.parts.take(rows), vectors[rows], attributes.take(rows))
        elif FUNCTIONS[name].scope is Scope.FITTED_ON_SAMPLE and len(self._sample) < len(rows):
            rows = self._sample
            fit = FUNCTIONS[name].held_out(self.parts.take(rows), vectors[rows])
        elif name in ("weighted", self._run.settings.residuals_of):
            fit = self._run.held_out_by(name)
        else:  # the run would keep its predictions, and only their scores are needed
            fit = FUNCTIONS[name].held_out(self.parts, vectors)
        return rows, lambda some: fit.predict(np.searchsorted(rows, some))
