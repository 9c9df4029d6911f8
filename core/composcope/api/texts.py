"""Make texts from templates, and vectors from texts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.designs.grid import Grid, Options
from composcope.designs.templates import parse_paraphrases
from composcope.display import Displayed
from composcope.encoders.devices import running_on
from composcope.encoders.encode import Encoded
from composcope.encoders.encode import encode as encode_texts
from composcope.encoders.locate import resolve_start_token
from composcope.encoders.spec import DEFAULT_MODEL, IMAGE_MODEL, Encoder
from composcope.errors import InputError, pluralise, within_memory
from composcope.files import atomic_write
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.columns.images import numbered, read_images, without_texts
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.texts import contexts_of, texts_of, with_texts
from composcope.readers.objects import annotated_table_of
from composcope.study.marked import unmarked

KEYWORDS = ("template", "repeats", "sample", "seed")


@dataclass(frozen=True, eq=False, repr=False)
class EncodedTexts(Encoded, Displayed):
    """The vectors that `encode` made, in the order of the texts.

    Attributes:
        vectors: An array of texts × dimensions, from the last layer.
        layers: A list of such arrays, from the embedding layer up. Without `all_layers`, it holds only `vectors`.
        missing: For each text, whether it got no vector, because it has no static vector or is a word that the
            model's input limit cuts off. Its row is then zero.
        texts: The texts.
        ids: The ids of the texts, or None if there are none.
        encoder: The model's name, with its options.
        warnings: A list of sentences on anything that was guessed, cut short or left out.

    Methods:
        save(path): Write the vectors to an .npz file for `analyze`.
        describe_size(): Count the texts, dimensions and layers, in words.

    Example:
        >>> import composcope
        >>> encoded = composcope.encode(["red car", "red tape"], all_layers=True)
        >>> encoded.describe_size()
        '2 texts, with 384 dimensions and 7 layers'
        >>> encoded.missing.tolist()
        [False, False]
        >>> encoded.save("vectors.npz")
    """

    texts: Array
    ids: Array | None
    encoder: str
    _unit: str = "text"
    _sentences: Array | None = None  # of words in context

    @property
    def warnings(self) -> list[str]:
        return self.notes

    def save(self, path: Location) -> None:
        """Write the texts that have a vector to an .npz file, with the ids or texts that `analyze` joins them on."""
        arrays: dict[str, Any] = {"text": self.texts.astype(str)} if self.ids is None else {"id": self.ids.astype(str)}
        if self.ids is None and self._sentences is not None:  # the words alone would not show a reordered table
            arrays["context"] = self._sentences.astype(str)
        layers = {f"layer_{number}": layer for number, layer in enumerate(self.layers)}
        arrays |= layers if len(layers) > 1 else {"vectors": self.vectors}
        with atomic_write(path) as stream:
            np.savez(stream, encoder=self.encoder, **{name: each[~self.missing] for name, each in arrays.items()})

    def describe_size(self) -> str:
        """Say how many texts have a vector, and how many dimensions and layers there are."""
        size = f"{pluralise(self.vectors.shape[1], 'dimension')} and {pluralise(len(self.layers), 'layer')}"
        return f"{pluralise(int(np.count_nonzero(~self.missing)), self._unit)}, with {size}"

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
    images: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    cache: bool = True,
    device: str | None = None,
    progress: Progress = silent,
) -> EncodedTexts:
    """Make one vector for each text.

    Args:
        texts: A list of texts. Or a table with a column of them, as a DataFrame or a path.
        model: A sentence-transformers or Hugging Face model, "static:" and a file of word vectors, or another name
            from docs/encoders.md. The default is MiniLM.
        all_layers: Keep every layer of a transformer, and not only the last.
        id: The table's column of ids. By default it is guessed.
        text: The table's column of texts. By default it is guessed.
        target: The table's column of words, each of which is encoded inside its text.
        images: The table's column of image files, to encode in place of texts. The default model is then SigLIP.
        sheet: Which sheet of a workbook to read.
        encoding: The file's encoding, if it is not UTF-8.
        cache: Reuse vectors that are cached on disk, and cache the new ones.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        progress: A function that is called with the task's name, the steps done and the steps in all.

    Returns:
        An `EncodedTexts`, whose `vectors` has one row for each text.

    Raises:
        InputError: The texts or the model cannot be used. The message says where, and what to do.

    Example:
        >>> import composcope
        >>> composcope.encode(["red car", "red tape", "black sheep"]).vectors.shape
        (3, 384)
    """
    ids, sentences, files, notes = None, None, None, []
    if images is not None and (text or target or not isinstance(texts, str | os.PathLike | pd.DataFrame)):
        raise InputError("To encode images (--images), give a table with a column of their files, and name no texts.")
    encoder = Encoder.parse(IMAGE_MODEL if images is not None and model == DEFAULT_MODEL else model)
    if isinstance(texts, str | os.PathLike | pd.DataFrame):
        options = ReadOptions(id=id, text=text, target=target, images=images, sheet=sheet, encoding=encoding)
        annotated = annotated_table_of(texts, options)
        if id is not None:
            annotated.table.require(id)
        annotated = one_row_each((with_texts if images is None else without_texts)(annotated, options), long_form=None)
        table, ids, notes = annotated.table, annotated.values("id"), list(annotated.table.notes)
        if images is None:
            texts, sentences = list(texts_of(annotated)), contexts_of(annotated)
        else:
            texts = table.columns[table.require(images)].texts.tolist()
            files = read_images(list(texts), table, progress)
            ids = np.array(list(numbered(texts)), dtype=object) if ids is None else ids
    with running_on(device):
        encoded = encode_texts(
            encoder,
            list(texts),
            all_layers=all_layers,
            contexts=sentences,
            images=files,
            progress=progress,
            cache=cache,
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
        "text" if images is None else "image",
        None if sentences is None else np.array([unmarked(each)[0] for each in sentences], dtype=object),
    )


@within_memory()
def design(
    template: Sequence[str] | str, *, repeats: bool = False, sample: int | None = None, seed: int = 0, **lists: Options
) -> pd.DataFrame:
    """Make a table of texts by filling the slots of a template in every possible way.

    `analyze(table, parts=["adj", "noun"])` then encodes and tests the table.

    Args:
        template: A text with slots in braces, such as "{adj} {noun}". To use one list twice, name the slots:
            "The {subject:noun} {verb} the {object:noun}." A list of templates gives paraphrases.
        repeats: Let a word be paired with itself.
        sample: The largest number of texts to make. Combinations are then drawn at random, each with all its
            paraphrases. By default, all are made.
        seed: The seed of that sample.
        **lists: The words of each list, under its name, as a list or with commas. "" or None leaves the slot empty.

    Returns:
        A DataFrame with the column `text`, a column for each slot, and `template` if there are several templates.

    Raises:
        InputError: The template or a list cannot be used. The message says what to do.

    Example:
        >>> import composcope
        >>> composcope.design("a {adj} {noun}", adj=["red", "blue"], noun="cup, hat")
                 text   adj noun
        0   a red cup   red  cup
        1   a red hat   red  hat
        2  a blue cup  blue  cup
        3  a blue hat  blue  hat
    """
    for slot, name in parse_paraphrases(template)[0].lists.items():
        if name in KEYWORDS:
            raise InputError(f"'{name}' is a keyword of design. Give the list another name: {{{slot}:{name}_list}}.")
    return Grid.of(template, lists, repeats=repeats, sample=sample, seed=seed).table()
