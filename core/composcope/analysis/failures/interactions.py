"""Find the pairs of attributes whose joint effect is not the sum of their effects.

A pair's gain is how much the weighted squared error falls when the pair gets a vector of its own, in units of
what noise would give. Pairs are taken one at a time, because a strong one distorts every row that has either half.
For the same reason, noise is estimated with the strongest pair in the model.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import chi2
from scipy.stats import f as fisher

from composcope.analysis.arrays import Array, divide, row_dots, unit_rows
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.failures.residuals import effective_dimensions, robust_mean
from composcope.analysis.models.least_squares import held_out_weights

MAX_CANDIDATES = 3000
MAX_FOUND = 20
MAX_TRIES = 80
FALSE_ALARM = 0.01  # the family-wise error rate, over all pairs
LEAST_GAIN = 2.0
MIN_FOR_ONE_ROW = 3  # the members that a row needs to be the only evidence for a pair


@dataclass(frozen=True)
class Interaction:
    pair: tuple[int, int]
    gain: float
    alike: tuple[tuple[int, int], ...] = ()  # other pairs that would give exactly the same fit


@dataclass(frozen=True)
class Interactions:
    found: list[Interaction]
    pairs: Array  # every pair that could be tested
    gains: Array  # each pair's gain, with no other pair in the model


@dataclass(frozen=True)
class Members:
    """The entities that were averaged to make the rows."""

    vectors: Array
    row_of: Array
    sizes: Array

    def noise_along(self, effect: Array, inside: Array) -> Array:
        """Estimate the variance of each row's mean along `effect`, from the spread within the rows `inside`."""
        along = self.vectors @ unit_rows(effect)
        along -= (np.bincount(self.row_of, along) / self.sizes)[self.row_of]
        return np.square(along[inside[self.row_of]]).sum() / max((self.sizes[inside] - 1).sum(), 1) / self.sizes


def with_terms(attributes: AttributeRows, found: list[Interaction], scale: Array | None = None) -> AttributeRows:
    """Add an intercept and a column for each interaction to the attributes, and multiply each row by `scale`."""
    pairs = np.array([each.pair for each in found], dtype=int).reshape(-1, 2)
    terms = attributes.with_intercept(products_of(attributes.values, pairs))
    return terms if scale is None else AttributeRows(sparse.diags_array(scale) @ terms.values)


def products_of(values: sparse.csr_array, pairs: Array) -> sparse.csr_array:
    return sparse.csr_array(values[:, pairs[:, 0]].multiply(values[:, pairs[:, 1]]))


def find_interactions(
    attributes: AttributeRows, vectors: Array, variances: Array, members: Members, floor: float
) -> Interactions:
    """Select interacting pairs one at a time, the strongest first.

    `variances` gives the noise in each row's vector. Squared errors below `floor` count as rounding error.
    """
    pairs, rows_with = _candidates(attributes, members.sizes)
    if not len(pairs):
        return Interactions([], pairs, np.empty(0))
    scale = np.sqrt(variances.min() / variances)
    sums_alone = held_out_weights(with_terms(attributes, [], scale))
    basis = np.empty((len(scale), 0))  # an orthonormal basis of what the selected pairs add to the model
    residuals = vectors * scale[:, None]
    residuals -= sums_alone.fitted(residuals)
    terms = sparse.csr_array(rows_with.multiply(scale))
    lengths = terms.power(2).sum(axis=1)
    free = lengths - sums_alone.explained(terms)
    is_open = free > 1e-6 * lengths
    testable, first_gains = is_open.copy(), np.zeros(len(pairs))

    least_along = chi2.isf(FALSE_ALARM / max(testable.sum(), 1), 1)
    found: list[Interaction] = []
    tries = 0

    def with_pair(pair: int) -> tuple[Array, Array, Array]:
        """Return the pair's column, its part that is orthogonal to the model so far, and the new residuals."""
        term = terms[[pair]].toarray()[0]
        direction = (term - sums_alone.fitted(term[:, None])[:, 0] - basis @ (basis.T @ term)) / np.sqrt(free[pair])
        return term, direction, residuals - np.outer(direction, direction @ residuals)

    while is_open.any() and len(found) < MAX_FOUND and len(scale) - sums_alone.rank - len(found) > 2:
        slack = 1 - sums_alone.leverage - row_dots(basis, basis)
        sums = terms @ residuals
        removed = np.where(is_open, divide(row_dots(sums, sums), free), 0)
        _, direction, after = with_pair(int(np.argmax(np.where(is_open, removed, -1))))
        slack_after = slack - direction**2
        loose = slack_after > 1e-6
        noise = max(robust_mean(row_dots(after, after)[loose] / slack_after[loose]), floor * scale.max() ** 2)
        gains = removed / noise
        first_gains = first_gains if found else gains
        # The noise comes from a median, which has about half the degrees of freedom of a mean.
        dimensions, freedom = effective_dimensions(after[loose]), slack_after.sum() / 2
        least = max(LEAST_GAIN, fisher.isf(FALSE_ALARM / testable.sum(), dimensions, dimensions * freedom))
        for best in np.argsort(-gains, kind="stable"):
            if gains[best] < least or (tries := tries + 1) > MAX_TRIES:
                return Interactions(found, pairs[testable], first_gains[testable])
            term, direction, after = with_pair(best)
            effect = sums[best] / free[best]
            # Entities that ignore their attributes all fall short in one direction, which can pass for an effect.
            doubt = np.square(direction * scale) @ members.noise_along(effect, term > 0)
            is_clear = (gains[best] - 1) * noise > least_along * doubt
            if is_clear and _is_of_the_pair(term > 0, effect, after / scale[:, None], slack, residuals):
                break
        else:
            break
        residuals, basis = after, np.column_stack([basis, direction])
        free = free - np.square(terms @ direction)
        is_alike = is_open & (free <= 1e-6 * lengths)
        is_open &= ~is_alike
        is_alike[best] = False
        alike = tuple((first, second) for first, second in pairs[is_alike].tolist())
        found.append(Interaction((int(pairs[best, 0]), int(pairs[best, 1])), float(gains[best]), alike))
    return Interactions(found, pairs[testable], first_gains[testable])


def _is_of_the_pair(inside: Array, effect: Array, after: Array, slack: Array, before: Array) -> bool:
    """Check that the rows with the pair agree on its effect, and that the other rows do not show it."""
    rows = int(inside.sum())
    along = divide(after @ effect / (effect @ effect), np.sqrt(np.maximum(slack, 0)))
    if np.count_nonzero(along[~inside] > 0.6) >= max(2, rows / 2):
        return False
    if rows == 1:
        return True
    own = before[inside]
    others = own.sum(axis=0) - own
    agreement = row_dots(unit_rows(own), unit_rows(others))
    return bool(np.mean((agreement > 0.15) & (along[inside] > -0.7)) >= 0.75)


def _candidates(attributes: AttributeRows, sizes: Array) -> tuple[Array, sparse.csr_array]:
    """Return the pairs of 0/1 attributes that occur together, and a matrix of the rows that have each pair."""
    flags = attributes.values.copy()
    flags.data[np.isin(flags.indices, flags.indices[flags.data != 1])] = 0
    flags.eliminate_zeros()
    # Two attributes in a single row can be blamed only when that row has no third.
    bare = flags[(flags.sum(axis=1) == 2) & (sizes >= MIN_FOR_ONE_ROW)]
    support = flags.T @ flags
    support = sparse.triu(support.multiply((support > 1) + (bare.T @ bare > 0)), 1).tocoo()
    order = np.lexsort((support.col, support.row, -support.data))
    order = order[:MAX_CANDIDATES][::-1]  # of two pairs that fit alike, the rarer comes first
    pairs = np.column_stack([support.row[order], support.col[order]])
    return pairs, sparse.csr_array(products_of(flags, pairs).T)
