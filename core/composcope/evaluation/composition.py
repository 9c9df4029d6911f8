"""Which way of combining the parts' own vectors comes closest to the whole."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double, row_cosines
from composcope.analysis.models.base import HeldOut, Scope
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.analysis.models.matrices import Matrices
from composcope.analysis.models.mixtures import Mixture, MixtureFit
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Gap, Predictor, interval
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.evaluation.run import MOST_WHOLES, Run

LABELS, BOTH = "labels", "labels and parts"  # the tuned sum of the labels; `matrices` with the labels as well
SCORES = ("cosine", "l2", "r2")


def title(name: str) -> str:
    return "The sum of the labels, tuned" if name == LABELS else FUNCTIONS[name].title


class Composition:
    """Everything is scored on the same wholes, each held out in turn. Entities with the same parts are one whole."""

    def __init__(self, run: Run) -> None:
        self._run, self._seed = run, run.settings.seed
        self.design, self.parts = run.wholes
        self.names = [name for name, function in FUNCTIONS.items() if function.suits(self.parts)]
        self._sample = sample_rows(self.design.rows, MOST_WHOLES, self._seed, Stream.BASELINES)

    def predictor(self, name: str) -> Predictor:
        return self._run.memo.get(("function", name), lambda: self._score(name))

    def gap(self, name: str, other: str) -> Gap:
        return self.predictor(name).gap(self.predictor(other), self._seed)

    def table(self) -> pd.DataFrame:
        """Each function, then the labels. `lead` is the R2 over that of the labels, with its paired interval."""
        rows = {}
        for name in (*self.names, LABELS):
            scores, resampled = self.predictor(name).scores(), self.predictor(name).resampled(self._seed)
            rows[name] = [
                *(scores[key] for key in SCORES),
                *interval(resampled["r2"]),
                *astuple(self.gap(name, LABELS)),
            ]
        columns = [*SCORES, "r2_low", "r2_high", "lead", "lead_low", "lead_high"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns)

    @property
    def best(self) -> str:
        return max(self.names, key=lambda name: np.nan_to_num(self.predictor(name).scores()["r2"], nan=-np.inf))

    @property
    def simplest_of_the_best(self) -> str:
        """The first function that the best does not clearly beat."""
        return next(name for name in self.names if not self.gap(self.best, name).low > 0)

    @property
    def weights(self) -> pd.Series:
        """Of `weighted`: by slot, or for words by how many of the wholes have them."""
        fit = self._run.held_out_by("weighted")
        assert isinstance(fit, MixtureFit)
        if not self.parts.is_words:
            return pd.Series(fit.weights, self.parts.slots)
        counts = pd.Series(np.bincount(self.parts.counts[0].indices, minlength=len(self.parts.vocabulary)))
        spans = counts[counts > 0].groupby(pd.Series(self.parts.frequency_bands())).agg(["min", "max"])
        names = [f"in {' to '.join(f'{count:,}' for count in dict.fromkeys(span))}" for span in spans.to_numpy()]
        return pd.Series(fit.weights[spans.index], names)

    @property
    def explained(self) -> dict[str, float]:
        """Shares of the variance: the labels', what the parts add to that, and what is left."""
        labels = max(self.predictor(LABELS).scores()["r2"], 0)
        both = max(self.predictor(BOTH).scores()["r2"], labels)
        return {"labels": labels, "parts": both - labels, "left": 1 - both}

    def unnamed_share(self, entity: int) -> float:
        """How much of the labels' miss of an entity's whole its parts explain. NaN for a whole that is not scored."""
        row = self.design.row_of[entity]
        by_labels, by_both = (self.predictor(name).error[row] for name in (LABELS, BOTH))
        return float(np.clip(1 - by_both / by_labels, 0, 1)) if row >= 0 and by_labels > 0 else np.nan

    @property
    def warnings(self) -> list[str]:
        note = (
            f"Matrices are fitted and scored on a fixed sample of {MOST_WHOLES:,} of the {self.design.rows:,} wholes."
        )
        return [note] if self.design.rows > MOST_WHOLES else []

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {key: row[key] for key in SCORES} | {"r2_interval": [row["r2_low"], row["r2_high"]]}
            for name, row in self.table().iterrows()
        }

    def _score(self, name: str) -> Predictor:
        vectors, rows, unranked = self.design.vectors, np.arange(self.design.rows), np.arange(0)
        fit: HeldOut
        if name == LABELS:
            fit = MODELS["tuned"].held_out(self.design.attributes, vectors)
        elif name == BOTH:
            rows = self._sample
            fit = Matrices().held_out(self.parts.take(rows), vectors[rows], self.design.attributes.take(rows))
        elif FUNCTIONS[name].scope is Scope.FITTED_ON_SAMPLE and len(self._sample) < len(rows):
            rows = self._sample
            fit = FUNCTIONS[name].held_out(self.parts.take(rows), vectors[rows])
        elif name in ("weighted", self._run.settings.residuals_of):
            fit = self._run.held_out_by(name)
        else:  # the run would keep its predictions, and only their scores are needed
            fit = FUNCTIONS[name].held_out(self.parts, vectors)

        def guess(some: Array) -> Array:
            return fit.predict(np.searchsorted(rows, some))

        predictor = Predictor.score(guess, MeanOfOthers(vectors).predict, vectors, rows, unranked)
        if isinstance(function := FUNCTIONS.get(name), Mixture) and function.is_fixed:
            return replace(predictor, cosine=row_cosines(function.terms(self.parts, self.parts)[0], double(vectors)))
        return predictor
