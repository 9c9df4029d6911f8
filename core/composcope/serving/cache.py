"""Cache the charts, tables and sentences that pages make from a result, so that all its viewers share them."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from composcope.cache import Cache
from composcope.evaluation.evaluation import Evaluation

T = TypeVar("T")

MAX_RESULTS = 12  # of one fit; they differ in k, in the model of the residuals or in the number of shuffles
MAX_VALUES = 32  # of one result, or of one fit


def cached_on_result(result: Evaluation, name: str, make: Callable[..., T], *arguments: Hashable) -> T:
    """Return `make(result, *arguments)`, computed once for this result, name and arguments."""
    by_result = result.run.memo.get("page values by result", lambda: Cache(MAX_RESULTS))
    return by_result.get(result, lambda: Cache(MAX_VALUES)).get((name, arguments), lambda: make(result, *arguments))


def cached_on_fit(result: Evaluation, name: str, make: Callable[..., T], *arguments: Hashable) -> T:
    """Like `cached_on_result`, but for a value that depends on neither k nor the shuffles."""
    values = result.run.memo.get("page values", lambda: Cache(MAX_VALUES))
    return values.get((name, result.run.residual_model, arguments), lambda: make(result, *arguments))
