"""The tables, charts, JSON and sentences that summarise a graph's training run."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from composcope.display import number, p_text
from composcope.errors import decimal, format_names, pluralise
from composcope.evaluation.scores import Linearity, band, plain_numbers
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.training.graphs.run import NOTHING_LEARNED, GraphTraining

QUALITY_NAMES = {
    "loss": "Loss",
    "rmse": "RMSE",
    "hits1": "Hits@1",
    "hits3": "Hits@3",
    "hits10": "Hits@10",
    "mean_rank": "Mean rank",
    "mrr": "MRR",
}
HEIGHT = 250


def snapshot_table(training: GraphTraining) -> pd.DataFrame:
    rows = []
    for epoch in training.snapshots:
        row = {
            name: training.history[epoch][key] for key, name in QUALITY_NAMES.items() if key in training.history[epoch]
        }
        if training.described is not None:
            linearity = training.linearity(epoch)
            row |= {
                "First correlation": linearity.correlations[0],
                "Shuffled": linearity.null_mean[0],
                "p": linearity.p_values[0],
            }
        rows.append({"Epoch": str(epoch)} | {name: number(value) for name, value in row.items()})
    return pd.DataFrame(rows)


def full_title(training: GraphTraining) -> str:
    return f"{training.title}, {pluralise(training.settings.epochs, 'epoch')}"


def inputs(training: GraphTraining) -> str:
    """Say which graph, settings and attributes the run used."""
    graph, settings, attributes = training.graph, training.settings, "none"
    if training.described is not None:
        entities = training.described.entities
        columns = format_names(dict.fromkeys(entities.attribute_columns), 8)
        attributes = f"{columns}; {' '.join(entities.provenance.values())}".rstrip(".")
    layout = f", reading {graph.layout}" if graph.layout else ""
    return (
        f"{full_title(training)}: {len(graph.triples):,} triples{layout}, split 90/10. "
        f"{pluralise(settings.dimensions, 'dimension')}, {settings.loss} loss, learning rate "
        f"{decimal(settings.learning_rate)}, seed {settings.seed}. Attributes: {attributes}."
    )


def answer(training: GraphTraining) -> str:
    """Say whether training made the embeddings correlate with the attributes."""
    last = max(training.snapshots)
    if training.described is None:
        quality = training.history[last]
        return f"{training.title} reaches a held-out MRR of {quality['mrr']:.2f} at epoch {last}. It has no attributes."
    untrained, final = training.linearity(0), training.linearity(last)
    opening = "Yes" if final.significant else "Not beyond chance"
    return (
        f"{opening}: in {training.title}, the first correlation goes from {untrained.correlations[0]:.2f} before "
        f"training to {final.correlations[0]:.2f} at epoch {last}, against {final.null_mean[0]:.2f} when shuffled "
        f"({p_text(final.p_values[0])}).{f' {NOTHING_LEARNED}' if training.has_learned_nothing else ''}"
    )


def as_dict(training: GraphTraining) -> dict[str, Any]:
    graph, has_attributes = training.graph, training.described is not None
    data = {"entities": len(graph.entities), "relations": len(graph.relations), "triples": len(graph.triples)}
    snapshots = [
        {"epoch": epoch} | ({"linearity": training.linearity(epoch).to_dict()} if has_attributes else {})
        for epoch in training.snapshots
    ]
    return plain_numbers(
        {
            "format": 1,
            "data": data | {"scored": len(training.parts.held_out)},
            "settings": asdict(training.settings),
            "history": training.history,
            "snapshots": snapshots,
            "warnings": training.notes,
        }
    )


def by_epoch(history: list[dict[str, float]], key: str, title: str, colour: str, last: int) -> Chart:
    figure = style.new_figure("Epoch", title, height=HEIGHT)
    style.add_curve(figure, [row["epoch"] for row in history], [row[key] for row in history], title, colour)
    return figure.update_layout(xaxis={"range": [-0.03 * last, 1.03 * last]}, showlegend=False)


def emergence(by_epoch: dict[int, Linearity], last: int) -> Chart:
    """Plot the first canonical correlation by epoch, real and shuffled."""
    figure, epochs = style.new_figure("Epoch", "First correlation", height=HEIGHT), np.array(list(by_epoch))
    style.add_curve(figure, epochs, [each.correlations[0] for each in by_epoch.values()], "Real", style.REAL)
    style.add_band(figure, epochs, np.column_stack([band(each.null)[:, 0] for each in by_epoch.values()]), "Shuffled")
    return figure.update_layout(xaxis={"range": [-0.03 * last, 1.03 * last]}, yaxis={"range": [0, 1]})


def early_and_late(by_epoch: dict[int, Linearity], early: int, late: int) -> Chart:
    """Plot the canonical correlations of an early and a late snapshot."""
    figure = style.new_figure("Canonical component", "Correlation", height=300)
    for epoch in dict.fromkeys([late, early]):
        colour, dash = (style.REAL, "solid") if epoch == late else (style.OTHERS[2], "dot")
        values = by_epoch[epoch].correlations
        style.add_curve(figure, np.arange(1, len(values) + 1), values, f"Epoch {epoch}", colour, dash=dash)
    null = by_epoch[late].null
    style.add_band(figure, np.arange(1, null.shape[1] + 1), band(null), "Shuffled")
    return figure.update_layout(yaxis={"range": [0, 1]}, xaxis={"dtick": 1})
