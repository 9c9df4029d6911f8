"""What a section provides to the outputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.figures.chart import Chart

T = TypeVar("T")
Tables = dict[str, Callable[[], pd.DataFrame]]


@dataclass(frozen=True)
class Figure:
    name: str  # its key in `Result.figures()`
    title: str
    reading: str  # one line on how to read it
    chart: Chart


class Section:
    """One question about a result. A subclass overrides the methods for the outputs in which it should appear."""

    def __init__(self, result: Evaluation) -> None:
        self.result = result

    @property
    def is_asked(self) -> bool:
        """Whether the user has asked this question in particular. Its answer then comes first."""
        return False

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that this section adds to the JSON."""
        return {}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        """Return formatted tables by title: brief ones for the terminal, or with `full` all, as in the report."""
        return {}

    def tables(self) -> Tables:
        """Return a function for each table that can be exported, by name. Numbers in these tables stay numbers."""
        return {}

    def figures(self) -> Iterable[Figure]:
        return ()

    def findings(self) -> Iterable[str]:
        """Return the sentences that answer the question at the top of the report."""
        return ()

    def methods(self) -> Iterable[str]:
        """Return sentences for the report's paragraph on methods."""
        return ()

    def warnings(self) -> Iterable[str]:
        """Return a warning for anything that was asked of this section and could not be done."""
        return ()


def attempt(test: Callable[..., T], *arguments: object) -> T | InputError:
    """Run a test, and return its error in place of raising it. A saved study must open even if a test no longer can."""
    try:
        return test(*arguments)
    except InputError as problem:
        return problem
