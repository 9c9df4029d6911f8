"""Charts of the CCA."""

import numpy as np

from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import band
from composcope.figures import style
from composcope.figures.chart import Chart

MAX_BARS = 14


def correlations(result: Evaluation, height: int = 340) -> Chart:
    linearity = result.linearity
    figure = style.new_figure("Canonical component", "Correlation", height=height)
    x = np.arange(1, len(linearity.correlations) + 1)
    hover = "%{x}: %{y:.3f}, p = %{customdata:.3g}"
    style.add_curve(
        figure, x, linearity.correlations, "Real", style.REAL, customdata=linearity.p_values, hovertemplate=hover
    )
    style.add_curve(figure, x, linearity.held_out, "Held out", style.HELD_OUT, dash="dot")
    if len(linearity.null):
        style.add_band(figure, x, band(linearity.null), "Shuffled")
        style.add_curve(figure, x, linearity.null_mean, "Shuffled", style.SHUFFLED, dash="dash", showlegend=False)
    lowest = float(np.nan_to_num(linearity.held_out).min(initial=0))
    figure.update_layout(
        yaxis={"range": [lowest - 0.03, 1.04]}, xaxis={"tickvals": x[:: 1 + len(x) // 9], "range": [0.5, len(x) + 0.5]}
    )
    return figure


def weights(result: Evaluation, number: int, side: str, column: str) -> Chart:
    """The largest weights or loadings of one component's "attributes" or "dimensions"."""
    variates = result.run.attribute_variates if side == "attributes" else result.run.embedding_variates
    values = (variates.weights if column == "weight" else variates.loadings)[:, number - 1]
    largest = np.argsort(-np.abs(values), kind="stable")[:MAX_BARS]
    largest = largest[np.argsort(values[largest], kind="stable")]
    names = [result.study.attribute_names[j] if side == "attributes" else f"dimension {j}" for j in largest]
    figure = style.new_figure(column.capitalize(), height=360)
    figure.add(
        "bar",
        x=values[largest],
        y=np.arange(len(largest)),
        orientation="h",
        marker={"color": np.where(values[largest] >= 0, style.REAL, style.SELECTED)},
        hovertext=[style.hover_text(name) for name in names],
        hovertemplate="%{hovertext}: %{x:.3f}<extra></extra>",
    )
    return figure.update_layout(yaxis=style.named_axis(names), margin={"t": 10})


def scores(result: Evaluation, number: int) -> Chart:
    x, y = (side.scores[:, number - 1] for side in (result.run.attribute_variates, result.run.embedding_variates))
    drawn = style.drawn_points(np.maximum(np.abs(y), 2 * np.abs(x - y)))
    figure = style.new_figure("Score from the attributes", "Score from the embedding", height=400)
    figure.add(
        "scatter",
        x=x[drawn],
        y=y[drawn],
        mode="markers",
        marker={"color": style.REAL, "size": 6, "opacity": 0.5},
        hovertext=[style.hover_text(text) for text in result.study.labels[drawn]],
        hoverinfo="text",
    )
    return figure.update_layout(margin={"t": 10})
