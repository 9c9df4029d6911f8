"""Encode texts with any kind of encoder, using the disk cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from composcope.analysis.arrays import Array
from composcope.encoders import cache as disk
from composcope.encoders.backend import Backend, EncodedBatch, TooManyTextsError
from composcope.encoders.hosted import Hosted
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import MULTILINGUAL_MODEL, Encoder, as_encoder
from composcope.encoders.static import Static
from composcope.encoders.transformer import Images, InContext, Transformer
from composcope.errors import InputError, format_names, pluralise
from composcope.progress import Progress, silent
from composcope.study.images import Image

BATCH_SIZE = 32


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    vectors: Array  # texts x dimensions, float32
    layers: list[Array]  # from the embedding layer up; the last is `vectors`
    missing: Array  # for each text, whether it has no static vector; its row is then zero
    notes: list[str]
    # Words with no static vector, or texts that a tokenizer cannot read.
    unknown: frozenset[str] = field(default=frozenset(), kw_only=True)


def encode(
    encoder: Encoder | str,
    texts: Sequence[str],
    *,
    all_layers: bool = False,
    contexts: Sequence[str] | None = None,
    images: Sequence[Image] | None = None,
    progress: Progress = silent,
    cache: bool = True,
    batch_size: int = BATCH_SIZE,
) -> Encoded:
    """Return one vector for each text. This function is thread-safe.

    Args:
        all_layers: keep every layer of a transformer, from the same pass.
        contexts: for each text, its sentence with the text marked. A transformer then encodes it there.
        images: for each text, the image that it names. The images are then encoded in place of the texts.
        cache: whether to read and write the disk cache, from which an interrupted run resumes.
        batch_size: the maximum number of texts in a forward pass. It changes memory use, not the vectors.
    """
    encoder, texts = as_encoder(encoder), _checked(texts, "text")
    encoder = resolve_start_token(encoder)
    all_layers = all_layers and encoder.kind == "transformer"
    if images is not None:
        backend: Backend = Images(encoder, progress, batch_size, dict(zip(images, texts, strict=True)))
        texts = [image.digest for image in images]
    elif contexts is not None and encoder.kind == "transformer":
        texts = _checked(contexts, "sentence")
        backend = InContext(encoder, progress, batch_size)
    else:
        backend = _backend(encoder, progress, batch_size)
    # Sorting by length reduces padding. A fixed order also gives the same cache keys for any order of the input.
    distinct = sorted(set(texts), key=lambda text: (-len(text), text))
    loader = _BatchLoader(encoder, backend, all_layers, cache, lambda done: progress("Encoding", done, len(distinct)))
    groups = backend.split(distinct)
    batches = [loader.batch(some) for some in groups]
    position = {text: row for row, text in enumerate(chain.from_iterable(groups))}
    encoded = _gather(encoder, batches, np.array([position[text] for text in texts]), are_images=images is not None)
    if isinstance(backend, InContext) and encoded.missing.any():
        cut = pluralise(int(encoded.missing.sum()), "word is", "words are")
        encoded.notes[-1] = f"{cut} cut off by the input limit of {encoder.label}, or unseen by its tokenizer."
    elif contexts is not None and not isinstance(backend, InContext):
        encoded.notes.append(f"{encoder.label} has no token states, so each word is encoded without its sentence.")
    encoded.notes.extend(backend.advice())
    if not loader.is_stored:
        encoded.notes.append(f"The cache in {disk.folder()} cannot be written. Set COMPOSCOPE_CACHE to another folder.")
    return encoded


def input_embeddings(encoder: Encoder | str, words: Sequence[str]) -> Array:
    """Return a transformer's input embeddings, averaged over each word's tokens, as words x dimensions."""
    encoder, words = as_encoder(encoder), _checked(words, "word")
    if encoder.kind != "transformer":
        raise InputError(f"{encoder} has no input embeddings. Name a transformer, or encode each word alone.")
    return Transformer(resolve_start_token(encoder), silent, BATCH_SIZE).input_embeddings(words)


def _checked(texts: Sequence[str], what: str) -> list[str]:
    if isinstance(texts, str) or not len(texts):
        raise InputError(f"There is no list of {what}s to encode. Give a list of one or more.")
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"{what.capitalize()} {number:,} is {text!r:.60}, with nothing to encode. Fill it in.")
    return [text.encode(errors="replace").decode() for text in texts]  # tokenizers refuse half a surrogate pair


def _backend(encoder: Encoder, progress: Progress, batch_size: int) -> Backend:
    if encoder.kind == "static":
        return Static(encoder, progress)
    return Hosted(encoder) if encoder.kind == "openai" else Transformer(encoder, progress, batch_size)


@dataclass
class _BatchLoader:
    """Fetches the batches of one `encode` call in order, from the cache or else from the backend."""

    encoder: Encoder
    backend: Backend
    all_layers: bool
    uses_cache: bool
    report: Callable[[int], None]
    done: int = 0
    is_stored: bool = True

    def batch(self, texts: Sequence[str]) -> EncodedBatch:
        before = self.done
        batch = self._from_cache(texts) or self._from_backend(texts) or self._from_halves(texts)
        self.done = before + len(texts)
        self.report(self.done)
        return batch

    def _from_cache(self, texts: Sequence[str]) -> EncodedBatch | None:
        if not self.uses_cache:
            return None
        batch = disk.read(self._key(texts))
        if batch is None and not self.all_layers and (whole := disk.read(self._key(texts, all_layers=True))):
            return replace(whole, layers=[whole.layers[-1].copy()])
        return batch

    def _from_backend(self, texts: Sequence[str]) -> EncodedBatch | None:
        try:
            batch = self.backend.compute(texts, self.all_layers, lambda finished: self.report(self.done + finished))
        except TooManyTextsError:
            return None
        if bad := np.flatnonzero(~np.isfinite(np.hstack(batch.layers)).all(axis=1)).tolist():
            raise InputError(
                f"{self.encoder} gives values that are not finite for {format_names((texts[i] for i in bad), 3)}. "
                "Its weights may be damaged: fetch it again, or choose another model."
            )
        return self._store(texts, batch)

    def _from_halves(self, texts: Sequence[str]) -> EncodedBatch:
        """Encode the two halves of a batch that was too large.

        Each half stays cached until the whole batch is, so a failure loses no paid work and a rerun sends no request.
        """
        halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        first, second = map(self.batch, halves)
        _require_one_size(self.encoder, [first, second])
        batch = self._store(texts, first.followed_by(second))
        if self.uses_cache and self.is_stored:
            for half in halves:
                disk.forget(self._key(half))
        return batch

    def _store(self, texts: Sequence[str], batch: EncodedBatch) -> EncodedBatch:
        if self.uses_cache:
            self.is_stored &= disk.write(self._key(texts), batch)
        return batch

    def _key(self, texts: Sequence[str], *, all_layers: bool = False) -> str:
        return disk.key_of(self.backend.identity, all_layers or self.all_layers, texts)


def _require_one_size(encoder: Encoder, batches: list[EncodedBatch]) -> None:
    if len({batch.widths for batch in batches}) > 1:
        raise InputError(
            f"{encoder} gave vectors of different sizes. If the model behind that name has changed, "
            f"delete {disk.folder()} and run again."
        )


def _about_unknown_texts(encoder: Encoder, unknown: list[str], total: int) -> str:
    """Return a note about texts that the tokenizer cannot read.

    If that is most of them, raise instead, because the vectors would encode little but the texts' lengths.
    """
    problem = f"{encoder.label} does not know the words in {len(unknown):,} of the {pluralise(total, 'text')}"
    if 2 * len(unknown) > total:
        raise InputError(
            f"{problem}, such as {format_names(unknown[:2])}. Choose a model that knows their script, such as "
            f"{MULTILINGUAL_MODEL}."
        )
    return f"{problem}, so their vectors say little: {format_names(unknown, len(unknown))}."


def _gather(encoder: Encoder, batches: list[EncodedBatch], rows: Array, *, are_images: bool) -> Encoded:
    _require_one_size(encoder, batches)
    layers = [np.concatenate([batch.layers[i] for batch in batches])[rows] for i in range(len(batches[0].layers))]
    truncated = int(np.concatenate([batch.truncated for batch in batches])[rows].sum())
    missing = np.concatenate([batch.missing for batch in batches])[rows]
    notes = []
    if truncated and are_images:
        notes.append(
            f"{encoder.label} sees only a square in the centre of an image, which cuts much from {truncated:,} of the "
            f"{len(rows):,}. Pad them to squares, or use a model that does not crop, such as SigLIP."
        )
    elif truncated:
        were = pluralise(truncated, "text was", "texts were")
        notes.append(f"{were} truncated, of {len(rows):,}, to fit the input limit of {encoder.label}.")
    unknown = [word for batch in batches for word in batch.unknown]
    if unknown and encoder.kind == "transformer":
        notes.append(_about_unknown_texts(encoder, unknown, rows.max() + 1))
    elif unknown:
        have = pluralise(len(unknown), "word has", "words have")
        notes.append(f"{have} no vector in {encoder.label}: {format_names(unknown, 10)}.")
    if missing.any():
        notes.append(f"{pluralise(int(missing.sum()), 'text has', 'texts have')} no vector at all, of {len(rows):,}.")
    return Encoded(layers[-1], layers, missing, notes, unknown=frozenset(unknown))
