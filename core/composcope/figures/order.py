"""How well the order of each held-out pair of words is predicted."""

import numpy as np

from composcope.evaluation.order import Swap
from composcope.figures import style
from composcope.figures.chart import Chart

READING = (
    "Each point is a pair of words that the fit never saw. Agreement is the cosine between the real and the predicted "
    "effect of a swap: above 0, the order is told rightly."
)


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
