"""Surprise against a column of the user's own."""

import numpy as np
import pandas as pd

from composcope.evaluation.against import is_measure, named, values_of
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart

READING = "Each point is an entity: hover for its text. Orange marks the median surprise of entities with like values."
BINS = 8


def surprise_by(result: Evaluation, column: str) -> Chart:
    """A scatter for a measure, and strips for categories."""
    table = result.diagnosis.ranked[["surprise"]].join(values_of(result.study, column).rename("x"), how="inner")
    figure = style.new_figure(style.shortened(column, 60), "Surprise", height=390)
    if is_measure(table["x"]):
        medians = table.groupby(np.ceil(table["x"].rank(pct=True) * BINS)).median()
        marks = {"mode": "lines+markers", "line": {"color": style.SHUFFLED}}
    else:
        table["x"], names = pd.factorize(table["x"], sort=True)
        medians = table.groupby("x", as_index=False).median()
        marks = {"mode": "markers", "marker": {"symbol": "diamond-wide", "size": 16, "color": style.SHUFFLED}}
        table["x"] += np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
        figure.update_layout(xaxis=style.named_axis(map(named, names)) | {"showgrid": False})
    drawn = table.iloc[style.drawn_points(table["surprise"].to_numpy())]
    figure.add(
        "scatter",
        x=drawn["x"],
        y=drawn["surprise"],
        mode="markers",
        marker={"color": style.REAL, "size": 6, "opacity": 0.5},
        hovertext=[style.hover_text(text) for text in result.study.labels[drawn.index]],
        hoverinfo="text",
    )
    figure.add(
        "scatter", x=medians["x"], y=medians["surprise"], hovertemplate="Median %{y:.2f}<extra></extra>", **marks
    )
    return figure.update_layout(showlegend=False, margin={"t": 10})
