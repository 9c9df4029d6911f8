"""The studies that ship with the package. They open offline and without torch."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, divide
from composcope.analysis.parts import WORDS, Parts
from composcope.datasets.known_answer import known_answer
from composcope.datasets.shapes import shapes
from composcope.datasets.titles import TITLES
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import atomic_write
from composcope.paths import app_root
from composcope.readers.assemble import read_paths
from composcope.readers.columns.options import ReadOptions
from composcope.study import Study
from composcope.words import words_of

ATTRIBUTE_COLUMNS = {
    "requests": ["concepts"],
    "phrases": ["adjective", "noun"],
    "who": ["subject", "verb", "object"],
    "words": ["root", "suffixes"],
}
STEPS = 255  # hidden layers are stored quantised to 8 bits


def data_folder(key: str) -> Path:
    return app_root() / "data" / key


@cache
def built_in(key: str) -> Study:
    if key == "known":
        return known_answer()
    if key == "shapes":
        return shapes()
    folder = data_folder(key)
    study = read_paths(folder / "vectors.npy", folder / "entities.csv", ReadOptions(use=ATTRIBUTE_COLUMNS[key]))
    return study.replace(
        name=TITLES[key],
        texts=study.labels,
        attribute_names=[_short_name(key, name) for name in study.attribute_names],
        provenance={"labels": "written for Composcope; model-labelled", "encoder": DEFAULT_MODEL},
        notes=(),
        parts=_parts(key),
    )


def table_of(key: str) -> pd.DataFrame:
    return pd.read_csv(data_folder(key) / "entities.csv", dtype=str, keep_default_na=False)


def part_cells(key: str) -> dict[str, list[list[str]]]:
    """List each entity's parts for each slot. A request's concepts are not in its text, so its words are used."""
    table = table_of(key)
    if key == "requests":
        return {WORDS: [words_of(text) for text in table["text"]]}
    return {slot: [cell.split("|") if cell else [] for cell in table[slot]] for slot in ATTRIBUTE_COLUMNS[key]}


def _parts(key: str) -> Parts:
    cells = part_cells(key)
    with np.load(data_folder(key) / "parts.npz") as stored:
        vectors = dict(zip(stored["parts"].tolist(), stored["vectors"], strict=True))
    return Parts.of(cells, vectors, is_words=WORDS in cells)


def _short_name(key: str, name: str) -> str:
    if key != "words":
        return name
    return name.removeprefix("root=") if name.startswith("root=") else f"-{name}"


def request_layers() -> list[Array]:
    """Return the Requests study's vectors at every layer, from the embedding layer up to the study's own."""
    with np.load(data_folder("requests") / "layers.npz") as stored:
        hidden = stored["lowest"] + stored["codes"] * stored["step"]
    return [*hidden, built_in("requests").embeddings]


def save_request_layers(layers: list[Array]) -> None:
    hidden = np.stack(layers[:-1])
    lowest, step = hidden.min(axis=1, keepdims=True), np.ptp(hidden, axis=1, keepdims=True) / np.float32(STEPS)
    with atomic_write(data_folder("requests") / "layers.npz") as stream:
        np.savez_compressed(
            stream, codes=divide(hidden - lowest, step).round().astype(np.uint8), lowest=lowest, step=step
        )
