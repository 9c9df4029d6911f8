"""The rows that the additive step predicts: combinations of attributes, or single entities."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from composcope.analysis.arrays import (
    Array,
    column_means,
    column_variances,
    group_means,
    joint_codes,
    row_chunks,
    squared_distances,
)
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.parts import Parts
from composcope.analysis.preprocessing import standard_scale
from composcope.analysis.shuffles import Stream, generator

NEAR = 0.02  # of the usual distance between two entities
GRIDS, GRID_DIMENSIONS, CELL = 4, 10, 10
LARGE = 20_000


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


@dataclass(frozen=True)
class DesignMatrix:
    attributes: AttributeRows
    vectors: Array
    sizes: Array  # entities in each row
    row_of: Array  # each entity's row; -1 for an entity with no attribute
    blocks: Array
    combination_of: Array  # each entity's combination, whether or not rows are grouped
    is_grouped: bool

    @property
    def rows(self) -> int:
        return len(self.attributes)

    @property
    def is_binary(self) -> bool:
        return self.attributes.is_binary

    @property
    def combinations(self) -> int:
        return int(self.combination_of.max()) + 1

    @property
    def size_strata(self) -> Array:
        """Rows of one block and the same floor(log2(size)), whose means are about equally noisy."""
        return joint_codes(self.blocks, np.frexp(self.sizes)[1])

    def rows_in(self, other: "DesignMatrix") -> Array | None:
        """Each row's number in the other design, if the two divide the same entities in the same way."""
        places = np.full(self.rows + 1, -1)  # the last is for entities with no row
        places[self.row_of] = other.row_of
        is_same = self.rows == other.rows and places[-1] < 0 and (places[self.row_of] == other.row_of).all()
        return places[:-1] if is_same else None

    def members(self, row: int) -> Array:
        return np.flatnonzero(self.row_of == row)


def make_design(attributes: AttributeRows, embeddings: Array, blocks: Array, *, group: bool) -> DesignMatrix:
    """Leave out entities with no attribute, and average those that share a combination.

    Only 0/1 attributes are grouped. `blocks` are codes in sorted order.
    """
    is_binary = attributes.is_binary
    used = np.flatnonzero(attributes.counts) if is_binary else np.arange(len(attributes))
    in_use = attributes if len(used) == len(attributes) else attributes.take(used)
    first, kinds = in_use.distinct()
    combination_of = np.full(len(attributes), -1)
    combination_of[used] = kinds
    # Where no two of very many entities share a combination, their means would only be a second copy of them.
    is_own_mean = len(first) == len(used) > LARGE
    if group and is_binary and not is_own_mean:
        return DesignMatrix(
            in_use.take(first),
            _levelled(group_means(embeddings, combination_of, len(first)), embeddings),
            np.bincount(kinds),
            combination_of,
            _commonest(blocks[used], kinds),
            combination_of,
            is_grouped=True,
        )
    row_of = np.full(len(attributes), -1)
    row_of[used] = np.arange(len(used))
    kept = slice(None) if len(used) == len(attributes) else used
    sizes = np.ones(len(used), dtype=np.intp)
    return DesignMatrix(in_use, embeddings[kept], sizes, row_of, blocks[kept], combination_of, group and is_binary)


def _levelled(means: Array, embeddings: Array) -> Array:
    """Make means equal if they differ only by their members' rounding, which would otherwise be scored as data."""
    rounding = 16 * np.finfo(embeddings.dtype).eps * max(embeddings.max(), -embeddings.min())
    if np.ptp(means, axis=0).max() <= rounding:
        means[:] = np.where(np.abs(means[0]) > rounding, means[0], 0)
    return means


def _commonest(values: Array, groups: Array) -> Array:
    """The commonest value in each group; the lowest on a tie."""
    _, first, counts = np.unique(joint_codes(groups, values), return_index=True, return_counts=True)
    group, value = groups[first], values[first]
    order = np.lexsort((value, -counts, group))
    return value[order][np.unique(group[order], return_index=True)[1]]


def design_of_wholes(
    parts: Parts, attributes: AttributeRows, embeddings: Array, texts: Array
) -> tuple[DesignMatrix, Parts]:
    """A row for each distinct set of parts, or for words each distinct text, with its first member's attributes.

    A combination is a set of parts. An entity has no row if it has no part, or is its own only part.
    """
    used = np.flatnonzero((parts.sizes > 0) & ~_is_own_part(parts, embeddings, texts))
    kinds = rows = parts.take(used).kinds
    if parts.is_words:
        codes: dict[str, int] = {}
        rows = joint_codes(kinds, np.array([codes.setdefault(text, len(codes)) for text in texts[used]]))
    first = used[np.unique(rows, return_index=True)[1]]
    row_of, kind_of = np.full((2, len(parts)), -1)
    row_of[used], kind_of[used] = rows, kinds
    means, blocks = group_means(embeddings, row_of, len(first)), np.zeros(len(first), dtype=np.intp)
    design = DesignMatrix(attributes.take(first), means, np.bincount(rows), row_of, blocks, kind_of, is_grouped=True)
    return design, parts.take(first)


def _is_own_part(parts: Parts, embeddings: Array, texts: Array) -> Array:
    """Texts of one word, and wholes whose one part has their spelling or all but their vector."""
    is_own = parts.sizes == 1
    if parts.is_words or not is_own.any():
        return is_own
    near, single = 2 * NEAR**2 * column_variances(embeddings).sum(), np.flatnonzero(is_own)
    places = sum(parts.counts[1:], parts.counts[0])[single].indices
    for chunk in row_chunks(len(single), embeddings.shape[1]):
        wholes, own = single[chunk], places[chunk]
        spelt = [texts[i].casefold() == parts.vocabulary[j].casefold() for i, j in zip(wholes, own, strict=True)]
        is_own[wholes] = np.array(spelt) | (squared_distances(embeddings[wholes], parts.vectors[own]) <= near)
    return is_own
