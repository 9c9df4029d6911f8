"""The rows that the additive step predicts: combinations of attributes, or single entities."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, group_means, joint_codes
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.parts import Parts

LARGE = 20_000


@dataclass(frozen=True)
class Design:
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

    def members(self, row: int) -> Array:
        return np.flatnonzero(self.row_of == row)


def make_design(attributes: AttributeRows, embeddings: Array, blocks: Array, *, group: bool) -> Design:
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
        return Design(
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
    return Design(in_use, embeddings[kept], sizes, row_of, blocks[kept], combination_of, group and is_binary)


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


def design_of_wholes(parts: Parts, attributes: AttributeRows, embeddings: Array) -> tuple[Design, Parts]:
    """A row for each distinct set of parts, with its first member's attributes. An entity with no part has none."""
    used = np.flatnonzero(parts.sizes)
    first, kinds = AttributeRows(sparse.hstack(parts.counts, format="csr")[used]).distinct()
    row_of = np.full(len(parts), -1)
    row_of[used] = kinds
    means, blocks = group_means(embeddings, row_of, len(first)), np.zeros(len(first), dtype=np.intp)
    design = Design(attributes.take(used[first]), means, np.bincount(kinds), row_of, blocks, row_of, is_grouped=True)
    return design, parts.take(used[first])
