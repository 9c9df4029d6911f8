"""With the encoder at hand: which words cause an entity's miss, and how another wording would score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, divide, double, row_cosines
from composcope.analysis.controls import words_of
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.parts import Parts
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Run

MOST_WORDS = 80
SAME_VECTOR = 0.99

Encode = Callable[[Sequence[str]], Array]
Whole = list[tuple[int, str]]  # each part, with its slot


@dataclass(frozen=True)
class Wording:
    text: str
    cosine: float
    squared_error: float
    words: list[tuple[str, float]]  # each word, and the share of the squared error that removing it saves


def score_wording(result: Evaluation, entity: int, text: str, encode: Encode) -> Wording:
    """Score `text` against the entity's held-out prediction, whole and without each of its words."""
    run, words = result.run, text.split()
    if not 0 < len(words) <= MOST_WORDS:
        raise InputError(f"The text has {len(words)} words. Give 1 to {MOST_WORDS}.")
    shorter = [" ".join(words[:i] + words[i + 1 :]) for i in range(len(words))] if len(words) > 1 else []
    encoded = double(encode([run.study.labels[entity], text, *shorter]))
    stored = double(run.study.embeddings[entity])
    if encoded.shape[1] != len(stored) or row_cosines(encoded[0], stored) < SAME_VECTOR:
        raise InputError("This model does not give the study's own vector for this text. Name the model that did.")
    scale = np.sqrt(divide(stored @ stored, encoded[0] @ encoded[0]))
    vectors = run.preprocessing.apply(encoded[1:] * scale)
    predicted = run.residuals.predictions(run.residuals.design.row_of[[entity]])
    if run.residual_model in FUNCTIONS:
        predicted = predicted + _shifts(run, entity, [text, *shorter], lambda parts: double(encode(parts)) * scale)
    errors = np.square(vectors - predicted).sum(axis=1)
    savings = divide(errors[0] - errors[1:], errors[0]).tolist() or [0.0]
    cosine = float(row_cosines(vectors[0], predicted[0]))
    return Wording(text, cosine, float(errors[0]), list(zip(words, savings, strict=True)))


def _shifts(run: Run, entity: int, texts: list[str], encode: Encode) -> Array:
    """How each text's parts move the prediction, by the function as fitted without the entity's whole and its twins."""
    design, parts = run.wholes
    row, kinds = design.row_of[entity], parts.kinds
    own = [
        (slot, parts.vocabulary[place])
        for slot, counts in enumerate(parts.counts)
        for place in np.repeat(counts[[row]].indices, counts[[row]].data.astype(int))
    ]
    if parts.is_words:
        wholes = [[(0, word) for word in words_of(text)] for text in texts]
    else:
        edited = _carried(own, run.study.labels[entity], texts[0])
        wholes = [edited, *(_carried(edited, texts[0], text) for text in texts[1:])]
    if new := sorted({part for whole in wholes for _, part in whole} - set(parts.vocabulary)):
        vectors = encode(new)
        has_vector = vectors.any(axis=1)
        parts = _widened(parts, np.array(new)[has_vector].tolist(), run.preprocessing.apply(vectors)[has_vector])
    others = np.flatnonzero(kinds != kinds[row])
    predict = FUNCTIONS[str(run.residual_model)].fit(parts.take(others), design.vectors[others])
    predicted = predict(_as_parts([own, *wholes], parts))
    return predicted[1:] - predicted[0]


def _carried(whole: Whole, before: str, after: str) -> Whole:
    """The parts after an edit. A word that is replaced hands on its slot; a part that the text never spelt stays."""
    old, new = words_of(before), words_of(after)
    replaced, carried = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}, []
    for slot, part in whole:
        spelt = words_of(part)
        now = [word for word in (replaced.get(each, each) for each in spelt) if word in new]
        if now == spelt or not set(spelt) <= set(old):
            carried.append((slot, part))
        elif now:
            carried.append((slot, " ".join(now)))
    return carried


def _widened(parts: Parts, names: list[str], vectors: Array) -> Parts:
    """With more in the vocabulary, which no whole has."""
    counts = tuple(sparse.hstack([each, sparse.csr_array((len(parts), len(names)))], "csr") for each in parts.counts)
    vocabulary = (*parts.vocabulary, *names)
    return replace(parts, counts=counts, vocabulary=vocabulary, vectors=np.vstack([parts.vectors, vectors]))


def _as_parts(wholes: list[Whole], known: Parts) -> Parts:
    position = {part: place for place, part in enumerate(known.vocabulary)}
    counts = np.zeros((len(known.slots), len(wholes), len(position)))
    for row, whole in enumerate(wholes):
        for slot, part in whole:
            if part in position:
                counts[slot, row, position[part]] += 1
    return replace(known, counts=tuple(map(sparse.csr_array, counts)))
