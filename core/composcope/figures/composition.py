"""The functions of the parts, beside the sum of the labels."""

import numpy as np

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.evaluation.composition import LABELS
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart

READING = "Further right is closer, and 0 is guessing the mean. Lines, if they show past the dots, are 95% intervals."
LEAD_READING = "On the same wholes. A line that crosses the dotted one is no clear lead."
SEGMENTS = {"labels": ("Labels", style.NEUTRAL), "parts": ("Words add", style.REAL), "left": ("Left", style.SELECTED)}


def functions(result: Evaluation) -> Chart:
    return _intervals(result, "r2", "Held-out R²").update_layout(xaxis={"zeroline": True, "rangemode": "tozero"})


def leads(result: Evaluation) -> Chart:
    figure = _intervals(result, "lead", "Lead in R² over the sum of the labels")
    figure.add_rule("x", 0, line={"color": style.NEUTRAL, "dash": "dot"})
    return figure.update_layout(xaxis={"zeroline": False, "rangemode": "tozero"})


def _intervals(result: Evaluation, key: str, axis_title: str) -> Chart:
    table, figure = result.functions.table(), style.new_figure(axis_title, height=250)
    names = ["Sum of the labels" if name == LABELS else FUNCTIONS[name].brief_title for name in table.index]
    for position, (name, row) in enumerate(table.iterrows()):
        value, low, high = row[[key, f"{key}_low", f"{key}_high"]]
        colour = style.NEUTRAL if name == LABELS else style.REAL
        style.add_estimate(figure, position, names[position], (value, low, high), colour)
    axis = style.named_axis(names) | {"range": [len(table) - 0.4, -0.6]}
    return figure.update_layout(yaxis=axis, showlegend=False, margin={"t": 10})


def weights(result: Evaluation) -> Chart:
    found = result.functions.weights
    meaning = "Words, by how many texts have them" if result.functions.parts.is_words else ""
    figure = style.new_figure(meaning, "Weight", height=220)
    figure.add(
        "bar",
        x=np.arange(len(found)),
        y=found.to_numpy(),
        marker={"color": style.REAL},
        texttemplate="%{y:.2f}",
        hoverinfo="skip",
    )
    return figure.update_layout(xaxis=style.named_axis(found.index), margin={"t": 10}, bargap=0.5)


def explained(result: Evaluation) -> Chart:
    figure = style.new_figure("Share of the variance", height=220)
    for key, share in result.functions.explained.items():
        name, colour = SEGMENTS[key]
        figure.add(
            "bar",
            x=[share],
            y=[0],
            name=f"{name}: {share:.0%}",
            orientation="h",
            marker={"color": colour},
            hoverinfo="name",
        )
    return figure.update_layout(barmode="stack", bargap=0.5, xaxis={"tickformat": ".0%"}, yaxis={"visible": False})
