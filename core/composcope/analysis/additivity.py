"""Score the additive model on held-out rows, for the real pairing of vectors with attributes and for shuffles."""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import (
    Array,
    column_means,
    divide,
    double,
    row_chunks,
    row_cosines,
    row_dots,
    sum_of_squares,
)
from composcope.analysis.linalg import gram_root
from composcope.analysis.models.least_squares import HeldOutWeights, SparseWeights
from composcope.analysis.retrieval import Ranks, count_rivals, rank_predictions
from composcope.analysis.shuffles import Stream, p_value, sample_rows

HIGHER_IS_BETTER = {"cosine": True, "hits": True, "l2": False, "fit_residual": False, "r2": True, "mrr": True}
GRAM_ROWS = 3000  # up to this many rows, every row is a query in the real pairing
BATCHED_ROWS = 400  # up to this many rows, shuffles are scored in batches from the Gram matrix alone
SAMPLED_QUERIES = 250
CURVE_LENGTH = 30

Scores = dict[str, Array]  # each statistic, and "curve", with one entry for each pairing


@dataclass(frozen=True)
class RowScores:
    """Scores for each row. Any leading axes index the pairings."""

    cosine: Array
    squared_error: Array
    squared_fit_residual: Array  # summed over the rows
    ranks: Ranks  # of the query rows only


def query_rows(rows: int, seed: int) -> Array:
    return sample_rows(rows, rows if rows <= GRAM_ROWS else SAMPLED_QUERIES, seed, Stream.QUERIES)


class AdditiveScorer:
    """Scores any pairing of vectors with attribute rows. A pairing `places` puts vector j in row places[j]."""

    def __init__(self, weights: HeldOutWeights, vectors: Array, *, k: int, seed: int) -> None:
        self.weights, self.vectors, self.k = weights, vectors, k
        rows = len(vectors)
        is_small = rows <= GRAM_ROWS
        self.queries = query_rows(rows, seed)
        is_tiny = rows <= min(BATCHED_ROWS, GRAM_ROWS) and not isinstance(weights, SparseWeights)
        self._gram = double(vectors) @ double(vectors).T if is_tiny else None
        # One product with W itself replaces three with its factors, and is cheaper unless the rank is low.
        is_dense = is_tiny and rows <= 3 * weights.rank
        self._dense = weights.coefficients @ weights.basis.T + np.diag(weights.own) if is_dense else None
        self.squares = np.concatenate([np.square(double(vectors[c])).sum(axis=1) for c in row_chunks(*vectors.shape)])
        self._inverse_lengths = divide(np.ones(()), np.sqrt(self.squares))
        # Scores depend only on inner products, so q vectors can be rotated into q dimensions without loss.
        is_wide = is_small and not is_tiny and vectors.shape[1] > rows
        self._rotated = gram_root(double(vectors)) if is_wide else vectors
        # Shuffles rank only a sample, and p compares them with the real pairing on that same sample.
        self._sampled = sample_rows(rows, rows if rows <= BATCHED_ROWS else SAMPLED_QUERIES, seed, Stream.QUERIES)
        self.energy = float(self.squares.mean())
        # The mean of the other rows misses row i by q / (q - 1) times its distance from the overall mean.
        variance = sum_of_squares(vectors, column_means(vectors)) / rows
        self._mean_l2 = variance * (rows / (rows - 1)) ** 2 if variance > 1e-14 * self.energy else np.nan

        self.rows = self._streamed(np.arange(rows))
        self.real = self._summarise(self.rows)
        # Score the real pairing again by the shuffles' code path, so that rounding cannot break a true tie.
        self._reference = {
            key: float(values[0]) for key, values in self.scores(np.arange(rows)[None]).items() if key != "curve"
        }

    @property
    def values_per_shuffle(self) -> int:
        return len(self.vectors) * len(self._sampled)

    def scores(self, places: Array) -> Scores:
        if self._gram is not None:
            return self._summarise(self._from_gram(self._gram, places))
        per_pairing = [self._summarise(self._from_coordinates(pairing)) for pairing in places]
        return {key: np.stack([scores[key] for scores in per_pairing]) for key in per_pairing[0]}

    def p_value(self, key: str, null: Array) -> float:
        scale = {"l2": self.energy, "fit_residual": np.sqrt(self.energy), "r2": self.energy / self._mean_l2}
        tolerance = 1e-9 * abs(self._reference[key]) + 1e-13 * scale.get(key, 1)
        return p_value(self._reference[key], null, higher_is_better=HIGHER_IS_BETTER[key], tolerance=tolerance)

    def _summarise(self, rows: RowScores) -> Scores:
        l2 = rows.squared_error.mean(axis=-1)
        is_exact = rows.squared_fit_residual < 1e-13 * self.energy * len(self.vectors)
        return {
            "cosine": rows.cosine.mean(axis=-1),
            "hits": rows.ranks.hits(self.k).mean(axis=-1),
            "l2": l2,
            "fit_residual": np.sqrt(np.where(is_exact, 0, rows.squared_fit_residual)),
            "r2": 1 - l2 / self._mean_l2,
            "mrr": rows.ranks.reciprocal.mean(axis=-1),
            "curve": rows.ranks.curve(min(len(self.vectors), CURVE_LENGTH)),
        }

    def _streamed(self, places: Array) -> RowScores:
        """Score one pairing in chunks of rows, in time linear in q."""
        weights, vectors = self.weights, self.vectors
        coordinates = weights.coordinates(vectors, places)
        cosine, squared_error = np.empty((2, len(vectors)))
        for chunk in row_chunks(len(vectors), 8 * vectors.shape[1]):
            real = double(vectors[chunk])
            predicted = weights.predict(coordinates, places[chunk], real)
            cosine[chunk] = row_cosines(predicted, real)
            predicted -= real
            squared_error[chunk] = row_dots(predicted, predicted)
        in_sample = squared_error @ (1 - weights.leverage[places]) ** 2
        predicted = weights.predict(coordinates, places[self.queries], double(vectors[self.queries]))
        return RowScores(cosine, squared_error, in_sample, rank_predictions(predicted, self.queries, vectors))

    def _from_gram(self, gram: Array, places: Array) -> RowScores:
        """Score many pairings from K = UU' alone. The predictions are WU, so their products with U are WK."""
        products, predicted_squares = self._products(gram, places)
        with_real = products.diagonal(axis1=1, axis2=2)
        cosine, squared_error, in_sample, lengths = self._from_dots(places, predicted_squares, with_real)
        products *= self._inverse_lengths
        return RowScores(cosine, squared_error, in_sample, count_rivals(products, cosine * lengths, lengths))

    def _from_coordinates(self, places: Array) -> RowScores:
        """Score one pairing. A prediction is f_i + d_i u_i, and only its products with the vectors are needed."""
        weights, vectors, queries = self.weights, self._rotated, self._sampled
        coordinates, own = weights.coordinates(vectors, places), weights.own[places]
        coefficients = weights.coefficients[places]
        with_self, with_real = np.empty((2, len(vectors)))
        for chunk in row_chunks(len(vectors), 4 * vectors.shape[1]):
            from_others = coefficients[chunk] @ coordinates
            with_self[chunk] = row_dots(from_others, from_others)
            with_real[chunk] = row_dots(from_others, double(vectors[chunk]))
        predicted_squares = with_self + own * (2 * with_real + own * self.squares)
        cosine, errors, in_sample, _ = self._from_dots(places, predicted_squares, with_real + own * self.squares)
        predicted = weights.predict(coordinates, places[queries], double(vectors[queries]))
        return RowScores(cosine, errors, in_sample, rank_predictions(predicted, queries, vectors))

    def _from_dots(self, places: Array, predicted_squares: Array, with_real: Array) -> tuple[Array, ...]:
        """Return the cosines, the squared errors, the in-sample squared residual and the predictions' lengths."""
        squared_error = np.maximum(predicted_squares - 2 * with_real + self.squares, 0)
        has_direction = predicted_squares > 1e-13 * (self.weights.own[places] ** 2 * self.squares + self.energy)
        lengths = np.sqrt(np.where(has_direction, predicted_squares, 0))
        in_sample = row_dots(squared_error, (1 - self.weights.leverage[places]) ** 2)
        return divide(with_real * self._inverse_lengths, lengths), squared_error, in_sample, lengths

    def _products(self, gram: Array, places: Array) -> tuple[Array, Array]:
        """For each pairing, return WK and the diagonal of WKW', which holds the predictions' squared lengths."""
        if self._dense is not None:
            dense = np.stack([self._dense.take(pairing, axis=0).take(pairing, axis=1) for pairing in places])
            products = (dense.reshape(-1, len(gram)) @ gram).reshape(dense.shape)
            return products, row_dots(products, dense)
        weights = self.weights
        basis, coefficients, own = weights.basis[places], weights.coefficients[places], weights.own[places]
        products = coefficients @ (basis.swapaxes(1, 2) @ gram)
        products += own[:, :, None] * gram
        return products, row_dots(products @ basis, coefficients) + own * products.diagonal(axis1=1, axis2=2)
