"""What a composition model provides, so that baselines, the verdict, Failures and reports can use any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, TypeVar, runtime_checkable

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.parts import Parts

MAX_ROWS, SAMPLED_ROWS = 3000, 2000  # for a model whose kernel is rows x rows
MAX_COMPARISONS = 20_000_000  # for a model whose every prediction looks at every row

Inputs = TypeVar("Inputs", contravariant=True)
Predict = Callable[[AttributeRows], Array]


class Scope(Enum):
    """What a model can afford in a large study."""

    EVERY_ROW = auto()
    SCORED_ON_SAMPLE = auto()  # it learns from every row, but each prediction looks at them all
    FITTED_ON_SAMPLE = auto()


def affordable_rows(scope: Scope, rows: int) -> int:
    if scope is Scope.FITTED_ON_SAMPLE and rows > MAX_ROWS:
        return SAMPLED_ROWS
    return min(rows, MAX_COMPARISONS // rows) if scope is Scope.SCORED_ON_SAMPLE else rows


class HeldOut(Protocol):
    """Each row as predicted by a fit that never saw it."""

    def predict(self, rows: Array) -> Array: ...


@runtime_checkable
class WithLeverage(Protocol):
    """A HeldOut whose predictions are sum_j w_ij u_j, for weights that depend on the attributes alone."""

    def prediction_variance(self, variances: Array) -> Array:
        """sum_j w_ij^2 v_j for every row."""


@dataclass(frozen=True)
class Predictions:
    """The HeldOut of a model that predicts every row at once."""

    vectors: Array

    def predict(self, rows: Array) -> Array:
        return self.vectors[rows]


class CompositionModel(Protocol[Inputs]):
    """Its inputs are the rows' attributes, or their parts."""

    title: str
    brief_title: str  # for small charts
    is_sum: bool
    scope: Scope

    def held_out(self, inputs: Inputs, vectors: Array, /) -> HeldOut: ...

    def fit(self, inputs: Inputs, vectors: Array, /) -> Callable[[Inputs], Array]: ...


class PartsFunction(CompositionModel[Parts], Protocol):
    def suits(self, parts: Parts, /) -> bool: ...
