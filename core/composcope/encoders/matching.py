"""Encode new texts in the same way as a study's own texts, so that their vectors can be compared."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from composcope.analysis.arrays import Array, unit_rows
from composcope.encoders.encode import encode
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.readers.columns.texts import has_words
from composcope.study import Study
from composcope.study.marked import contexts

CHECKED_TEXTS = 5
TOLERANCE = 0.05  # relative to a vector's length; rounding to half precision stays well within this
ROUNDING = 1e-5


def like_study(study: Study, named: Encoder, progress: Progress = silent, *, cache: bool = True) -> Encoder:
    """Return the named encoder. A decoder gets a start token only if the study's vectors were made with one."""
    encoder = resolve_start_token(named)
    if encoder.bos is None:
        return encoder
    recorded, had_bos = study.provenance.get("encoder"), None
    with suppress(InputError):  # the recorded name comes from a file, and may not parse
        had_bos = Encoder.parse(recorded or "").bos
    if had_bos is None:
        had_bos = _infer_bos(study, encoder, progress, cache)
    if had_bos is None:
        had_bos = encoder.bos and recorded is None
    own = replace(encoder, bos=had_bos)
    if named.bos not in (None, had_bos):
        raise InputError(
            f"The embeddings of {study.name} were made {'with' if had_bos else 'without'} a start token, and vectors "
            f"from {named} cannot be compared with them. Name the model as {own}, or encode the study again."
        )
    return own


def is_recorded(study: Study, encoder: Encoder) -> bool:
    """Return whether the study records this encoder.

    An encoder without `bos` matches a record with either value. A record without `bos` means no start token.
    """
    recorded = study.provenance.get("encoder")
    if encoder.bos is None:
        return recorded in [str(each) for each in (encoder, encoder.with_bos(True), encoder.with_bos(False))]
    return recorded == str(encoder) or (
        recorded == str(replace(encoder, bos=None)) and not resolve_start_token(encoder).bos
    )


def rows_to_check(study: Study) -> list[int]:
    rows = [i for i, text in enumerate(study.labels) if text.strip()] if has_words(study) else []
    return rows[:: max(1, len(rows) // CHECKED_TEXTS)][:CHECKED_TEXTS]


def at_own_layer(
    study: Study,
    encoder: Encoder,
    texts: Sequence[str],
    progress: Progress,
    cache: bool,
    sentences: Sequence[str] | None = None,
) -> tuple[Array, Array]:
    """Encode texts at the study's layer. Return the vectors, and a mask of the texts that have none."""
    layer = re.fullmatch(r"(?:layer_)?(\d{1,6})", study.provenance.get("layer", ""))
    encoded = encode(encoder, texts, all_layers=bool(layer), contexts=sentences, progress=progress, cache=cache)
    if layer and int(layer[1]) >= len(encoded.layers):
        raise InputError(f"{encoder.label} has no layer {layer[1]}. Name the model that made the embeddings.")
    vectors, width = encoded.layers[int(layer[1]) if layer else -1], study.embeddings.shape[1]
    if vectors.shape[1] != width:
        raise InputError(
            f"{encoder.label} gives {vectors.shape[1]:,} dimensions, and the embeddings have {width:,}. "
            "Name the model that made them."
        )
    return vectors, encoded.missing | np.array([text in encoded.unknown for text in texts])


def _infer_bos(study: Study, encoder: Encoder, progress: Progress, cache: bool) -> bool | None:
    """Infer whether the study used a start token, by encoding a few of its texts both ways. Return None if unclear.

    Lengths are ignored. If all vectors share a large offset then both ways come close, so one must be clearly closer.
    """
    if not (rows := rows_to_check(study)):
        return None
    cells, own, errors = contexts(study), unit_rows(study.embeddings[rows]), {}
    texts, sentences = list(study.labels[rows]), None if cells is None else list(cells[rows])
    for bos in (True, False):
        vectors, _ = at_own_layer(study, replace(encoder, bos=bos), texts, progress, cache, sentences)
        errors[bos] = np.linalg.norm(unit_rows(vectors) - own, axis=1).max()
    nearest = min(errors, key=errors.__getitem__)
    # They can tie on a few texts, as at the embedding layer for words that do not start their sentences.
    return nearest if errors[nearest] <= min(TOLERANCE, errors[not nearest] / 2 - ROUNDING) else None
