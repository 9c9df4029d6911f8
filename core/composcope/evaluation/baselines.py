"""Score every model on the same rows, along with the controls. Each model is fitted when it is first needed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis import controls
from composcope.analysis.arrays import Array, column_variances, divide
from composcope.analysis.design import DesignMatrix
from composcope.analysis.models.base import Scope, affordable_rows
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Guess, PairedDifference, RowMetrics, interval, resampled_sums
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.evaluation.run import Run
from composcope.evaluation.scores import band
from composcope.evaluation.warnings import lacks_many
from composcope.study import Entities
from composcope.words import are_unsegmented

SCORES = ("cosine", "hits", "l2", "r2")
WORDS = "words"  # the control, which is ridge on random word vectors
CONTROL_DIMENSIONS, CONTROL_VALUES = 384, 4_000_000
ROUNDING = 1e-9


def title(name: str, *, is_brief: bool = False) -> str:
    if name == WORDS:
        return "Random words" if is_brief else "Control: random words, ridge"
    return MODELS[name].brief_title if is_brief else MODELS[name].title


class Baselines:
    def __init__(self, run: Run) -> None:
        self._run, self._design, self._seed = run, run.testable().design, run.settings.seed
        self.names = [*MODELS, WORDS] if has_word_control(run.study) else [*MODELS]

    def predictor(self, name: str) -> RowMetrics:
        memo = self._run.memo if name == WORDS else self._run.sampled_memo  # the seed draws the random words
        return replace(memo.get(("predictor", name), lambda: self._score(name)), k=self._run.settings.k)

    def scores(self, name: str) -> dict[str, float]:
        return self._shown(name, self.predictor(name))

    def interval(self, name: str, key: str) -> tuple[float, float]:
        return interval(self.predictor(name).resampled(self._seed)[key])

    def gap(self, name: str, other: str) -> PairedDifference:
        return self._run.memo.get(
            ("gap", name, other), lambda: self.predictor(name).gap(self.predictor(other), self._seed)
        )

    def sampled_rows(self, name: str) -> int | None:
        """Return the number of rows that a model is scored on, or None if it is scored on all."""
        count = len(self._rows(name))
        return count if count < self._design.rows else None

    @property
    def penalty(self) -> float:
        return float(vars(self._run.held_out_by("tuned"))["penalty"])

    @property
    def ceiling(self) -> dict[str, float] | None:
        """Return the scores of a model that knew every combination's true mean, or None if they cannot be estimated."""
        if (noise := self._noise) is None or self.is_ceiling_broken:
            return None
        squares = self._run.scorer.squares
        cosine = np.sqrt(np.clip(divide(squares - noise, squares), 0, 1)).mean()
        r2 = 1 - noise.mean() / self.predictor("tuned").mean_error.mean()
        return {"cosine": float(cosine), "l2": float(noise.mean()), "r2": float(r2)}

    @property
    def is_ceiling_broken(self) -> bool:
        """Return whether a model beats the ceiling, as when shared templates make the members dependent."""
        return self._noise is not None and self._run.memo.get("broken ceiling", self._beats_noise)

    @property
    def warnings(self) -> list[str]:
        messages = [
            f"'{title(name)}' is {'fitted and ' if model.scope is Scope.FITTED_ON_SAMPLE else ''}scored on a fixed "
            f"sample of {count:,} of the {self._design.rows:,} rows."
            for name, model in MODELS.items()
            if (count := self.sampled_rows(name))
        ]
        if self.is_ceiling_broken:
            messages.append(
                "There is no ceiling on the scores: a model predicts better than sampling noise would allow, so the "
                "members of a combination are not independent. This happens when all combinations share templates."
            )
        if self._is_centred:
            messages.append("After centring, the cosine of the mean baseline is meaningless, and is left out.")
        return messages

    def table(self) -> pd.DataFrame:
        """Return the scores with one row for each model, sorted by increasing R2."""
        return self._shared_table("table", np.ones(self._design.rows, dtype=bool))

    def composable(self) -> pd.DataFrame | None:
        """Return the same table for the rows that can be composed from the others, if many rows cannot."""
        leverage = self._run.scorer.weights.leverage
        return self._shared_table("composable", leverage < 1) if lacks_many(leverage) else None

    def to_dict(self) -> dict[str, Any]:
        entries = {name: self._entry(name, row) for name, row in self.table().loc[self.names].iterrows()}
        ceiling = dict.fromkeys(("cosine", "l2", "r2")) if self.is_ceiling_broken else self.ceiling
        extras = {"ceiling": ceiling, "random_words": entries.pop(WORDS, None)}
        del entries["additive"]  # the result reports these scores under "additivity"
        entries["tuned"]["penalty"] = self.penalty
        summary = {"baselines": entries, "controls": {name: each for name, each in extras.items() if each is not None}}
        if (table := self.composable()) is None:
            return summary
        scores = {name: self._entry(name, row) for name, row in table.loc[list(MODELS)].iterrows()}
        return summary | {"composable": {"rows": table["rows"].max(), "baselines": scores}}

    @property
    def _is_centred(self) -> bool:
        return self._run.preprocessing.mean is not None

    @property
    def _noise(self) -> Array | None:
        return self._run.memo.get("noise", lambda: controls.sampling_noise(self._design, self._run.embeddings))

    def _beats_noise(self) -> bool:
        min_error = self._noise - ROUNDING * self._run.scorer.squares
        names = [name for name in ("additive", "tuned", "pairwise") if self.sampled_rows(name) is None]
        leads = np.column_stack([min_error - self.predictor(name).error for name in names])
        return bool((band(resampled_sums(leads, self._seed))[0] > 0).any())

    def _shown(self, name: str, predictor: RowMetrics) -> dict[str, float]:
        return predictor.scores() | ({"cosine": np.nan} if name == "mean" and self._is_centred else {})

    def _shared_table(self, name: str, is_kept: Array) -> pd.DataFrame:
        return self._run.memo.get((name, self._run.settings.k), lambda: self._table(is_kept)).copy()

    def _table(self, mask: Array) -> pd.DataFrame:
        rows = []
        for name in self.names:
            predictor = self.predictor(name).on(mask)
            resampled = predictor.resampled(self._seed)
            edges = band(np.column_stack([resampled[key] for key in SCORES])).T.ravel()
            rows.append([*self._shown(name, predictor).values(), *edges, np.count_nonzero(predictor.is_scored)])
        columns = [*SCORES, *(f"{key}_{end}" for key in SCORES for end in ("low", "high")), "rows"]
        return pd.DataFrame(rows, self.names, columns).sort_values("r2", kind="stable")

    def _entry(self, name: str, row: pd.Series) -> dict[str, Any]:
        entry = {key: row[key] for key in SCORES} | {"r2_interval": [row["r2_low"], row["r2_high"]]}
        return entry if self.sampled_rows(name) is None else entry | {"sampled_rows": int(row["rows"])}

    def _rows(self, name: str) -> Array:
        """Choose the rows to score a model on. A sample always includes the query rows that are used for ranks."""
        rows, queries = self._design.rows, self._run.scorer.queries
        max_rows = rows if name == WORDS else affordable_rows(MODELS[name].scope, rows)
        if max_rows == rows:
            return np.arange(rows)
        others = np.setdiff1d(np.arange(rows), queries)
        picked = sample_rows(len(others), max(max_rows - len(queries), 0), self._seed, Stream.BASELINES)
        return np.union1d(queries, others[picked])

    def _score(self, name: str) -> RowMetrics:
        attributes, vectors, rows = self._design.attributes, self._design.vectors, self._rows(name)
        guess: Guess
        if name == WORDS:
            vectors = self._word_vectors()
            guess = MODELS["ridge"].held_out(attributes, vectors).predict
        elif MODELS[name].scope is Scope.FITTED_ON_SAMPLE:
            fit = MODELS[name].held_out(attributes.take(rows), vectors[rows])
            guess = lambda some: fit.predict(np.searchsorted(rows, some))  # noqa: E731
        else:
            guess = self._run.held_out_by(name).predict
        return RowMetrics.score(guess, MeanOfOthers(vectors).predict, vectors, rows, self._run.scorer.queries)

    def _word_vectors(self) -> Array:
        design = self._design
        vectors = random_words(design, self._run.study.labels, self._seed)
        # Match the spread of the real rows, so that L2 is in the same units.
        return vectors * np.sqrt(divide(column_variances(design.vectors).sum(), column_variances(vectors).sum()))


def has_word_control(entities: Entities) -> bool:
    """Return whether the random-words control applies, which needs texts that can be split into words."""
    return entities.texts is not None and not are_unsegmented(entities.texts)


def random_words(design: DesignMatrix, texts: Array, seed: int) -> Array:
    """Return the random-words control's vector for each row of the design."""
    entities = np.flatnonzero(design.row_of >= 0)
    dimensions = int(np.clip(CONTROL_VALUES // design.rows, 16, CONTROL_DIMENSIONS))
    return controls.random_word_rows(list(texts[entities]), design.row_of[entities], dimensions, seed)


def blank_baselines() -> dict[str, Any]:
    entries = {name: dict.fromkeys(SCORES) for name in MODELS if name != "additive"}
    entries["tuned"]["penalty"] = None
    return {"baselines": entries, "controls": {}}
