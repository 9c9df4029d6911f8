"""The colours, layout and common traces of all charts, and the escaping of users' text."""

import textwrap
from collections.abc import Iterable
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.figures.chart import Chart

# After Okabe and Ito's palette, which is safe for colour-blind readers and shows on white and on black.
REAL = "#1F83D0"
SHUFFLED = "#E69F00"
HELD_OUT = "#009E73"
SELECTED = "#D55E00"
NEUTRAL = "#8A8F98"
OTHERS = (REAL, HELD_OUT, "#CC79A7", SELECTED, "#56B4E9", "#9A7FD1", NEUTRAL)
SIGNED = [[0, SELECTED], [0.5, "rgba(138,143,152,0.08)"], [1, REAL]]
AMOUNT = [[0, "rgba(138,143,152,0.08)"], [1, REAL]]

Point = tuple[float, float]
NO_TEMPLATE = {"data": {"scatter": [{"type": "scatter"}]}}  # what Plotly calls "none"
MAX_POINTS = 2500  # what SVG draws smoothly; WebGL would need a GPU


def faded(colour: str, opacity: float) -> str:
    red, green, blue = (int(colour[i : i + 2], 16) for i in (1, 3, 5))
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: object) -> str:
    """Escape a text, since Plotly reads HTML tags and entities in every label."""
    return escape(str(text), quote=False)


@lru_cache(maxsize=20_000)  # wrapping is slow, and charts of one study show the same texts
def hover_text(text: object) -> str:
    return "<br>".join(map(literal, textwrap.wrap(str(text)[:400], 60, max_lines=5, placeholder=" …")))


def shortened(text: object, most: int = 28) -> str:
    text = str(text)
    return literal(text if len(text) <= most else f"{text[: most - 1]}…")


def named_axis(names: Iterable[object], most: int = 28) -> dict[str, Any]:
    """Make an axis with names as ticks at 0, 1, 2 and so on, so that Plotly neither merges them nor sees dates."""
    ticks = [shortened(name, most) for name in names]
    return {"tickmode": "array", "tickvals": list(range(len(ticks))), "ticktext": ticks, "zeroline": False}


def new_figure(x_title: str = "", y_title: str = "", *, height: int = 340) -> Chart:
    return Chart(
        layout={
            "template": NO_TEMPLATE,
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 34, "b": 10},
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1.02,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "xaxis": {"title": {"text": x_title}, "automargin": True},
            "yaxis": {"title": {"text": y_title}, "automargin": True},
            "hoverlabel": {"align": "left"},
        }
    )


def add_band(figure: Chart, x: Array, edges: Array, name: str, colour: str = SHUFFLED) -> None:
    low, high = edges
    outline = {"x": np.concatenate([x, x[::-1]]), "y": np.concatenate([high, low[::-1]])}
    edge = {"width": 1, "color": faded(colour, 0.35)}
    figure.add(
        "scatter",
        **outline,
        mode="lines",
        fill="toself",
        fillcolor=faded(colour, 0.3),
        line=edge,
        name=name,
        hoverinfo="skip",
    )


def add_curve(figure: Chart, x: Any, y: Any, name: str, colour: str, *, dash: str = "solid", **more: Any) -> None:
    figure.add(
        "scatter",
        x=x,
        y=y,
        name=name,
        mode="lines+markers" if len(x) <= 40 else "lines",
        line={"color": colour, "dash": dash},
        marker={"size": 7 if dash == "solid" else 5},
        **{"hovertemplate": "%{x}: %{y:.3f}"} | more,
    )


def error_bars(values: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    """Make Plotly's error bars from intervals. A value may lie outside its interval."""
    values = np.asarray(values)
    above, below = np.maximum(high - values, 0).tolist(), np.maximum(values - low, 0).tolist()
    return {"array": above, "arrayminus": below, "width": 0, "color": colour}


def add_estimate(figure: Chart, position: int, name: str, estimate: tuple[float, float, float], colour: str) -> None:
    """Draw a value with its interval, at one position of the y axis."""
    value, low, high = estimate
    figure.add(
        "scatter",
        x=[value],
        y=[position],
        name=name,
        mode="markers",
        marker={"color": colour, "size": 10},
        cliponaxis=False,
        error_x=error_bars([value], low, high, colour),
        hovertemplate=f"{value:.3f} ({low:.3f} to {high:.3f})",
    )


def add_arrow(
    figure: Chart, start: Point, end: Point, colour: str, hover: str = "", dash: str = "solid", width: float = 3
) -> None:
    figure.add(
        "scatter",
        x=[start[0], end[0]],
        y=[start[1], end[1]],
        mode="lines+markers",
        line={"color": colour, "width": width, "dash": dash},
        marker={
            "symbol": "arrow",
            "angleref": "previous",
            "size": [0, 4 + 3 * width],
            "opacity": 1,
            "line": {"width": 0},
        },
        cliponaxis=False,
        hovertext=hover_text(hover),
        hoverinfo="text",
    )


def drawn_points(badness: Array) -> Array:
    """Choose the points to draw: all if they are few, or else the worst and a fixed sample of the rest."""
    if len(badness) <= MAX_POINTS:
        return np.arange(len(badness))
    order, worst = np.argsort(-badness, kind="stable"), MAX_POINTS // 5
    rest = np.random.default_rng(0).choice(order[worst:], MAX_POINTS - worst, replace=False)
    return np.sort(np.concatenate([order[:worst], rest]))


def sample_note(points: int) -> str:
    note = f" A sample of {MAX_POINTS:,} of {points:,} is drawn, the most extreme included."
    return note if points > MAX_POINTS else ""


def heat_map(values: Array, names: list[str], meaning: str, *, is_signed: bool, limit: float | None = None) -> Chart:
    """Draw a square matrix with the same names along both sides."""
    limit = limit or float(np.abs(np.nan_to_num(values)).max(initial=0)) or 1
    pairs = [[f"{literal(first)} and {literal(second)}" for second in names] for first in names]
    figure = new_figure(height=int(np.clip(140 + 15 * len(names), 340, 760)))
    figure.add(
        "heatmap",
        z=values,
        text=pairs,
        zmin=-limit if is_signed else 0,
        zmax=limit,
        colorscale=SIGNED if is_signed else AMOUNT,
        colorbar={"thickness": 12, "outlinewidth": 0},
        hoverongaps=False,
        hovertemplate=f"%{{text}}<br>{meaning}: %{{z:.3~f}}<extra></extra>",
    )
    axis = named_axis(names, 22) | {"showgrid": False, "tickfont": {"size": 11}}
    figure.update_layout(
        xaxis=axis | {"tickangle": -60 if len(names) < 20 else -90},
        yaxis=axis | {"autorange": "reversed"},
        margin={"t": 10},
    )
    return figure


def null_histogram(null: Array, real: float, title: str, *, height: int = 260, step: float = 0) -> Chart:
    """Draw shuffled values as bars, and the real one as a line. `step` is the spacing of a discrete statistic."""
    figure = new_figure(title, "Shuffles", height=height)
    null = null[np.isfinite(null)]
    everything = np.append(null, real if np.isfinite(real) else [])
    if not len(everything):
        return figure
    low, high = float(everything.min()), float(everything.max())
    span = high - low if high - low > 1e-9 * abs(high) else max(abs(high), 1e-3) / 5
    width = step * np.ceil(span / 50 / step) if step else span / 50
    start = low - (step or width) / 2
    counts = np.bincount(((null - start) // width).astype(int), minlength=1)
    centres = start + width * (np.arange(len(counts)) + 0.5)
    figure.add("bar", x=centres, y=counts, width=width, name="Shuffled", marker={"color": SHUFFLED}, hoverinfo="y")
    top = max(1, counts.max()) * 1.08
    line = {"color": REAL, "width": 3, "dash": "dash"}
    figure.add("scatter", x=[real] * 2, y=[0, top], mode="lines", line=line, name=f"Real: {real:.3f}", hoverinfo="name")
    return figure.update_layout(xaxis={"range": [low - 0.08 * span, high + 0.08 * span], "zeroline": False})
