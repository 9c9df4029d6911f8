"""Charts of a sweep."""

import numpy as np
import pandas as pd

from composcope.evaluation.scores import score_name
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sweeps.summary import MAX_COLUMNS
from composcope.sweeps.sweep import Sweep

MAX_TICKS = 16
SUMMED_LINES = {
    "shared": {"color": style.NEUTRAL, "dash": "dashdot"},
    "pair": {"color": style.HELD_OUT, "dash": "dash"},
    "rest": {"color": style.NEUTRAL, "dash": "dot"},
}
COLUMN_COLOURS = [colour for colour in style.OTHERS if colour not in (style.HELD_OUT, style.NEUTRAL)]


def curve(sweep: Sweep, key: str) -> Chart:
    """Plot one score across the points of the sweep, with its intervals and controls."""
    table = sweep.scores(key)
    figure = style.new_figure(y_title=score_name(key, sweep.settings.k))
    for position, (_, rows) in enumerate(table.groupby("series", sort=False)):
        common = {"x": rows.index, "mode": "lines+markers", "showlegend": not position}
        labels = [style.literal(label) for label in rows["label"]]
        hover = {"hovertext": labels, "hovertemplate": "%{hovertext}: %{y:.3f}<extra></extra>"}
        error_bars = {"array": rows["high"] - rows["value"], "arrayminus": rows["value"] - rows["low"], "width": 3}
        figure.add(
            "scatter", y=rows["value"], name="Real", line={"color": style.REAL}, error_y=error_bars, **common, **hover
        )
        for column, name, colour in (
            ("held_out", "Held out", style.HELD_OUT),
            ("null_mean", "Free shuffle", style.SHUFFLED),
        ):
            if column in rows:
                figure.add(
                    "scatter", y=rows[column], name=name, line={"color": colour, "dash": "dash"}, **common, **hover
                )
    if key == sweep.ranked_by and (control := sweep.control_score()) is not None:
        figure.add(
            "scatter",
            x=[-0.5, len(table) - 0.5],
            y=[control["value"]] * 2,
            mode="lines",
            name=f"Random word vectors ({control['value']:z.3f})",
            line={"color": style.NEUTRAL, "dash": "dot"},
            hoverinfo="skip",
        )
    return figure.update_layout(xaxis=_point_axis(table["label"]), showlegend=True)


def variance(sweep: Sweep) -> Chart | None:
    """Plot each column's share of the variance across the points. Return None if no point has shares."""
    if (shares := sweep.shares(MAX_COLUMNS)).empty:
        return None
    labels = pd.Series([point.label for point in sweep.points])
    series = labels.groupby(np.array([point.series for point in sweep.points]), sort=False)
    figure = style.new_figure(y_title="Share of the variance")
    for position, (kind, name) in enumerate(shares.columns):
        for count, (_, some) in enumerate(series):
            figure.add(
                "scatter",
                x=some.index,
                y=shares[kind, name][some.index],
                name=style.shortened(name),
                mode="lines+markers",
                line=SUMMED_LINES.get(kind) or {"color": COLUMN_COLOURS[position]},
                legendgroup=str(position),
                showlegend=not count,
                hovertext=[style.literal(label) for label in some],
                hovertemplate="%{hovertext}: %{y:.1%}",
            )
    y_axis = {"tickformat": ".0%", "rangemode": "tozero"}
    return figure.update_layout(xaxis=_point_axis(labels), yaxis=y_axis, showlegend=True)


def unexplained(sweep: Sweep) -> Chart:
    """Plot how far each point's scores are from a perfect 1."""
    figure = style.new_figure(y_title="1 − score")
    for key, colour in (("cosine", style.OTHERS[2]), ("hits", style.OTHERS[5]), (sweep.ranked_by, style.REAL)):
        table = sweep.scores(key)
        name = score_name(key, sweep.settings.k)
        figure.add(
            "bar", x=table.index, y=1 - table["value"], name=name, marker={"color": colour}, hovertemplate="%{y:.3f}"
        )
    return figure.update_layout(xaxis=_point_axis(table["label"]))


def paired_errors(table: pd.DataFrame, first: str, second: str) -> Chart:
    """Plot the relative errors of `Sweep.disagreements` against each other. `customdata` holds the ids."""
    drawn = table.iloc[style.drawn_points(table["ratio"].to_numpy())]
    figure = style.new_figure(*(f"Error in {style.shortened(name, 40)}" for name in (first, second)), height=400)
    figure.add(
        "scatter",
        x=drawn["first_relative"],
        y=drawn["second_relative"],
        mode="markers",
        marker={"color": style.REAL, "size": 6, "opacity": 0.45},
        customdata=drawn[["id"]].to_numpy(),
        hovertext=[style.hover_text(text) for text in drawn.get("text", drawn["id"])],
        hoverinfo="text",
    )
    ends = [0, drawn[["first_relative", "second_relative"]].to_numpy().max(initial=1)]
    figure.add("scatter", x=ends, y=ends, mode="lines", line={"color": style.NEUTRAL, "dash": "dot"}, hoverinfo="skip")
    return figure.update_layout(showlegend=False, margin={"t": 10})


def _point_axis(labels: pd.Series) -> dict[str, object]:
    words = labels.str.split(" ")
    if words.str.len().min() > 2 and words.str[0].nunique() == 1:  # one model's name need not be on every tick
        labels = words.str[1:].str.join(" ")
    step = 1 + (len(labels) - 1) // MAX_TICKS
    ticks = [style.literal(label if len(label) <= 26 else f"…{label[-25:]}") for label in labels[::step]]
    return {
        "tickvals": list(labels.index[::step]),
        "ticktext": ticks,
        "ticklabeloverflow": "allow",  # or Plotly hides the long names near an edge
        "range": [-0.5, len(labels) - 0.5],
        "zeroline": False,
    }
