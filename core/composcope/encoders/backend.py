"""The interface that every kind of encoder implements, so that one loop handles caching, resuming and progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from composcope.analysis.arrays import Array


@dataclass(frozen=True)
class EncodedBatch:
    """The vectors of a batch of texts, and any problems in encoding them."""

    layers: Array  # layers x texts x dimensions, float32
    truncated: Array  # bool, for each text
    missing: Array  # bool, for each text
    unknown: tuple[str, ...] = ()  # words with no static vector, or texts that a tokenizer mostly does not know

    def followed_by(self, other: "EncodedBatch") -> "EncodedBatch":
        return EncodedBatch(
            np.concatenate([self.layers, other.layers], axis=1),
            np.concatenate([self.truncated, other.truncated]),
            np.concatenate([self.missing, other.missing]),
            self.unknown + other.unknown,
        )


class TooManyTextsError(Exception):
    """The backend rejected a batch as too large. The caller should retry each half."""


class Backend(Protocol):
    # Everything that affects the vectors, apart from the texts. It is part of the cache key.
    identity: tuple[object, ...]

    def advice(self) -> list[str]:
        """Return notes on how the model is being used, which do not depend on the texts."""

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """Split the texts into the batches that are computed and cached together."""

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        """Encode one batch, calling `report` with the number of its texts that are done."""
