"""Rebuilds everything under data/ that is computed: python -m composcope.rebuild [PART ...]"""

import shutil
import sys

import numpy as np

from composcope.datasets.built_in import ATTRIBUTE_COLUMNS, data_folder, part_cells, table_of
from composcope.datasets.request_layers import save_request_layers
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import replacing
from composcope.lessons.phrases import save_lesson_vectors
from composcope.training import syntax_rebuild
from composcope.training.graphs.run import built_in_training

FULL_PRECISION = ("requests", "words")  # as released; the rest is stored at 16 bits to keep the package small


def studies() -> None:
    for key in ATTRIBUTE_COLUMNS:
        save_wholes(key)
        save_parts(key)


def save_wholes(key: str) -> None:
    table = table_of(key)
    encoded = encode(DEFAULT_MODEL, list(table.get("text", table["id"])), all_layers=True, cache=False)
    with replacing(data_folder(key) / "vectors.npy") as stream:
        np.save(stream, encoded.vectors if key in FULL_PRECISION else encoded.vectors.astype(np.float16))
    if key == "requests":
        save_request_layers(encoded.layers)


def save_parts(key: str) -> None:
    parts = sorted({part for rows in part_cells(key).values() for row in rows for part in row})
    vectors = encode(DEFAULT_MODEL, parts, cache=False).vectors
    with replacing(data_folder(key) / "parts.npz") as stream:
        np.savez_compressed(stream, parts=np.array(parts), vectors=vectors.astype(np.float16))


def graph() -> None:
    shutil.rmtree(data_folder("graph"), ignore_errors=True)
    training = built_in_training().run(resume=False)
    for epoch, vectors in training.snapshots.items():  # a finished run needs no optimiser state
        training.checkpoints.save(f"epoch-{epoch}", {"entities": vectors}, training.history[: epoch + 1])


PARTS = {
    "studies": studies,
    "graph": graph,
    "lessons": save_lesson_vectors,
    "syntax": syntax_rebuild.rebuild,
    "dependencies": syntax_rebuild.rebuild_dependencies,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
