"""What a model gets wrong, entity by entity.

An entity's residual is its embedding minus its row's held-out prediction. It is the sum of the row's own miss
and of the entity's distance from the row's mean.
"""

import numpy as np

from composcope.analysis.arrays import (
    Array,
    column_means,
    double,
    row_chunks,
    row_cosines,
    squared_distances,
    sum_of_squares,
)
from composcope.analysis.design import Design
from composcope.analysis.failures.surprise import Expected, expected_by_length, expected_errors, within_variance
from composcope.analysis.models.base import HeldOut
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.retrieval import cosines_to, rank_predictions

NEGLIGIBLE = 1e-5  # of the variance: on an exact sum, the least penalty leaves smaller errors, and they are no failures


class Residuals:
    """Arrays run over all entities, and are NaN for an entity with no attribute."""

    def __init__(
        self, design: Design, held_out: HeldOut, embeddings: Array, queries: Array, lengths: Array | None = None
    ) -> None:
        """Only the rows in `queries` are ranked. `lengths` are the numbers of parts, for a function of the parts."""
        self.design, self.held_out, self.embeddings, self.predictions = design, held_out, embeddings, held_out.predict
        self.tested = np.flatnonzero(design.row_of >= 0)
        self.row_ranks, self.row_cosine, self.row_error, no_leverage = np.full((4, design.rows), np.nan)
        self.leverage = held_out_weights(design.attributes).leverage if lengths is None else no_leverage
        self.row_ranks[queries] = rank_predictions(held_out.predict(queries), queries, design.vectors).expected

        self.cosine, self.squared_error, self.squared_spread = np.full((3, len(embeddings)), np.nan)
        for chunk in row_chunks(len(self.tested), 4 * embeddings.shape[1]):
            entities = self.tested[chunk]
            rows, position = np.unique(design.row_of[entities], return_inverse=True)
            predicted, means, real = held_out.predict(rows), double(design.vectors[rows]), double(embeddings[entities])
            self.row_cosine[rows] = row_cosines(predicted, means)
            self.row_error[rows] = squared_distances(predicted, means)
            self.cosine[entities] = row_cosines(predicted[position], real)
            self.squared_error[entities] = squared_distances(predicted[position], real)
            self.squared_spread[entities] = squared_distances(means[position], real)

        within = within_variance(self.squared_spread[self.tested], design.sizes[design.row_of[self.tested]])
        energy = sum_of_squares(design.vectors, np.zeros(embeddings.shape[1])) / design.rows
        if lengths is None:
            self.expected = expected_errors(held_out, design.sizes, self.leverage, self.row_error, within, energy)
        else:
            errors, rows = self.squared_error[self.tested], design.row_of[self.tested]
            self.expected = expected_by_length(errors, rows, lengths, within, energy)
        least = NEGLIGIBLE * sum_of_squares(design.vectors, column_means(design.vectors)) / design.rows
        floors = {name: np.maximum(getattr(self.expected, name), least) for name in ("row_error", "entity_error")}
        self.expected = Expected(self.expected.within, self.expected.between, **floors)
        self.surprise = self.squared_error / self.per_entity(self.expected.entity_error)

    def vectors(self, entities: Array) -> Array:
        return self.embeddings[entities] - self.predictions(self.design.row_of[entities])

    def per_entity(self, by_row: Array) -> Array:
        return np.where(self.design.row_of >= 0, by_row[self.design.row_of], np.nan)

    def rank_of(self, row: int) -> float:
        """Computed on demand, since large studies rank only a sample of their rows."""
        rows = np.array([row])
        return float(rank_predictions(self.predictions(rows), rows, self.design.vectors).expected[0])

    def retrieved(self, row: int, count: int) -> tuple[Array, Array]:
        """The rows nearest to this row's prediction, and their cosines to it."""
        cosines = cosines_to(self.predictions(np.array([row]))[0], self.design.vectors)
        nearest = np.argsort(-cosines, kind="stable")[:count]
        return nearest, cosines[nearest]
