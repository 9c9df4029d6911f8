"""Do the vectors know who does what? Word order, tested on texts that also occur with two words swapped."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.order import SWAPS
from composcope.display import p_text
from composcope.errors import InputError, pluralise
from composcope.evaluation.order import Swap, swappable
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables, attempt

REPORTED_PAIRS = 25
MAX_UNASKED = 3
READING = (
    "Each point is a pair of words that the fit never saw. Agreement is the cosine between the real and the predicted "
    "effect of a swap: above 0, the order is told rightly."
)


class WordOrder(Section):
    @property
    def is_asked(self) -> bool:
        return bool(self.result.workspace.swap)

    def to_dict(self) -> dict[str, Any]:
        return {"swap": self._asked.to_dict()} if isinstance(self._asked, Swap) else {}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        tables = {}
        for swap in self.swaps:
            name, row = " and ".join(swap.columns), {"Answer": answer(swap)}
            if swap.untestable or not full:
                tables[_title(swap)] = pd.DataFrame([row])
                continue
            scores = {"Accuracy": swap.accuracy, "p": swap.p_value, "R² with roles": swap.r2_with}
            tables[_title(swap)] = pd.DataFrame([row | scores | {"R² without": swap.r2_without}])
            tables[f"Pairs of {name} most confused"] = confused(swap, REPORTED_PAIRS)
        return tables

    def tables(self) -> Tables:
        tables: Tables = {}
        if self.swaps:
            tables["order"] = lambda: pd.DataFrame(
                swap.to_dict() | {"columns": ", ".join(swap.columns)} for swap in self.swaps
            )
        if self._tested:
            tables["swaps"] = lambda: pd.concat(
                [swap.pairs.assign(columns=", ".join(swap.columns)) for swap in self._tested], ignore_index=True
            )
        return tables

    def figures(self) -> Iterator[Figure]:
        for swap in self._tested:
            first, second = swap.columns
            yield Figure(f"swap_{first}_{second}", _title(swap), READING, agreement(swap))

    def findings(self) -> list[str]:
        return [answer(swap) for swap in self.swaps]

    def methods(self) -> Iterator[str]:
        for swap in self._tested:
            yield (
                f"The order of '{swap.columns[0]}' and '{swap.columns[1]}' was predicted for each of "
                f"{pluralise(len(swap.pairs), 'unordered pair')} of words from all the other pairs, on the rows that "
                f"also occur swapped, and tested against {SWAPS} random swaps of whole pairs."
            )

    def warnings(self) -> list[str]:
        return [f"Word order was not tested. {self._asked}"] if isinstance(self._asked, InputError) else []

    @cached_property
    def swaps(self) -> list[Swap]:
        """The test that was asked for, and those of any other two columns that plainly share a vocabulary."""
        swaps = {frozenset(self._asked.columns): self._asked} if isinstance(self._asked, Swap) else {}
        for columns in swappable(self.result.study)[:MAX_UNASKED]:
            if frozenset(columns) not in swaps:
                swap = attempt(self.result.swap, *columns)
                if isinstance(swap, Swap) and swap.has_enough_pairs:
                    swaps[frozenset(columns)] = swap
        return list(swaps.values())

    @cached_property
    def _asked(self) -> Swap | InputError | None:
        columns = self.result.workspace.swap
        return attempt(self.result.swap, *columns) if columns else None

    @property
    def _tested(self) -> list[Swap]:
        return [swap for swap in self.swaps if swap.has_enough_pairs]


def _title(swap: Swap) -> str:
    return f"{'Order' if swap.is_of_images else 'Word order'} of {' and '.join(swap.columns)}"


def answer(swap: Swap) -> str:
    if swap.untestable:
        return swap.untestable
    a, b = swap.columns
    topic, values = ("order", "values") if swap.is_of_images else ("word order", "words")
    evidence = (
        f"with each of {pluralise(len(swap.pairs), 'pair')} of {values} held out in turn, “{a}” is told from “{b}” "
        f"{swap.accuracy:.0%} of the time, where guessing gives 50% ({p_text(swap.p_value)})."
    )
    if swap.is_found:
        return f"The vectors carry {topic}: {evidence}"
    return f"{topic.capitalize()} is not found: {evidence} The verdict cannot show this, since a sum needs no order."


def confused(swap: Swap, most: int) -> pd.DataFrame:
    pairs = swap.pairs.head(most)
    table = {
        "Pair": pairs["first"] + ", " + pairs["second"],
        "Right": pairs["accuracy"].map("{:.0%}".format),
        "Agreement": pairs["agreement"].map("{:z.2f}".format),
        "Hardest example": pairs["text"],
        "Swapped": pairs["swapped_text"],
    }
    return pd.DataFrame(table)


def agreement(swap: Swap) -> Chart:
    pairs = swap.pairs.sort_values("agreement", kind="stable", ignore_index=True)
    drawn = pairs.iloc[style.drawn_points(-pairs["agreement"].to_numpy())]
    figure = style.new_figure("Pairs, from the most confused", "Agreement")
    figure.add(
        "scatter",
        x=drawn.index.to_numpy() + 1,
        y=drawn["agreement"],
        mode="markers",
        marker={"color": np.where(drawn["agreement"] > 0, style.REAL, style.SELECTED).tolist(), "size": 7},
        hovertext=[style.hover_text(f"{row.first}, {row.second}: {row.text}") for row in drawn.itertuples()],
        hoverinfo="text+y",
    )
    figure.add_rule("y", 0, line={"color": style.NEUTRAL, "dash": "dot"})
    return figure.update_layout(yaxis={"range": [-1.05, 1.05], "zeroline": False}, margin={"t": 10})
