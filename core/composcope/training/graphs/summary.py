"""A graph's training run as tables, JSON and one sentence."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from composcope.errors import counted, name_some
from composcope.evaluation.scores import plain_numbers
from composcope.export.display import number, p_text
from composcope.training.graphs.run import NOTHING_LEARNED, GraphTraining
from composcope.training.words import decimal

QUALITY_NAMES = {
    "loss": "Loss",
    "rmse": "RMSE",
    "hits1": "Hits@1",
    "hits3": "Hits@3",
    "hits10": "Hits@10",
    "mean_rank": "Mean rank",
    "mrr": "MRR",
}


def snapshot_table(training: GraphTraining) -> pd.DataFrame:
    rows = []
    for epoch in training.snapshots:
        row = {
            name: training.history[epoch][key] for key, name in QUALITY_NAMES.items() if key in training.history[epoch]
        }
        if training.described is not None:
            found = training.linearity(epoch)
            row |= {"First correlation": found.correlations[0], "Shuffled": found.null_mean[0], "p": found.p_values[0]}
        rows.append({"Epoch": str(epoch)} | {name: number(value) for name, value in row.items()})
    return pd.DataFrame(rows)


def full_title(training: GraphTraining) -> str:
    return f"{training.title}, {counted(training.settings.epochs, 'epoch')}"


def inputs(training: GraphTraining) -> str:
    graph, settings, attributes = training.graph, training.settings, "none"
    if training.described is not None:
        entities = training.described.entities
        columns = name_some(dict.fromkeys(entities.attribute_columns), 8)
        attributes = f"{columns}; {' '.join(entities.provenance.values())}".rstrip(".")
    layout = f", reading {graph.layout}" if graph.layout else ""
    return (
        f"{full_title(training)}: {len(graph.triples):,} triples{layout}, split 90/10. "
        f"{counted(settings.dimensions, 'dimension')}, {settings.loss} loss, learning rate "
        f"{decimal(settings.learning_rate)}, seed {settings.seed}. Attributes: {attributes}."
    )


def answer(training: GraphTraining) -> str:
    last = max(training.snapshots)
    if training.described is None:
        quality = training.history[last]
        return f"{training.title} reaches a held-out MRR of {quality['mrr']:.2f} at epoch {last}. It has no attributes."
    first, now = training.linearity(0), training.linearity(last)
    opening = "Yes" if now.significant else "Not beyond chance"
    return (
        f"{opening}: in {training.title}, the first correlation goes from {first.correlations[0]:.2f} before training "
        f"to {now.correlations[0]:.2f} at epoch {last}, against {now.null_mean[0]:.2f} when shuffled "
        f"({p_text(now.p_values[0])}).{f' {NOTHING_LEARNED}' if training.has_learned_nothing else ''}"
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
