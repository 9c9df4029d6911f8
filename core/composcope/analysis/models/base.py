"""The interface of a composition model, through which the baselines, verdict, Failures page and reports use it."""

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
    """How many rows of a large study a model can afford to use."""

    EVERY_ROW = auto()
    SCORED_ON_SAMPLE = auto()  # fitted on all rows but scored on a sample, since each prediction scans them all
    FITTED_ON_SAMPLE = auto()


def affordable_rows(scope: Scope, rows: int) -> int:
    if scope is Scope.FITTED_ON_SAMPLE and rows > MAX_ROWS:
        return SAMPLED_ROWS
    return min(rows, MAX_COMPARISONS // rows) if scope is Scope.SCORED_ON_SAMPLE else rows


class HeldOut(Protocol):
    """Predicts each row from a fit that excluded that row."""

    def predict(self, rows: Array) -> Array: ...


@runtime_checkable
class WithLeverage(Protocol):
    """A HeldOut whose predictions are sum_j w_ij u_j, for weights that depend on the attributes alone."""

    def prediction_variance(self, variances: Array) -> Array:
        """Return sum_j w_ij^2 v_j for every row i."""


@dataclass(frozen=True)
class Predictions:
    """A HeldOut whose predictions are all computed in advance."""

    vectors: Array

    def predict(self, rows: Array) -> Array:
        return self.vectors[rows]


class CompositionModel(Protocol[Inputs]):
    """A model that predicts vectors from `Inputs`, which are either the rows' attributes or their parts."""

    title: str
    brief_title: str  # for small charts
    is_sum: bool
    scope: Scope

    def held_out(self, inputs: Inputs, vectors: Array, /) -> HeldOut: ...

    def fit(self, inputs: Inputs, vectors: Array, /) -> Callable[[Inputs], Array]: ...


class PartsFunction(CompositionModel[Parts], Protocol):
    def suits(self, parts: Parts, /) -> bool: ...
