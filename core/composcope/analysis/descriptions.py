"""Small summaries of attributes, for charts."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage

from composcope.analysis.arrays import Array, unit_rows


def occurrences(attributes: sparse.csr_array) -> Array:
    """How many entities have each attribute."""
    return (attributes != 0).sum(axis=0)


def commonest(attributes: sparse.csr_array, most: int) -> Array:
    """The columns that most entities have, commonest first."""
    return np.argsort(-occurrences(attributes), kind="stable")[:most]


def co_occurrence(attributes: sparse.csr_array) -> Array:
    """For 0/1 columns, the entities that have both. For any others, their correlation. For a few columns only."""
    matrix = sparse.csr_array(attributes, dtype=np.float64)
    if attributes.dtype == np.uint8:
        return (matrix.T @ matrix).toarray()
    values = matrix.toarray()
    centred = unit_rows((values - values.mean(axis=0)).T)
    return centred @ centred.T


def similarity_in_order(vectors: Array) -> tuple[Array, Array]:
    """An order that puts similar vectors side by side, and their cosines in that order."""
    units = unit_rows(vectors)
    order = leaves_list(linkage(units, "average")) if len(units) > 2 else np.arange(len(units))
    return order, units[order] @ units[order].T
