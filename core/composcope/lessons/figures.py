"""The Classroom page's charts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.figures.style import null_histogram

HEIGHT = 310
BIN = 0.025
MAX_LABEL = 20  # characters, so that a phone has room for the bars; a hover shows the whole text
OWN = "Yours"
HOVER = "%{hovertext}<extra></extra>"
SYMBOLS = ("circle", "diamond")


def _new_figure(x_title: str, y_title: str = "") -> Chart:
    return style.new_figure(x_title, y_title, height=HEIGHT)


def _hovers(table: pd.DataFrame) -> list[str]:
    return [f"{style.hover_text(text)}<br>{cosine:.3f}" for text, cosine in table[["text", "cosine"]].to_numpy()]


def _palette(*kinds: str) -> dict[str, str]:
    return dict(zip(kinds, (style.REAL, style.NEUTRAL, style.HELD_OUT), strict=False)) | {OWN: style.SELECTED}


def with_own(table: pd.DataFrame, cosine: float | None, text: str, label: str = OWN) -> pd.DataFrame:
    """Add a row for the student's own text to the table, if there is one."""
    if cosine is None:
        return table
    row = pd.DataFrame([{"label": label, "text": text, "kind": OWN, "cosine": cosine}])
    return pd.concat([table, row], ignore_index=True)


def ranking(table: pd.DataFrame, title: str, *kinds: str) -> Chart:
    """Draw a horizontal bar for each row's cosine, from the top down, coloured by its kind."""
    figure, table = _new_figure(title), table.reset_index(drop=True)
    for kind, rows in table.groupby("kind", sort=False):
        figure.add(
            "bar",
            x=rows["cosine"],
            y=rows.index,
            orientation="h",
            width=0.75,
            name=style.literal(kind),
            marker={"color": _palette(*kinds)[kind]},
            texttemplate="%{x:.2f}",
            hovertext=_hovers(rows),
            hovertemplate=HOVER,
        )
    return figure.update_layout(
        barmode="overlay",
        xaxis={"range": [np.min(table["cosine"].to_numpy(), initial=0), 1]},
        yaxis=style.named_axis(table["text"], MAX_LABEL) | {"autorange": "reversed"},
    )


def columns(table: pd.DataFrame, title: str, *kinds: str) -> Chart:
    """Draw a vertical bar for each row's cosine, in increasing order, coloured by its kind."""
    figure, table = _new_figure("", title), table.sort_values("cosine", ignore_index=True)
    for kind, colour in _palette(*kinds).items():
        if len(rows := table[table["kind"] == kind]):
            hover = {"hovertext": _hovers(rows), "hovertemplate": HOVER}
            figure.add("bar", x=rows.index, y=rows["cosine"], width=0.8, name=kind, marker={"color": colour}, **hover)
    return figure.update_layout(
        barmode="overlay",
        xaxis=style.named_axis(table["label"], 16) | {"tickangle": -50},
        yaxis={"range": [min(table["cosine"].min(), 0), 1]},
    )


def dots(table: pd.DataFrame, title: str, *kinds: str, lowest: float = 0) -> Chart:
    """Draw a line of dots for each label, with a dot at each row's cosine, coloured by its kind."""
    figure, (lines, labels) = _new_figure(title), pd.factorize(table["label"])
    for position, (kind, colour) in enumerate(_palette(*kinds).items()):
        if (chosen := (table["kind"] == kind).to_numpy()).any():
            symbol = "star" if kind == OWN else SYMBOLS[position]
            figure.add(
                "scatter",
                x=table["cosine"][chosen],
                y=lines[chosen],
                name=kind,
                mode="markers",
                marker={"color": colour, "size": 14 if kind == OWN else 11, "symbol": symbol, "opacity": 0.8},
                hovertext=_hovers(table[chosen]),
                hovertemplate=HOVER,
            )
    return figure.update_layout(
        showlegend=True,
        xaxis={"range": [min(table["cosine"].min(), lowest) - 0.03, 1.03], "zeroline": False},
        yaxis=style.named_axis(labels, 34) | {"range": [len(labels) - 0.5, -0.5]},
    )


def growing_histogram(null: Array, real: float) -> Chart:
    """Draw a histogram of scores from 0 to 1, with bins that stay fixed as shuffles are added."""
    title = "Score: how well colour + thing fits"
    figure = null_histogram(BIN * np.round(null / BIN), real, title, height=HEIGHT, step=BIN)
    top = max(5, 1.08 * max(figure.traces[0]["y"]))
    figure.traces[1]["y"] = [0, top]
    return figure.update_layout(xaxis={"range": [0, 1.02]}, yaxis={"range": [0, top]})


def growing_curves(
    table: pd.DataFrame, names: Mapping[str, str], titles: tuple[str, str], *, last: float, lowest: float = 0
) -> Chart:
    """Plot two columns against the index, on axes that stay fixed while a slider extends the curves to `last`."""
    figure = _new_figure(*titles)
    for (column, name), colour, dash in zip(names.items(), (style.REAL, style.HELD_OUT), ("solid", "dot"), strict=True):
        style.add_curve(figure, table.index, table[column], name, colour, dash=dash)
    return figure.update_layout(
        xaxis={"range": [-0.03 * last, 1.03 * last], "zeroline": False}, yaxis={"range": [lowest, 1.05]}
    )


def accuracies(shares: Mapping[str, float], chosen: str, places: int) -> Chart:
    """Draw a bar for each share of right answers, with room for `places` bars and a line where guessing ends."""
    figure = _new_figure("Right caption chosen")
    figure.add(
        "bar",
        x=list(shares.values()),
        y=np.arange(len(shares)),
        orientation="h",
        width=0.6,
        marker={"color": [style.REAL if name == chosen else style.NEUTRAL for name in shares]},
        texttemplate="%{x:.0%}",
        textposition="inside",
        insidetextanchor="start",
        textfont={"size": 16, "color": "white"},
        hoverinfo="skip",
    )
    figure.add_rule("x", 0.5, line={"color": style.SELECTED, "dash": "dash"})
    return figure.update_layout(
        showlegend=False,
        xaxis={"range": [0, 1.02], "tickformat": ".0%", "dtick": 0.25},
        yaxis=style.named_axis(shares, MAX_LABEL) | {"range": [places - 0.5, -0.5]},
        margin={"t": 10},
        height=190,
    )
