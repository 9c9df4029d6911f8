"""The test results (scores with their null distributions), and the tables and names that describe them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.additivity import HIGHER_IS_BETTER
from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import ALPHA
from composcope.errors import InputError
from composcope.evaluation.run import Run
from composcope.study import Entities

BOUNDED_BY_ONE = ("cosine", "hits", "r2", "mrr", "rho1")


def plain_numbers(value: Any) -> Any:
    """Convert a nested value for strict JSON: NumPy values become Python ones, and NaN and infinity become None."""
    if isinstance(value, dict):
        return {key: plain_numbers(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain_numbers(value.tolist())
    if isinstance(value, list | tuple):
        return [plain_numbers(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def mean_over_shuffles(null: Array) -> Array:
    return null.mean(axis=0) if len(null) else np.full(null.shape[1:], np.nan)


def band(null: Array) -> Array:
    """Return the lower and upper ends of the middle 95% of the shuffled values."""
    return np.quantile(null, [0.025, 0.975], axis=0) if len(null) else np.full((2, *null.shape[1:]), np.nan)


def score_name(key: str, k: int) -> str:
    names = {"cosine": "Cosine", "l2": "L2", "fit_residual": "Fit residual", "r2": "R²", "mrr": "MRR"}
    names |= {"tuned_r2": "Tuned R²", "ridge_r2": "Ridge R²", "rho1": "First correlation"}
    return f"Hits@{k}" if key == "hits" else names[key]


@dataclass(frozen=True)
class Linearity:
    correlations: Array
    null: Array  # shuffles x components
    p_values: Array
    held_out: Array

    @property
    def null_mean(self) -> Array:
        return mean_over_shuffles(self.null)

    @property
    def significant(self) -> int:
        """Count the components that pass the stepwise test."""
        return int(np.count_nonzero(self.p_values <= ALPHA))

    def to_dict(self) -> dict[str, Any]:
        low, high = band(self.null)
        fields = {key: getattr(self, key) for key in ("correlations", "null_mean", "p_values", "held_out")}
        return plain_numbers(fields | {"null_low": low, "null_high": high})


@dataclass(frozen=True)
class Score:
    key: str
    value: float
    null: Array
    matched_null: Array
    p_value: float
    p_matched: float

    @property
    def null_mean(self) -> float:
        return float(mean_over_shuffles(self.null))

    @property
    def higher_is_better(self) -> bool:
        return HIGHER_IS_BETTER[self.key]

    @property
    def difference(self) -> float:
        return self.value - self.null_mean

    @property
    def relative(self) -> float:
        """Divide the difference by the shuffled mean. The result is NaN unless that mean is positive."""
        return self.difference / self.null_mean if self.null_mean > self._rounding else np.nan

    @property
    def normalised(self) -> float:
        """Return how far the score is from the shuffled mean (0) to a perfect score (1). A perfect error is zero."""
        room = (1 if self.key in BOUNDED_BY_ONE else 0) - self.null_mean
        return self.difference / room if abs(room) > self._rounding else np.nan

    @property
    def _rounding(self) -> float:
        """Return the size below which a value counts as zero. Errors have the embeddings' own scale, so theirs is 0."""
        return 1e-12 if self.key in BOUNDED_BY_ONE else 0

    def to_dict(self) -> dict[str, Any]:
        keys = ("value", "null_mean", "p_value", "p_matched", "difference", "relative", "normalised")
        return plain_numbers({key: getattr(self, key) for key in keys})


@dataclass(frozen=True)
class Component:
    attributes: pd.DataFrame  # attribute, weight, loading
    dimensions: pd.DataFrame  # dimension, weight, loading
    scores: pd.DataFrame  # id, text, attribute_score, embedding_score


def component(run: Run, number: int) -> Component:
    if not (isinstance(number, Integral) and 1 <= number <= run.components):
        raise InputError(f"There is no component {number!r}. Choose from 1 to {run.components}.")
    a, u, column = run.attribute_variates, run.embedding_variates, number - 1
    tables = [
        pd.DataFrame({label: names, "weight": variates.weights[:, column], "loading": variates.loadings[:, column]})
        for label, names, variates in (
            ("attribute", run.study.attribute_names, a),
            ("dimension", np.arange(len(u.weights)), u),
        )
    ]
    scores = entity_names(run.study).assign(attribute_score=a.scores[:, column], embedding_score=u.scores[:, column])
    return Component(tables[0], tables[1], scores)


def combination_names(run: Run) -> pd.Series:
    """Describe each entity's attributes as text."""
    _, first, kinds = np.unique(run.design.combination_of, return_index=True, return_inverse=True)
    chunks = np.array_split(first, 1 + len(first) // 5000)  # Arrow holds text in a third of Python's memory
    names = pd.concat(pd.Series([run.study.describe_attributes(i) for i in chunk], dtype="str") for chunk in chunks)
    return names.iloc[kinds].reset_index(drop=True)


def entity_names(study: Entities) -> pd.DataFrame:
    return pd.DataFrame({"id": study.ids} | ({} if study.texts is None else {"text": study.texts}))
