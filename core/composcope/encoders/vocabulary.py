"""The words that can name a miss, with their vectors. The default model's come with the package."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from composcope.analysis.arrays import Array
from composcope.encoders.encode import BATCH_SIZE, encode
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.encoders.static import Static
from composcope.encoders.transformer import Transformer
from composcope.files import atomic_write
from composcope.paths import app_root
from composcope.progress import Progress, silent
from composcope.words import split_words

MAX_WORDS = 20_000
SHORTEST_WORD = 3
STEPS = 127


def _folder() -> Path:
    return app_root() / "data" / "vocabulary"


def words_of_model(encoder: Encoder, progress: Progress = silent) -> list[str]:
    """Return the commonest whole words of a tokenizer or a file. Where those are hidden, use the default model's."""
    if encoder.kind == "openai":
        return stored_vocabulary()[0]
    if encoder.kind == "static":
        return _commonest(word for word, _ in Static(encoder, progress).open().entries(None))
    words = Transformer(resolve_start_token(encoder), progress, BATCH_SIZE).whole_words()
    return _commonest(words) if words else stored_vocabulary()[0]


def _commonest(words: Iterable[str]) -> list[str]:
    """Keep the first spelling of each word that is fit to show. Both kinds of source list their commonest first."""
    obscene = re.compile("|".join((_folder() / "obscenities.txt").read_text(encoding="utf-8").split()))
    spellings: dict[str, str] = {}
    for word in islice(words, 10 * MAX_WORDS):
        is_plain = split_words(word) == [word] and not re.search(r"[\d_]", word)
        if is_plain and len(word) >= (SHORTEST_WORD if word.isascii() else 2) and not obscene.fullmatch(word.lower()):
            spellings.setdefault(word.lower(), word)
            if len(spellings) == MAX_WORDS:
                break
    return list(spellings.values())


@cache
def stored_vocabulary() -> tuple[list[str], Path]:
    path = _folder() / "minilm.npz"
    with np.load(path) as stored:
        return stored["words"].tobytes().decode().split(), path


def stored_vectors() -> Array:
    """Return the vectors of the default model's words at its last layer. Each value is stored in one byte."""
    with np.load(stored_vocabulary()[1]) as stored:
        return stored["mean"] + stored["codes"] * stored["step"]


def save_vocabulary() -> None:
    words = words_of_model(Encoder.parse(DEFAULT_MODEL))
    vectors = encode(DEFAULT_MODEL, words, cache=False, batch_size=256).vectors
    mean = vectors.mean(axis=0)
    step = np.abs(vectors - mean).max() / np.float32(STEPS)
    codes = ((vectors - mean) / step).round().astype(np.int8)
    with atomic_write(_folder() / "minilm.npz") as stream:
        np.savez_compressed(
            stream, words=np.frombuffer(" ".join(words).encode(), np.uint8), codes=codes, mean=mean, step=step
        )
