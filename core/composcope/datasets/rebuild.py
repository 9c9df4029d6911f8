"""Rebuilds the vectors of the built-in studies from their texts: python -m composcope.datasets.rebuild"""

import numpy as np
import pandas as pd

from composcope.datasets.built_in import ATTRIBUTE_COLUMNS, data_folder
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import replacing


def rebuild() -> None:
    for key in ATTRIBUTE_COLUMNS:
        table = pd.read_csv(data_folder(key) / "entities.csv", dtype=str, keep_default_na=False)
        with replacing(data_folder(key) / "vectors.npy") as stream:
            np.save(stream, encode(DEFAULT_MODEL, list(table.get("text", table["id"])), cache=False).vectors)


if __name__ == "__main__":
    rebuild()
