"""Whether vectors tell which of two words has which role.

A vector for each word in each role, S_a + O_b, is (W_a + W_b) + (D_a - D_b): a part that a swap keeps, and a part z
that it reverses. With K = (X'X)+, H = XKX' and residuals r, leaving out the rows P of one unordered pair changes any
prediction f by -f K X_P' (I - H_PP)+ r_P, so nothing is refitted. The other rows determine f if f K X_P' has no part
in the null space of I - H_PP.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import CHUNK_VALUES, Array, divide, group_means, joint_codes, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.factors import inverse_root
from composcope.analysis.shuffles import Stream, generator, p_value

MOST_WORDS, MOST_CONTEXTS, MOST_PAIRS_SWAPPED = 3000, 100, 2500
SWAPS = 999
ROUNDING = 1e-7
SAME = 1e-12  # of a vector's squared length: smaller differences are float32 noise


@dataclass(frozen=True)
class Rows:
    """The distinct combinations of two words and everything else, sorted by unordered pair."""

    first: Array
    second: Array
    pair: Array
    twin: Array  # the row with the two words swapped, or -1
    entity: Array  # one of the row's entities
    vectors: Array
    kept: sparse.csr_array  # what a swap leaves as it is: an intercept, the two words, and everything else
    turned: sparse.csr_array  # z

    @classmethod
    def of(cls, first: Array, second: Array, others: sparse.csr_array, embeddings: Array, seed: int) -> "Rows | None":
        """`first` and `second` number each entity's words, with -1 for none. None if no entity has two."""
        has_two = (first >= 0) & (second >= 0) & (first != second)
        if not has_two.any():
            return None
        commonest = np.argsort(-np.bincount(np.r_[first[has_two], second[has_two]]), kind="stable")[:MOST_WORDS]
        used = np.flatnonzero(has_two & np.isin(first, commonest) & np.isin(second, commonest))
        if not len(used):
            return None
        pair = joint_codes(np.minimum(first, second)[used], np.maximum(first, second)[used])
        context = AttributeRows(others[used]).distinct()[1]
        frame = joint_codes(pair, generator(seed, Stream.ORDER).permutation(context.max() + 1)[context])
        starts = np.full(pair.max() + 1, len(used))
        np.minimum.at(starts, pair, frame)
        used, pair, frame = (each[frame - starts[pair] < MOST_CONTEXTS] for each in (used, pair, frame))

        row_of = np.full(len(first), -1)
        row_of[used] = joint_codes(frame, first[used])
        at = np.unique(row_of[used], return_index=True)[1]
        entity, twin, twinned = used[at], np.full(len(at), -1), np.flatnonzero(np.diff(frame[at]) == 0)
        twin[twinned], twin[twinned + 1] = twinned + 1, twinned
        words, places = np.unique([first[entity], second[entity]], return_inverse=True)
        one, other = (sparse.eye_array(len(words), format="csr")[each] for each in places.reshape(2, -1))
        kept = AttributeRows(one + other).with_intercept(others[entity]).values
        vectors = group_means(embeddings, row_of, len(at))
        return cls(first[entity], second[entity], pair[at], twin, entity, vectors, kept, one - other)


@dataclass(frozen=True)
class Order:
    right: Array  # for each row: 1, 0, or 0.5 for a tie. NaN if the other pairs do not determine its order
    agreement: Array  # the cosine of what tells a row from its swap with the prediction of that
    r2_with: float
    r2_without: float
    p_value: float


class _Fit:
    def __init__(self, design: sparse.csr_array, vectors: Array) -> None:
        self.design, self.root = design, inverse_root((design.T @ design).toarray())
        self.weights = self.root @ (self.root.T @ (design.T @ vectors))
        self.residuals = vectors - design @ self.weights
        self.noise = float(np.square(self.residuals).sum()) / max(len(vectors) - self.root.shape[1], 1)

    def determines(self, terms: sparse.csr_array) -> Array:
        """Whether each row of `terms` is in the span of the design's, so blind to a vector of its null space."""
        probe = generator(0, Stream.ORDER, 1).standard_normal(len(self.root))
        probe -= self.root @ (self.root.T @ (self.design.T @ (self.design @ probe)))
        return np.abs(terms @ probe) < ROUNDING**0.5

    def held_out(self, terms: sparse.csr_array, pair: Array) -> tuple[Array, Array, Array]:
        """Each row of `terms` predicted without its pair, whether that is determined, and its variance over `noise`."""
        predicted, is_known, variance = terms @ self.weights, self.determines(terms), np.zeros(len(pair))
        for rows in _blocks(pair, sum(self.weights.shape)):
            own, asked = ((each[rows.ravel()] @ self.root).reshape(*rows.shape, -1) for each in (self.design, terms))
            slack, axes = np.linalg.eigh(np.eye(rows.shape[1]) - own @ own.swapaxes(1, 2))
            reach, is_null = asked @ own.swapaxes(1, 2) @ axes, slack[:, None] < ROUNDING
            scaled = divide(reach, np.where(is_null, 0, slack[:, None]))
            predicted[rows] -= scaled @ axes.swapaxes(1, 2) @ self.residuals[rows]
            is_known[rows] &= row_dots(reach * is_null, reach) < ROUNDING
            variance[rows] = row_dots(asked, asked) + row_dots(scaled, reach)
        return predicted, is_known, variance


def _blocks(pair: Array, width: int) -> Iterator[Array]:
    """The rows of several pairs of one size, as pairs x rows."""
    sizes = np.bincount(pair)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        rows, step = starts[sizes == size, None] + np.arange(size), max(1, CHUNK_VALUES // (size * width))
        yield from (rows[at : at + step] for at in range(0, len(rows), step))


def measure_order(rows: Rows, seed: int) -> Order:
    floor = SAME * float(row_dots(rows.vectors, rows.vectors).mean())
    vectors, has_twin = rows.vectors - rows.vectors.mean(axis=0), rows.twin >= 0
    roles = _Fit(sparse.hstack([rows.kept, rows.turned], format="csr"), vectors)
    own, knows_own, own_variance = roles.held_out(roles.design, rows.pair)
    swapped, _, swapped_variance = roles.held_out(sparse.hstack([rows.kept, -rows.turned], format="csr"), rows.pair)
    knows_turn = roles.held_out(sparse.hstack([0 * rows.kept, rows.turned], format="csr"), rows.pair)[1]

    turn = (own - swapped) / 2
    seen = np.where(has_twin[:, None], (vectors - vectors[rows.twin]) / 2, vectors - (own + swapped) / 2)
    # A word that is seldom an object has a noisy vector as one, so even noise is nearer to its own prediction.
    head_start = np.where(has_twin, 0, roles.noise * (swapped_variance - own_variance) / 4)
    squares = row_dots(seen, seen), row_dots(turn, turn)
    margin = np.where(np.minimum(*squares) > floor, row_dots(seen, turn) - head_start, 0)
    agreement = np.clip(divide(margin, np.sqrt(squares[0] * squares[1])), -1, 1)
    agreement[np.abs(agreement) < ROUNDING] = 0
    agreement[~(knows_turn & (has_twin | knows_own))] = np.nan

    words = _Fit(rows.kept, vectors)
    r2 = (_r2(each[knows_own], vectors[knows_own]) for each in (own, words.held_out(rows.kept, rows.pair)[0]))
    return Order((np.sign(agreement) + 1) / 2, agreement, next(r2), next(r2), _swapped(rows, words, floor, seed))


def _r2(predicted: Array, vectors: Array) -> float:
    total = vectors.var(axis=0).sum() * len(vectors) if len(vectors) else 0
    return float(1 - np.square(predicted - vectors).sum() / total) if total else np.nan


def _swapped(rows: Rows, words: _Fit, floor: float, seed: int) -> float:
    """How well each pair's difference agrees with what the other pairs predict, summed, against random swaps.

    The sum is s'As for the pairs' signs s, so each swap changes the predictions too, as refitting would.
    """
    sizes = np.bincount(rows.pair)
    signs, starts = np.sign(rows.second - rows.first).astype(float), np.cumsum(sizes) - sizes
    partners = np.bincount(np.r_[rows.first[starts], rows.second[starts]])
    # Among very many pairs, those of well-connected words say most about each other.
    fewest = np.minimum(partners[rows.first[starts]], partners[rows.second[starts]])
    chosen = np.argsort(-fewest, kind="stable")[:MOST_PAIRS_SWAPPED]
    summing = sparse.csr_array((signs, (rows.pair, np.arange(len(signs)))))[chosen]
    differences, fitted = summing @ words.residuals, summing @ rows.kept @ words.root
    # Fitting leaves residuals correlated, even those of noise.
    products = differences @ differences.T + words.noise * (fitted @ fitted.T)
    if not (row_dots(differences, differences) > floor * sizes[chosen] ** 2).any():
        return 1.0

    turned = sparse.diags_array(signs[starts[chosen]]) @ rows.turned[starts[chosen]]
    basis = turned @ inverse_root((turned.T @ sparse.diags_array(sizes[chosen].astype(float)) @ turned).toarray())
    slack = 1 - sizes[chosen] * row_dots(basis, basis)
    form = divide(basis, np.where(slack > ROUNDING, slack, 0)[:, None]) @ basis.T * products
    np.fill_diagonal(form, 0)
    swaps = generator(seed, Stream.ORDER, 2).choice([-1.0, 1.0], (SWAPS, len(chosen)))
    tolerance = 1e-9 * np.abs(form).sum()
    return p_value(form.sum(), row_dots(swaps @ form, swaps), higher_is_better=True, tolerance=tolerance)
