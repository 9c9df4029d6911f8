"""The result of a syntax run: its errors, the scores computed from them, and its file.

Two results ship with the package, so that the Syntax page opens without a model or PyTorch.
"""

from dataclasses import asdict, dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.scoring import PairedDifference
from composcope.analysis.shuffles import Stream, generator
from composcope.container import open_npz, write_npz
from composcope.datasets.built_in import data_folder
from composcope.errors import InputError
from composcope.training.syntax.settings import NETWORKS, SMALL, Schedule, Selection
from composcope.training.syntax.small import SmallModel
from composcope.training.syntax.trees import Tree

RESAMPLES = 2000
MIN_SENTENCES = 30  # resampling fewer gives intervals that are too narrow
FORMAT = 2
BUILT_IN = "result.npz"
BUILT_IN_DEPENDENCIES = "dependencies.npz"


def errors_of(predicted: Array, targets: Array) -> Array:
    """Return each phrase's mean squared error."""
    return np.square(predicted - targets, dtype=float).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Fit:
    errors: dict[str, Array]  # by part, then by phrase
    curve: list[tuple[float | None, float]] = field(default_factory=list)  # training and validation MSE, from epoch 0
    rate: float | None = None
    trials: list[tuple[float, float | None]] = field(default_factory=list)  # rate and validation MSE; None if diverged
    seeds: list[tuple[int, float]] = field(default_factory=list)  # each seed's best epoch and test MSE

    @property
    def epoch(self) -> int | None:
        return int(np.argmin([validation for _, validation in self.curve])) if self.curve else None


@dataclass(frozen=True, eq=False)
class SyntaxEvaluation:
    source: str
    teacher: str
    teacher_label: str
    selection: Selection
    schedule: Schedule
    sizes: dict[str, int]
    scale: float  # the mean MSE between two phrases' vectors, by which the paper divides
    fits: dict[str, Fit]
    test: list[Tree]
    sentences: list[int]  # the index of the sentence that each test phrase comes from
    deeper_heights: list[int]
    transfer: dict[str, dict[str, float]]
    explained: str  # the name of `model`: the small model whose errors are shown phrase by phrase
    model: SmallModel
    cosines: Array  # of that model, for each test phrase
    ranks: Array  # the rank of each test phrase's true vector among all test vectors, by distance from the prediction
    node_errors: Array  # of that model, for each node of each test phrase in turn; empty unless asked for
    notes: list[str]
    parser: str = ""  # the spaCy pipeline that made the trees, if one did

    @property
    def has_dependencies(self) -> bool:
        return self.test[0].head is not None

    @property
    def has_few_sentences(self) -> bool:
        return len(set(self.sentences)) < MIN_SENTENCES

    def seed_scores(self, name: str) -> list[float]:
        return [error / self.scale for _, error in self.fits[name].seeds]

    def score(self, name: str, part: str = "test") -> float:
        return float(self.fits[name].errors[part].mean() / self.scale)

    def r2(self, name: str) -> float:
        """Return a model's R² on the test part, relative to predicting the training mean."""
        return 1 - self.score(name) / self.score("mean")

    @property
    def best_tree(self) -> str:
        candidates = [name for name in self.fits if name in (*NETWORKS, *SMALL)]
        return min(candidates, key=lambda name: self.score(name, "validation"))

    def interval(self, name: str) -> tuple[float, float]:
        return self._interval(self.fits[name].errors["test"])

    def gap(self, name: str, other: str) -> PairedDifference:
        differences = self.fits[name].errors["test"] - self.fits[other].errors["test"]
        return PairedDifference(self.score(name) - self.score(other), *self._interval(differences))

    def by_height(self, name: str) -> dict[int, float]:
        """Return the mean score at each tree height, including the heights that training never saw."""
        errors = self.fits[name].errors
        values = np.concatenate([errors["test"], errors.get("deeper", [])]) / self.scale
        heights = np.array([*(tree.height for tree in self.test), *self.deeper_heights])
        return {int(height): float(values[heights == height].mean()) for height in np.unique(heights)}

    def node_scores(self, phrase: int) -> Array:
        """Return the score of each node of a test phrase, in the order of `Tree.nodes`."""
        return self.node_errors[self._node_starts[phrase] : self._node_starts[phrase + 1]] / self.scale

    @cached_property
    def _node_starts(self) -> Array:
        return np.cumsum([0, *(len(list(tree.nodes())) for tree in self.test)])

    @cached_property
    def _resamples(self) -> tuple[Array, Array]:
        """Draw the bootstrap samples. Phrases of one sentence overlap, so whole sentences are resampled."""
        groups = np.unique(self.sentences, return_inverse=True)[1]
        count = int(groups.max()) + 1
        rng = generator(self.selection.seed, Stream.BOOTSTRAP)
        return groups, rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(np.float32)

    def _interval(self, errors: Array) -> tuple[float, float]:
        groups, drawn = self._resamples
        means = (drawn @ np.bincount(groups, errors)) / (drawn @ np.bincount(groups))
        low, high = np.quantile(means / self.scale, [0.025, 0.975])
        return float(low), float(high)


def write_result(result: SyntaxEvaluation, stream: IO[bytes]) -> None:
    content = {each.name: getattr(result, each.name) for each in fields(result)}
    model = {f"model.{name}": value for name, value in vars(content.pop("model")).items()}
    content |= model | {
        "format": FORMAT,
        "selection": asdict(result.selection),
        "schedule": asdict(result.schedule),
        "test": list(map(_tree_to_lists, result.test)),
        "fits": {name: vars(fit) | {"errors": list(fit.errors)} for name, fit in result.fits.items()},
    }
    content |= {f"{name}.{part}": errors for name, fit in result.fits.items() for part, errors in fit.errors.items()}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    write_npz(stream, {name: value for name, value in content.items() if name not in arrays}, arrays)


def read_result(path: Path) -> SyntaxEvaluation:
    with open_npz(path, [FORMAT]) as (header, arrays):
        content = arrays | header
        selection, schedule = content["selection"], content["schedule"]
        content |= {
            "selection": Selection(**selection | {"heights": tuple(selection["heights"])}),
            "schedule": Schedule(
                **schedule | {"networks": tuple(schedule["networks"]), "rates": tuple(schedule["rates"])}
            ),
            "test": list(map(_tree_from_lists, content["test"])),
            "model": SmallModel(*(content[f"model.{each.name}"] for each in fields(SmallModel))),
            "fits": {
                name: Fit(**fit | {"errors": {part: content[f"{name}.{part}"] for part in fit["errors"]}})
                for name, fit in content["fits"].items()
            },
        }
        return SyntaxEvaluation(*(content[each.name] for each in fields(SyntaxEvaluation)))


def _tree_to_lists(tree: Tree) -> list[Any]:
    """Convert a tree to nested lists for JSON. Brackets could not hold every word and label of CoNLL-U."""
    return [tree.label, list(map(_tree_to_lists, tree.children)), tree.word, tree.head]


def _tree_from_lists(nested: list[Any]) -> Tree:
    label, children, word, head = nested
    return Tree(label, tuple(map(_tree_from_lists, children)), word, head)


def built_in_dependencies() -> SyntaxEvaluation:
    return built_in_result(BUILT_IN_DEPENDENCIES)


@cache
def built_in_result(file: str = BUILT_IN) -> SyntaxEvaluation:
    path = data_folder("syntax") / file
    try:
        return read_result(path)
    except InputError as error:
        raise InputError(f"The stored result {path} is missing or damaged. Install Composcope again.") from error
