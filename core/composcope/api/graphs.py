"""Training graph embeddings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.api.loading import is_named
from composcope.encoders.devices import running_on
from composcope.errors import InputError, within_memory
from composcope.export.display import Displayed
from composcope.files import atomic_write
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.files.source import Source
from composcope.readers.files.structured import frame_table
from composcope.study import Study
from composcope.study.filters import Names, as_list
from composcope.study.settings import whole_numbers
from composcope.training.graphs import summary
from composcope.training.graphs.names import NAMED, Loss, Model
from composcope.training.graphs.run import GraphTraining, simulated_settings
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import named_graph, own_graph


class GraphResult(Displayed):
    """What `train_graph` made."""

    def __init__(self, training: GraphTraining) -> None:
        self._training = training
        self.ids: Array = training.graph.entities
        self.snapshots: dict[int, Array] = training.snapshots  # by epoch, in the order of `ids`
        self.history = pd.DataFrame(training.history)

    @property
    def warnings(self) -> list[str]:
        epoch = self._training.resumed_from
        return self._training.notes + ([] if epoch is None else [f"Resumed from the snapshot of epoch {epoch}."])

    def study(self, epoch: int | None = None) -> Study:
        """A snapshot with its attributes, for `analyze`. By default the last."""
        if epoch is not None and epoch not in self.snapshots:
            raise InputError(f"There is no snapshot of epoch {epoch}. Choose from {list(self.snapshots)}.")
        return self._training.study(max(self.snapshots) if epoch is None else epoch)

    def save(self, path: Location) -> None:
        """Write the snapshots as an .npz, for `analyze` or `sweep`."""
        arrays: dict[str, Any] = {f"epoch{epoch}": matrix for epoch, matrix in self.snapshots.items()}
        with atomic_write(path) as stream:
            np.savez(stream, id=self.ids.astype(str), **arrays)

    def to_dict(self) -> dict[str, Any]:
        return summary.as_dict(self._training)

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        return summary.answer(self._training), {"Snapshots": summary.snapshot_table(self._training)}


@within_memory()
def train_graph(
    graph: Location | pd.DataFrame,
    attributes: Location | pd.DataFrame | None = None,
    *,
    columns: Names = None,
    ratings: bool | None = None,
    separate: bool | None = None,
    use: Sequence[str] | str | None = None,
    id: str | None = None,
    roles: Mapping[str, Role] | None = None,
    encoding: str | None = None,
    vectors: str | None = None,
    download: bool = False,
    model: Model = "transe",
    loss: Loss | None = None,
    dimensions: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    weight_decay: float | None = None,
    batch: int | None = None,
    negatives: int | None = None,
    margin: float | None = None,
    snapshots: Sequence[int] | str = (),
    validate: bool = False,
    fresh: bool = False,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> GraphResult:
    """Train TransE or DistMult, and test each snapshot against the attributes. The same call resumes a run.

    Args:
        graph: a table of triples or ratings; or "simulated", "ml-100k", "ml-1m" or "wn18rr".
        attributes: a table with an id column. They never enter training.
        columns: the head, relation and tail; for ratings, the user, rating and item.
        ratings: whether the relations are ratings. By default it is guessed.
        separate: whether head 7 and tail 7 are different entities, as they are with ratings. By default it is guessed.
        use, id, roles, encoding: as for `read_study`. By default the id is the column that holds the graph's names.
        vectors: for "wn18rr", word vectors to correlate with.
        download: fetch public data that is not on this computer.
        model, loss, dimensions, epochs, learning_rate, weight_decay, batch, margin: None suits the graph.
        negatives: corrupted entities for each triple.
        snapshots: the epochs to keep.
        validate: score on a tenth of the training part, for tuning.
        fresh: ignore the snapshots of an earlier run.
        device: where models run, such as "cpu". By default a GPU, if there is one.
        progress: called with the task, the steps done and the steps in all.
    """
    changes: dict[str, Any] = {"loss": loss, "dimensions": dimensions, "epochs": epochs, "batch": batch, "seed": seed}
    changes |= {"learning_rate": learning_rate, "weight_decay": weight_decay, "margin": margin, "validate": validate}
    changes |= {"corrupt_entities": negatives, "snapshots": whole_numbers("snapshots", snapshots)}
    key = str(graph) if is_named(graph, NAMED) else None
    if key is None:
        table = (
            frame_table("the graph", graph, with_index=any(graph.index.names))
            if isinstance(graph, pd.DataFrame)
            else Source.at(graph, encoding)
        )
        options = ReadOptions(use=use, id=id, roles=roles or {}, encoding=encoding)
        triples, described = own_graph(
            table, attributes, options, columns=as_list(columns) or None, is_ratings=ratings, is_separate=separate
        )
    elif attributes is None:
        triples, described = named_graph(key, download=download, vectors=vectors, progress=progress)
    else:
        raise InputError(f"{NAMED[key]} brings its own attributes. Leave out yours.")
    settings = simulated_settings(model, **changes) if key == "simulated" else suited_to(triples, model, **changes)
    with running_on(device):
        return GraphResult(GraphTraining(triples, described, settings).run(progress, resume=not fresh))
