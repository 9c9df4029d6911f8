"""What a composition model provides, so that baselines, the verdict, Failures and reports can use any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows

Predict = Callable[[AttributeRows], Array]


class Scope(Enum):
    """What a model can afford in a large study."""

    EVERY_ROW = auto()
    SCORED_ON_SAMPLE = auto()  # it learns from every row, but each prediction looks at them all
    FITTED_ON_SAMPLE = auto()


class HeldOut(Protocol):
    """Each row as predicted by a fit that never saw it."""

    def predict(self, rows: Array) -> Array: ...


@runtime_checkable
class WithLeverage(Protocol):
    """A HeldOut whose predictions are sum_j w_ij u_j, for weights that depend on the attributes alone."""

    leverage: Array  # 1 where the other rows cannot determine a row

    def prediction_variance(self, variances: Array) -> Array:
        """sum_j w_ij^2 v_j for every row."""


@dataclass(frozen=True)
class Predictions:
    """The HeldOut of a model that predicts every row at once."""

    vectors: Array

    def predict(self, rows: Array) -> Array:
        return self.vectors[rows]


class CompositionModel(Protocol):
    title: str
    brief_title: str  # for small charts
    is_sum: bool
    scope: Scope

    def held_out(self, attributes: AttributeRows, vectors: Array) -> HeldOut: ...

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict: ...
