"""The interface that every kind of encoder implements, so that one loop handles caching, resuming and progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from composcope.analysis.arrays import Array


def joined(batches: Sequence[Sequence[Array]]) -> list[Array]:
    """Join the layers of several batches, layer by layer."""
    return [np.concatenate(layer) for layer in zip(*batches, strict=True)]


@dataclass(frozen=True)
class EncodedBatch:
    """The vectors of a batch of texts, and any problems in encoding them."""

    layers: list[Array]  # each is texts x dimensions, float32. A vision model's layers may differ in width
    truncated: Array  # bool, for each text
    missing: Array  # bool, for each text
    unknown: tuple[str, ...] = ()  # words with no static vector, or texts that a tokenizer mostly does not know

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.shape[1] for layer in self.layers)

    def followed_by(self, other: "EncodedBatch") -> "EncodedBatch":
        return EncodedBatch(
            joined([self.layers, other.layers]),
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
