"""Load the lessons' phrases and their stored vectors, without torch. A language model wrote and labelled them."""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, unit_rows
from composcope.datasets.built_in import data_folder
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.files import atomic_write

SIZES = ("tiny", "small", "large", "huge")
COLOURS = ("red", "green", "blue", "black")
THINGS = ("car", "cup", "hat", "boat", "door", "lamp")
OBJECTS = tuple(product(SIZES, COLOURS, THINGS))


@cache
def compounds() -> pd.DataFrame:
    """Load the idioms and literal phrases. No paraphrase shares a word with its phrase, which would raise its score."""
    return pd.read_csv(data_folder("lessons") / "compounds.csv")


@cache
def sentences() -> pd.DataFrame:
    """Load the sentences, each with a reworded, a role-swapped and a negated form."""
    return pd.read_csv(data_folder("lessons") / "sentences.csv")


def vectors(texts: Iterable[str], *, untrained: bool = False) -> Array:
    stored = _stored("untrained" if untrained else "trained")
    return np.array([stored[text] for text in texts])


@cache
def vocabulary() -> list[str]:
    """Load the everyday words and place names that the playground's sums are compared with."""
    return (data_folder("lessons") / "vocabulary.txt").read_text().split()


@cache
def vocabulary_vectors() -> Array:
    with np.load(data_folder("lessons") / "vocabulary.npz") as file:
        return unit_rows(file["vectors"].astype(np.float32))


def needed_texts() -> dict[str, list[str]]:
    """List every text that the lessons look up, for the trained model and for the untrained one."""
    words = [word for phrase in compounds()["phrase"] for word in phrase.split()]
    trained = [
        *map(" ".join, [*OBJECTS, *product(COLOURS, THINGS)]),
        *(*compounds()["phrase"], *compounds()["paraphrase"], *words),
        *sentences().to_numpy().ravel(),
    ]
    return {"trained": sorted(set(trained)), "untrained": [*sentences()["sentence"], *sentences()["reworded"]]}


def save_lesson_vectors() -> None:
    for name, texts in needed_texts().items():
        encoded = encode(Encoder(DEFAULT_MODEL, untrained=name == "untrained"), texts, cache=False)
        with atomic_write(data_folder("lessons") / f"{name}.npz") as stream:
            np.savez_compressed(stream, texts=np.array(texts), vectors=encoded.vectors)
    words = encode(DEFAULT_MODEL, vocabulary(), cache=False).vectors
    with atomic_write(data_folder("lessons") / "vocabulary.npz") as stream:  # at 8 bits, to keep the package small
        scaled = 127 * words / np.abs(words).max(axis=1, keepdims=True)
        np.savez_compressed(stream, vectors=np.round(scaled).astype(np.int8))


@cache
def _stored(name: str) -> dict[str, Array]:
    with np.load(data_folder("lessons") / f"{name}.npz") as file:
        return dict(zip(file["texts"].tolist(), unit_rows(file["vectors"]), strict=True))
