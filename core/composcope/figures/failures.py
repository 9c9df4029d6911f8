"""Charts of what a model gets wrong."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.attributes import commonest
from composcope.analysis.failures.anatomy import Anatomy
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart

# Shape as well as colour, since six colours are too many to tell apart.
MARKERS = {
    "fine": (style.NEUTRAL, "circle"),
    "few-examples": ("#56B4E9", "triangle-up"),
    "unseen-attribute": ("#CC79A7", "square"),
    "interaction": (style.HELD_OUT, "cross"),
    "shared-residual": (style.REAL, "diamond"),
    "idiosyncratic": (style.SELECTED, "x"),
    "whole-combination": ("#9A7FD1", "star"),
    "dragged": ("#999933", "triangle-down"),
}
MAX_ATTRIBUTES = 32
MAX_LABELS = 5
SCALE = [[0, "#56B4E9"], [0.5, "#9A7FD1"], [1, style.SELECTED]]
FAINT = {"color": style.NEUTRAL, "opacity": 0.35}

Group = tuple[str | None, pd.DataFrame, dict[str, Any]]  # a name for the legend, its rows, and their marker


def errors(table: pd.DataFrame, selected: str | None = None, colours: pd.Series | None = None) -> Chart:
    """Rows of the residual table as points, coloured by cause or by `colours`, a column of the study."""
    drawn = table.iloc[style.drawn_points(table["surprise"].to_numpy())]
    figure = style.new_figure("Cosine to the prediction", "Surprise", height=390)
    return _points(figure, drawn.assign(x=drawn["cosine"], y=drawn["surprise"]), selected, colours)


def residual_map(
    points: pd.DataFrame,
    selected: str | None = None,
    *,
    among: pd.DataFrame,
    colours: pd.Series | None = None,
) -> Chart:
    """Rows of the residual table, with their place on the map in x and y. The rest of `among` is a faint backdrop."""
    figure = _points(style.new_figure(height=390), points, selected, colours)
    if len(points) < len(among):
        rest = among.drop(points.index)
        faint = {"color": style.faded(style.NEUTRAL, 0.12), "size": 4}
        figure.add(
            "scatter", x=rest["x"], y=rest["y"], mode="markers", marker=faint, hoverinfo="skip", showlegend=False
        )
        figure.traces.insert(0, figure.traces.pop())
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    return figure.update_layout(xaxis=bare, yaxis=bare, legend={"y": 0}, margin={"b": 45})


def with_marked(figure: Chart, ids: Collection[str]) -> Chart:
    """Dim all other points, if there are any ids."""
    for trace in figure.traces:
        if ids and "customdata" in trace:
            trace["selectedpoints"] = np.flatnonzero(pd.Index(trace["customdata"][:, 0]).isin(ids))
    return figure


def _by_cause(table: pd.DataFrame) -> Iterator[Group]:
    causes = table["cause"].to_numpy()
    for cause, (colour, symbol) in MARKERS.items():
        if (is_of_cause := causes == cause).any():
            marker = {"color": colour, "symbol": symbol}
            yield cause, table[is_of_cause], marker | FAINT if cause == "fine" else marker


def _by_column(table: pd.DataFrame, column: pd.Series) -> Iterator[Group]:
    """The scale and the colours come from the whole column, so that a search does not change them."""
    cells, filled = column[table.index], column[column != ""]
    numbers = pd.to_numeric(filled, errors="coerce").astype(float)
    yield "no value", table[cells == ""], FAINT | {"symbol": "circle-open"}
    if np.isfinite(numbers).all() and numbers.nunique() > 2:
        rows = table[cells != ""]
        scale = {"colorscale": SCALE, "cmin": numbers.min(), "cmax": numbers.max()}
        yield None, rows, scale | {"color": numbers[rows.index], "colorbar": {"thickness": 10, "outlinewidth": 0}}
        return
    named = filled.value_counts().index[:MAX_LABELS]
    yield "other", table[(cells != "") & ~cells.isin(named)], FAINT
    for label, colour, symbol in zip(named, style.OTHERS, ("circle", "diamond", "square", "x", "cross"), strict=False):
        yield style.shortened(label, 18), table[cells == label], {"color": colour, "symbol": symbol}


def _points(figure: Chart, table: pd.DataFrame, selected: str | None, colours: pd.Series | None) -> Chart:
    """Each point's customdata is its id."""
    table = table.filter(["id", "text", "cause", "x", "y"])  # picking rows costs by the column
    for name, rows, marker in _by_cause(table) if colours is None else _by_column(table, colours):
        if len(rows):
            figure.add(
                "scatter",
                x=rows["x"],
                y=rows["y"],
                name=name or "",
                showlegend=name is not None,
                mode="markers",
                marker={"size": 6, "opacity": 0.8} | marker,
                customdata=rows["id"].to_numpy()[:, None],
                hovertext=[style.hover_text(text) for text in rows.get("text", rows["id"]).tolist()],
                hoverinfo="text",
            )
    chosen = table[table["id"] == selected]
    x, y = (chosen[axis].repeat(2) for axis in "xy")  # white within black shows on any background
    ring = {"color": ["white", "black"], "size": [14, 19], "symbol": "circle-open", "opacity": 1, "line": {"width": 3}}
    figure.add("scatter", x=x, y=y, mode="markers", marker=ring, hoverinfo="skip", showlegend=False)
    below = {"y": -0.25, "yanchor": "top"}  # the toolbar is above
    return figure.update_layout(legend={"font": {"size": 11}, "itemsizing": "constant"} | below, margin={"t": 28})


def head_to_tail(anatomy: Anatomy, names: Sequence[str]) -> Chart:
    corners, real = anatomy.path()
    figure, labels = style.new_figure(height=300), []
    for start, end, attribute in zip(corners[:-1], corners[1:], anatomy.present, strict=True):
        name = style.shortened(names[attribute], 20)
        arrow = {"symbol": "arrow", "angleref": "previous", "size": [0, 13], "opacity": 1, "line": {"width": 0}}
        line = {"color": style.REAL, "width": 3}
        figure.add("scatter", x=[start[0], end[0]], y=[start[1], end[1]], line=line, marker=arrow, hoverinfo="skip")
        if len(anatomy.present) <= 8:
            x, y = (start + end) / 2
            shift = 14 if attribute in anatomy.present[::2] else -14
            labels.append({"x": x, "y": y, "text": name, "showarrow": False, "yshift": shift})
    figure.add(
        "scatter",
        x=[corners[-1, 0], real[0]],
        y=[corners[-1, 1], real[1]],
        mode="lines+markers+text",
        line={"color": style.SELECTED, "dash": "dash"},
        marker={"size": [0, 13], "opacity": 1, "line": {"width": 0}},
        text=["", "real"],
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    return figure.update_layout(
        xaxis=bare, yaxis=bare | {"scaleanchor": "x"}, showlegend=False, margin={"t": 10, "b": 25}, annotations=labels
    )


def by_attribute(result: Evaluation) -> Chart:
    table = result.diagnosis.by_attribute.tail(MAX_ATTRIBUTES)
    figure = style.new_figure("Mean surprise", height=int(np.clip(140 + 15 * len(table), 340, 760)))
    figure.add(
        "scatter",
        x=table["surprise"],
        y=np.arange(len(table)),
        mode="markers",
        marker={"color": style.REAL, "size": 9},
        customdata=table[["l2", "entities"]].to_numpy(),
        hovertemplate="Surprise %{x:.2f}, squared error %{customdata[0]:.3g}, %{customdata[1]} entities<extra></extra>",
    )
    figure.add_rule("x", 1, line={"color": style.NEUTRAL, "dash": "dot"})
    return figure.update_layout(yaxis=style.named_axis(table["attribute"]), margin={"t": 10})


def interactions(result: Evaluation) -> Chart:
    found, study = result.diagnosis.causes.interactions, result.study
    strongest = found.pairs[np.argsort(-found.gains, kind="stable")].ravel().tolist()
    shown = sorted(list(dict.fromkeys(strongest or commonest(study.matrix, 2).tolist()))[:MAX_ATTRIBUTES])
    gains = np.full((len(shown), len(shown)), np.nan)
    for (first, second), gain in zip(found.pairs, found.gains, strict=True):
        if first in shown and second in shown:
            gains[shown.index(first), shown.index(second)] = gains[shown.index(second), shown.index(first)] = gain
    names = [study.attribute_names[j] for j in shown]
    return style.heat_map(gains, names, "Times chance", is_signed=False, limit=max(3, found.gains.max(initial=0)))
