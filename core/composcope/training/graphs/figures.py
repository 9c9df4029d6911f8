"""Charts of a graph's training."""

import numpy as np

from composcope.evaluation.scores import Linearity, band
from composcope.figures import style
from composcope.figures.chart import Chart

HEIGHT = 250


def by_epoch(history: list[dict[str, float]], key: str, title: str, colour: str, last: int) -> Chart:
    figure = style.new_figure("Epoch", title, height=HEIGHT)
    style.add_curve(figure, [row["epoch"] for row in history], [row[key] for row in history], title, colour)
    return figure.update_layout(xaxis={"range": [-0.03 * last, 1.03 * last]}, showlegend=False)


def emergence(by_epoch: dict[int, Linearity], last: int) -> Chart:
    figure, epochs = style.new_figure("Epoch", "First correlation", height=HEIGHT), np.array(list(by_epoch))
    style.add_curve(figure, epochs, [each.correlations[0] for each in by_epoch.values()], "Real", style.REAL)
    style.add_band(figure, epochs, np.column_stack([band(each.null)[:, 0] for each in by_epoch.values()]), "Shuffled")
    return figure.update_layout(xaxis={"range": [-0.03 * last, 1.03 * last]}, yaxis={"range": [0, 1]})


def early_and_late(by_epoch: dict[int, Linearity], early: int, late: int) -> Chart:
    figure = style.new_figure("Canonical component", "Correlation", height=300)
    for epoch in dict.fromkeys([late, early]):
        colour, dash = (style.REAL, "solid") if epoch == late else (style.OTHERS[2], "dot")
        values = by_epoch[epoch].correlations
        style.add_curve(figure, np.arange(1, len(values) + 1), values, f"Epoch {epoch}", colour, dash=dash)
    null = by_epoch[late].null
    style.add_band(figure, np.arange(1, null.shape[1] + 1), band(null), "Shuffled")
    return figure.update_layout(yaxis={"range": [0, 1]}, xaxis={"dtick": 1})
