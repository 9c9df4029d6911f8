"""The papers' figures, drawn from the rows of a run."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.figures.style import null_histogram
from composcope.reproduce.published import Plot
from composcope.reproduce.rows import REAL, SHUFFLED, Row

HEIGHT = 260
READINGS = {
    "correlations": "Where the real curve is above the shuffled one, attributes and embeddings share structure.",
    "shuffles": "The further the dashed line is from the bars, the less likely the real score is to be chance.",
    "distance": "A perfect sum would score 0. Raw cosines differ with each model's offset, so read Hits@5 too.",
    "stages": "0 is no better than shuffled, and 1 is perfect.",
    "weights": "These attributes have the largest weights. Those with the same sign go together.",
    "learning": "Lower is better, and guessing the mean scores 0.5.",
}


def draw(plot: Plot, measured: Mapping[str, Row]) -> Chart | None:
    """Draw one of a paper's figures. Return None if the run lacks the numbers."""
    rows = [row for name, row in measured.items() if name.endswith(plot.rows) and row.measured is not None]
    if plot.kind in ("distance", "stages"):
        return _by_model(rows, is_distance=plot.kind == "distance") if rows else None
    if plot.kind == "learning":
        return _learning(rows) if any(row.series for row in rows) else None
    if (row := measured.get(plot.rows[0])) is None or row.measured is None or not row.series:
        return None
    if plot.kind == "shuffles":
        null = np.array(row.series[SHUFFLED])
        gaps = np.diff(np.unique(null)) if "hits" in row.name else np.empty(0)  # hits come in steps
        return null_histogram(null, row.measured, plot.axis, height=HEIGHT, step=np.median(gaps) if len(gaps) else 0)
    return _correlations(row) if plot.kind == "correlations" else _weights(row)


def _correlations(row: Row) -> Chart:
    figure = style.new_figure("Canonical component", "Correlation", height=HEIGHT)
    for name, values in row.series.items():
        colour, dash = {REAL: (style.REAL, "solid"), SHUFFLED: (style.SHUFFLED, "dash")}.get(
            name, (style.OTHERS[2], "dot")
        )
        style.add_curve(figure, np.arange(1, len(values) + 1), values, style.literal(name), colour, dash=dash)
    return figure.update_layout(yaxis={"range": [0, 1.04]})


def _weights(row: Row) -> Chart:
    weights = np.array([values[0] for values in row.series.values()])
    figure = style.new_figure("Weight", height=HEIGHT + 60)
    colours = np.where(weights >= 0, style.REAL, style.SELECTED)
    figure.add("bar", x=weights, y=np.arange(len(weights)), orientation="h", marker={"color": colours}, hoverinfo="x")
    return figure.update_layout(yaxis=style.named_axis(row.series), margin={"t": 10})


def _learning(rows: list[Row]) -> Chart:
    figure = style.new_figure("Epoch", "Validation error", height=HEIGHT)
    for (name, values), colour in zip((each for row in rows for each in row.series.items()), cycle(style.OTHERS)):
        style.add_curve(figure, np.arange(len(values)), values, style.literal(name), colour)
    return figure.update_layout(yaxis={"rangemode": "tozero"}, showlegend=True)


def _by_model(rows: list[Row], *, is_distance: bool) -> Chart:
    figure = style.new_figure(y_title="1 − score" if is_distance else "Normalised score", height=HEIGHT)
    models = {row.name.partition(".")[0]: row.subject for row in rows}
    for key, name, colour in (("cosine", "Cosine", style.OTHERS[2]), ("hits", "Hits@5", style.NEUTRAL)):
        scores = {row.name.partition(".")[0]: row.measured for row in rows if row.name.endswith(key)}
        values = np.array([scores.get(model) for model in models], dtype=float)
        heights = (1 - values if is_distance else values).tolist()
        figure.add(
            "bar", x=list(range(len(models))), y=heights, name=name, marker={"color": colour}, hovertemplate="%{y:.3f}"
        )
    return figure.update_layout(xaxis=style.named_axis(models.values(), 44))
