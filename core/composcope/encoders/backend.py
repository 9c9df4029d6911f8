"""What every kind of encoder provides, so that one loop can cache, resume and report on them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from composcope.analysis.arrays import Array


@dataclass(frozen=True)
class EncodedBatch:
    """The vectors of some texts."""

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
    """A backend cannot take these texts at once, but may take half of them."""


class Backend(Protocol):
    # Everything but the texts that decides the vectors.
    identity: tuple[object, ...]

    def advice(self) -> list[str]:
        """Notes on how the model is used, whatever the texts."""

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """The runs of texts that are computed, and cached, together."""

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        """`report` takes the number of these texts that are finished."""
