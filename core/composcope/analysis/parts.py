"""What each whole is made of, with each part's own vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, divide, double
from composcope.analysis.attributes import AttributeRows

WORDS = "words"
BANDS = 5


@dataclass(frozen=True, eq=False)
class Parts:
    slots: tuple[str, ...]  # the columns that hold the parts; for a text's words, the one slot WORDS
    counts: tuple[sparse.csr_array, ...]  # for each slot, wholes x vocabulary
    vocabulary: tuple[str, ...]
    vectors: Array  # vocabulary x dimensions
    is_words: bool = False

    @classmethod
    def of(
        cls, cells: Mapping[str, Sequence[Sequence[str]]], vectors: Mapping[str, Array], *, is_words: bool = False
    ) -> "Parts":
        """`cells` lists, for each slot, each whole's parts. A part that is not in `vectors` is left out."""
        vocabulary = sorted({part for rows in cells.values() for row in rows for part in row if part in vectors})
        position, counts = {part: j for j, part in enumerate(vocabulary)}, []
        for rows in cells.values():
            places = [(i, position[part]) for i, row in enumerate(rows) for part in row if part in position]
            where = tuple(np.array(places, dtype=np.int32).reshape(-1, 2).T)
            counts.append(sparse.csr_array((np.ones(len(places)), where), shape=(len(rows), len(vocabulary))))
        return cls(tuple(cells), tuple(counts), tuple(vocabulary), np.array([vectors[p] for p in vocabulary]), is_words)

    def __len__(self) -> int:
        return int(self.counts[0].shape[0])

    def take(self, rows: Array) -> "Parts":
        return replace(self, counts=tuple(each[rows] for each in self.counts))

    @cached_property
    def sizes(self) -> Array:
        """How many parts each whole has."""
        return np.sum([each.sum(axis=1) for each in self.counts], axis=0)

    @cached_property
    def kinds(self) -> Array:
        """A number for each whole, shared by those with the same parts in the same slots."""
        return AttributeRows(sparse.hstack(self.counts, format="csr")).distinct()[1]

    @property
    def twins(self) -> Array | None:
        """`kinds`, if some texts have the same words. No function can tell them apart, so they are held out as one."""
        return self.kinds if self.is_words and self.kinds.max(initial=-1) + 1 < len(self) else None

    def of_whole(self, whole: int) -> list[tuple[int, int]]:
        """Each part's slot and its place in the vocabulary."""
        return [(slot, int(part)) for slot, each in enumerate(self.counts) for part in each[[whole]].indices]

    def slot_vectors(self) -> list[Array]:
        """For each slot, the sum of its parts. For a text, the mean of its words."""
        return [self._mixed(each) for each in self.counts]

    def frequency_bands(self) -> Array:
        """Each word's band, from the rarest up, in even steps of the logarithm of how many wholes have it."""
        logs = np.log(np.maximum(np.bincount(self.counts[0].indices, minlength=len(self.vocabulary)), 1))
        return np.minimum(divide(BANDS * logs, logs.max()).astype(int), BANDS - 1)

    def band_vectors(self, bands: Array) -> list[Array]:
        """Each band's share of the mean of a text's words."""
        return [self._mixed(self.counts[0] * (bands == band)) for band in range(BANDS)]

    def _mixed(self, counts: sparse.csr_array) -> Array:
        sums = counts @ double(self.vectors)
        return divide(sums, self.sizes[:, None]) if self.is_words else sums
