"""A table or figure of a paper, with its values as they are printed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Value:
    name: str  # of the Row that measures it
    printed: str  # text, so that the number of digits survives; empty when a figure prints none
    row: str
    column: str = ""

    @property
    def is_random(self) -> bool:
        """It rests on the paper's own shuffles, which cannot be drawn again."""
        return any(word in self.name for word in ("shuffled", "normalised", "relative"))


@dataclass(frozen=True)
class Plot:
    kind: Literal["correlations", "shuffles", "distance", "stages", "weights", "learning"]
    title: str
    rows: tuple[str, ...]  # the name of the Row that it draws; for several, how their names end
    axis: str = ""


@dataclass(frozen=True)
class PublishedResult:
    label: str
    title: str
    values: tuple[Value, ...] = ()
    experiment: str = ""  # the key of the run that measures it
    note: str = ""
    page: str | None = None  # the dashboard's page that draws its like
    study: str | None = field(default=None, kw_only=True)  # the public study that it is of
    # Why some of its values come out otherwise, by their names.
    why_differs: Mapping[str, str] = field(default_factory=dict, kw_only=True, hash=False)
    heading: str = field(default="Value", kw_only=True)  # over the row labels
    plots: tuple[Plot, ...] = field(default=(), kw_only=True)
    is_example: bool = field(default=False, kw_only=True)  # it shows input data, so agreeing with it is no result


def correlations(title: str, name: str) -> Plot:
    return Plot("correlations", title, (name,))


def histograms(title: str, prefix: str, k: int, hits: str = "hits") -> tuple[Plot, ...]:
    """The three panels that the first paper gives each additive test."""
    axes = {"fit_residual": "L2 loss (lower is better)", "cosine": "Cosine", hits: f"Hits@{k}"}
    return tuple(Plot("shuffles", title, (f"{prefix}.{key}",), axis) for key, axis in axes.items())


def listed(*values: tuple[str, str, str]) -> tuple[Value, ...]:
    """Single values, each as its name, its label and its printed text."""
    return tuple(Value(name, printed, label) for name, label, printed in values)


def grid(columns: Mapping[str, str], rows: Mapping[tuple[str, str], str]) -> tuple[Value, ...]:
    """A table. Columns map a name to a label; rows map (name, label) to their cells. A cell is named ROW.COLUMN."""
    return tuple(
        Value(f"{row}.{column}", printed, row_label, column_label)
        for (row, row_label), cells in rows.items()
        for (column, column_label), printed in zip(columns.items(), cells.split(), strict=True)
    )
