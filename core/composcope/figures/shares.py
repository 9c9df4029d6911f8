"""What each column of attributes contributes."""

import numpy as np

from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart

MAX_COLUMNS = 12
READING = (
    "Blue is what a column explains alone. The gap from green to the dotted line is what is lost without it. "
    "Solid lines are 95% intervals."
)
SERIES = (("alone", "Alone", style.REAL, "circle", -0.14), ("without", "Without it", style.HELD_OUT, "diamond", 0.14))


def contributions(result: Evaluation) -> Chart:
    """Held-out R2 with each column alone and without it, from the column that is missed most."""
    table = result.shares.sort_values("loss", ascending=False, kind="stable").head(MAX_COLUMNS)
    figure = style.new_figure("Held-out R²", height=max(230, 100 + 40 * len(table)))
    for key, name, colour, symbol, offset in SERIES:
        values, low, high = table[[key, f"{key}_low", f"{key}_high"]].to_numpy().T
        figure.add(
            "scatter",
            x=values,
            y=np.arange(len(table)) + offset,
            name=name,
            mode="markers",
            marker={"color": colour, "size": 10, "symbol": symbol},
            error_x=style.whiskers(values, low, high, colour),
            hovertext=[f"{a:.3f} ({b:.3f} to {c:.3f})" for a, b, c in zip(values, low, high, strict=True)],
            hoverinfo="text+name",
        )
    everything, ends = result.comparison.scores("tuned")["r2"], [len(table) - 0.5, -0.5]
    line = {"color": style.NEUTRAL, "dash": "dot"}
    name = f"All columns: {everything:z.2f}"
    figure.add("scatter", x=[everything] * 2, y=ends, mode="lines", line=line, name=name, hoverinfo="name")
    from_zero = {"zeroline": True, "rangemode": "tozero"}
    return figure.update_layout(yaxis=style.named_axis(table.index) | {"range": ends}, xaxis=from_zero)
