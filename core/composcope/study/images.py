"""What a study holds of each image, and of the captions that were set against it."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from composcope.analysis.arrays import Array

TAKES = "the model takes"  # a topic of the provenance, for a model with no text side


@dataclass(frozen=True)
class Image:
    digest: str  # of the file's content. Its vectors are cached under this
    thumbnail: bytes = field(repr=False)  # a JPEG file
    # Reads the file again. A saved study has none, so that it can never name a file on the computer that opens it.
    read: Callable[[], bytes] | None = field(default=None, repr=False, compare=False)

    @property
    def data_uri(self) -> str:
        return f"data:image/jpeg;base64,{b64encode(self.thumbnail).decode()}"


@dataclass(frozen=True, eq=False)
class Captions:
    """Each array has a row for each entity. The first column is for its right caption, and the second for its wrong."""

    texts: Array
    cosines: Array  # with the image, in the space that the model's two sides share

    def take(self, rows: Any) -> "Captions":
        return Captions(self.texts[rows], self.cosines[rows])
