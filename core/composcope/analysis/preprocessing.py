"""What happens to entities before either step."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from composcope.analysis.arrays import Array, column_means, double, row_chunks, unit_rows


def preprocess(embeddings: Array, *, centre: bool, unit_length: bool) -> Array:
    """Centre, then scale to unit length. Zero vectors stay zero."""
    if not (centre or unit_length):
        return embeddings
    mean = column_means(embeddings) if centre else 0.0
    out = np.empty_like(embeddings)
    for chunk in row_chunks(*embeddings.shape):
        block = double(embeddings[chunk]) - mean
        out[chunk] = unit_rows(block) if unit_length else block
    return out


def standardise(attributes: Array) -> Array:
    """Give continuous columns mean 0 and variance 1, and leave 0/1 columns alone.

    The result is uint8 exactly when no continuous column remains, which is how later steps tell. A constant
    measurement becomes 0.
    """
    if attributes.dtype == np.uint8:
        return attributes
    out = np.array(attributes, dtype=np.float64)
    continuous = ~((out == 0) | (out == 1)).all(axis=0)
    varies = np.ptp(out, axis=0) > 0
    out[:, continuous & ~varies] = 0
    continuous &= varies
    if not continuous.any():
        return out.astype(np.uint8)
    columns = out[:, continuous]
    out[:, continuous] = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    return out


def duplicate_sets(embeddings: Array, text_codes: Array | None) -> Array:
    """A label shared by entities that have the same vector or the same text."""
    rows, width = embeddings.shape
    multipliers = np.random.default_rng(0).integers(1 << 63, size=width, dtype=np.uint64) * 2 + 1
    hashes = np.empty(rows, dtype=np.uint64)
    for chunk in row_chunks(rows, width):
        bits = (embeddings[chunk].astype(np.float32) + np.float32(0)).view(np.uint32)
        hashes[chunk] = bits @ multipliers
    entities, twins = np.arange(rows), []
    for keys in (hashes, entities if text_codes is None else text_codes):
        _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
        twins.append(first[kinds])
    links = sparse.coo_array((np.ones(2 * rows), (np.tile(entities, 2), np.concatenate(twins))), (rows, rows))
    return connected_components(links, directed=False)[1]
