"""Guesses that compose nothing, which a sum has to beat."""

import numpy as np
from scipy.spatial.distance import cdist

from composcope.analysis.arrays import Array, divide, double
from composcope.analysis.models.base import Predict, Predictions


class Mean:
    title, brief_title, is_sum = "Guess the mean", "Mean", False

    def held_out(self, attributes: Array, vectors: Array) -> Predictions:
        return Predictions(mean_of_others(vectors))

    def fit(self, attributes: Array, vectors: Array) -> Predict:
        return lambda unseen: np.tile(vectors.mean(axis=0), (len(unseen), 1))


class Nearest:
    """The mean of the known rows with the highest Jaccard overlap, or the least Euclidean distance."""

    title, brief_title, is_sum = "Copy the nearest combination", "Neighbour", False

    def held_out(self, attributes: Array, vectors: Array) -> Predictions:
        closeness = _closeness(attributes, attributes)
        np.fill_diagonal(closeness, -np.inf)
        return Predictions(_mean_of_closest(closeness, vectors))

    def fit(self, attributes: Array, vectors: Array) -> Predict:
        return lambda unseen: _mean_of_closest(_closeness(unseen, attributes), vectors)


def mean_of_others(vectors: Array) -> Array:
    return (vectors.sum(axis=0) - vectors) / (len(vectors) - 1)


def _closeness(queries: Array, known: Array) -> Array:
    if known.dtype != np.uint8:
        return -cdist(queries, known)
    shared = double(queries) @ double(known).T
    return divide(shared, double(queries).sum(axis=1)[:, None] + double(known).sum(axis=1) - shared)


def _mean_of_closest(closeness: Array, vectors: Array) -> Array:
    is_best = closeness >= closeness.max(axis=1, keepdims=True) - 1e-12
    return is_best / is_best.sum(axis=1, keepdims=True) @ vectors
