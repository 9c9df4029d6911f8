"""The public functions that make texts from templates, and vectors from texts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.designs.grid import Grid, Options
from composcope.designs.templates import parse_paraphrases
from composcope.encoders.devices import running_on
from composcope.encoders.encode import Encoded
from composcope.encoders.encode import encode as encode_texts
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError, pluralise, within_memory
from composcope.export.display import Displayed
from composcope.files import atomic_write
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.texts import contexts_of, texts_of, with_texts
from composcope.readers.objects import annotated_table_of

KEYWORDS = ("template", "repeats", "sample", "seed")


@dataclass(frozen=True, eq=False, repr=False)
class EncodedTexts(Encoded, Displayed):
    """What `encode` made: `vectors`, `layers` and `missing`, in the order of `texts`."""

    texts: Array
    ids: Array | None
    encoder: str

    @property
    def warnings(self) -> list[str]:
        return self.notes

    def save(self, path: Location) -> None:
        """Write an .npz of the texts that have a vector, which `analyze` joins to the table in any row order."""
        arrays: dict[str, Any] = {"text": self.texts.astype(str)} if self.ids is None else {"id": self.ids.astype(str)}
        layers = {f"layer_{number}": layer for number, layer in enumerate(self.layers)}
        arrays |= layers if len(layers) > 1 else {"vectors": self.vectors}
        with atomic_write(path) as stream:
            np.savez(stream, encoder=self.encoder, **{name: each[~self.missing] for name, each in arrays.items()})

    def describe_size(self) -> str:
        size = f"{pluralise(self.vectors.shape[1], 'dimension')} and {pluralise(len(self.layers), 'layer')}"
        return f"{pluralise(int(np.count_nonzero(~self.missing)), 'text')}, with {size}"

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        return f"{self.describe_size()}, from {self.encoder}", {}


@within_memory()
def encode(
    texts: Sequence[str] | pd.Series | pd.DataFrame | Location,
    model: str = DEFAULT_MODEL,
    *,
    all_layers: bool = False,
    id: str | None = None,
    text: str | None = None,
    target: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    cache: bool = True,
    device: str | None = None,
    progress: Progress = silent,
) -> EncodedTexts:
    """One vector for each text.

    Args:
        texts: a list of texts, or a table with a column of them, as a DataFrame or a path.
        model: as docs/encoders.md names one.
        all_layers: keep every layer of a transformer, from the same pass.
        id: the table's column of ids.
        text: the table's column of texts.
        target, sheet, encoding: as for `read_study`.
        cache: reuse and keep vectors on disk.
        device: where models run, such as "cpu". By default a GPU, if there is one.
        progress: called with the task, the steps done and the steps in all.
    """
    encoder, ids, sentences, notes = Encoder.parse(model), None, None, []
    if isinstance(texts, str | os.PathLike | pd.DataFrame):
        options = ReadOptions(id=id, text=text, target=target, sheet=sheet, encoding=encoding)
        annotated = annotated_table_of(texts, options)
        if id is not None:
            annotated.table.require(id)
        annotated = one_row_each(with_texts(annotated, options), long_form=None)
        texts, ids, notes = list(texts_of(annotated)), annotated.values("id"), list(annotated.table.notes)
        sentences = contexts_of(annotated)
    with running_on(device):
        encoded = encode_texts(
            encoder, list(texts), all_layers=all_layers, contexts=sentences, progress=progress, cache=cache
        )
    listed = np.array(list(texts), dtype=object)
    return EncodedTexts(
        encoded.vectors,
        encoded.layers,
        encoded.missing,
        notes + encoded.notes,
        listed,
        ids,
        str(resolve_start_token(encoder)),
    )


@within_memory()
def design(
    template: Sequence[str] | str, *, repeats: bool = False, sample: int | None = None, seed: int = 0, **lists: Options
) -> pd.DataFrame:
    """Every way to fill a template's slots: a table with `text` and a column for each slot.

    `analyze(table, parts=["adj", "noun"])` encodes and tests it.

    Args:
        template: such as "{adj} {noun}" or "The {subject:noun} {verb} the {object:noun}." Several are paraphrases.
        repeats: let a word be paired with itself.
        sample: the most texts. Combinations are then drawn at random, each with all its paraphrases.
        seed: decides the sample.
        lists: each list's words, as a list or with commas. "" is the empty option.
    """
    for slot, name in parse_paraphrases(template)[0].lists.items():
        if name in KEYWORDS:
            raise InputError(f"'{name}' is a keyword of design. Give the list another name: {{{slot}:{name}_list}}.")
    return Grid.of(template, lists, repeats=repeats, sample=sample, seed=seed).table()
