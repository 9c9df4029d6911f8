"""Are attributes and embeddings related? Canonical correlations, against shuffles and on held-out entities."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.design import recurs
from composcope.display import number, p_text, two_places
from composcope.errors import pluralise
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import band
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables

MAX_BARS = 14


class Linearity(Section):
    def to_dict(self) -> dict[str, Any]:
        return {"linearity": self.result.linearity.to_dict()}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if not full:
            return {}
        linearity = self.result.linearity
        tested = pluralise(len(linearity.correlations), "component")
        title = f"Linearity: {linearity.significant} of the {tested} tested beat the shuffles"
        return {f"{title}. {about_reduction(self.result)}".strip(): linearity_table(self.result)}

    def tables(self) -> Tables:
        def table() -> pd.DataFrame:
            values = pd.DataFrame(self.result.linearity.to_dict(), dtype=float)
            return values.set_axis(values.index + 1).reset_index(names="component")

        return {"linearity": table}

    def figures(self) -> Iterator[Figure]:
        reading = "Blue above the orange band is more than chance. Green holds on unseen entities."
        yield Figure("correlations", "Linearity", reading, correlations(self.result))

    def methods(self) -> Iterator[str]:
        run = self.result.run
        side, how = run.cca.embeddings, "random projection" if run.settings.reduction == "random" else "PCA"
        reduced = f", after reducing the embeddings to {side.dimensions:,} dimensions by {how}"
        yield (
            "Linearity was measured by exact canonical correlation "
            f"analysis{reduced if side.dimensions < side.rank else ''}; "
            f"the first {pluralise(run.components, 'component')} were tested stepwise (Winkler et al. 2020), and "
            "held-out correlations came from five folds."
        )
        if recurs(run.dependence.units):
            alike = f"a value of '{name}'" if (name := run.dependence.unit_name) else "a text or a vector"
            yield f"Entities that share {alike} were shuffled together, and shared a fold."


def correlations(result: Evaluation, height: int = 340) -> Chart:
    linearity = result.linearity
    figure = style.new_figure("Canonical component", "Correlation", height=height)
    x = np.arange(1, len(linearity.correlations) + 1)
    hover = "%{x}: %{y:.3f}, p = %{customdata:.3g}"
    style.add_curve(
        figure, x, linearity.correlations, "Real", style.REAL, customdata=linearity.p_values, hovertemplate=hover
    )
    style.add_curve(figure, x, linearity.held_out, "Held out", style.HELD_OUT, dash="dot")
    if len(linearity.null):
        style.add_band(figure, x, band(linearity.null), "Shuffled")
        style.add_curve(figure, x, linearity.null_mean, "Shuffled", style.SHUFFLED, dash="dash", showlegend=False)
    lowest = float(np.nan_to_num(linearity.held_out).min(initial=0))
    figure.update_layout(
        yaxis={"range": [lowest - 0.03, 1.04]}, xaxis={"tickvals": x[:: 1 + len(x) // 9], "range": [0.5, len(x) + 0.5]}
    )
    return figure


def weights(result: Evaluation, number: int, side: str, column: str) -> Chart:
    """Draw one component's largest weights or loadings. `side` is "attributes" or "dimensions"."""
    variates = result.run.attribute_variates if side == "attributes" else result.run.embedding_variates
    values = (variates.weights if column == "weight" else variates.loadings)[:, number - 1]
    largest = np.argsort(-np.abs(values), kind="stable")[:MAX_BARS]
    largest = largest[np.argsort(values[largest], kind="stable")]
    names = [result.study.attribute_names[j] if side == "attributes" else f"dimension {j}" for j in largest]
    figure = style.new_figure(column.capitalize(), height=360)
    figure.add(
        "bar",
        x=values[largest],
        y=np.arange(len(largest)),
        orientation="h",
        marker={"color": np.where(values[largest] >= 0, style.REAL, style.SELECTED)},
        hovertext=[style.hover_text(name) for name in names],
        hovertemplate="%{hovertext}: %{x:.3f}<extra></extra>",
    )
    return figure.update_layout(yaxis=style.named_axis(names), margin={"t": 10})


def scores(result: Evaluation, number: int) -> Chart:
    x, y = (side.scores[:, number - 1] for side in (result.run.attribute_variates, result.run.embedding_variates))
    drawn = style.drawn_points(np.maximum(np.abs(y), 2 * np.abs(x - y)))
    figure = style.new_figure("Score from the attributes", "Score from the embedding", height=400)
    figure.add(
        "scatter",
        x=x[drawn],
        y=y[drawn],
        mode="markers",
        marker={"color": style.REAL, "size": 6, "opacity": 0.5},
        hovertext=[style.hover_text(text) for text in result.study.labels[drawn]],
        hoverinfo="text",
    )
    return figure.update_layout(margin={"t": 10})


def answer(result: Evaluation) -> str:
    found = result.linearity
    evidence = (
        f"The first correlation is {two_places(found.correlations[0])} (held out: {two_places(found.held_out[0])}), "
        f"against {two_places(found.null_mean[0])} when shuffled ({p_text(found.p_values[0])})."
    )
    related = result.verdict[0]
    if related.answer == "no":
        return f"No more than chance would give. {evidence}"
    if related.answer == "unclear" or not found.significant:
        return f"{related.answer.capitalize()}. {related.evidence}"
    return f"Yes, in {found.significant} of the {pluralise(len(found.correlations), 'direction')} tested. {evidence}"


def linearity_table(result: Evaluation) -> pd.DataFrame:
    linearity = result.linearity
    columns = {
        "Correlation": linearity.correlations,
        "Shuffled": linearity.null_mean,
        "Held out": linearity.held_out,
        "p": linearity.p_values,
    }
    table = pd.DataFrame(columns).map(number)
    table.insert(0, "Component", [str(i + 1) for i in range(len(table))])
    return table


def about_reduction(result: Evaluation) -> str:
    """Say how the two matrices were narrowed before the CCA, if they were."""
    cca, method = result.run.cca, "random projection" if result.settings.reduction == "random" else "PCA"
    return " ".join(
        f"For the CCA, the {what} were reduced from rank {matrix.rank:,} to {matrix.dimensions:,} by {how}: "
        f"with {len(result.study):,} entities, more dimensions would correlate with anything."
        for what, matrix, how in (("embeddings", cca.embeddings, method), ("attributes", cca.attributes, "PCA"))
        if matrix.dimensions < matrix.rank
    )
