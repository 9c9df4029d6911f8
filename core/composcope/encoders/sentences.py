"""Sentence-transformers models."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, import_extra
from composcope.progress import Progress, silent

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS_AT_ONCE = 128


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    library = import_extra("sentence_transformers", "models")
    try:
        return library.SentenceTransformer(name, trust_remote_code=False)
    except Exception as error:
        raise InputError(f"The model '{name}' cannot be loaded ({error}). Check its name.") from error


def encode(name: str, texts: Sequence[str], progress: Progress = silent) -> Array:
    progress("Loading the model", 0, 1)
    model, parts = _load(name), []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        progress("Encoding", start, len(texts))
        parts.append(model.encode(list(texts[start : start + TEXTS_AT_ONCE]), show_progress_bar=False))
    return np.concatenate(parts)
