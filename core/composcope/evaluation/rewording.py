"""Score another wording of an entity, with the encoder that made the study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, divide, double, row_cosines, unit_rows
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.parts import Parts
from composcope.errors import InputError, format_names
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.run import Run
from composcope.words import words_of

MAX_WORDS = 80
SAME_VECTOR = 0.99
SHORTEST_STEM, MAX_PARTS = 3, 5  # when one word is split

Encode = Callable[[Sequence[str]], Array]
Whole = list[tuple[int, str]]  # each part, with its slot


@dataclass(frozen=True)
class Wording:
    text: str
    cosine: float
    squared_error: float
    prediction: str  # what the text was scored against, as a phrase
    original: tuple[float, float]  # the cosine and squared error of the entity's own text, by the same method


def score_wording(result: Evaluation, entity: int, text: str, encode: Encode) -> Wording:
    """Score `text` as a new wording of an entity.

    Where the study's wholes are composed from their parts, the prediction is composed from the parts of `text`.
    Otherwise it stays the held-out prediction from the entity's attributes.

    Raises:
        InputError: no prediction can be composed for this text.
    """
    run, words, original = result.run, text.split(), result.study.labels[entity]
    if not 0 < len(words) <= MAX_WORDS:
        raise InputError(f"The text has {len(words)} words. Give 1 to {MAX_WORDS}.")
    texts = [original, text]
    encoded, stored = double(encode(texts)), double(run.study.embeddings[entity])
    if encoded.shape[1] != len(stored) or row_cosines(encoded[0], stored) < SAME_VECTOR:
        raise InputError("This model does not give the study's own vector for this text. Name the model that did.")
    if not encoded[1].any():
        raise InputError("The model has no vector for this text, so it has no score.")
    scale = np.sqrt(divide(stored @ stored, encoded[0] @ encoded[0]))
    vectors = run.preprocessing.apply(encoded * scale)
    if (function := _function(run, entity)) is None:
        predicted = run.residuals.predictions(run.residuals.design.row_of[[entity]])
        prediction = f"the prediction from the original's attributes ({result.study.describe_attributes(entity)})"
    else:
        predicted, prediction = _composed(
            run, function, entity, texts, vectors, lambda new: double(encode(new)) * scale
        )
    predicted = np.broadcast_to(predicted, vectors.shape)
    errors, cosines = np.square(vectors - predicted).sum(axis=1), row_cosines(vectors, predicted)
    scores = [(float(cosines[i]), float(errors[i])) for i in (0, 1)]
    return Wording(text, *scores[1], prediction, scores[0])


def _function(run: Run, entity: int) -> str | None:
    """Name the function that composes a new text, or return None if the prediction comes from the labels.

    If the labels are the text's own parts, they cannot describe other words, so the weighted sum is used.
    """
    if (model := run.residual_model) in FUNCTIONS:
        return model
    parts = run.study.parts
    are_labels_parts = parts is not None and set(parts.slots) <= set(run.study.attribute_columns)
    return (
        "weighted"
        if are_labels_parts and "weighted" in run.residual_models and run.wholes[0].row_of[entity] >= 0
        else None
    )


def _composed(
    run: Run, function: str, entity: int, texts: list[str], vectors: Array, encode: Encode
) -> tuple[Array, str]:
    """Return the predictions for the original text and the edited one, and a phrase that says what they are."""
    design, parts = run.wholes
    row, (original, edited) = design.row_of[entity], texts
    if parts.is_words:
        wholes = [[(0, word) for word in words_of(text)] for text in texts]
    elif (found := _assign_slots(run, _parts_of(parts, row), original, edited)) is not None:
        wholes = [_parts_of(parts, row), found]
    else:
        return _plain_sums(run, texts, vectors, encode)
    if new := sorted({part for whole in wholes for _, part in whole} - set(parts.vocabulary)):
        encoded = encode(new)
        has_vector = encoded.any(axis=1)
        parts = _with_more_words(
            parts, np.array(new)[has_vector].tolist(), run.preprocessing.apply(encoded)[has_vector]
        )
    known = set(parts.vocabulary)
    used = [part for _, part in wholes[1] if part in known]
    _require_composable(used, edited)
    asked, held_out = _as_parts(wholes, parts), run.held_out_by(function).predict
    # If a row of the study has the edited text's parts, hold that row out, so that the score matches the table's.
    twin = _row_with_parts(parts, asked.take(np.array([1])))
    anchor, anchor_row = (0, row) if twin is None else (1, twin)
    others = np.flatnonzero(parts.kinds != parts.kinds[anchor_row])
    predicted = FUNCTIONS[function].fit(parts.take(others), design.vectors[others])(asked)
    predicted += held_out(np.array([anchor_row])) - predicted[anchor]
    predicted[0] = held_out(np.array([row]))[0]
    return predicted, f"{' + '.join(used)}, combined as “{FUNCTIONS[function].title}” does"


def _row_with_parts(parts: Parts, whole: Parts) -> int | None:
    counts, wanted = sparse.hstack(parts.counts, "csr"), sparse.hstack(whole.counts).toarray()[0]
    distances = counts.power(2).sum(axis=1) - 2 * (counts @ wanted) + wanted @ wanted
    return int(distances.argmin()) if distances.min() == 0 else None


def _plain_sums(run: Run, texts: list[str], vectors: Array, encode: Encode) -> tuple[Array, str]:
    """Predict texts that do not fit the slots: sum their words' vectors, and scale to the real vector's length."""
    words = sorted({word for text in texts for word in words_of(text)})
    encoded = encode(words)
    known = {
        w: each for w, each, raw in zip(words, run.preprocessing.apply(encoded), encoded, strict=True) if raw.any()
    }
    used = [[word for word in words_of(text) if word in known] for text in texts]
    _require_composable(used[1], texts[1])
    sums = np.array([sum((known[word] for word in each), np.zeros(vectors.shape[1])) for each in used])
    predicted = unit_rows(sums) * np.linalg.norm(vectors, axis=1, keepdims=True)
    predicted[0] = predicted[0] if len(used[0]) > 1 else np.nan  # one word is its own sum
    return predicted, f"the plain sum {' + '.join(used[1])}, since these words do not fit the study's slots"


def _require_composable(used: list[str], text: str) -> None:
    if not used or (len(used) == 1 and words_of(used[0]) == words_of(text)):
        raise InputError(
            f"There is no score for {format_names([text])}, since it does not divide into parts that have vectors. "
            "Give two words or more, or a word made of this study's parts."
        )


def _parts_of(parts: Parts, row: int) -> Whole:
    return [
        (slot, parts.vocabulary[place])
        for slot, counts in enumerate(parts.counts)
        for place in np.repeat(counts[[row]].indices, counts[[row]].data.astype(int))
    ]


def _assign_slots(run: Run, own: Whole, original: str, edited: str) -> Whole | None:
    """Assign the words of the edited text to slots. Return None if the edit does not show which fills which."""
    old, new, (design, parts) = words_of(original), words_of(edited), run.wholes
    if new == old:
        return own
    if len(rows := design.row_of[(run.study.labels == edited.strip()) & (design.row_of >= 0)]):
        return _parts_of(parts, rows[0])
    if len(old) != len(new):
        return None
    if len(old) == 1:
        return _segmented(parts, own, new[0])
    whole, free = [], list(range(len(old)))
    for slot, part in own:
        spelt = words_of(part)
        at = next((i for i in free if old[i : i + len(spelt)] == spelt), None)
        if at is None:  # as "chase" in "chased": it stays only if no word that could stand for it has changed
            whole.append((slot, part))
            continue
        places = range(at, at + len(spelt))
        free = [i for i in free if i not in places]
        whole.append((slot, part if (now := [new[i] for i in places]) == spelt else " ".join(now)))
    is_all_spelt = len(old) - len(free) == sum(len(words_of(part)) for _, part in own)
    return whole if is_all_spelt or all(old[i] == new[i] for i in free) else None


def _segmented(parts: Parts, own: Whole, word: str) -> Whole | None:
    """Split one word into the study's parts, slot after slot; or into a new stem and the original's other parts."""
    known = [
        {"".join(words_of(parts.vocabulary[place])): parts.vocabulary[place] for place in np.unique(counts.indices)}
        for counts in parts.counts
    ]

    def split(rest: str, slot: int, depth: int) -> Whole | None:
        if not rest or slot == len(known) or depth > MAX_PARTS:
            return None if rest else []
        for end in range(len(rest), 0, -1):
            if rest[:end] in known[slot]:
                for following in (slot + 1, slot)[: 2 if slot else 1]:  # the first slot holds one part
                    if (others := split(rest[end:], following, depth + 1)) is not None:
                        return [(slot, known[slot][rest[:end]]), *others]
        return None

    if (whole := split(word, 0, 1)) is not None:
        return whole
    endings = [(slot, part) for slot, part in own if slot]
    for order in permutations(endings[:MAX_PARTS]):
        stem = word.removesuffix("".join("".join(words_of(part)) for _, part in order))
        if SHORTEST_STEM <= len(stem) < len(word):
            return [(0, stem), *order]
    return None


def _with_more_words(parts: Parts, names: list[str], vectors: Array) -> Parts:
    """Add words to the vocabulary of the parts. No existing whole uses them."""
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
