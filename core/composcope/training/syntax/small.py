"""Modules of a few numbers each, fitted without PyTorch.

A module multiplies each child by a positive weight and adds them up. Word i of a phrase of N words so gets

    w_i = exp(t_0 + t_1 log N + the sum of t over the steps from the root down to the word) / N,

where a step is a rule with a child's position, the same with the rule's other children ignored, or the word's tag.
Under a relation, a child's position is that of head or dependent.
With s = sum_i w_i x_i, and c the share of each rule among the tree's nodes, the prediction is

    s + [s, c] B + b.

`weights` has no B. `tree_ridge` fits B by ridge, in turn with t. Both shrink t towards 0, the mean of the words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse

from composcope.analysis.arrays import Array
from composcope.progress import Progress, silent
from composcope.training.syntax.selection import Parts, rules_of
from composcope.training.syntax.teachers import Lexicon
from composcope.training.syntax.trees import Tree

PENALTIES = np.logspace(-4, 4, 33)  # times the mean variance along a direction, so the vectors' scale does not matter
SHRINKAGES = (3.0, 0.3, 0.03)  # of t, against squared errors in units of the targets' variance
ROUNDS = 3
ITERATIONS = 40


def validated_ridge(x: Array, y: Array, x_validation: Array, y_validation: Array) -> tuple[Array, Array]:
    """Fit ridge with the penalty that is best on the validation data, and return the matrix and intercept.

    One eigendecomposition serves every penalty.
    """
    x, y = x.astype(float), y.astype(float)
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    x = x - x_mean
    values, directions = np.linalg.eigh(x.T @ x)
    moments, held_out = directions.T @ (x.T @ (y - y_mean)), (x_validation - x_mean) @ directions
    gains = 1 / (values.clip(0) + PENALTIES[:, None] * (values.mean() or 1))
    # |H diag(g) M - Y|² is quadratic in g, so no penalty needs its own prediction.
    square = (held_out.T @ held_out) * (moments @ moments.T)
    cross = ((held_out.T @ (y_validation - y_mean)) * moments).sum(axis=1)
    best = gains[np.argmin(((gains @ square) * gains).sum(axis=1) - 2 * gains @ cross)]
    matrix = (directions * best) @ moments
    return matrix, y_mean - x_mean @ matrix


@dataclass(frozen=True, eq=False)
class SmallModel:
    steps: list[str]
    rules: list[str]
    log_weights: Array  # t_0, t_1, then one for each step
    matrix: Array | None
    intercept: Array

    def predict(self, trees: Sequence[Tree], lexicon: Lexicon) -> Array:
        """Predict each tree's vector. A step that training never saw has weight 1, and an unseen rule adds nothing."""
        return self.apply(_Design(trees, lexicon, self.steps, self.rules))

    def apply(self, design: "_Design") -> Array:
        sums = design.sums(self.log_weights)
        return sums + self.intercept + (0 if self.matrix is None else np.hstack([sums, design.shares]) @ self.matrix)


def _paths(tree: Tree, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the steps from the root down to each word."""
    if not tree.children:
        yield (*above, tree.label)
    for position, child in enumerate(tree.children):
        edge = "last" if position == len(tree.children) - 1 else "inner" if position else "first"
        place = f"#{position}"
        if tree.head is not None:
            place = edge = "head" if position == tree.head else "dependent"
        # The controls' flat trees have no label, and must not learn from positions.
        steps = (f"{tree.rule} {place}", f"{tree.label} {edge} {child.label}") if tree.label else ()
        yield from _paths(child, (*above, *steps))


class _Design:
    """The design matrices of many trees: which steps lead to each word, and which rules each phrase uses."""

    def __init__(self, trees: Sequence[Tree], lexicon: Lexicon, steps: list[str], rules: list[str]) -> None:
        lengths = np.array([len(tree.words) for tree in trees], dtype=int)
        self.starts = np.concatenate([[0], np.cumsum(lengths)])
        self.phrase = np.repeat(np.arange(len(trees)), lengths)
        self.log_length = np.log(lengths)[self.phrase]
        self.words = lexicon.lookup([word for tree in trees for word in tree.words])
        taken = _counts([path for tree in trees for path in _paths(tree)], steps)
        self.paths = sparse.hstack([np.column_stack([np.ones(len(self.phrase)), self.log_length]), taken]).tocsr()
        used = _counts([[node.rule for node in tree.nodes()] for tree in trees], rules).toarray()
        self.shares = used / lengths[:, None]

    def weights(self, log_weights: Array) -> Array:
        return np.exp((self.paths @ log_weights - self.log_length).clip(max=10)).astype(np.float32)

    def sums(self, log_weights: Array, words: Array | None = None) -> Array:
        count = len(self.phrase)
        adder = sparse.csr_array((self.weights(log_weights), np.arange(count), self.starts), (len(self.shares), count))
        return adder @ (self.words if words is None else words)


def _counts(rows: Sequence[Sequence[str]], names: list[str]) -> sparse.csr_array:
    column = {name: position for position, name in enumerate(names)}
    cells = [(row, column[name]) for row, held in enumerate(rows) for name in held if name in column]
    return sparse.csr_array((np.ones(len(cells)), np.array(cells, int).reshape(-1, 2).T), (len(rows), len(names)))


def fit_small(
    parts: Parts, targets: dict[str, Array], lexicon: Lexicon, *, with_ridge: bool, progress: Progress = silent
) -> SmallModel:
    """Fit a small model. The shrinkage, number of rounds and ridge penalty are all chosen on the validation part."""
    steps = sorted({step for tree in parts["train"] for path in _paths(tree) for step in path})
    rules = [rule for rule in rules_of(parts["train"]) if not rule.startswith(" ")]  # a flat root is no rule
    train, validation = (_Design(parts[part], lexicon, steps, rules) for part in ("train", "validation"))
    y, y_validation = targets["train"], targets["validation"]
    balance = float(np.sqrt(lexicon.vectors.var(axis=0).sum())) / 2 or 1.0  # so one penalty suits words and rules

    def with_linear_fit(model: SmallModel) -> SmallModel:
        sums, held_out = train.sums(model.log_weights), validation.sums(model.log_weights)
        if not with_ridge:
            return replace(model, intercept=(y - sums).mean(axis=0))
        x, x_validation = np.hstack([sums, balance * train.shares]), np.hstack([held_out, balance * validation.shares])
        matrix, intercept = validated_ridge(x, y - sums, x_validation, y_validation - held_out)
        matrix[y.shape[1] :] *= balance
        return replace(model, matrix=matrix.astype(np.float32), intercept=intercept)

    def candidates() -> Iterator[SmallModel]:
        start = SmallModel(steps, rules, np.zeros(2 + len(steps)), None, y.mean(axis=0))
        yield (first := with_linear_fit(start))
        for done, shrinkage in enumerate(SHRINKAGES):
            model = first
            for _ in range(ROUNDS if with_ridge else 1):
                progress("Shrinkages", done, len(SHRINKAGES))
                yield (model := with_linear_fit(replace(model, log_weights=_best_weights(model, train, y, shrinkage))))

    return min(candidates(), key=lambda model: float(np.square(model.apply(validation) - y_validation).sum()))


def _best_weights(model: SmallModel, design: _Design, y: Array, shrinkage: float) -> Array:
    """Minimise the training error over t and the intercept, with B fixed."""
    words, width = design.words, y.shape[1]
    if model.matrix is not None:
        words, y = words + words @ model.matrix[:width], y - design.shares @ model.matrix[width:]
    y, variance = y.astype(np.float32), float(y.var(axis=0).sum()) or 1.0
    penalty = np.concatenate([[0, 0], np.full(len(model.steps), shrinkage)])

    def loss(t: Array) -> tuple[float, Array]:
        residuals = design.sums(t, words) - y
        residuals -= residuals.mean(axis=0)
        by_word = np.einsum("ij,ij->i", residuals[design.phrase], words) * design.weights(t)
        value = np.square(residuals).sum(dtype=float) / variance + penalty @ t**2
        return value, 2 * (design.paths.T @ by_word / variance + penalty * t)

    # Common steps have far steeper gradients than rare ones; rescaling makes a few iterations enough.
    scale = 1 / np.sqrt(0.1 * np.ravel(design.paths.power(2).sum(axis=0)) + penalty + 1)

    def scaled(u: Array) -> tuple[float, Array]:
        value, gradient = loss(u * scale)
        return value, gradient * scale

    options = {"maxiter": ITERATIONS, "ftol": 1e-5}
    return optimize.minimize(scaled, model.log_weights / scale, jac=True, method="L-BFGS-B", options=options).x * scale
