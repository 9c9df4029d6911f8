"""Entities that are the same item again: they share a text, or all but share a vector."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from composcope.analysis.arrays import Array, column_means, row_chunks, squared_distances
from composcope.analysis.preprocessing import standard_scale
from composcope.analysis.shuffles import Stream, generator

NEAR = 0.02  # of the usual distance between two entities
GRIDS, GRID_DIMENSIONS, CELL = 4, 10, 10


def copy_sets(embeddings: Array, text_codes: Array | None) -> Array:
    """A label for each entity, shared with its copies."""
    bits = ((embeddings[chunk].astype(np.float32) + 0).view(np.uint32) for chunk in row_chunks(*embeddings.shape))
    twins = [_first_alike(np.concatenate([_hashes(block) for block in bits])), *_near_twins(embeddings)]
    twins += [] if text_codes is None else [_first_alike(text_codes)]
    return _connected(twins)


def linked(*labels: Array) -> Array:
    """A label for each entity, shared with all that any of these labels connects it to."""
    return _connected([_first_alike(each) for each in labels])


def recurs(labels: Array) -> bool:
    """Whether over a tenth of the entities repeat another's label. The labels are codes from 0."""
    return bool(labels.max() + 1 < 0.9 * len(labels))


def _connected(partners: list[Array]) -> Array:
    entities = np.arange(len(partners[0]))
    ends = np.tile(entities, len(partners)), np.concatenate(partners)
    links = sparse.coo_array((np.ones(len(ends[0])), ends), (len(entities), len(entities)))
    return connected_components(links, directed=False)[1]


def _near_twins(embeddings: Array) -> list[Array]:
    """Near-copies fall in one cell of a random grid. Several grids, since a cell's wall can part them."""
    rng, mean = generator(0, Stream.COPIES), column_means(embeddings)
    projection = standard_scale(embeddings)[:, None] * rng.standard_normal((len(mean), GRIDS * GRID_DIMENSIONS))
    chunks = row_chunks(*embeddings.shape)
    points = np.concatenate([((embeddings[chunk] - mean) @ projection).astype(np.float32) for chunk in chunks])
    covariance = np.cov(points[:: 1 + len(points) // 20_000].T)
    if not (variance := np.trace(covariance)):
        return []
    # In few dimensions, unrelated entities come close by chance, so a copy must come closer.
    dimensions = variance**2 / np.square(covariance).sum()
    radius = np.sqrt(2 * variance) * np.clip(0.1 * len(points) ** (-2 / dimensions), 1e-7, NEAR)
    twins = []
    for grid in np.hsplit(points, GRIDS):
        cells = np.floor(grid / (CELL * radius / np.sqrt(points.shape[1])) + rng.random(GRID_DIMENSIONS))
        first = _first_alike(_hashes(cells.astype(np.int64).view(np.uint64)))
        shared = np.flatnonzero(first != np.arange(len(first)))
        apart = shared[squared_distances(points[shared], points[first[shared]]) > radius**2]
        first[apart] = apart
        twins.append(first)
    return twins


def _hashes(rows: Array) -> Array:
    return rows @ (np.random.default_rng(0).integers(1 << 63, size=rows.shape[1], dtype=np.uint64) * 2 + 1)


def _first_alike(keys: Array) -> Array:
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return first[kinds]
