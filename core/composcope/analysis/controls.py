"""Two controls: the ceiling that sampling noise puts on scores, and random bag-of-words embeddings."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, double, group_means, row_chunks
from composcope.analysis.design import DesignMatrix
from composcope.analysis.shuffles import Stream, generator
from composcope.words import words_of

WORDS_AT_ONCE = 4096


def sampling_noise(design: DesignMatrix, embeddings: Array) -> Array | None:
    """Estimate, for each row, the squared error that no model can avoid. Return None if too few combinations repeat.

    Split a combination of n into halves of n1 and n2. The squared distance of their means, times n1 n2 / n^2,
    estimates the noise of the whole mean; averaged over every split, that is the members' variance over n.
    Combinations with a single member use the pooled variance.
    """
    combination_of = design.combination_of
    tested = np.flatnonzero(combination_of >= 0)
    sizes = np.bincount(combination_of[tested])
    if len(tested) - len(sizes) < max(3, len(sizes) / 20):
        return None
    means = design.vectors if design.is_grouped else group_means(embeddings, combination_of, len(sizes))
    spread = np.zeros(len(sizes))
    for chunk in row_chunks(len(tested), embeddings.shape[1]):
        entities = tested[chunk]
        squares = np.square(double(embeddings[entities]) - means[combination_of[entities]]).sum(axis=1)
        spread += np.bincount(combination_of[entities], squares, len(sizes))
    variance = np.where(sizes > 1, spread / np.maximum(sizes - 1, 1), spread.sum() / (sizes - 1).sum())
    return variance / sizes if design.is_grouped else variance[combination_of[tested]]


def random_word_rows(texts: Sequence[str], rows: Array, dimensions: int, seed: int) -> Array:
    """Embed each text as the mean of fixed random word vectors, then average the texts of each row."""
    split = [words_of(text) for text in texts]
    vocabulary = {word: j for j, word in enumerate(sorted({word for words in split for word in words}))}
    lengths = np.array([len(words) for words in split])
    sizes = np.bincount(rows)
    shares = np.repeat(1 / np.maximum(lengths, 1) / sizes[rows], lengths)
    places = np.repeat(rows, lengths), np.array([vocabulary[word] for words in split for word in words], dtype=int)
    counts = sparse.csc_array((shares, places), shape=(len(sizes), len(vocabulary)))
    rng, vectors = generator(seed, Stream.WORDS), np.zeros((len(sizes), dimensions))
    for start in range(0, len(vocabulary), WORDS_AT_ONCE):
        block = counts[:, start : start + WORDS_AT_ONCE]
        vectors += block @ rng.standard_normal((block.shape[1], dimensions))
    return vectors / np.sqrt(dimensions)
