"""Rows that are held out together."""

from collections.abc import Iterator

import numpy as np

from composcope.analysis.arrays import CHUNK_VALUES, Array


def group_blocks(groups: Array | None, width: int, fewest: int = 2) -> Iterator[Array]:
    """The rows of several groups of one size, as groups x rows. `width` is how many values a row will take."""
    if groups is None:
        return
    sizes, rows = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes >= fewest]):
        block, step = rows[starts[sizes == size, None] + np.arange(size)], max(1, CHUNK_VALUES // (size * width))
        yield from (block[at : at + step] for at in range(0, len(block), step))
