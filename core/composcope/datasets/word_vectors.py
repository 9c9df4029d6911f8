"""Find word vectors for the MorphoLex studies. The paper's are 1.7 GB, so they are downloaded only with consent."""

import os
from pathlib import Path

from composcope.datasets.public import data_folders
from composcope.errors import InputError
from composcope.paths import expanded

GOOGLE_NEWS = "word2vec-google-news-300"
FILES = (
    "GoogleNews-vectors-negative300.bin",
    "GoogleNews-vectors-negative300.bin.gz",
    f"{GOOGLE_NEWS}.gz",
    f"{GOOGLE_NEWS}/{GOOGLE_NEWS}.gz",
)
SUBSET = "word2vec-subset.bin.gz"


def vectors_at_hand() -> Path | None:
    """Find the full GoogleNews vectors on this computer, or else a subset of them. Return None if neither is here."""
    places = [folder / name for folder in (*data_folders(), _gensim_folder()) for name in FILES]
    return next(filter(Path.is_file, [*places, *(folder / SUBSET for folder in data_folders())]), None)


def default_vectors() -> Path:
    if (path := vectors_at_hand()) is None:
        raise InputError(
            f"No word vectors are on this computer. Name a word2vec, GloVe or fastText file (--vectors FILE), or put "
            f"{FILES[1]} in {data_folders()[0]}. To fetch the paper's vectors, 1.7 GB, name {GOOGLE_NEWS} and allow "
            "the download (--download)."
        )
    return path


def require_consent(name: str, *, download: bool) -> None:
    """Raise if `name` would need a download that is not allowed. A name that is not a file goes to gensim."""
    if not (download or any(map(os.path.exists, (expanded(name), _gensim_folder() / name)))):
        raise InputError(
            f"There is no file {name}. Check the path. If it is a name from gensim's downloader, allow the download "
            f"(--download); {GOOGLE_NEWS} is 1.7 GB."
        )


def _gensim_folder() -> Path:
    return expanded(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data"))
