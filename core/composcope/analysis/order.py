"""Test whether the vectors encode which of two words has which role.

The test uses only twins: two rows that differ in nothing but the order of the two words. Other rows would bias it. If
words prefer one role, a vector for each word in each role fits them better even when the embedding ignores order.

A vector for each word in each role, S_a + O_b, is (W_a + W_b) + (D_a - D_b). The first part is fitted to the twins'
mean, and the second to half their difference. With H = X(X'X)+X' and residuals r, the rows P of one unordered pair
have the held-out residuals (I - H_PP)+ r_P, so nothing is refitted. The other pairs determine a row if it has no part
in the null space of I - H_PP.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, divide, group_blocks, group_means, joint_codes, row_cosines, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linalg import inverse_root
from composcope.analysis.shuffles import Stream, generator, p_value

MAX_WORDS, MAX_CONTEXTS, MAX_PAIRS_SWAPPED = 3000, 100, 2500
SWAPS = 999
ROUNDING = 1e-7
SAME = 1e-12  # differences below this fraction of a vector's squared length are float32 noise


@dataclass(frozen=True)
class Twins:
    """The word pairs that occur in both orders with all other attributes equal, sorted by unordered pair."""

    first: Array  # the word with the lower number
    second: Array
    pair: Array
    entities: Array  # one with the words in this order, and one with them swapped
    means: Array
    half_differences: Array  # half the difference between the two orders
    symmetric: sparse.csr_array  # the terms that a swap does not change: intercept, both words, other attributes
    antisymmetric: sparse.csr_array  # the term that a swap negates: the first word minus the second

    @classmethod
    def of(cls, first: Array, second: Array, others: sparse.csr_array, embeddings: Array, seed: int) -> "Twins | None":
        """Find the twins, or return None if there are none.

        `first` and `second` code each entity's words, or are -1.
        """
        low, high, is_swapped = np.minimum(first, second), np.maximum(first, second), first > second
        used = np.flatnonzero((low >= 0) & (low != high))
        if not len(used):
            return None
        context = AttributeRows(others[used]).distinct()[1]
        context = generator(seed, Stream.ORDER).permutation(context.max() + 1)[context]
        frame = joint_codes(low[used], high[used], context)
        swapped = np.bincount(frame, is_swapped[used])
        is_twin = ((swapped > 0) & (swapped < np.bincount(frame)))[frame]
        uses = np.bincount(np.r_[low[used[is_twin]], high[used[is_twin]]])
        commonest = np.argsort(-uses, kind="stable")[:MAX_WORDS]
        is_twin &= np.isin(low[used], commonest) & np.isin(high[used], commonest)
        if not is_twin.any():
            return None
        used, frame = used[is_twin], joint_codes(frame[is_twin])
        pair = joint_codes(low[used], high[used])
        starts = np.full(pair.max() + 1, len(used))
        np.minimum.at(starts, pair, frame)
        used, pair, frame = (each[frame - starts[pair] < MAX_CONTEXTS] for each in (used, pair, frame))

        row_of = np.full(len(first), -1)
        row_of[used] = joint_codes(frame, is_swapped[used])
        at = np.unique(row_of[used], return_index=True)[1]
        entities, vectors = used[at].reshape(-1, 2), group_means(embeddings, row_of, len(at))
        lead = entities[:, 0]
        words, places = np.unique([low[lead], high[lead]], return_inverse=True)
        one, other = (sparse.eye_array(len(words), format="csr")[each] for each in places.reshape(2, -1))
        symmetric = AttributeRows(one + other).with_intercept(others[lead]).values
        means, half_differences = (vectors[::2] + vectors[1::2]) / 2, (vectors[::2] - vectors[1::2]) / 2
        return cls(low[lead], high[lead], pair[at[::2]], entities, means, half_differences, symmetric, one - other)


@dataclass(frozen=True)
class Order:
    right: Array  # 1 if the twins' order is predicted, 0 if not, 0.5 for a tie; NaN if other pairs do not determine it
    agreement: Array  # the cosine between the twins' real difference and the predicted one
    r2_with: float
    r2_without: float
    p_value: float


def measure_order(twins: Twins, seed: int) -> Order:
    half_differences, floor = twins.half_differences, SAME * float(row_dots(twins.means, twins.means).mean())
    difference_residuals, knows_difference = _held_out_residuals(twins.antisymmetric, half_differences, twins.pair)
    predicted = half_differences - difference_residuals
    is_seen = np.minimum(row_dots(half_differences, half_differences), row_dots(predicted, predicted)) > floor
    agreement = np.where(is_seen, row_cosines(half_differences, predicted), 0)
    agreement[np.abs(agreement) < ROUNDING] = 0
    agreement[~knows_difference] = np.nan

    means = twins.means - twins.means.mean(axis=0)
    mean_residuals, knows_mean = _held_out_residuals(twins.symmetric, means, twins.pair)
    known = knows_difference & knows_mean
    shared, with_roles, without = (
        np.square(each[known]).sum() for each in (mean_residuals, difference_residuals, half_differences)
    )
    total = means[known].var(axis=0).sum() * known.sum() + without if known.any() else 0
    r2 = (float(1 - (shared + error) / total) if total else np.nan for error in (with_roles, without))
    return Order((np.sign(agreement) + 1) / 2, agreement, next(r2), next(r2), _swap_p_value(twins, floor, seed))


def _held_out_residuals(design: sparse.csr_array, vectors: Array, pair: Array) -> tuple[Array, Array]:
    """Return each row's residual in a fit without its word pair, and whether the other pairs determine the row."""
    root = inverse_root((design.T @ design).toarray())
    residuals = vectors - design @ (root @ (root.T @ (design.T @ vectors)))
    is_known = np.zeros(len(pair), dtype=bool)
    for rows in group_blocks(pair, len(root) + vectors.shape[1], min_size=1):
        own = (design[rows.ravel()] @ root).reshape(*rows.shape, -1)
        slack, axes = np.linalg.eigh(np.eye(rows.shape[1]) - own @ own.swapaxes(1, 2))
        is_null = slack[:, None] < ROUNDING
        residuals[rows] = divide(axes, np.where(is_null, 0, slack[:, None])) @ axes.swapaxes(1, 2) @ residuals[rows]
        is_known[rows] = row_dots(axes * is_null, axes) < ROUNDING
    return residuals, is_known


def _swap_p_value(twins: Twins, floor: float, seed: int) -> float:
    """Return a p-value for how well the pairs' differences agree with what the other pairs predict.

    The agreement is summed over the pairs, and the null swaps pairs at random. The sum is s'As for the pairs' signs s,
    so each swap changes the predictions too, as refitting would.
    """
    sizes = np.bincount(twins.pair)
    starts = np.cumsum(sizes) - sizes
    partners = np.bincount(np.r_[twins.first[starts], twins.second[starts]])
    # If there are too many pairs, use those whose words have the most partners, since they are best predicted.
    min_partners = np.minimum(partners[twins.first[starts]], partners[twins.second[starts]])
    chosen = np.argsort(-min_partners, kind="stable")[:MAX_PAIRS_SWAPPED]
    differences = np.add.reduceat(twins.half_differences, starts, dtype=np.float64)[chosen]
    if not (row_dots(differences, differences) > floor * sizes[chosen] ** 2).any():
        return 1.0

    antisymmetric = twins.antisymmetric[starts[chosen]]
    gram = (antisymmetric.T @ sparse.diags_array(sizes[chosen].astype(float)) @ antisymmetric).toarray()
    basis = antisymmetric @ inverse_root(gram)
    slack = 1 - sizes[chosen] * row_dots(basis, basis)
    form = divide(basis, np.where(slack > ROUNDING, slack, 0)[:, None]) @ basis.T * (differences @ differences.T)
    np.fill_diagonal(form, 0)
    swaps = generator(seed, Stream.ORDER, 2).choice([-1.0, 1.0], (SWAPS, len(chosen)))
    tolerance = 1e-9 * np.abs(form).sum()
    return p_value(form.sum(), row_dots(swaps @ form, swaps), higher_is_better=True, tolerance=tolerance)
