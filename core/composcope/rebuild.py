"""Rebuilds everything under data/ that is computed: python -m composcope.rebuild [PART ...]"""

import shutil
import sys

import numpy as np
import pandas as pd

from composcope.datasets.built_in import ATTRIBUTE_COLUMNS, data_folder
from composcope.datasets.request_layers import save_request_layers
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import replacing
from composcope.lessons.phrases import save_lesson_vectors
from composcope.training import syntax_rebuild
from composcope.training.graphs.run import built_in_training


def studies() -> None:
    for key in ATTRIBUTE_COLUMNS:
        table = pd.read_csv(data_folder(key) / "entities.csv", dtype=str, keep_default_na=False)
        encoded = encode(DEFAULT_MODEL, list(table.get("text", table["id"])), all_layers=True, cache=False)
        with replacing(data_folder(key) / "vectors.npy") as stream:
            np.save(stream, encoded.vectors)
        if key == "requests":
            save_request_layers(encoded.layers)


def graph() -> None:
    shutil.rmtree(data_folder("graph"), ignore_errors=True)
    training = built_in_training().run(resume=False)
    for epoch, vectors in training.snapshots.items():  # a finished run needs no optimiser state
        training.checkpoints.save(f"epoch-{epoch}", {"entities": vectors}, training.history[: epoch + 1])


PARTS = {"studies": studies, "graph": graph, "lessons": save_lesson_vectors, "syntax": syntax_rebuild.rebuild}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
