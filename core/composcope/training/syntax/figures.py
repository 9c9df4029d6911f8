"""Charts of syntax modules and their controls."""

from collections.abc import Mapping
from itertools import count

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.training.syntax.result import Fit, SyntaxEvaluation
from composcope.training.syntax.settings import CONTROLS, NETWORKS, model_and_ablation, title
from composcope.training.syntax.trees import Tree

SCORE = "Error (0.5 is guessing)"
NETWORK_COLOURS = dict(zip(NETWORKS, ("#9A7FD1", "#CC79A7", style.HELD_OUT, style.REAL), strict=True))
NODE_COLOURS = [[0, style.REAL], [0.5, "#D9D9D9"], [1, style.SELECTED]]
GUESSING = 0.5


def _colour(name: str) -> str:
    ablation = model_and_ablation(name)[1]
    return style.SHUFFLED if ablation == "wrong" else style.NEUTRAL if ablation or name in CONTROLS else style.REAL


def ladder(result: SyntaxEvaluation) -> Chart:
    """Plot every model's test error with its interval, in order of error."""
    names = sorted(result.fits, key=result.score, reverse=True)
    figure = style.new_figure(SCORE, height=60 + 22 * len(names))
    for position, name in enumerate(names):
        score, (low, high), colour = result.score(name), result.interval(name), _colour(name)
        figure.add(
            "scatter",
            x=[score],
            y=[position],
            name=title(name),
            mode="markers",
            marker={"color": colour, "size": 9},
            error_x={"array": [high - score], "arrayminus": [score - low], "width": 0, "color": colour},
            hovertemplate=f"{score:.3f} ({low:.3f} to {high:.3f}), R² {result.r2(name):.3f}",
        )
    figure.add_rule("x", result.score("bag_ridge"), line={"color": style.NEUTRAL, "dash": "dot", "width": 1})
    axis = style.named_axis(map(title, names), 40) | {"range": [-0.6, len(names) - 0.4]}
    return figure.update_layout(yaxis=axis, xaxis={"rangemode": "tozero"}, showlegend=False, margin={"t": 6})


def learning_curves(fits: Mapping[str, Fit], scale: float, *, is_training: bool = False) -> Chart:
    figure = style.new_figure("Epoch", f"{'Training' if is_training else 'Validation'} error", height=360)
    for name, fit in fits.items():
        if fit.curve:
            model, ablation = model_and_ablation(name)
            errors = np.array(fit.curve, dtype=float)[:, 0 if is_training else 1] / scale
            colour, dash = (style.SHUFFLED, "dash") if ablation else (NETWORK_COLOURS[model], "solid")
            style.add_curve(figure, np.arange(len(errors)), errors, title(name), colour, dash=dash)
    if "bag_ridge" in fits and not is_training:
        level = fits["bag_ridge"].errors["validation"].mean() / scale
        figure.add_rule("y", level, line={"color": style.NEUTRAL, "dash": "dot", "width": 1})
    return figure.update_layout(yaxis={"rangemode": "tozero"})


def by_rule(rules: pd.DataFrame, model: str) -> Chart:
    figure = style.new_figure(SCORE, height=90 + 22 * len(rules))
    details = [
        f"{style.literal(row.rule)}<br>{row.phrases:,} phrases. Worst: {style.hover_text(row.worst)}"
        for row in rules.itertuples()
    ]
    for column, name in (("bag", "bag_ridge"), ("score", model)):
        figure.add(
            "scatter",
            x=rules[column],
            y=np.arange(len(rules)),
            text=details,
            name=title(name),
            mode="markers",
            marker={"color": _colour(name), "size": 9},
            hovertemplate="%{x:.3f}<br>%{text}<extra></extra>",
        )
    axis = style.named_axis(rules["rule"]) | {"range": [len(rules) - 0.4, -0.6]}
    return figure.update_layout(yaxis=axis, xaxis={"rangemode": "tozero"})


def by_height(result: SyntaxEvaluation) -> Chart:
    figure = style.new_figure("Height of the tree", "Error")
    for name in dict.fromkeys([result.best_tree, "linear_mean", "tree_ridge_wrong", "bag_ridge", "mean"]):
        if name in result.fits:
            scores, dash = result.by_height(name), "solid" if name in (result.best_tree, "bag_ridge") else "dot"
            style.add_curve(figure, list(scores), list(scores.values()), title(name), _colour(name), dash=dash)
    figure.add_rule("x", max(result.selection.heights) + 0.5, line={"color": style.NEUTRAL, "dash": "dash", "width": 1})
    return figure.update_layout(yaxis={"rangemode": "tozero"}, xaxis={"dtick": 1})


def transfer(table: pd.DataFrame) -> Chart:
    """Plot the error of the determiner-noun module for each kind of first word."""
    figure = style.new_figure("First word", "Error")
    for name, colour in (("Module", style.REAL), ("Plain average", style.NEUTRAL)):
        figure.add(
            "bar", x=table["First word"], y=table[name], name=name, marker={"color": colour}, hovertemplate="%{y:.3f}"
        )
    return figure


def coloured_tree(tree: Tree, scores: Array) -> Chart:
    """Draw a tree above its words, with each node coloured by its error. `scores` are in the order of `Tree.nodes`."""
    positions: list[tuple[float, int]] = []
    edges: list[tuple[float | None, int | None]] = []
    to_heads: list[tuple[float | None, int | None]] = []
    columns = count()

    def place(node: Tree) -> tuple[float, int]:
        own = len(positions)
        positions.append((0, 0))
        below = [place(child) for child in node.children]
        positions[own] = ((below[0][0] + below[-1][0]) / 2 if below else next(columns), node.height)
        for position, child in enumerate(below):
            (to_heads if position == node.head else edges).extend([positions[own], child, (None, None)])
        return positions[own]

    place(tree)
    nodes, (x, y) = list(tree.nodes()), zip(*positions, strict=True)
    figure = style.new_figure(height=max(300, 48 * tree.height))
    line = {"color": style.NEUTRAL, "width": 1.5}
    for ends, stroke in ((edges, line), (to_heads, line | {"width": 4.5})):
        across, up = [end[0] for end in ends], [end[1] for end in ends]
        figure.add("scatter", x=across, y=up, mode="lines", line=stroke, hoverinfo="skip")
    bar = {"thickness": 10, "outlinewidth": 0, "tickvals": [0, GUESSING / 2, GUESSING], "title": {"text": "Error"}}
    for is_composed in (False, True):  # a single word is not composed, so it gets no colour
        drawn = [position for position, node in enumerate(nodes) if (len(node.words) > 1) == is_composed]
        shades = {"color": scores[drawn], "colorscale": NODE_COLOURS, "cmin": 0, "cmax": GUESSING, "colorbar": bar}
        outline = {"color": "white", "line": line, "symbol": "square"}
        figure.add(
            "scatter",
            x=[x[i] for i in drawn],
            y=[y[i] for i in drawn],
            mode="markers+text",
            text=[style.shortened(nodes[i].label, 5) for i in drawn],
            textfont={"color": "black", "size": 11},
            hovertext=[f"{style.hover_text(nodes[i].text)}<br>{style.literal(nodes[i].rule)}" for i in drawn],
            hovertemplate="%{hovertext}" + ("<br>Error %{marker.color:.3f}" if is_composed else "") + "<extra></extra>",
            marker=shades | {"size": 36} if is_composed else outline | {"size": 30 if tree.head is None else 36},
            cliponaxis=False,
        )
    plain = {"showgrid": False, "fixedrange": True}
    words = style.named_axis(tree.words, 16) | {"range": [-0.6, len(tree.words) - 0.4], "tickfont": {"size": 14}}
    heights = {"visible": False, "range": [1.6, tree.height + 0.4]}
    return figure.update_layout(xaxis=words | plain, yaxis=heights | plain, showlegend=False, margin={"t": 10})
