"""The additive fit among its baselines, between a floor and a ceiling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis import controls, scoring
from composcope.analysis.arrays import Array, divide, double, row_dots
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.scoring import Predictor
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import InputError, name_some
from composcope.evaluation.run import Run
from composcope.evaluation.scores import band

BASELINES = ("mean", "nearest", "ridge", "pairwise")
SCORES = ("cosine", "hits", "l2", "r2")
TITLES = {
    "mean": "Guess the mean",
    "nearest": "Copy the nearest combination",
    "additive": "Additive, as in the paper",
    "ridge": "Additive, with ridge",
    "pairwise": "Ridge with interactions",
    "words": "Control: random word vectors",
}
MOST_ROWS = 3000  # kernels are rows x rows
SAMPLED_ROWS = 2000
CONTROL_DIMENSIONS = 384
SLIGHT_PENALTY = 1e-3
ROUNDING = 1e-9


@dataclass(frozen=True)
class Gap:
    """How much higher one predictor's R2 is than another's, with its paired 95% interval."""

    value: float
    low: float
    high: float


class Yardsticks:
    def __init__(self, run: Run, k: int) -> None:
        self._run, self._k = run, k
        design = run.design
        self.rows = _rows(run)
        attributes, vectors = design.attributes[self.rows], double(design.vectors[self.rows])
        linear, paper = scoring.kernel(attributes, with_pairs=False), held_out_weights(attributes)
        ridge = scoring.ridge_weights(linear)
        predictions = {
            "mean": scoring.mean_of_others(vectors),
            "nearest": scoring.nearest_weights(attributes, attributes, skip_own=True) @ vectors,
            "additive": paper.predict(paper.coordinates(vectors), slice(None), vectors),
            "ridge": ridge @ vectors,
            "pairwise": scoring.ridge_weights(scoring.kernel(attributes, with_pairs=True)) @ vectors,
            "unshrunk": scoring.ridge_weights(linear, SLIGHT_PENALTY) @ vectors,
        }
        self.predictors = {name: self._score(predicted, vectors) for name, predicted in predictions.items()}
        if run.study.texts is not None:
            self.predictors["words"] = self._word_control(run.study.texts, ridge)
        self._squared_lengths = row_dots(vectors, vectors)
        resamples = scoring.bootstrap_weights(len(self.rows), run.settings.seed)
        self._resampled = {name: predictor.under(resamples) for name, predictor in self.predictors.items()}
        noise = controls.sampling_noise(design, run.embeddings)
        self._noise = None if noise is None else noise[self.rows]
        self.is_ceiling_broken = self._beats_noise(resamples)

    def scores(self, name: str) -> dict[str, float]:
        scores = self.predictors[name].scores()
        return scores | {"cosine": np.nan} if name == "mean" and self._run.settings.centre else scores

    def interval(self, name: str, key: str) -> tuple[float, float]:
        return scoring.interval(self._resampled[name][key])

    def gap(self, name: str, other: str) -> Gap:
        resampled = self._resampled[name]["r2"] - self._resampled[other]["r2"]
        return Gap(self.scores(name)["r2"] - self.scores(other)["r2"], *scoring.interval(resampled))

    @property
    def ceiling(self) -> dict[str, float] | None:
        """What a model that knew every combination's true mean would score, unless a predictor disproves it."""
        if (noise := self._noise) is None or self.is_ceiling_broken:
            return None
        cosine = np.sqrt(np.clip(divide(self._squared_lengths - noise, self._squared_lengths), 0, 1)).mean()
        r2 = 1 - noise.mean() / self.predictors["mean"].mean_error.mean()
        return {"cosine": float(cosine), "l2": float(noise.mean()), "r2": float(r2)}

    def _beats_noise(self, resamples: Array) -> bool:
        """The ceiling takes members for independent draws. Templates that all combinations share are not."""
        if self._noise is None:
            return False
        least = resamples @ (self._noise - ROUNDING * self._squared_lengths)
        gaps = (least - self._resampled[name]["l2"] for name in ("additive", "ridge", "pairwise"))
        return any(scoring.interval(gap)[0] > 0 for gap in gaps)

    def table(self) -> pd.DataFrame:
        """One row for each predictor, from the lowest R2 up."""
        names = [name for name in TITLES if name in self.predictors]
        resampled = [[self._resampled[name][key] for key in SCORES] for name in names]
        edges = band(np.transpose(resampled)).T.reshape(len(names), -1)
        columns = [*SCORES, *(f"{key}_{end}" for key in SCORES for end in ("low", "high"))]
        scores = [[found[key] for key in SCORES] for found in map(self.scores, names)]
        return pd.DataFrame(np.hstack([scores, edges]), names, columns).sort_values("r2", kind="stable")

    def to_dict(self) -> dict[str, Any]:
        def entry(name: str) -> dict[str, Any]:
            return self.scores(name) | {"r2_interval": self.interval(name, "r2")}

        ceiling = dict.fromkeys(("cosine", "l2", "r2")) if self.is_ceiling_broken else self.ceiling
        extras = {"ceiling": ceiling, "random_words": entry("words") if "words" in self.predictors else None}
        return {
            "baselines": {name: entry(name) for name in BASELINES},
            "controls": {name: found for name, found in extras.items() if found is not None},
        }

    def _score(self, predicted: Array, vectors: Array) -> Predictor:
        everything = np.arange(len(vectors))
        return Predictor.score(predicted, vectors, everything, scoring.mean_of_others(vectors), self._k)

    def _word_control(self, texts: Array, ridge: Array) -> Predictor:
        row_of = self._run.design.row_of
        entities = np.flatnonzero(np.isin(row_of, self.rows))
        rows = np.searchsorted(self.rows, row_of[entities])
        vectors = controls.random_word_rows(list(texts[entities]), rows, CONTROL_DIMENSIONS, self._run.settings.seed)
        # The same spread as the real rows, so that L2 is in the same units.
        spread = np.square(vectors - scoring.mean_of_others(vectors)).sum()
        vectors *= np.sqrt(divide(np.nansum(self.predictors["mean"].mean_error), spread))
        return self._score(ridge @ vectors, vectors)


def _rows(run: Run) -> Array:
    rows = run.design.rows
    return sample_rows(rows, rows if rows <= MOST_ROWS else SAMPLED_ROWS, run.settings.seed, Stream.BASELINES)


def about_yardsticks(run: Run) -> list[str]:
    notes = []
    if run.design.rows > MOST_ROWS:
        notes.append(
            f"The baselines and the verdict's comparisons are fitted and scored on one fixed sample of "
            f"{SAMPLED_ROWS:,} of the {run.design.rows:,} rows."
        )
    if run.extra(Yardsticks, run.settings.k).is_ceiling_broken:
        notes.append(
            "There is no ceiling: predictions beat what sampling noise would allow, so the members of a combination "
            "are not independent draws. Templates that all combinations share have this effect."
        )
    if run.settings.centre:
        notes.append("After centring, the cosine of the mean baseline is meaningless, and is left out.")
    return notes


def hold_out_pair(run: Run, first: str, second: str) -> pd.DataFrame:
    """Score every predictor on the rows that have both attributes, with none of those rows in training."""
    names, design = run.study.attribute_names, run.design
    if unknown := [name for name in (first, second) if name not in names]:
        raise InputError(f"No attribute is called {name_some(unknown)}. Choose from {name_some(names, 20)}.")
    columns = design.attributes[:, [names.index(first), names.index(second)]]
    has_both = (columns == 1).all(axis=1)
    if first == second or not has_both.any() or np.count_nonzero(~has_both) < 2:
        raise InputError(
            f"{has_both.sum():,} of the {design.rows:,} rows have both '{first}' and '{second}'. "
            "Choose two different 0/1 attributes that occur together in some rows, and not in all."
        )
    parts = [np.flatnonzero(has_both), np.flatnonzero(~has_both)]
    most = MOST_ROWS if design.rows <= MOST_ROWS else SAMPLED_ROWS // 2
    rows = np.concatenate([part[sample_rows(len(part), most, run.settings.seed, Stream.BASELINES)] for part in parts])
    vectors, test = double(design.vectors[rows]), np.flatnonzero(has_both[rows])
    predictions = scoring.split_predictions(design.attributes[rows], vectors, has_both[rows])
    scores = {
        name: Predictor.score(predicted, vectors, test, predictions["mean"], run.settings.k).scores()
        for name, predicted in predictions.items()
    }
    return pd.DataFrame.from_dict(scores, orient="index").assign(
        test_rows=len(test), training_rows=len(rows) - len(test)
    )
