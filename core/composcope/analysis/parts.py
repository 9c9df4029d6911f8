"""The parts that make up each whole, and each part's own vector."""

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
    holds_out_twins: bool = True

    @classmethod
    def of(
        cls, cells: Mapping[str, Sequence[Sequence[str]]], vectors: Mapping[str, Array], *, is_words: bool = False
    ) -> "Parts":
        """Build from `cells`, which lists each whole's parts for each slot. Parts that have no vector are dropped."""
        vocabulary = sorted({part for rows in cells.values() for row in rows for part in row if part in vectors})
        position, counts = {part: j for j, part in enumerate(vocabulary)}, []
        for rows in cells.values():
            places = [(i, position[part]) for i, row in enumerate(rows) for part in row if part in position]
            where = tuple(np.array(places, dtype=np.int32).reshape(-1, 2).T)
            counts.append(sparse.csr_array((np.ones(len(places)), where), shape=(len(rows), len(vocabulary))))
        return cls(tuple(cells), tuple(counts), tuple(vocabulary), np.array([vectors[p] for p in vocabulary]), is_words)

    def __len__(self) -> int:
        return int(self.counts[0].shape[0])

    def take(self, rows: Array | slice) -> "Parts":
        return replace(self, counts=tuple(each[rows] for each in self.counts))

    @cached_property
    def sizes(self) -> Array:
        """Count the parts of each whole."""
        return np.sum([each.sum(axis=1) for each in self.counts], axis=0)

    @cached_property
    def kinds(self) -> Array:
        """Give each whole a code, which it shares with the wholes that have the same parts in the same slots."""
        return AttributeRows(sparse.hstack(self.counts, format="csr")).distinct()[1]

    @property
    def twins(self) -> Array | None:
        """Return `kinds` if some texts have the same bag of words, else None.

        No function of the parts can distinguish such texts, so they are held out together.
        """
        return (
            self.kinds
            if self.is_words and self.holds_out_twins and self.kinds.max(initial=-1) + 1 < len(self)
            else None
        )

    def of_whole(self, whole: int) -> list[tuple[int, int]]:
        """List the slot index and vocabulary index of each part of one whole."""
        return [(slot, int(part)) for slot, each in enumerate(self.counts) for part in each[[whole]].indices]

    def slot_vectors(self) -> list[Array]:
        """Return the sum of the parts' vectors for each slot, or the mean word vector if the parts are words."""
        return [self._mixed(each) for each in self.counts]

    @cached_property
    def frequency_bands(self) -> Array:
        """Assign each word to a band, rarest first, in equal steps of the log of the number of wholes that have it."""
        logs = np.log(np.maximum(np.bincount(self.counts[0].indices, minlength=len(self.vocabulary)), 1))
        return np.minimum(divide(BANDS * logs, logs.max()).astype(int), BANDS - 1)

    def band_vectors(self, bands: Array) -> list[Array]:
        """Return each frequency band's contribution to a text's mean word vector."""
        counts = [self.counts[0].copy() for _ in range(BANDS)]
        for band, each in enumerate(counts):
            each.data *= bands[each.indices] == band
            each.eliminate_zeros()
        return [self._mixed(each) for each in counts]

    def _mixed(self, counts: sparse.csr_array) -> Array:
        used, places = np.unique(counts.indices, return_inverse=True)  # a chunk of texts uses few of the words
        sums = sparse.csr_array((counts.data, places, counts.indptr), (len(self), len(used))) @ double(
            self.vectors[used]
        )
        if self.is_words:
            sums /= np.maximum(self.sizes, 1)[:, None]
        return sums
