"""Build the rows that the additivity test predicts (combinations or single entities), and detect duplicates."""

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

NEAR = 0.02  # near-duplicates are within this fraction of the typical distance between two entities
GRIDS, GRID_DIMENSIONS, CELL = 4, 10, 10
LARGE = 20_000


def copy_sets(embeddings: Array, text_codes: Array | None) -> Array:
    """Label the entities so that duplicates share a label: those with the same text, or nearly the same vector."""
    bits = ((embeddings[chunk].astype(np.float32) + 0).view(np.uint32) for chunk in row_chunks(*embeddings.shape))
    matches = [_first_with_same_key(np.concatenate([_hashes(block) for block in bits])), *_near_duplicates(embeddings)]
    matches += [] if text_codes is None else [_first_with_same_key(text_codes)]
    return _connected(matches)


def linked(*labels: Array) -> Array:
    """Merge several labellings into one, in which entities that any of them connects share a label."""
    return _connected([_first_with_same_key(each) for each in labels])


def recurs(labels: Array) -> bool:
    """Return whether more than a tenth of the entities repeat an earlier label. Labels are codes from 0."""
    return bool(labels.max() + 1 < 0.9 * len(labels))


def _connected(partners: list[Array]) -> Array:
    entities = np.arange(len(partners[0]))
    ends = np.tile(entities, len(partners)), np.concatenate(partners)
    links = sparse.coo_array((np.ones(len(ends[0])), ends), (len(entities), len(entities)))
    return connected_components(links, directed=False)[1]


def _near_duplicates(embeddings: Array) -> list[Array]:
    """Find near-duplicates by hashing vectors into the cells of random grids.

    Several grids are used, because a cell boundary can separate two close vectors.
    """
    rng, mean = generator(0, Stream.COPIES), column_means(embeddings)
    projection = standard_scale(embeddings)[:, None] * rng.standard_normal((len(mean), GRIDS * GRID_DIMENSIONS))
    chunks = row_chunks(*embeddings.shape)
    points = np.concatenate([((embeddings[chunk] - mean) @ projection).astype(np.float32) for chunk in chunks])
    covariance = np.cov(points[:: 1 + len(points) // 20_000].T)
    if not (variance := np.trace(covariance)):
        return []
    # In few dimensions, unrelated entities come close by chance, so the radius must be smaller.
    dimensions = variance**2 / np.square(covariance).sum()
    radius = np.sqrt(2 * variance) * np.clip(0.1 * len(points) ** (-2 / dimensions), 1e-7, NEAR)
    matches = []
    for grid in np.hsplit(points, GRIDS):
        cells = np.floor(grid / (CELL * radius / np.sqrt(points.shape[1])) + rng.random(GRID_DIMENSIONS))
        first = _first_with_same_key(_hashes(cells.astype(np.int64).view(np.uint64)))
        shared = np.flatnonzero(first != np.arange(len(first)))
        apart = shared[squared_distances(points[shared], points[first[shared]]) > radius**2]
        first[apart] = apart
        matches.append(first)
    return matches


def _hashes(rows: Array) -> Array:
    return rows @ (np.random.default_rng(0).integers(1 << 63, size=rows.shape[1], dtype=np.uint64) * 2 + 1)


def _first_with_same_key(keys: Array) -> Array:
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
        """Group the rows by block and by floor(log2(size)), so that the means in a group are about equally noisy."""
        return joint_codes(self.blocks, np.frexp(self.sizes)[1])

    def rows_in(self, other: "DesignMatrix") -> Array | None:
        """Return each row's index in `other`, or None if the two designs group the entities differently."""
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
    # If a large study has one entity for each combination, grouping would only copy the embeddings.
    is_own_mean = len(first) == len(used) > LARGE
    if group and is_binary and not is_own_mean:
        return DesignMatrix(
            in_use.take(first),
            _equalise_rounding(group_means(embeddings, combination_of, len(first)), embeddings),
            np.bincount(kinds),
            combination_of,
            _commonest(blocks[used], kinds),
            combination_of,
            is_grouped=True,
        )
    row_of = np.full(len(attributes), -1)
    row_of[used] = np.arange(len(used))
    selected = slice(None) if len(used) == len(attributes) else used
    sizes = np.ones(len(used), dtype=np.intp)
    return DesignMatrix(
        in_use, embeddings[selected], sizes, row_of, blocks[selected], combination_of, group and is_binary
    )


def _equalise_rounding(means: Array, embeddings: Array) -> Array:
    """Make the means equal if they differ only by rounding error, which would otherwise be scored as data."""
    rounding = 16 * np.finfo(embeddings.dtype).eps * max(embeddings.max(), -embeddings.min())
    if np.ptp(means, axis=0).max() <= rounding:
        means[:] = np.where(np.abs(means[0]) > rounding, means[0], 0)
    return means


def _commonest(values: Array, groups: Array) -> Array:
    """Return the most common value in each group, or the lowest of those that tie."""
    _, first, counts = np.unique(joint_codes(groups, values), return_index=True, return_counts=True)
    group, value = groups[first], values[first]
    order = np.lexsort((value, -counts, group))
    return value[order][np.unique(group[order], return_index=True)[1]]


def design_of_wholes(
    parts: Parts, attributes: AttributeRows, embeddings: Array, texts: Array
) -> tuple[DesignMatrix, Parts]:
    """Build the design for functions of the parts, and return it with each row's parts.

    It has a row for each distinct set of parts or, if the parts are words, for each distinct text. A row takes the
    attributes of its first member, and a combination is a set of parts. An entity gets no row if it has no parts, or if
    it is its own only part.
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
    """Flag one-word texts, and wholes whose only part has the same spelling or nearly the same vector."""
    is_own = parts.sizes == 1
    if parts.is_words or not is_own.any():
        return is_own
    near, single = 2 * NEAR**2 * column_variances(embeddings).sum(), np.flatnonzero(is_own)
    places = sum(parts.counts[1:], parts.counts[0])[single].indices
    for chunk in row_chunks(len(single), embeddings.shape[1]):
        wholes, own = single[chunk], places[chunk]
        same_spelling = [
            texts[i].casefold() == parts.vocabulary[j].casefold() for i, j in zip(wholes, own, strict=True)
        ]
        is_own[wholes] = np.array(same_spelling) | (squared_distances(embeddings[wholes], parts.vectors[own]) <= near)
    return is_own
