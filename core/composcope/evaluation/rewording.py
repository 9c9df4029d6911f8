"""With the encoder at hand: which words cause an entity's miss, and how another wording would score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, divide, double, row_cosines
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation

MOST_WORDS = 80
SAME_VECTOR = 0.99

Encode = Callable[[Sequence[str]], Array]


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
    vectors = encoded[1:] * np.sqrt((stored @ stored) / (encoded[0] @ encoded[0]))
    vectors = run.preprocessing.apply(vectors)
    predicted = run.residuals.predictions(run.residuals.design.row_of[[entity]])[0]
    errors = np.square(vectors - predicted).sum(axis=1)
    savings = divide(errors[0] - errors[1:], errors[0]).tolist() or [0.0]
    cosine = float(row_cosines(vectors[0], predicted))
    return Wording(text, cosine, float(errors[0]), list(zip(words, savings, strict=True)))
