"""Where does the sum fail, and why? The entities that a model misses most, with their causes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.attributes import commonest
from composcope.analysis.failures.anatomy import Anatomy
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.errors import pluralise
from composcope.evaluation.diagnosis import model_title, unused_columns
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import entity_names
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables
from composcope.sections.explanations import named_clusters, namer_of, with_names
from composcope.study import Study
from composcope.study.questions import own_contrast

CAUSE_TITLES = {
    "unseen-attribute": "Cannot be composed",
    "interaction": "A pair interacts",
    "shared-residual": "Misses with a group",
    "few-examples": "Few examples",
    "whole-combination": "Its combination misses",
    "idiosyncratic": "Misses on its own",
    "dragged": "Dragged by others",
    "fine": "Ordinary",
    "untested": "Not tested",
}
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
MAX_GRID_SIDE = 30
GRID_SCALE = [[0, style.faded(style.NEUTRAL, 0.08)], [0.3, style.faded(style.SELECTED, 0.16)], [1, style.SELECTED]]
SHOWN_FAILURES, REPORTED_FAILURES = 5, 25
PAIRS_READING = "The error that a pair's own vector would remove, in multiples of chance. Blank pairs cannot be tested."
SCALE = [[0, "#56B4E9"], [0.5, "#9A7FD1"], [1, style.SELECTED]]
FAINT = {"color": style.NEUTRAL, "opacity": 0.35}

Group = tuple[str | None, pd.DataFrame, dict[str, Any]]  # a name for the legend, its rows, and their marker
CAUSE_PHRASES = {
    "interaction": "through a pair of attributes",
    "shared-residual": "with a group",
    "few-examples": "for lack of examples",
    "whole-combination": "with a whole combination",
    "idiosyncratic": "individually",
    "dragged": "through a fit that others distort",
}
FAILURE_TERMS = {
    "Surprise": "The squared error over what is expected, so 1 is usual. For a sum of attributes, that is what "
    "leverage and group size would give. For a function of the parts, it is the median for wholes of that length.",
    "Adds": "The word nearest to what a vector holds beyond its parts, if it is nearer than chance.",
    "Leverage": "How little the other rows' labels say about this one, from 0 to 1.",
    CAUSE_TITLES["unseen-attribute"]: "The other rows cannot determine it (leverage 1), so it is listed apart.",
    CAUSE_TITLES["interaction"]: "A named pair of its attributes departs from its sum.",
    CAUSE_TITLES[
        "shared-residual"
    ]: "It misses in the same direction as others, which points to something that the model lacks.",
    CAUSE_TITLES["few-examples"]: "The miss is what so small a group would give.",
    CAUSE_TITLES["whole-combination"]: "The members of its combination miss together, in a way that no others do.",
    CAUSE_TITLES["idiosyncratic"]: "It is off on its own, like an idiom.",
    CAUSE_TITLES[
        "dragged"
    ]: "The fit is at fault: with an intercept, and with other failures set aside, its error is ordinary.",
    CAUSE_TITLES[
        "fine"
    ]: "It fits better than expected, or misses much as the others do. The first cause that applies is given.",
}
HIDDEN = "hidden by the filter"
ABOUT_THE_MODEL = (
    "A residual is about the model, not the language: it shows where this encoder departs from the function, "
    "which need not be where people hear an idiom."
)


class Failures(Section):
    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        result, limit, tables = self.result, REPORTED_FAILURES if full else SHOWN_FAILURES, {}
        if (model := result.residual_model) is not None:
            ranked, unranked = result.diagnosis.ranked, result.diagnosis.uncomposable
            tables = {
                f"Most surprising, with “{model_title(model)}”": ranked.head(limit),
                f"Cannot be composed from the others, so not ranked ({len(unranked):,} in all)": unranked.head(limit),
            }
        namer = namer_of(result)
        tables = {
            title: _entity_table(with_names(rows, namer), full=full) for title, rows in tables.items() if len(rows)
        }
        if full and model is not None and len(groups := named_clusters(result, namer)):
            tables["Groups that miss alike"] = groups.drop(columns="ids").rename(columns=str.capitalize)
        if full and (flags := result.workspace.flags):
            rows = flagged_rows(result.diagnosis_table(), result.workspace.study, flags)
            tables["Flagged entities"] = _entity_table(rows, full=True).assign(Note=rows["id"].map(flags))
        return tables

    def tables(self) -> Tables:
        tables: Tables = {"entities": lambda: with_names(self.result.diagnosis_table(), namer_of(self.result))}
        return tables | ({"combinations": lambda: self.result.combinations} if self.result.residual_model else {})

    def figures(self) -> Iterator[Figure]:
        result = self.result
        if result.residual_model is None:
            return
        reading = "The worst are at the top left. Large studies show a sample, with the worst included."
        yield Figure("failures", "Failures", reading, with_model_name(errors(result.diagnosis.ranked), result))
        reading = "The worst attributes are at the top. 1 is what noise gives."
        yield Figure(
            "error_by_attribute", "Surprise by attribute", reading, with_model_name(by_attribute(result), result)
        )
        yield Figure(
            "interactions", "Pairs of attributes", PAIRS_READING, with_model_name(interactions(result), result)
        )

    def findings(self) -> list[str]:
        return [f"{answer(self.result)} {ABOUT_THE_MODEL}"] if self.result.residual_model else []

    def methods(self) -> Iterator[str]:
        if (model := self.result.residual_model) is not None:
            yield f"Failures are the held-out residuals of “{model_title(model)}”."


def _entity_table(rows: pd.DataFrame, *, full: bool) -> pd.DataFrame:
    rows = rows.assign(cause=in_words(rows["cause"]), entity=rows.get("text", rows["id"]))
    brief, every = (
        ["entity", "adds", "surprise", "cause"],
        ["id", "text", "attributes", "adds", "surprise", "cosine", "cause", "evidence"],
    )
    return rows.filter(every if full else brief).rename(columns=str.capitalize)


def in_words(causes: pd.Series) -> pd.Series:
    return causes.replace(CAUSE_TITLES)


def grid_columns(study: Study) -> list[pd.Series] | None:
    """Return each entity's value in the two columns of a grid. None unless the attributes are two such columns."""
    names, columns = np.array(study.attribute_names), np.array(study.attribute_columns)
    if len(distinct := list(dict.fromkeys(study.attribute_columns))) != 2:
        return None
    if own_contrast(study):  # its rows would be named by number
        return None
    values = []
    for column in distinct:
        matrix = study.matrix[:, np.flatnonzero(columns == column)]
        if not 1 < matrix.shape[1] <= MAX_GRID_SIDE or (matrix.data != 1).any() or np.diff(matrix.indptr).max() > 1:
            return None
        levels = np.array(["(none)", *(name.removeprefix(f"{column}=") for name in names[columns == column])])
        values.append(pd.Series(levels[(matrix @ np.arange(1, len(levels))).astype(int)], name=column))
    return values


def grid(table: pd.DataFrame, columns: list[pd.Series], selected: str | None) -> Chart:
    """Colour each combination of two columns by the surprise of its worst entity. `table` has the worst first."""
    (y, rows), (x, cells) = (pd.factorize(column, sort=True) for column in columns)
    placed = table.assign(x=x[table.index], y=y[table.index])
    worst = placed.drop_duplicates(["x", "y"])
    surprise = np.full((len(rows), len(cells)), np.nan)
    surprise[worst["y"], worst["x"]] = worst["surprise"]
    figure = style.new_figure(height=390)
    scale = {"colorscale": GRID_SCALE, "zmin": 0, "zmax": max(3, np.nanmax(surprise, initial=0)) ** 0.5}
    ticks = [tick for tick in (0, 1, 2, 5, 10, 20, 50, 100) if tick**0.5 <= scale["zmax"]]
    bar = {"thickness": 10, "outlinewidth": 0, "tickvals": np.sqrt(ticks), "ticktext": ticks}
    figure.add("heatmap", z=np.sqrt(surprise), xgap=1, ygap=1, hoverinfo="skip", colorbar=bar, **scale)
    # Streamlit reports no click on a heat map, so an invisible point lies on each cell.
    labels = zip(worst.get("text", worst["id"]), worst["surprise"], strict=True)
    figure.add(
        "scatter",
        x=worst["x"],
        y=worst["y"],
        mode="markers",
        marker={"symbol": "square", "size": 14, "opacity": 0},
        unselected={"marker": {"opacity": 0}},
        selected={"marker": {"opacity": 0}},
        customdata=worst["id"].to_numpy()[:, None],
        hovertext=[f"{style.hover_text(text)}<br>Surprise {value:.1f}" for text, value in labels],
        hoverinfo="text",
    )
    frames = [
        {"type": "rect", "x0": a - 0.5, "x1": a + 0.5, "y0": b - 0.5, "y1": b + 0.5, "line": {"color": style.REAL}}
        for a, b in placed.loc[placed["id"] == selected, ["x", "y"]].to_numpy()
    ]
    axis = {"showgrid": False, "tickfont": {"size": 11}, "fixedrange": True}
    return figure.update_layout(
        xaxis=style.named_axis(cells, 14) | axis | {"range": [-0.5, len(cells) - 0.5], "tickangle": -55},
        yaxis=style.named_axis(rows, 14) | axis | {"range": [len(rows) - 0.5, -0.5]},
        shapes=frames,
        showlegend=False,
        margin={"t": 24},
    )


def with_model_name(chart: Chart, result: Evaluation) -> Chart:
    """Title a chart with the model whose residuals it shows, since an exported chart has no page around it."""
    text = f"With “{model_title(model)}”" if (model := result.residual_model) else "Around each group's mean"
    title = {"text": text, "font": {"size": 12}, "x": 1, "xanchor": "right", "y": 0.99}
    return chart.update_layout(title=title, margin={"t": 60})


def errors(table: pd.DataFrame, selected: str | None = None, colours: pd.Series | None = None) -> Chart:
    """Plot surprise against cosine for rows of the residual table, coloured by cause or by the column `colours`."""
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
    """Plot rows of the residual table at their x and y. The other rows of `among` are drawn faintly behind them."""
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
    """Highlight the points with these ids by dimming the others. With no ids, nothing changes."""
    for trace in figure.traces:
        if ids and "customdata" in trace:
            trace["selectedpoints"] = np.flatnonzero(pd.Index(trace["customdata"][:, 0]).isin(ids))
    return figure


def _by_cause(table: pd.DataFrame) -> Iterator[Group]:
    causes = table["cause"].to_numpy()
    for cause, (colour, symbol) in MARKERS.items():
        if (is_of_cause := causes == cause).any():
            marker = {"color": colour, "symbol": symbol}
            yield CAUSE_TITLES[cause], table[is_of_cause], marker | FAINT if cause == "fine" else marker


def _by_column(table: pd.DataFrame, column: pd.Series) -> Iterator[Group]:
    """Group the rows by a column's values. Colours come from the whole column, so a search does not change them."""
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
    """Add the points to a figure, and ring the selected one. Each has its id as customdata, for clicks."""
    table = table.filter(["id", "text", "cause", "x", "y"])  # selecting rows is faster with fewer columns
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
        style.add_arrow(figure, start, end, style.REAL, names[attribute])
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


def answer(result: Evaluation) -> str:
    diagnosis = result.diagnosis
    table, unranked, model = diagnosis.ranked, len(diagnosis.uncomposable), f"“{model_title(diagnosis.model)}”"
    if table.empty:
        return f"With {model}, no entity can be composed from the others, so none is ranked."
    counts = table["cause"][table["surprise"] >= 1].value_counts().drop("fine", errors="ignore")
    entities, typical = (
        pluralise(len(table), "entity", "entities"),
        f"the typical miss (cosine {table['cosine'].median():z.2f})",
    )
    found = f"none of the {entities} stands out from {typical}"
    if not counts.empty:
        listed = ", ".join(f"{count:,} {CAUSE_PHRASES[cause]}" for cause, count in counts.items())
        verb = "stands" if counts.sum() == 1 else "stand"
        found = f"{counts.sum():,} of the {entities} {verb} out from {typical}: {listed}"
    aside = f" Another {unranked:,} cannot be composed from the others." if unranked else ""
    return f"With {model}, {found}.{aside}{_against_the_mean(result, diagnosis.model)}"


def _against_the_mean(result: Evaluation, model: str) -> str:
    if model == "additive":
        r2 = result.additivity["r2"].value
    else:
        r2 = (result.functions if model in FUNCTIONS else result.comparison).predictor(model).scores()["r2"]
    if model == "mean" or not r2 <= 0:
        return ""
    caveat = " On the whole, this model does no better than guessing the mean."
    if model == "additive" and result.comparison.gap("tuned", "mean").low > 0:
        return f"{caveat} The tuned sum does, so choose “{model_title('tuned')}” to see its failures."
    return caveat


def flagged_rows(residuals: pd.DataFrame, whole: Study, flags: Mapping[str, str]) -> pd.DataFrame:
    """Return the flagged rows of the residual table. Those that a filter hides come last, with no scores."""
    ids = list(flags)
    rows = residuals[residuals["id"].isin(ids)]
    hidden = np.flatnonzero(pd.Index(whole.ids).isin(set(ids) - set(rows["id"])))
    if not len(hidden):
        return rows
    attributes = [whole.describe_attributes(entity) for entity in hidden.tolist()]
    others = entity_names(whole).iloc[hidden].assign(attributes=attributes, cause=HIDDEN, evidence="")
    others = others.join(unused_columns(whole))
    return pd.concat([rows.astype({"size": "Int64"}), others], ignore_index=True)
