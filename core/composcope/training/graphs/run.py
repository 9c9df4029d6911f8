"""A graph's training run: its history and snapshots, their linearity test, and the file of a finished run."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity.cca import CcaShuffles, fit_cca, held_out_correlations
from composcope.analysis.shuffles import Shuffler, Stream
from composcope.container import csr_arrays, open_npz, read_csr, write_npz
from composcope.datasets.built_in import data_folder
from composcope.errors import InputError, import_extra
from composcope.evaluation.scores import Linearity
from composcope.progress import Progress, silent
from composcope.study import Entities, Study
from composcope.training.checkpoints import Checkpoints
from composcope.training.graphs.datasets import simulated_ratings
from composcope.training.graphs.graph import Graph, GraphAttributes
from composcope.training.graphs.names import MODEL_NAMES, Model
from composcope.training.graphs.settings import GraphSettings, Split, split, suited_to

VERSION = 1  # raise it when training gives other numbers, so that older snapshots are not resumed
SHUFFLES = 99
COMPONENTS = 10
EARLY_EPOCH = 5  # as in the paper
MIN_GAIN = 0.02
NOTHING_LEARNED = (
    "Training did not improve the held-out predictions, so these vectors say little about the graph. "
    "Try the other model, or more epochs."
)
FORMAT = 1  # of the file of a finished run


@dataclass(eq=False)
class GraphTraining:
    """A training run. Another thread may read it while it runs, so its lists and dicts are replaced, not mutated."""

    graph: Graph
    described: GraphAttributes | None
    settings: GraphSettings
    folder: Path | None = None  # for the snapshots; by default in the cache
    history: list[dict[str, float]] = field(default_factory=list)  # epoch, loss and held-out quality
    snapshots: dict[int, Array] = field(default_factory=dict)  # every entity's vector, by epoch
    resumed_from: int | None = None
    _linearity: dict[int, Linearity] = field(default_factory=dict)
    _state: dict[str, Array] | None = None  # weights and optimiser state, kept until the run ends

    @cached_property
    def parts(self) -> Split:
        return split(self.graph, self.settings)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        if self.folder is not None:
            return Checkpoints(self.folder)
        return Checkpoints.for_run("graph", VERSION, self.graph.digest, self.settings)

    @property
    def title(self) -> str:
        return f"{MODEL_NAMES[self.settings.model]} on {self.graph.name}"

    @property
    def notes(self) -> list[str]:
        described = self.described.entities.notes if self.described else ()
        notes = [*self.graph.notes, *self.parts.notes, *described]
        return [NOTHING_LEARNED, *notes] if self.has_learned_nothing else notes

    @property
    def has_learned_nothing(self) -> bool:
        """Return whether the run has ended with held-out triples predicted hardly better than before training."""
        if len(history := self.history) <= self.settings.epochs:
            return False
        first, last = history[0], history[-1]
        key = "rmse" if "rmse" in first else "mean_rank"
        return last[key] > (1 - MIN_GAIN) * first[key]

    @property
    def early_epoch(self) -> int:
        """Return epoch 5 as in the paper or, in a short run, the last snapshot within the first sixth."""
        limit = min(EARLY_EPOCH, max(1, self.settings.epochs // 6))
        return max(epoch for epoch in self.snapshots if epoch <= limit)

    def load(self) -> None:
        """Load the snapshots on disk, up to the first that is missing."""
        for epoch in self.settings.snapshot_epochs:
            if (checkpoint := self.checkpoints.load(f"epoch-{epoch}")) is None:
                break
            self._state, self.history = checkpoint
            self.snapshots = self.snapshots | {epoch: self._state["entities"]}
            self.resumed_from = epoch

    def run(self, progress: Progress = silent, *, resume: bool = True) -> "GraphTraining":
        """Train to the last epoch. A cancelled run continues from its last complete epoch when this is called again.

        With `resume`, a new run starts from any snapshots on disk.
        """
        if resume and not self.history:
            self.load()
        if self.settings.epochs not in self.snapshots:
            self._train(progress)
        self._state = None
        return self

    def _train(self, progress: Progress) -> None:
        progress("Preparing", 0, 1)
        import_extra("torch", "models")
        from composcope.training.graphs.loop import Trainer

        trainer, last = Trainer(self.graph, self.settings, self.parts), self.settings.epochs
        if self._state is not None:
            trainer.restore(self._state)
        for epoch in range(len(self.history), last + 1):
            loss = trainer.train_epoch(epoch, progress) if epoch else trainer.untrained_loss
            self.history = [*self.history, {"epoch": epoch, "loss": loss, **trainer.quality(is_final=epoch == last)}]
            self._state = state = trainer.state()
            if epoch in self.settings.snapshot_epochs:
                self.checkpoints.save(f"epoch-{epoch}", state, self.history)
                self.snapshots = self.snapshots | {epoch: state["entities"]}
        progress("Epochs", last, last)

    def study(self, epoch: int, *, additive: bool = False) -> Study:
        """Return a snapshot as a study. With `additive`, it has only the attributes for the additivity test."""
        if self.described is None:
            raise InputError(f"{self.graph.name} has no attributes to test. Give a table of them, with ids.")
        base = self.described.entities
        study = Study.of(
            base,
            self.described.vectors(self.snapshots[epoch]),
            name=f"{self.title}, epoch {epoch}",
            provenance={**base.provenance, "embeddings": f"{self.title}, epoch {epoch}, seed {self.settings.seed}"},
        )
        return study.select(attributes=self.described.additive) if additive and self.described.additive else study

    def linearity(self, epoch: int) -> Linearity:
        if epoch not in self._linearity:
            study, seed = self.study(epoch), self.settings.seed
            attributes = AttributeRows.standardised(study.matrix)
            cca = fit_cca(attributes, study.embeddings, reduction="pca", seed=seed)
            count = min(COMPONENTS, len(cca.correlations))
            test, shuffler = CcaShuffles(cca, attributes, count), Shuffler(np.zeros(len(study)), seed, Stream.ENTITIES)
            batches = [test.statistics(shuffler.draw(start, start + 9)) for start in range(0, SHUFFLES, 9)]
            null, stepwise = (np.concatenate(each) for each in zip(*batches, strict=True))
            held_out = held_out_correlations(cca, np.arange(len(study)), count).correlations
            self._linearity[epoch] = Linearity(cca.correlations[:count], null, test.p_values(stepwise), held_out)
        return self._linearity[epoch]


def simulated_settings(model: Model = "distmult", **changes: object) -> GraphSettings:
    defaults = {"dimensions": 12, "epochs": 20, "batch": 1024, "learning_rate": 0.02, "corrupt_entities": 4}
    overrides = {name: value for name, value in changes.items() if value is not None}
    return suited_to(simulated_ratings()[0], model, **defaults | overrides)


def built_in_training() -> GraphTraining:
    """Return the run on the simulated graph. Its snapshots ship with the package, so it opens without PyTorch."""
    return GraphTraining(*simulated_ratings(), simulated_settings(), folder=data_folder("graph"))


def write_run(training: GraphTraining, stream: IO[bytes]) -> None:
    """Write a finished run as one file, which includes its graph and attributes."""
    graph, described = training.graph, training.described
    arrays = {f"epoch{epoch}": vectors for epoch, vectors in training.snapshots.items()}
    arrays["triples"] = graph.triples.astype(np.min_scalar_type(graph.triples.max()))
    header: dict[str, Any] = {
        "format": FORMAT,
        "graph": {
            key: getattr(graph, key) for key in ("name", "entities", "relations", "ratings", "users", "notes", "layout")
        },
        "settings": asdict(training.settings),
        "history": training.history,
        "epochs": list(training.snapshots),
    }
    if described is not None:
        fields = described.entities.fields()
        matrix = fields.pop("attributes")
        arrays |= {"row_of": described.row_of} | csr_arrays(matrix)
        header |= {"entities": fields, "additive": described.additive}
    write_npz(stream, header, arrays)


def read_run(path: Path) -> GraphTraining:
    with open_npz(path, [FORMAT]) as (header, arrays):
        saved, described = header["graph"], None
        graph = Graph(
            saved["name"],
            np.array(saved["entities"], dtype=object),
            tuple(saved["relations"]),
            arrays["triples"].astype(np.int64),
            None if saved["ratings"] is None else np.array(saved["ratings"]),
            saved["users"],
            tuple(saved["notes"]),
            saved["layout"],
        )
        if (fields := header.get("entities")) is not None:
            shape = len(fields["ids"]), len(fields["attribute_names"])
            matrix = read_csr(arrays.__getitem__, shape)
            described = GraphAttributes(Entities(matrix, **fields), arrays["row_of"], tuple(header["additive"]))
        settings = GraphSettings(**header["settings"] | {"snapshots": tuple(header["settings"]["snapshots"])})
        snapshots = {epoch: arrays[f"epoch{epoch}"] for epoch in header["epochs"]}
        return GraphTraining(graph, described, settings, history=header["history"], snapshots=snapshots)
