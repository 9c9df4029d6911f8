"""Train graph embeddings, and test them against attributes as they learn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.api.loading import is_named
from composcope.display import Displayed
from composcope.encoders.devices import running_on
from composcope.errors import InputError, within_memory
from composcope.files import atomic_write
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.files.source import Source
from composcope.readers.files.structured import frame_table
from composcope.settings import whole_numbers
from composcope.study import Study
from composcope.study.filters import Names, as_list
from composcope.training.graphs import summary
from composcope.training.graphs.names import NAMED, Loss, Model
from composcope.training.graphs.run import GraphTraining, simulated_settings
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import named_graph, own_graph


class GraphResult(Displayed):
    """The embeddings that `train_graph` trained.

    Attributes:
        ids: The names of the entities, in the order of the snapshots' rows.
        snapshots: A dict from epoch to the entities' vectors. Epoch 0 is before training.
        history: A DataFrame of the loss and the quality on held-out triples, with a row for each epoch.
        warnings: A list of sentences on anything that was guessed, left out or resumed.

    Methods:
        study(epoch=None): Return a snapshot with its attributes as a `Study`. By default it is the last.
        save(path): Write the snapshots to an .npz file, for `analyze` or `sweep`.
        to_dict(): Return what the command prints as JSON.

    Example:
        >>> import composcope
        >>> trained = composcope.train_graph("simulated", epochs=2, dimensions=8)
        >>> trained.history["epoch"].tolist()
        [0, 1, 2]
        >>> trained.study(epoch=1).embeddings.shape[1]
        8
        >>> trained.save("snapshots.npz")
    """

    def __init__(self, training: GraphTraining) -> None:
        self._training = training
        self.ids: Array = training.graph.entities
        self.snapshots: dict[int, Array] = training.snapshots
        self.history = pd.DataFrame(training.history)

    @property
    def warnings(self) -> list[str]:
        epoch = self._training.resumed_from
        return self._training.notes + ([] if epoch is None else [f"Resumed from the snapshot of epoch {epoch}."])

    def study(self, epoch: int | None = None) -> Study:
        """Return the snapshot of an epoch with its attributes, for `analyze`. By default it is the last."""
        if epoch is not None and epoch not in self.snapshots:
            raise InputError(f"There is no snapshot of epoch {epoch}. Choose from {list(self.snapshots)}.")
        return self._training.study(max(self.snapshots) if epoch is None else epoch)

    def save(self, path: Location) -> None:
        """Write the snapshots to an .npz file, for `analyze` or `sweep`."""
        arrays: dict[str, Any] = {f"epoch{epoch}": matrix for epoch, matrix in self.snapshots.items()}
        with atomic_write(path) as stream:
            np.savez(stream, id=self.ids.astype(str), **arrays)

    def to_dict(self) -> dict[str, Any]:
        """Return what the `train-graph` command prints as JSON."""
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
    """Train TransE or DistMult on a graph, and test snapshots of the vectors against the attributes.

    Repeating a call resumes its run. A training setting that is None gets a default that suits the graph, which
    docs/graphs.md lists.

    Args:
        graph: A table of triples or ratings, as a path or a DataFrame. Or "simulated", "ml-100k", "ml-1m" or "wn18rr".
        attributes: A table that describes the entities, with a column of their ids. It is never used in training.
        columns: The graph's head, relation and tail columns. For ratings, the user, rating and item columns.
            By default they are guessed.
        ratings: Whether the relations are ratings. By default it is guessed.
        separate: Whether head 7 and tail 7 are different entities, as with ratings. By default it is guessed.
        use: The attribute columns, as a list or with commas. By default, every column that looks like one.
        id: The attributes' column of ids. By default, the one that holds the names in the graph.
        roles: How to read particular columns of the attributes, such as {"age": "bins"}.
        encoding: The encoding of any text file that is not UTF-8.
        vectors: For "wn18rr", the word vectors to correlate the embeddings with.
        download: Allow public data to be downloaded if it is not on this computer.
        model: "transe" or "distmult".
        loss: "softmax" or "margin".
        dimensions: The length of each vector.
        epochs: How many passes to make over the training triples.
        learning_rate: AdamW's learning rate at the start. It falls linearly to 0.
        weight_decay: AdamW's weight decay.
        batch: How many triples each step takes.
        negatives: How many corrupted entities each true triple is set against.
        margin: The margin of the "margin" loss.
        snapshots: The epochs whose vectors to keep, beside 0 and the last. By default, a spread of epochs.
        validate: Score on a tenth of the training triples and leave the test triples unused, for tuning.
        fresh: Ignore the snapshots of an earlier run, and start again.
        seed: The seed of the split and the training.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        progress: A function that is called with the task's name, the steps done and the steps in all.

    Returns:
        A `GraphResult`, with the snapshots and the history of training.

    Raises:
        InputError: The data or a setting cannot be used. The message says where, and what to do.

    Example:
        >>> import composcope
        >>> trained = composcope.train_graph("simulated", model="distmult", epochs=3, snapshots=[1])
        >>> list(trained.snapshots)
        [0, 1, 3]
        >>> result = composcope.analyze(trained.study(), permutations=19)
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
