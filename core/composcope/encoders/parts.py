"""What every kind of encoder provides, so that one loop can cache, resume and report on them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from composcope.analysis.arrays import Array


@dataclass(frozen=True)
class Part:
    """The vectors of some texts."""

    layers: Array  # layers x texts x dimensions, float32
    truncated: Array  # bool, for each text
    missing: Array  # bool, for each text
    unknown: tuple[str, ...] = ()  # words with no static vector


class Backend(Protocol):
    # Everything but the texts that decides the vectors.
    identity: tuple[object, ...]

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """The runs of texts that are computed, and cached, together."""

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> Part:
        """`report` takes the number of these texts that are finished."""
