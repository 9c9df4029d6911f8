"""Small summaries of attributes, for charts."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from composcope.analysis.arrays import Array, double, unit_rows


def commonest(attributes: Array, most: int) -> Array:
    """The columns that most entities have, commonest first."""
    return np.argsort(-np.count_nonzero(attributes, axis=0), kind="stable")[:most]


def co_occurrence(attributes: Array) -> Array:
    """For 0/1 columns, the entities that have both. For any others, their correlation."""
    values = double(attributes)
    if attributes.dtype == np.uint8:
        return values.T @ values
    centred = unit_rows((values - values.mean(axis=0)).T)
    return centred @ centred.T


def similarity_in_order(vectors: Array) -> tuple[Array, Array]:
    """An order that puts similar vectors side by side, and their cosines in that order."""
    units = unit_rows(vectors)
    order = leaves_list(linkage(units, "average")) if len(units) > 2 else np.arange(len(units))
    return order, units[order] @ units[order].T
