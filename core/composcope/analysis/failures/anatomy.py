"""Break one entity's prediction down by attribute, and lay residuals out on a map."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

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
        """Break down a ridge prediction, with all vectors measured from the intercept.

        Refitting with the row's held-out prediction in place of its vector gives the same fit as leaving it out.
        """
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
        """The share of the prediction's length that each of the entity's attributes supplies. They sum to 1."""
        return divide(self.parts @ self.predicted, self.predicted @ self.predicted)

    @property
    def wording_share(self) -> float:
        """The share of the squared error that is due to the entity's distance from its combination's mean."""
        return float(divide((self.real - self.row_mean) @ self.residual, self.residual @ self.residual))

    def path(self) -> tuple[Array, Array]:
        """Return the corners of the parts laid head to tail, and the real vector.

        Both are projected onto the plane that shows the residual at its true length.
        """
        first = unit_rows(self.predicted)
        second = unit_rows(self.residual - (self.residual @ first) * first)
        plane = np.column_stack([first, second])
        return np.vstack([np.zeros(2), np.cumsum(self.parts @ plane, axis=0)]), self.real @ plane

    def best_relabelling(self, exclusive: Array) -> tuple[list[int], list[int], float] | None:
        """Find the change of one 0/1 attribute that reduces the squared error most, or return None if none does.

        Adding an attribute removes any other with the same code in `exclusive`. Returns the attributes that are added,
        those that are removed, and the share of the error that this saves.
        """
        changes = np.diag(np.select([self.attributes == 0, self.attributes == 1], [1, -1], 0).astype(np.int8))
        for present in np.flatnonzero(self.attributes == 1):
            changes[exclusive == exclusive[present], present] = -1
        after = np.square(self.residual - sparse.csr_array(changes) @ self.attribute_vectors).sum(axis=1)
        before, best = self.residual @ self.residual, int(after.argmin())
        added, removed = (np.flatnonzero(changes[best] == sign).tolist() for sign in (1, -1))
        return (added, removed, float(1 - after[best] / before)) if after[best] < 0.99 * before else None


def best_part_weights(parts: Array, fitted: Array, residual: Array) -> Array:
    """Return the weights of these parts that fit one whole best. Ties go to those nearest the `fitted` weights."""
    return fitted + np.linalg.lstsq(parts.T, residual)[0]


def residual_cosines(residuals: Residuals, entity: int) -> Array:
    """Return the cosine of every entity's residual with this one's. An entity with no attribute gets NaN."""
    direction = unit_rows(residuals.vectors(np.array([entity])))[0]
    cosines = np.full(len(residuals.embeddings), np.nan)
    for chunk in row_chunks(len(residuals.tested), 4 * len(direction)):
        vectors = residuals.vectors(residuals.tested[chunk])
        cosines[residuals.tested[chunk]] = divide(vectors @ direction, np.sqrt(row_dots(vectors, vectors)))
    return cosines


def residual_map(vectors: Array, cluster_of: Array) -> Array:
    """Project the residuals onto two principal components, and pull each cluster out in its own direction.

    A cluster is usually too small to show in the principal components alone.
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
    """Lay out the residuals' directions in two dimensions with t-SNE."""
    from sklearn.manifold import TSNE

    points = _components(unit_rows(vectors), 40)
    if len(points) < 10 or not points.any():
        return points[:, :2]
    return TSNE(perplexity=min(25, len(points) / 4), max_iter=400, random_state=seed % 2**32).fit_transform(points)


def _components(vectors: Array, count: int) -> Array:
    from sklearn.utils.extmath import randomized_svd

    left, singular, _ = randomized_svd(vectors - vectors.mean(axis=0), count, random_state=0)
    return np.pad(left * singular, ((0, 0), (0, count - len(singular))))
