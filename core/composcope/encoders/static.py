"""Encode texts with static word vectors, read from a file or downloaded by their gensim name."""

import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from composcope.encoders.backend import EncodedBatch
from composcope.encoders.locate import file_state
from composcope.encoders.spec import Encoder
from composcope.errors import InputError, certificate_fault, format_names, import_extra
from composcope.progress import Progress
from composcope.readers.files.detect import open_contents
from composcope.readers.files.source import Source
from composcope.readers.files.table import cell_text
from composcope.readers.files.word_vectors import WordVectors
from composcope.words import folded, split_words

GENSIM_NAME = re.compile(r"(word2vec|glove|fasttext|conceptnet)(-[a-z0-9]+)*-\d+")
WORD_RULES = 3  # increase this when word splitting changes, to invalidate cached vectors

_downloading = threading.Lock()


class Static:
    def __init__(self, encoder: Encoder, progress: Progress) -> None:
        is_name = GENSIM_NAME.fullmatch(encoder.model) and not os.path.exists(encoder.model)  # noqa: PTH110
        path = _download(encoder.model, progress) if is_name else encoder.model
        self._source = Source.at(path)
        if not isinstance(self._source.content, Path):
            raise InputError(f"{encoder.model} is not an ordinary file. Save the word vectors, and name that file.")
        self.identity: tuple[object, ...] = ("static", WORD_RULES, file_state(self._source.content.resolve()))

    def advice(self) -> list[str]:
        return []

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [texts]  # the cost is one pass over the file, whatever the number of texts

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        report(0)
        return look_up(self.open(), texts)

    def open(self) -> WordVectors:
        contents = open_contents(self._source)
        if not isinstance(contents, WordVectors):
            raise InputError(f"{self._source.name} holds no word vectors. Give a word2vec, GloVe or fastText file.")
        return contents


def look_up(contents: WordVectors, texts: Sequence[str]) -> EncodedBatch:
    """Use each text's own vector if it has one, else the mean of the vectors of its known words."""
    tidy = [cell_text(text) for text in texts]
    wanted = {form for text in tidy for form in _whole_forms(text)}
    wanted |= {form for text in tidy for word in _words(text) for form in _word_forms(word)}
    words, matrix = contents.read(wanted)
    row_of = {cell_text(word): row for row, word in reversed(list(enumerate(words)))}  # the first duplicate wins
    vectors, missing = np.zeros((len(texts), matrix.shape[1]), np.float32), np.zeros(len(texts), dtype=bool)
    unknown: set[str] = set()
    for i, text in enumerate(tidy):
        rows = [row_of[form] for form in _whole_forms(text) if form in row_of][:1]
        if not rows:
            word_rows = [
                (word, next((row_of[f] for f in _word_forms(word) if f in row_of), None)) for word in _words(text)
            ]
            rows = [row for _, row in word_rows if row is not None]
            unknown.update([word for word, row in word_rows if row is None] if word_rows else [text])
        if rows:
            vectors[i] = matrix[rows].mean(axis=0, dtype=np.float64)
        missing[i] = not rows
    if missing.all():
        raise InputError(
            f"{contents.name} has a vector for none of the texts ({format_names(texts, 3)}). {contents.spelling()} "
            "A single word must match exactly, letter case included. Check the column of texts."
        )
    return EncodedBatch([vectors], np.zeros(len(texts), dtype=bool), missing, tuple(sorted(unknown)))


def _whole_forms(text: str) -> tuple[str, str]:
    return text, text.replace(" ", "_")  # word2vec's spelling of a phrase


def _word_forms(word: str) -> tuple[str, ...]:
    return word, word.replace("’", "'"), word.lower(), folded(word)


def _words(text: str) -> list[str]:
    """Split a text of several words. A single word must match exactly, since a near match would be another word."""
    return split_words(text) if len(text.split()) > 1 else []


def _download(name: str, progress: Progress) -> Path:
    """Download the vectors and return their path. gensim's loader would run a downloaded script and load every word."""
    downloader = import_extra("gensim.downloader", "gensim")
    path = Path(downloader.BASE_DIR) / name / f"{name}.gz"
    if path.is_file():
        return path
    progress(f"Downloading {name}", 0, 1)
    logged: list[BaseException | None] = []

    def remember(record: logging.LogRecord) -> bool:
        logged.extend(record.exc_info[1:2] if record.exc_info else ())
        return True

    downloader.logger.addFilter(remember)  # gensim only logs why its list of names did not arrive
    try:
        with _downloading, redirect_stdout(sys.stderr):  # gensim draws its bar on standard output
            path = Path(downloader.load(name, return_path=True))
    except Exception as error:
        if fault := next(filter(None, map(certificate_fault, [error, *logged])), None):
            raise InputError(f"gensim cannot download '{name}': {fault}.") from error
        raise InputError(
            f"gensim cannot download '{name}' ({str(error)[:200]}). Check the name and the connection, "
            "or give the file: static:PATH."
        ) from error
    finally:
        downloader.logger.removeFilter(remember)
    progress(f"Downloading {name}", 1, 1)
    return path
