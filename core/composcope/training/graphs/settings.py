"""The settings for training a graph, and its split into training and held-out triples."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any, get_args

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import Stream, generator
from composcope.errors import InputError, pluralise
from composcope.settings import whole_number
from composcope.study.limits import Limits
from composcope.training.graphs.graph import Graph
from composcope.training.graphs.names import Loss, Model

HELD_OUT_SHARE = 0.1
DEFAULT_SNAPSHOTS = (0, 1, 2, 3, 5, 10, 20, 30, 50, 75, *range(100, 100_000, 50))


@dataclass(frozen=True, kw_only=True)
class GraphSettings:
    model: Model = "transe"
    loss: Loss = "softmax"
    dimensions: int = 50
    epochs: int = 30
    learning_rate: float = 0.01  # of AdamW, falling linearly to 0
    weight_decay: float = 0.0
    batch: int = 8192
    corrupt_entities: int = 10
    corrupt_relations: int = 4
    margin: float = 1.0
    unit_length: bool = False
    sharpness: float = 1.0  # scores are multiplied by it; entities of unit length need more than 1
    snapshots: tuple[int, ...] = ()
    validate: bool = False  # score on a tenth of the training part, and leave the test part untouched
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number("dimensions", self.dimensions, 1, Limits.dimensions)
        whole_number("negatives", self.corrupt_entities, 0, Limits.entities)
        whole_number("seed", self.seed, 0, 2**64 - 1)  # the range that PyTorch accepts
        for name, minimum in (("epochs", 1), ("batch", 1), ("corrupt_relations", 0)):
            whole_number(name, getattr(self, name), minimum)
        for name, kind in (("model", Model), ("loss", Loss)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"{name} is {getattr(self, name)!r}. Use {' or '.join(get_args(kind))}.")
        if not (0 < self.learning_rate < inf and 0 <= self.weight_decay < inf and 0 <= self.margin < inf):
            raise InputError("The learning rate must be above 0, weight decay and margin 0 or more, and all finite.")
        if not self.corrupt_entities + self.corrupt_relations:
            raise InputError("With nothing corrupted there is nothing to learn. Corrupt some entities or relations.")
        if any(not 0 <= epoch <= self.epochs for epoch in self.snapshots):
            raise InputError(f"Snapshots are at epochs {self.snapshots}. Choose from 0 to {self.epochs}.")

    @property
    def snapshot_epochs(self) -> list[int]:
        chosen = self.snapshots or [epoch for epoch in DEFAULT_SNAPSHOTS if epoch < self.epochs]
        return sorted({0, *chosen, self.epochs})


def suited_to(graph: Graph, model: Model, **changes: Any) -> GraphSettings:
    """Return the default settings for this kind of graph, with any changes that are not None.

    The defaults were chosen on validation parts of MovieLens 1M and WN18RR.
    """
    batch = int(np.clip(2 ** round(np.log2(len(graph.triples) / 64)), 64, 8192))
    if graph.ratings is not None:
        rate, decay = (0.01, 0.2) if model == "distmult" else (0.02, 0.03)
        settings = GraphSettings(model=model, batch=batch, learning_rate=rate, weight_decay=decay)
    else:
        settings = GraphSettings(
            model=model,
            dimensions=20,
            epochs=60,
            batch=min(4 * batch, 4096),
            learning_rate=0.05,
            corrupt_entities=20,
            corrupt_relations=0,
            unit_length=True,
            sharpness=4.0,
        )
    return replace(settings, **{name: value for name, value in changes.items() if value is not None})


@dataclass(frozen=True)
class Split:
    train: Array
    held_out: Array
    notes: tuple[str, ...]


def split(graph: Graph, settings: GraphSettings) -> Split:
    """Split the triples 90/10, dropping any held-out triple with an entity or relation that training never sees."""
    shuffled = graph.triples[generator(settings.seed, Stream.GRAPH_SPLIT).permutation(len(graph.triples))]
    for _ in range(1 + settings.validate):
        held_out, shuffled = np.split(shuffled, [max(1, round(HELD_OUT_SHARE * len(shuffled)))])
    is_seen = np.bincount(shuffled[:, ::2].ravel(), minlength=len(graph.entities)) > 0
    is_known = is_seen[held_out[:, ::2]].all(axis=1) & np.isin(held_out[:, 1], shuffled[:, 1])
    if not is_known.any():
        raise InputError(
            f"In {graph.name}, no held-out triple has entities and a relation that also occur in training. "
            "Give a denser graph, or check that the right columns are read."
        )
    note = (
        f"{pluralise(int((~is_known).sum()), 'held-out triple')} of {len(held_out):,} cannot be scored: an entity or "
        "the relation occurs only there. "
        f"{pluralise(int((~is_seen).sum()), 'entity keeps', 'entities keep')} a random vector."
    )
    return Split(shuffled, held_out[is_known], () if is_known.all() else (note,))
