"""What the additive model gets wrong, entity by entity.

An entity's residual is its embedding minus its row's held-out prediction. It is the sum of the row's own miss
and of the entity's distance from the row's mean.
"""

import numpy as np

from composcope.analysis.additivity import AdditiveScorer
from composcope.analysis.arrays import Array, double, row_chunks, row_cosines, row_dots
from composcope.analysis.design import Design
from composcope.analysis.failures.surprise import expected_errors, within_variance
from composcope.analysis.retrieval import cosines_to, rank_predictions


class Residuals:
    """Arrays run over all entities, and are NaN for an entity with no attribute."""

    def __init__(self, design: Design, scorer: AdditiveScorer, embeddings: Array) -> None:
        self.design, self.scorer, self.embeddings = design, scorer, embeddings
        self.weights = scorer.weights
        self.coordinates = self.weights.coordinates(design.vectors)
        self.tested = np.flatnonzero(design.row_of >= 0)
        self.row_ranks = np.full(design.rows, np.nan)
        self.row_ranks[scorer.queries] = scorer.rows.ranks.expected

        self.cosine, self.squared_error, self.squared_spread = np.full((3, len(embeddings)), np.nan)
        for chunk in row_chunks(len(self.tested), 4 * embeddings.shape[1]):
            entities = self.tested[chunk]
            rows, real = design.row_of[entities], double(embeddings[entities])
            distinct, position = np.unique(rows, return_inverse=True)
            predicted = self.predictions(distinct)[position]
            self.cosine[entities] = row_cosines(predicted, real)
            self.squared_error[entities] = np.square(real - predicted).sum(axis=1)
            spread = real - design.vectors[rows]
            self.squared_spread[entities] = row_dots(spread, spread)

        sizes = design.sizes[design.row_of[self.tested]]
        within = within_variance(self.squared_spread[self.tested], sizes)
        self.expected = expected_errors(self.weights, design.sizes, scorer.rows.squared_error, within, scorer.energy)
        self.surprise = self.squared_error / self.per_entity(self.expected.entity_error)

    @property
    def attribute_vectors(self) -> Array:
        """A+ U: the least-squares vector of each attribute, fitted on all rows."""
        return self.weights.to_attributes @ self.coordinates

    def predictions(self, rows: Array) -> Array:
        return self.weights.predict(self.coordinates, rows, double(self.design.vectors[rows]))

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
