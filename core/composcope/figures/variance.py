"""The variance table as bars."""

import numpy as np
import pandas as pd

from composcope.analysis.shuffles import ALPHA
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.variance import row_name
from composcope.figures import style
from composcope.figures.chart import Chart

MAX_BARS, MAX_BRIEF_BARS = 14, 7
READING = (
    "Each bar is a share of how the combinations differ, with its 95% interval. Blue is what a column adds to the "
    "others, green is a pair beyond its sum, and a pale bar is not clear of chance."
)
BRIEF_READING = "Shares of the variance. Blue bars add up, and green bars are pairs that do not."
COLOURS = {"column": style.REAL, "shared": style.OTHERS[4], "pair": style.HELD_OUT, "rest": style.NEUTRAL}


def shares(result: Evaluation, is_brief: bool = False) -> Chart:
    table = _largest(result.variance, MAX_BRIEF_BARS if is_brief else MAX_BARS)
    values, low, high = table[["share", "low", "high"]].to_numpy(float).T
    low, high = (np.where(np.isnan(end), values, end) for end in (low, high))
    colours = [
        style.faded(COLOURS[kind], 0.35 if p > ALPHA else 1) for kind, p in table[["kind", "p_value"]].to_numpy()
    ]
    places = np.arange(len(table))
    figure = style.new_figure("Share of the variance", height=260 if is_brief else max(200, 80 + 34 * len(table)))
    figure.add(
        "bar",
        x=values,
        y=places,
        orientation="h",
        marker={"color": colours},
        error_x=style.whiskers(values, low, high, style.NEUTRAL),
        hovertext=[
            f"{style.literal(name)}: {value:z.1%} ({a:z.1%} to {b:z.1%})"
            for name, value, a, b in zip(table["name"], values, low, high, strict=True)
        ],
        hoverinfo="text",
    )
    labels = [f" {value:z.0%}" if abs(value) >= 0.0995 else f" {value:z.1%}" for value in values]
    ends = np.maximum(high, 0)
    figure.add("scatter", x=ends, y=places, text=labels, mode="text", textposition="middle right", hoverinfo="skip")
    return figure.update_layout(
        xaxis={"tickformat": ".0%", "range": [1.1 * low.min(initial=0), 1.3 * ends.max(initial=0.1)]},
        yaxis=style.named_axis(table["name"], 22 if is_brief else 40) | {"range": [len(table) - 0.4, -0.6]},
        showlegend=False,
        margin={"t": 10},
    )


def _largest(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """The smallest columns, and the smallest pairs, are summed into one bar each."""
    table = table.assign(name=[row_name(*row) for row in table[["kind", "columns"]].to_numpy()])
    if len(table) <= most:
        return table
    size = table["share"].where(table["kind"].isin(["column", "pair"]), np.inf)
    kept = table.loc[size.nlargest(most - 2).index]
    others = table.drop(kept.index).groupby("kind", as_index=False).agg(share=("share", "sum"), count=("name", "size"))
    others["name"] = [f"{count} more {kind}{'s' * (count > 1)}" for kind, count in others[["kind", "count"]].to_numpy()]
    joined = pd.concat([kept.sort_index(), others], ignore_index=True)
    return joined.sort_values("kind", key=lambda kinds: kinds.map(list(COLOURS).index), kind="stable")
