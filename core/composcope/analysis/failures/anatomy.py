"""One entity's prediction and residual, taken apart."""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, divide, double, row_chunks, row_dots, unit_rows
from composcope.analysis.design import DesignMatrix
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.models.least_squares import LeastSquaresHeldOut
from composcope.analysis.models.ridge import PENALTIES, RidgeFit


@dataclass(frozen=True)
class Anatomy:
    attributes: Array  # the entity's own row
    attribute_vectors: Array  # fitted without the entity's row
    real: Array
    row_mean: Array

    @classmethod
    def of(cls, design: DesignMatrix, embeddings: Array, fit: LeastSquaresHeldOut, entity: int) -> "Anatomy":
        row = design.row_of[entity]
        real, mean = double(embeddings[entity]), double(design.vectors[row])
        return cls(design.attributes.dense(np.array([row]))[0], fit.attribute_vectors_without(row), real, mean)

    @classmethod
    def of_ridge(cls, design: DesignMatrix, embeddings: Array, fit: RidgeFit, entity: int) -> "Anatomy":
        """Measured from the intercept. Leaving a row out is the same as giving it its held-out prediction."""
        rows, vectors = design.row_of[[entity]], np.array(design.vectors, dtype=np.float64)
        vectors[rows] = fit.predict(rows)
        without = RidgeFit(design.attributes, vectors, int(np.searchsorted(PENALTIES, fit.penalty)))
        real, mean = (double(each) - without.intercept for each in (embeddings[entity], design.vectors[rows[0]]))
        return cls(design.attributes.dense(rows)[0], without.attribute_vectors, real, mean)

    @property
    def present(self) -> Array:
        return np.flatnonzero(self.attributes)

    @property
    def parts(self) -> Array:
        return self.attributes[self.present, None] * self.attribute_vectors[self.present]

    @property
    def predicted(self) -> Array:
        return self.attributes @ self.attribute_vectors

    @property
    def residual(self) -> Array:
        return self.real - self.predicted

    @property
    def shares(self) -> Array:
        """How much of the prediction's length each present attribute supplies. They sum to 1."""
        return divide(self.parts @ self.predicted, self.predicted @ self.predicted)

    @property
    def wording_share(self) -> float:
        """The part of the squared error, along the residual, that is distance from the combination's mean."""
        return float(divide((self.real - self.row_mean) @ self.residual, self.residual @ self.residual))

    def path(self) -> tuple[Array, Array]:
        """The parts laid head to tail, and the real vector, in the plane that shows the gap at its true length."""
        first = unit_rows(self.predicted)
        second = unit_rows(self.residual - (self.residual @ first) * first)
        plane = np.column_stack([first, second])
        return np.vstack([np.zeros(2), np.cumsum(self.parts @ plane, axis=0)]), self.real @ plane

    def best_flip(self) -> tuple[int, float] | None:
        """The 0/1 attribute whose addition or removal cuts the squared error most, and the share that it cuts."""
        signs = np.select([self.attributes == 0, self.attributes == 1], [1, -1], 0)
        after = np.square(self.residual - signs[:, None] * self.attribute_vectors).sum(axis=1)
        before, best = self.residual @ self.residual, int(after.argmin())
        return (best, float(1 - after[best] / before)) if after[best] < 0.99 * before else None


def held_weights(parts: Array, fitted: Array, residual: Array) -> Array:
    """The weights of these parts that fit one whole best. Where several do, those nearest to the fitted ones."""
    return fitted + np.linalg.lstsq(parts.T, residual)[0]


def residual_cosines(residuals: Residuals, entity: int) -> Array:
    """The cosine of every entity's residual with this one's; NaN for an entity with no attribute."""
    direction = unit_rows(residuals.vectors(np.array([entity])))[0]
    cosines = np.full(len(residuals.embeddings), np.nan)
    for chunk in row_chunks(len(residuals.tested), 4 * len(direction)):
        vectors = residuals.vectors(residuals.tested[chunk])
        cosines[residuals.tested[chunk]] = divide(vectors @ direction, np.sqrt(row_dots(vectors, vectors)))
    return cosines


def residual_map(vectors: Array, cluster_of: Array) -> Array:
    """The first two principal components of the residuals, with each cluster drawn out along a spoke of its own.

    A cluster is too small to show in the components alone.
    """
    points = _components(vectors, 2)
    points = divide(points, np.sqrt(row_dots(points, points).mean()))
    clusters = np.unique(cluster_of[cluster_of >= 0])
    for position, cluster in enumerate(clusters):
        along = vectors @ vectors[cluster_of == cluster].mean(axis=0)
        pull = np.clip(divide(along, along[cluster_of == cluster].mean()), 0, 1.2) ** 3
        angle = 2 * np.pi * position / len(clusters)
        points = points * (1 - 0.75 * np.minimum(pull, 1))[:, None] + 3.5 * np.outer(
            pull, [np.cos(angle), np.sin(angle)]
        )
    return points


def neighbourhood_map(vectors: Array, seed: int) -> Array:
    """t-SNE of the residuals' directions."""
    from sklearn.manifold import TSNE

    points = _components(unit_rows(vectors), 40)
    if len(points) < 10 or not points.any():
        return points[:, :2]
    return TSNE(perplexity=min(25, len(points) / 4), max_iter=400, random_state=seed % 2**32).fit_transform(points)


def _components(vectors: Array, count: int) -> Array:
    from sklearn.utils.extmath import randomized_svd

    left, singular, _ = randomized_svd(vectors - vectors.mean(axis=0), count, random_state=0)
    return np.pad(left * singular, ((0, 0), (0, count - len(singular))))
