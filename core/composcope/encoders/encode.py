"""Texts to vectors, by any kind of encoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from composcope.analysis.arrays import Array
from composcope.encoders import cache as disk
from composcope.encoders.hosted import Hosted
from composcope.encoders.parts import Backend, Part, TooManyTextsError
from composcope.encoders.spec import Encoder, as_encoder
from composcope.encoders.static import Static
from composcope.encoders.transformer import Transformer
from composcope.errors import InputError, counted, name_some
from composcope.progress import Progress, silent

BATCH_SIZE = 32


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    vectors: Array  # texts x dimensions, float32
    layers: list[Array]  # from the embedding layer up; the last is `vectors`
    missing: Array  # for each text, whether it has no static vector; its row is then zero
    notes: list[str]


def encode(
    encoder: Encoder | str,
    texts: Sequence[str],
    *,
    all_layers: bool = False,
    progress: Progress = silent,
    cache: bool = True,
    batch_size: int = BATCH_SIZE,
) -> Encoded:
    """One vector for each text. Several threads may call this at once.

    Args:
        all_layers: keep every layer of a transformer, from the same pass.
        cache: whether to read and write the disk cache, from which an interrupted run resumes.
        batch_size: the most texts that a transformer takes at once. It changes memory use, not the vectors.
    """
    encoder, texts = as_encoder(encoder), _checked(texts, "text")
    backend, all_layers = _backend(encoder, progress, batch_size), all_layers and encoder.kind == "transformer"
    # Like lengths waste little padding, and a fixed order makes the parts the same however the texts came.
    distinct = sorted(set(texts), key=lambda text: (-len(text), text))
    is_stored = True

    def obtain(some: Sequence[str], before: int) -> Part:
        nonlocal is_stored

        def report(finished: int) -> None:
            progress("Encoding", before + finished, len(distinct))

        part = _recall(backend, some, all_layers) if cache else None
        if part is None:
            halves = []
            try:
                part = _compute(encoder, backend, some, all_layers, report)
            except TooManyTextsError:
                halves = [some[: len(some) // 2], some[len(some) // 2 :]]
            if part is None:  # each half is kept until both are there, so that a failure loses nothing paid for
                first, second = obtain(halves[0], before), obtain(halves[1], before + len(halves[0]))
                _require_one_size(encoder, [first, second])
                part = first.followed_by(second)
            if cache:
                is_stored &= disk.write(disk.key_of(backend.identity, all_layers, some), part)
                for half in halves if is_stored else ():
                    disk.forget(disk.key_of(backend.identity, all_layers, half))
        report(len(some))
        return part

    runs = backend.split(distinct)
    parts = [obtain(some, before) for some, before in zip(runs, accumulate(map(len, runs), initial=0), strict=False)]
    position = {text: row for row, text in enumerate(distinct)}
    encoded = _gather(encoder, parts, np.array([position[text] for text in texts]))
    encoded.notes.extend(backend.advice())
    if not is_stored:
        encoded.notes.append(f"The cache in {disk.folder()} cannot be written. Set COMPOSCOPE_CACHE to another folder.")
    return encoded


def input_embeddings(encoder: Encoder | str, words: Sequence[str]) -> Array:
    """A transformer's input embeddings, averaged over each word's pieces: words x dimensions, float32."""
    encoder, words = as_encoder(encoder), _checked(words, "word")
    if encoder.kind != "transformer":
        raise InputError(f"{encoder} has no input embeddings. Name a transformer, or encode each word alone.")
    return Transformer(encoder, silent, BATCH_SIZE).input_embeddings(words)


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


def _recall(backend: Backend, texts: Sequence[str], all_layers: bool) -> Part | None:
    part = disk.read(disk.key_of(backend.identity, all_layers, texts))
    if part is None and not all_layers and (whole := disk.read(disk.key_of(backend.identity, True, texts))):
        return replace(whole, layers=whole.layers[-1:].copy())
    return part


def _compute(
    encoder: Encoder, backend: Backend, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]
) -> Part:
    part = backend.compute(texts, all_layers, report)
    if bad := np.flatnonzero(~np.isfinite(part.layers).all(axis=(0, 2))).tolist():
        raise InputError(
            f"{encoder} gives values that are not finite for {name_some((texts[i] for i in bad), 3)}. "
            "Its weights may be damaged: fetch it again, or choose another model."
        )
    return part


def _require_one_size(encoder: Encoder, parts: list[Part]) -> None:
    if len({part.layers.shape[::2] for part in parts}) > 1:
        raise InputError(
            f"{encoder} gave vectors of different sizes. If the model behind that name has changed, "
            f"delete {disk.folder()} and run again."
        )


def _gather(encoder: Encoder, parts: list[Part], rows: Array) -> Encoded:
    _require_one_size(encoder, parts)
    layers = [np.concatenate([part.layers[i] for part in parts])[rows] for i in range(len(parts[0].layers))]
    truncated = int(np.concatenate([part.truncated for part in parts])[rows].sum())
    missing = np.concatenate([part.missing for part in parts])[rows]
    notes = []
    if truncated:
        were = counted(truncated, "text was", "texts were")
        notes.append(f"{were} truncated, of {len(rows):,}, to fit the input limit of {encoder.label}.")
    if unknown := [word for part in parts for word in part.unknown]:
        have = counted(len(unknown), "word has", "words have")
        notes.append(f"{have} no vector in {encoder.label}: {name_some(unknown, 10)}.")
    if missing.any():
        notes.append(f"{counted(int(missing.sum()), 'text has', 'texts have')} no vector at all, of {len(rows):,}.")
    return Encoded(layers[-1], layers, missing, notes)
