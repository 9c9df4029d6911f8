"""MiniLM's hidden layers for the Requests study, stored at 8 bits a value to keep the package small."""

import numpy as np

from composcope.analysis.arrays import Array, divide
from composcope.datasets.built_in import built_in, data_folder
from composcope.files import replacing

STEPS = 255


def request_layers() -> list[Array]:
    """From the embedding layer up. The last is the study's own matrix."""
    with np.load(data_folder("requests") / "layers.npz") as stored:
        hidden = stored["lowest"] + stored["codes"] * stored["step"]
    return [*hidden, built_in("requests").embeddings]


def save_request_layers(layers: list[Array]) -> None:
    hidden = np.stack(layers[:-1])
    lowest, step = hidden.min(axis=1, keepdims=True), np.ptp(hidden, axis=1, keepdims=True) / np.float32(STEPS)
    with replacing(data_folder("requests") / "layers.npz") as stream:
        np.savez_compressed(
            stream, codes=divide(hidden - lowest, step).round().astype(np.uint8), lowest=lowest, step=step
        )
