"""Every model's scores on the same rows, between a floor and a ceiling. Each is fitted when first asked for."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis import controls
from composcope.analysis.arrays import Array, divide, double, row_dots
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.ridge import Ridge
from composcope.analysis.models.simple import mean_of_others
from composcope.analysis.scoring import Gap, Predictor, bootstrap_weights, interval
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import InputError, name_some
from composcope.evaluation.run import Run
from composcope.evaluation.scores import band

SCORES = ("cosine", "hits", "l2", "r2")
WORDS = "words"  # the control, which is ridge on random word vectors
UNSHRUNK = {"unshrunk": Ridge("", "", penalty=1e-3)}
MOST_ROWS = 3000  # kernels are rows x rows
SAMPLED_ROWS = 2000
CONTROL_DIMENSIONS = 384
ROUNDING = 1e-9


def title(name: str, *, is_brief: bool = False) -> str:
    if name == WORDS:
        return "Random words" if is_brief else "Control: random word vectors"
    return MODELS[name].brief_title if is_brief else MODELS[name].title


class Baselines:
    def __init__(self, run: Run) -> None:
        self._run, design = run, run.testable().design
        self.names = [*MODELS] if run.study.texts is None else [*MODELS, WORDS]
        most = design.rows if design.rows <= MOST_ROWS else SAMPLED_ROWS
        self.rows = sample_rows(design.rows, most, run.settings.seed, Stream.BASELINES)
        self._attributes, self._vectors = design.attributes[self.rows], double(design.vectors[self.rows])
        noise = controls.sampling_noise(design, run.embeddings)
        self._noise = None if noise is None else noise[self.rows]

    def predictor(self, name: str) -> Predictor:
        return self._run.memo.get(("predictor", name, self._run.settings.k), lambda: self._score(name))

    def scores(self, name: str) -> dict[str, float]:
        scores = self.predictor(name).scores()
        return scores | {"cosine": np.nan} if name == "mean" and self._run.settings.centre else scores

    def interval(self, name: str, key: str) -> tuple[float, float]:
        return interval(self._resampled(name)[key])

    def gap(self, name: str, other: str) -> Gap:
        resampled = self._resampled(name)["r2"] - self._resampled(other)["r2"]
        return Gap(self.scores(name)["r2"] - self.scores(other)["r2"], *interval(resampled))

    @property
    def ceiling(self) -> dict[str, float] | None:
        """What a model that knew every combination's true mean would score, unless a predictor disproves it."""
        if (noise := self._noise) is None or self.is_ceiling_broken:
            return None
        squares = row_dots(self._vectors, self._vectors)
        cosine = np.sqrt(np.clip(divide(squares - noise, squares), 0, 1)).mean()
        r2 = 1 - noise.mean() / self.predictor("additive").mean_error.mean()
        return {"cosine": float(cosine), "l2": float(noise.mean()), "r2": float(r2)}

    @cached_property
    def is_ceiling_broken(self) -> bool:
        """The ceiling takes members for independent draws. Templates that all combinations share are not."""
        if self._noise is None:
            return False
        least = self._resamples @ (self._noise - ROUNDING * row_dots(self._vectors, self._vectors))
        return any(interval(least - self._resampled(name)["l2"])[0] > 0 for name in ("additive", "ridge", "pairwise"))

    @property
    def warnings(self) -> list[str]:
        found = []
        if (rows := self._run.design.rows) > MOST_ROWS:
            found.append(
                f"The baselines and the verdict's comparisons are fitted and scored on one fixed sample of "
                f"{SAMPLED_ROWS:,} of the {rows:,} rows."
            )
        if self.is_ceiling_broken:
            found.append(
                "There is no ceiling: predictions beat what sampling noise would allow, so the members of a "
                "combination are not independent draws. Templates that all combinations share have this effect."
            )
        if self._run.settings.centre:
            found.append("After centring, the cosine of the mean baseline is meaningless, and is left out.")
        return found

    def table(self) -> pd.DataFrame:
        """One row for each predictor, from the lowest R2 up."""
        resampled = [[self._resampled(name)[key] for key in SCORES] for name in self.names]
        edges = band(np.transpose(resampled)).T.reshape(len(self.names), -1)
        columns = [*SCORES, *(f"{key}_{end}" for key in SCORES for end in ("low", "high"))]
        scores = [[found[key] for key in SCORES] for found in map(self.scores, self.names)]
        return pd.DataFrame(np.hstack([scores, edges]), self.names, columns).sort_values("r2", kind="stable")

    def to_dict(self) -> dict[str, Any]:
        entries = {name: self.scores(name) | {"r2_interval": self.interval(name, "r2")} for name in self.names}
        ceiling = dict.fromkeys(("cosine", "l2", "r2")) if self.is_ceiling_broken else self.ceiling
        extras = {"ceiling": ceiling, "random_words": entries.pop(WORDS, None)}
        del entries["additive"]  # its scores are the result's own
        return {"baselines": entries, "controls": {name: found for name, found in extras.items() if found is not None}}

    @property
    def _resamples(self) -> Array:
        return bootstrap_weights(len(self.rows), self._run.settings.seed)

    def _resampled(self, name: str) -> dict[str, Array]:
        key = "resampled", name, self._run.settings.k
        return self._run.memo.get(key, lambda: self.predictor(name).under(self._resamples))

    def _score(self, name: str) -> Predictor:
        model = MODELS["ridge"] if name == WORDS else {**MODELS, **UNSHRUNK}[name]
        vectors, rows = self._word_vectors() if name == WORDS else self._vectors, np.arange(len(self.rows))
        predicted = model.held_out(self._attributes, vectors).predict(rows)
        return Predictor.score(predicted, vectors, rows, mean_of_others(vectors), self._run.settings.k)

    def _word_vectors(self) -> Array:
        run, row_of = self._run, self._run.design.row_of
        entities = np.flatnonzero(np.isin(row_of, self.rows))
        rows = np.searchsorted(self.rows, row_of[entities])
        vectors = controls.random_word_rows(
            list(run.study.labels[entities]), rows, CONTROL_DIMENSIONS, run.settings.seed
        )
        # The same spread as the real rows, so that L2 is in the same units.
        spread = np.square(vectors - mean_of_others(vectors)).sum()
        return vectors * np.sqrt(divide(np.nansum(self.predictor("mean").mean_error), spread))


def blank_baselines() -> dict[str, Any]:
    return {"baselines": {name: dict.fromkeys(SCORES) for name in MODELS if name != "additive"}, "controls": {}}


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
    attributes, vectors, is_test = design.attributes[rows], double(design.vectors[rows]), has_both[rows]
    test, known = np.flatnonzero(is_test), (attributes[~is_test], vectors[~is_test])
    predictions = {name: model.fit(*known)(attributes[test]) for name, model in MODELS.items()}
    scores = {
        name: Predictor.score(predicted, vectors, test, predictions["mean"], run.settings.k).scores()
        for name, predicted in predictions.items()
    }
    return pd.DataFrame.from_dict(scores, orient="index").assign(
        test_rows=len(test), training_rows=len(rows) - len(test)
    )
