"""Teachers, which supply the vectors of words and the target vectors of phrases."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from composcope.analysis.arrays import Array
from composcope.encoders.encode import encode, input_embeddings
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import Encoder
from composcope.progress import Progress
from composcope.training.syntax.trees import Tree


class Teacher(Protocol):
    label: str
    notes: list[str]

    @property
    def name(self) -> str: ...

    def words(self, words: Sequence[str], progress: Progress) -> Array: ...

    def phrases(self, trees: Sequence[Tree], progress: Progress) -> Array: ...


class EncoderTeacher:
    """A text encoder as a teacher.

    As in the paper, each word is encoded alone. With CLS pooling, a word's vector is its input embedding instead.
    """

    def __init__(self, name: str) -> None:
        self.encoder = Encoder.parse(name)
        self.label = self.encoder.label
        self.notes: list[str] = []

    @property
    def name(self) -> str:
        """Return the name that a run records. This locates the model, so a form should use `label` instead."""
        return str(resolve_start_token(self.encoder))

    def words(self, words: Sequence[str], progress: Progress) -> Array:
        if self.encoder.pooling == "cls":
            return input_embeddings(self.encoder, words)
        return self._encoded(words, progress)

    def phrases(self, trees: Sequence[Tree], progress: Progress) -> Array:
        return self._encoded([tree.text for tree in trees], progress)

    def _encoded(self, texts: Sequence[str], progress: Progress) -> Array:
        encoded = encode(self.encoder, texts, progress=progress)
        self.notes += encoded.notes
        return encoded.vectors


@dataclass(frozen=True, eq=False)
class Lexicon:
    vectors: Array
    rows: dict[str, int] = field(repr=False)

    @classmethod
    def of(cls, trees: Sequence[Tree], teacher: Teacher, progress: Progress) -> "Lexicon":
        words = sorted({word for tree in trees for word in tree.words})
        return cls(np.asarray(teacher.words(words, progress), np.float32), {word: i for i, word in enumerate(words)})

    def lookup(self, words: Sequence[str]) -> Array:
        return self.vectors[[self.rows[word] for word in words]]

    def means(self, trees: Sequence[Tree]) -> Array:
        return np.array([self.lookup(tree.words).mean(axis=0) for tree in trees]).reshape(-1, self.vectors.shape[1])
