"""Helpers that several files of tests share."""

from itertools import permutations, product

import numpy as np

from composcope import Study
from composcope.analysis.parts import Parts


def world(rule, seed=0, *, firsts=7, seconds=14, dimensions=5, noise=0.05):
    rng = np.random.default_rng(seed)
    words = [f"a{i}" for i in range(firsts)], [f"n{i}" for i in range(seconds)]
    vectors = {word: rng.normal(0.3, 1, dimensions) for word in (*words[0], *words[1])}
    pairs = list(product(*words))
    p, q = (np.array([vectors[pair[slot]] for pair in pairs]) for slot in (0, 1))
    left, right, *own = rng.normal(size=(2 + firsts, dimensions, dimensions))
    wholes = {
        "sum": p + q,
        "product": p * q,
        "weighted": 0.2 * p + 0.9 * q + 1,
        "dilation": (p * p).sum(1)[:, None] * q + 2 * (p * q).sum(1)[:, None] * p,
        "matrices": p @ left + q @ right,
        "lexical": np.array([own[i // seconds] @ each for i, each in enumerate(q)]),
        "noise": rng.normal(size=p.shape),
    }[rule]
    labels = [[word in pair for word in vectors] for pair in pairs]
    parts = Parts.of({name: [[pair[slot]] for pair in pairs] for slot, name in enumerate(("adj", "noun"))}, vectors)
    wholes = wholes + rng.normal(0, noise * wholes.std(), wholes.shape)
    return Study(wholes, labels, ids=map(" ".join, pairs), attribute_names=vectors, parts=parts)


def texts(seed=0, count=150, dimensions=6):
    """Rare words count for more than common ones."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 61)
    vectors = {f"w{i}": rng.normal(size=dimensions) for i in range(60)}
    rows = [[f"w{i}" for i in rng.choice(60, rng.integers(3, 9), p=chances / chances.sum())] for _ in range(count)]
    wholes = [np.mean([vectors[word] * (0.1 if int(word[1:]) < 3 else 1) for word in row], axis=0) for row in rows]
    labels = [[f"w{i}" in row for i in range(5)] for row in rows]
    parts = Parts.of({"words": rows}, vectors, is_words=True)
    return Study(rng.normal(wholes, 0.02), labels, texts=map(" ".join, rows), parts=parts)


def of_words(rows, wholes, labels, vectors):
    return Study(wholes, labels, texts=map(" ".join, rows), parts=Parts.of({"words": rows}, vectors, is_words=True))


def reordered(labelled="first"):
    """Texts with 0, 1, 2 and 23 twins, whose first word counts double. The labels know the first word, or all."""
    rng = np.random.default_rng(0)
    vectors = {f"w{i}": rng.normal(size=4) for i in range(9)}
    bags = sorted(
        {tuple(sorted(rng.choice(list(vectors), 3, replace=False, p=np.arange(1, 10) / 45))) for _ in range(30)}
    )
    rows = [row for i, bag in enumerate(bags) for row in list(permutations(bag))[:: (6, 3, 2)[i % 3]]]
    rows += permutations(["w1", "w2", "w7", "w8"])
    wholes = [np.mean([vectors[word] for word in (row[0], *row)], axis=0) for row in rows]
    labels = [[word in (row[:1] if labelled == "first" else row) for word in vectors] for row in rows]
    return of_words(rows, rng.normal(wholes, 0.05), labels, vectors)
