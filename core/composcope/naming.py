"""Say in words what a model adds to the parts of a whole."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double, row_cosines, unit_rows
from composcope.analysis.failures.naming import Ranking, Vocabulary, pair_interactions
from composcope.cache import Cache
from composcope.encoders.matching import at_own_layer, is_recorded, like_study, rows_to_check
from composcope.encoders.spec import DEFAULT_MODEL, Encoder, without_owner
from composcope.encoders.vocabulary import MAX_WORDS, stored_vectors, stored_vocabulary, words_of_model
from composcope.errors import InputError
from composcope.evaluation.run import Run
from composcope.features import MODELS
from composcope.progress import Progress, silent
from composcope.readers.columns.texts import has_words
from composcope.settings import Settings
from composcope.study import Study
from composcope.study.images import TAKES
from composcope.study.marked import Span, contexts
from composcope.words import folded, split_words, words_of

BEST_WORDS = 5
MIN_VOCABULARY = 20
MIN_OTHERS = 3
MIN_POINTED, MAX_POINTED = 3, 80  # words in a text
SAME_VECTOR = 0.99
LARGE_MISS = 3  # times the median squared error. The names of images' smaller misses are mostly noise

Encode = Callable[[Sequence[str]], Array]

_vocabularies, _namers, _image_misses = Cache(4), Cache(8), Cache(2)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a model adds to the parts of one entity.

    Attributes:
        id: The entity's id.
        text: Its text.
        parts: Its parts, or the words of its text.
        words: A DataFrame of the vocabulary's `word`s that are nearest to what is added, with their `cosine`.
        chance: The cosine that the nearest word stays below for 95% of random directions.
        pairs: For a text of three words or more, a DataFrame of adjacent words, `first` and `second`, with their
            `interaction` and the `position` of the first. The pair that adds up least comes first. Otherwise None.
        is_ordinary: Whether it is an image whose miss is too small to be named. It then has no `words`.

    Example:
        >>> import composcope
        >>> composcope.load("phrases", permutations=0).explain("white house").name
        'presidential'
    """

    id: str
    text: str
    parts: tuple[str, ...]
    words: pd.DataFrame
    chance: float
    pairs: pd.DataFrame | None = None
    is_ordinary: bool = False

    @classmethod
    def of(cls, id: str, text: str, parts: Sequence[str], ranking: Ranking, chance: float) -> "Explanation":
        return cls(id, text, tuple(parts), pd.DataFrame(ranking, columns=["word", "cosine"]), chance)

    @property
    def name(self) -> str:
        """The best word, or "" if it is no nearer than chance."""
        return self.words["word"].iloc[0] if len(self.words) and self.words["cosine"].iloc[0] > self.chance else ""

    @property
    def equation(self) -> str:
        """The entity as a sum, such as "white house = white + house + presidential"."""
        return f"{self.text} = {' + '.join([*self.parts, self.name or '?'])}"

    @property
    def sentence(self) -> str:
        parts = " + ".join(self.parts) if 0 < len(self.parts) <= 3 else "its words"
        if self.is_ordinary:
            return "Its miss is of an ordinary size, so it is not named."
        if is_own_part(self.text, self.parts):
            return "It is its own only part, so nothing is added that could be named."
        if self.words.empty:
            return f"The model adds nothing to {parts}." if self.parts else "It has no parts to set it against."
        word, cosine = self.words.iloc[0]
        figures = f"cosine {cosine:.2f}, where chance gives {self.chance:.2f}"
        if self.name:
            return f"To {parts}, the model adds something like “{word}” ({figures})."
        return f"No word describes what the model adds to {parts}. The nearest is “{word}” ({figures})."

    def to_dict(self) -> dict[str, Any]:
        pairs = None if self.pairs is None else self.pairs.to_dict("records")
        own = {key: getattr(self, key) for key in ("id", "text", "parts", "name", "chance")}
        return own | {"words": self.words.to_dict("records"), "pairs": pairs}

    def __repr__(self) -> str:
        return f"{self.text}: {self.sentence}"


class Namer:
    """Names the misses of one study, with a vocabulary and an encoder that match its vectors."""

    miss = "what is left of its vector beyond the span of its parts"

    def __init__(self, study: Study, vocabulary: Vocabulary, encode: Encode) -> None:
        self.study, self.vocabulary, self.encode = study, vocabulary, encode
        self._names: dict[int, str] = {}

    @property
    def chance(self) -> float:
        return self.vocabulary.chance

    def names(self, entities: Sequence[int]) -> list[str]:
        """Return the best word for each entity, or "" where it is no nearer than chance."""
        if new := [entity for entity in entities if entity not in self._names]:
            self._names |= zip(new, map(self._name, self._rank(new, self.parts_of(new), 1)), strict=True)
        return [self._names[entity] for entity in entities]

    def name_of_direction(self, direction: Array) -> str:
        return self._name(self.vocabulary.rank(direction[None], [()], 1)[0])

    def nearest_words(self, direction: Array) -> list[str]:
        return [word for word, _ in self.vocabulary.rank(direction[None], [()], BEST_WORDS)[0]]

    def explain(self, entity: int, *, with_pairs: bool = False) -> Explanation:
        parts, text = self.parts_of([entity]), str(self.study.labels[entity])
        (ranking,) = self._rank([entity], parts, BEST_WORDS)
        explanation = Explanation.of(self.study.ids[entity], text, parts[0][0], ranking, self.chance)
        return replace(explanation, pairs=weakest_pairs(text, self.encode)) if with_pairs and ranking else explanation

    def parts_of(self, entities: Sequence[int]) -> list[tuple[list[str], Array]]:
        """Return each entity's parts with their vectors. In a study without columns of parts, those are its words."""
        parts = self.study.parts
        if parts is not None and (not parts.is_words or _is_of_default_model(self.study)):
            return [own_parts(self.study, entity) for entity in entities]
        # A model that tells Bush from bush must see each word as the text spells it.
        split = [list(dict.fromkeys(split_words(self.study.labels[entity]))) for entity in entities]
        split = [words if len(words) > 1 else [] for words in split]
        forms = sorted({form for words in split for word in words for form in (word, folded(word))})
        known = dict(zip(forms, self.encode(forms) if forms else (), strict=True))
        vectors = {word: vector if vector.any() else known[folded(word)] for word, vector in known.items()}
        return [(words, np.array([vectors[word] for word in words])) for words in split]

    def _usual_with_its_parts(self, entity: int) -> list[Array]:
        """Return the mean of the other wholes, and of those with each of its parts.

        They hold the words of a template, and what a part adds to every whole. Neither is this whole's miss.
        """
        if (parts := self.study.parts) is None or parts.is_words:
            return []
        groups = [(0, 0), *((slot + 1, part) for slot, part in parts.of_whole(entity))]
        sums = (self._sums[slot][:, place] for slot, place in groups)
        own = np.append(self.study.embeddings[entity], 1)
        return [others[:-1] / others[-1] for each in sums if (others := each - own)[-1] >= MIN_OTHERS]

    @cached_property
    def _sums(self) -> list[Array]:
        """The sum of all wholes' vectors, then for each slot the sums by part.

        The last row of each holds the counts.
        """
        assert self.study.parts is not None
        vectors = self.study.embeddings
        members = [(each != 0).astype(vectors.dtype) for each in self.study.parts.counts]
        overall = np.append(vectors.sum(axis=0, dtype=np.float64), len(vectors))[:, None]
        return [overall, *(np.vstack([(each.T @ vectors).T, each.sum(axis=0)]) for each in members)]

    def _rank(self, entities: Sequence[int], parts: list[tuple[list[str], Array]], count: int) -> list[Ranking]:
        directions, own_words = np.zeros((len(entities), self.study.embeddings.shape[1])), []
        for row, (entity, (names, vectors)) in enumerate(zip(entities, parts, strict=True)):
            if names:
                directions[row] = self.vocabulary.leftover(
                    self.study.embeddings[entity], np.vstack([vectors, *self._usual_with_its_parts(entity)])
                )
            own_words.append(_own_words(self.study.labels[entity], names))
        return self.vocabulary.rank(directions, own_words, count)

    def _name(self, ranking: Ranking) -> str:
        return ranking[0][0] if ranking and ranking[0][1] > self.chance else ""


class ImageNamer(Namer):
    """Names the misses of images from the text side of an image-text model. A miss is the tuned sum's residual.

    Images lie far from texts, so their cosines with words are low. Chance is therefore that of a random mixture of the
    study's own misses.
    """

    miss = "its held-out residual under the tuned sum"

    @cached_property
    def _misses(self) -> tuple[Array, Array]:
        """Return the direction of each image's miss, and whether that miss is large enough to be named."""

        def make() -> tuple[Array, Array]:
            residuals = Run(self.study, Settings(residuals_of="tuned")).residuals
            errors, misses = residuals.squared_error, np.zeros(self.study.embeddings.shape, np.float32)
            scored = np.flatnonzero(np.isfinite(errors))
            misses[scored] = unit_rows(residuals.vectors(scored))
            return misses, errors > LARGE_MISS * np.median(errors[scored])

        return _image_misses.get(self.study.digest, make)

    @cached_property
    def chance(self) -> float:
        return self.vocabulary.chance_among(self._misses[0])

    def explain(self, entity: int, *, with_pairs: bool = False) -> Explanation:
        return replace(super().explain(entity), parts=("its attributes",), is_ordinary=not self._misses[1][entity])

    def parts_of(self, entities: Sequence[int]) -> list[tuple[list[str], Array]]:
        return [([], np.empty(0))] * len(entities)

    def _rank(self, entities: Sequence[int], parts: list[tuple[list[str], Array]], count: int) -> list[Ranking]:
        directions, is_large = (each[list(entities)] for each in self._misses)
        return self.vocabulary.rank(directions * is_large[:, None], [()] * len(entities), count)


def is_own_part(text: str, parts: Sequence[str]) -> bool:
    return len(parts) == 1 and folded(parts[0]) == folded(text)


def own_parts(study: Study, entity: int) -> tuple[list[str], Array]:
    """Return an entity's stored parts with their vectors. A text's words come in the order of the text."""
    assert study.parts is not None
    places = {study.parts.vocabulary[place]: place for _, place in study.parts.of_whole(entity)}
    order = dict.fromkeys(words_of(study.labels[entity]) if study.parts.is_words else ())
    names = [*(word for word in order if word in places), *(part for part in places if part not in order)]
    return names, study.parts.vectors[[places[name] for name in names]]


def _own_words(text: str, parts: Sequence[str]) -> set[str]:
    words = words_of(text)
    return {*words, "".join(words), *(word for part in parts for word in words_of(part))}


def default_vocabulary() -> Vocabulary:
    return _vocabularies.get(DEFAULT_MODEL, lambda: Vocabulary(stored_vocabulary()[0], stored_vectors()))


def explain_phrase(whole: str, parts: Sequence[str], encode: Encode) -> Explanation:
    """Explain a phrase that is in no study. `encode` must be the default model."""
    vocabulary, vectors = default_vocabulary(), encode([whole, *parts])
    (ranking,) = vocabulary.rank(
        vocabulary.leftover(vectors[0], vectors[1:])[None], [_own_words(whole, parts)], BEST_WORDS
    )
    return Explanation.of(whole, whole, parts, ranking, vocabulary.chance)


def weakest_pairs(text: str, encode: Encode) -> pd.DataFrame | None:
    """Rank a text's adjacent words by how little they add up. Returns None for a text that is too short or long."""
    words = [match[0] for match in _spaced_words(text)]
    if not MIN_POINTED <= len(words) <= MAX_POINTED:
        return None
    pairs = {"first": words[:-1], "second": words[1:], "interaction": pair_interactions(words, encode)}
    table = pd.DataFrame(pairs).assign(position=range(len(words) - 1))
    return table.sort_values("interaction", ascending=False, kind="stable", ignore_index=True)


def span_of_pair(text: str, position: int) -> Span:
    """Return where in the text the pair of words at this position of `weakest_pairs` lies."""
    first, second = _spaced_words(text)[position : position + 2]
    return Span(first.start(), second.end())


def _spaced_words(text: str) -> list[re.Match[str]]:
    return [match for match in re.finditer(r"\S+", text) if split_words(match[0])]


def obstacle(study: Study) -> str:
    """Say why no model could name this study's misses, or return ""."""
    if contexts(study) is not None:
        return "Misses are named for whole texts and their parts, and these entities are words in context."
    if TAKES in study.provenance:
        return "To name the miss of an image, encode the images with a model that takes texts too, such as SigLIP."
    if study.is_of_images:
        is_shared_space = "layer" not in study.provenance and "pooling=" not in study.provenance.get("encoder", "")
        return (
            "" if is_shared_space else "An image's miss is named only at the last layer, with the model's own pooling."
        )
    if "generated" in study.provenance:
        return "These vectors are generated, so there is no model whose words could name their misses."
    if study.parts is None and not (has_words(study) and any(" " in text for text in study.labels[:1000])):
        return "To name a miss, a study needs texts of several words, or columns that hold the parts (--parts)."
    return ""


def stored_namer(study: Study) -> Namer | None:
    """Return a namer that needs no model, as for the built-in studies, or None."""
    if study.parts is None or not _is_of_default_model(study) or obstacle(study):
        return None
    if study.embeddings.shape[1] != len((vocabulary := default_vocabulary()).mean):
        return None
    encode = encoder_of(study, Encoder.parse(DEFAULT_MODEL), cache=False)
    # A name depends on no setting, so every seed of a study shares the names that were found.
    return _namers.get(study.digest, lambda: Namer(study, vocabulary, encode), 2 * study.embeddings.nbytes)


def namer_for(study: Study, model: str | None = None, progress: Progress = silent) -> Namer:
    """Return a namer, and encode the vocabulary if that has not been done.

    A file could name any download or paid service, so any model but the default must be given as `model`.
    """
    if not isinstance(model, str | None):
        raise InputError(f"The model is {model!r:.60}. Give its name, as text.")
    model = DEFAULT_MODEL if model == without_owner(DEFAULT_MODEL) else model
    if model in (None, DEFAULT_MODEL) and (namer := stored_namer(study)) is not None:
        return namer
    if reason := obstacle(study):
        raise InputError(reason)
    encoder = like_study(study, Encoder.parse(model or _trusted_model(study)), progress)
    encode, rows = encoder_of(study, encoder, progress), rows_to_check(study)
    is_other = study.is_of_images and "encoder" in study.provenance and not is_recorded(study, encoder)
    if is_other or (
        rows and np.median(row_cosines(double(encode(list(study.labels[rows]))), study.embeddings[rows])) < SAME_VECTOR
    ):
        raise InputError(
            f"{encoder.label} does not give the vectors of {study.name}, so its words cannot name their misses. "
            "Name the model that made them (--explain-with)."
        )

    def make() -> Vocabulary:
        if len(words := words_of_model(encoder, progress)) < MIN_VOCABULARY:
            raise InputError(
                f"{encoder.label} has only {len(words)} whole words to name a miss with. Use a larger one."
            )
        return Vocabulary(words, encode(words))

    layer = study.provenance.get("layer")
    is_stored = str(encoder) == DEFAULT_MODEL and layer is None
    # A file of word vectors may change, and the disk cache notices that.
    key = (str(encoder), layer, study.digest if encoder.kind == "static" else None)
    vocabulary = default_vocabulary() if is_stored else _vocabularies.get(key, make)
    return (ImageNamer if study.is_of_images else Namer)(study, vocabulary, encoder_of(study, encoder))


def encoder_of(study: Study, encoder: Encoder, progress: Progress = silent, *, cache: bool = True) -> Encode:
    """Return a function that encodes texts at the study's layer."""
    return lambda texts: at_own_layer(study, encoder, list(texts), progress, cache)[0]


def can_point(namer: Namer) -> bool:
    """Check whether a text's weakest pair of words can be found. Unlike stored names, that needs the model."""
    return not (MODELS.is_off and _is_of_default_model(namer.study))


def _is_of_default_model(study: Study) -> bool:
    return study.provenance.get("encoder") == DEFAULT_MODEL and "layer" not in study.provenance


def _trusted_model(study: Study) -> str:
    recorded = study.provenance.get("encoder")
    if recorded == DEFAULT_MODEL:
        return recorded
    if recorded is None:
        raise InputError(
            f"To name a miss, the model that made the vectors of {study.name} must encode some words. Name it "
            "(--explain-with). For a file of word vectors, write static: and its path."
        )
    cost = ", which may cost money" if recorded.startswith("openai:") else ""
    raise InputError(
        f"To name a miss, '{recorded[:200]}' must encode up to {MAX_WORDS:,} words{cost}. To agree, name that model "
        "yourself (--explain-with)."
    )
