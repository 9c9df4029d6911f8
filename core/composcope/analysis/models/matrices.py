"""Functions that add fitted matrices to the weighted sum: one for each slot, or one for each first part.

Ridge is fitted to the residuals of the weighted sum. Its leave-one-out prediction S is linear in its target. With row
i's own weights w and intercept c, the prediction of the residuals is therefore S(U) - sum_k w_k S(f_k) - S(1) c, and no
refit is needed. The same holds if a row is left out together with its twins, the texts that have the same words.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, divide, row_chunks, sum_of_squares
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.base import Predictions, Scope
from composcope.analysis.models.mixtures import MixtureFit, by_slot
from composcope.analysis.models.ridge import PENALTIES, RidgeFit, best_step
from composcope.analysis.parts import Parts

VALUES_AT_ONCE = 1 << 19
MIN_RECURRING = 0.5  # the fraction of wholes whose first part must occur in another whole


class _WeightedSum:
    def __init__(self, parts: Parts, vectors: Array) -> None:
        self._parts, self._vectors = parts, vectors
        self._fit = MixtureFit(by_slot, parts, vectors, parts.twins)
        self.of = self._fit.fitted

    def remainder(self) -> Array:
        fitted = self.of(self._parts)
        return np.subtract(self._vectors, fitted, out=fitted)

    def corrected(self, smooth: Callable[[Array], Array], of_ones: Array) -> Predictions:
        """Add the ridge correction to the held-out sums, in place.

        `smooth` returns the leave-one-out predictions of any target. It treats each dimension on its own, so a large
        study goes through a few dimensions at a time.
        """
        parts, (rows, width) = self._parts, self._vectors.shape
        predicted, step = self._fit.predict(slice(None)), max(1, VALUES_AT_ONCE // rows)
        for some in (slice(start, start + step) for start in range(0, width, step)):
            terms, intercepts = (
                by_slot(replace(parts, vectors=parts.vectors[:, some]), parts),
                predicted[:, some].copy(),
            )
            predicted[:, some] += smooth(self._vectors[:, some])
            for weights, term in zip(self._fit.held_out_weights.T[:, :, None], terms, strict=True):
                intercepts -= weights * term
                predicted[:, some] -= weights * smooth(term)
            predicted[:, some] -= of_ones * intercepts
        return Predictions(predicted)


def _typical_length(vectors: Array) -> float:
    """Return the root mean square length. Dividing by it lets one range of penalties suit any embedding."""
    return float(np.sqrt(sum_of_squares(vectors, np.zeros(1)) / len(vectors))) or 1.0


class Matrices:
    title, brief_title, is_sum = "A matrix for each slot", "Matrices", False
    scope = Scope.FITTED_ON_SAMPLE

    def suits(self, parts: Parts) -> bool:
        return True

    def held_out(self, parts: Parts, vectors: Array, labels: AttributeRows | None = None) -> Predictions:
        base, features, step = self._stages(parts, vectors, labels)
        return base.corrected(
            lambda target: RidgeFit(features, target, step).without_twins(parts.twins).vectors, np.ones(1)
        )

    def fit(self, parts: Parts, vectors: Array) -> Callable[[Parts], Array]:
        base, features, step = self._stages(parts, vectors, None)
        ridge = RidgeFit(features, base.remainder(), step)
        return lambda unseen: base.of(unseen) + ridge.fitted(self.features(unseen))

    def features(self, parts: Parts, labels: AttributeRows | None = None) -> AttributeRows:
        length, blocks = _typical_length(parts.vectors), []
        for chunk in row_chunks(len(parts), len(parts.slots) * parts.vectors.shape[1]):
            slots = sparse.csr_array(np.hstack(parts.take(chunk).slot_vectors()) / length)
            blocks.append(slots if labels is None else sparse.hstack([slots, labels.values[chunk]], format="csr"))
        return AttributeRows(sparse.vstack(blocks, format="csr"))

    def _stages(
        self, parts: Parts, vectors: Array, labels: AttributeRows | None
    ) -> tuple[_WeightedSum, AttributeRows, int]:
        features, base = self.features(parts, labels), _WeightedSum(parts, vectors)
        return base, features, best_step(features, base.remainder(), parts.twins)


class _ByFirstPart:
    """Kernel ridge regression with a separate fit for each group of wholes that share their first part."""

    def __init__(self, parts: Parts) -> None:
        self.rest = rest = _rest(parts)
        first, kinds = AttributeRows(parts.counts[0]).distinct()
        self.groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
        self.firsts = [tuple(parts.counts[0][[row]].indices) for row in first]
        self._factors = [np.linalg.svd(rest[group], full_matrices=False)[:2] for group in self.groups]

    def smooth(self, target: Array, penalty: float) -> Array:
        predicted = np.zeros(target.shape)
        for group, (basis, singular) in zip(self.groups, self._factors, strict=True):
            shrunk, own = basis * (singular**2 / (singular**2 + penalty)), target[group]
            leverage = (shrunk * basis).sum(axis=1, keepdims=True)
            predicted[group] = divide(shrunk @ (basis.T @ own) - leverage * own, 1 - leverage)
        return predicted

    def best_penalty(self, target: Array) -> float:
        return float(min(PENALTIES, key=lambda penalty: np.square(self.smooth(target, penalty) - target).sum()))


def _rest(parts: Parts) -> Array:
    return np.sum(parts.slot_vectors()[1:], axis=0) / _typical_length(parts.vectors)


class Lexical:
    title, brief_title, is_sum = "A matrix for each first part", "Lexical", False
    scope = Scope.FITTED_ON_SAMPLE

    def suits(self, parts: Parts) -> bool:
        kinds = AttributeRows(parts.counts[0]).distinct()[1]
        return len(parts.slots) > 1 and bool(np.mean(np.bincount(kinds)[kinds] > 1) >= MIN_RECURRING)

    def held_out(self, parts: Parts, vectors: Array) -> Predictions:
        base, ridge = _WeightedSum(parts, vectors), _ByFirstPart(parts)
        penalty = ridge.best_penalty(base.remainder())
        of_ones = ridge.smooth(np.ones((len(vectors), 1)), penalty)
        return base.corrected(lambda target: ridge.smooth(target, penalty), of_ones)

    def fit(self, parts: Parts, vectors: Array) -> Callable[[Parts], Array]:
        base, ridge = _WeightedSum(parts, vectors), _ByFirstPart(parts)
        remainder = base.remainder()
        penalty, groups = ridge.best_penalty(remainder), dict(zip(ridge.firsts, ridge.groups, strict=True))

        def predict(unseen: Parts) -> Array:
            predicted = base.of(unseen)
            for row, rest in enumerate(_rest(unseen)):
                if (group := groups.get(tuple(unseen.counts[0][[row]].indices))) is not None:
                    known = ridge.rest[group]
                    duals = np.linalg.solve(known @ known.T + penalty * np.eye(len(group)), known @ rest)
                    predicted[row] += duals @ remainder[group]
            return predicted

        return predict
