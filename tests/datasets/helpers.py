"""Helpers that several files of tests share."""

import numpy as np


def write_vectors(path, words):
    vectors = np.random.default_rng(0).normal(size=(len(words), 8))
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True)))
