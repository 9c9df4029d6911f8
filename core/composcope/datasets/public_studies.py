"""Build studies from public data with any encoder: the first paper's, LADEC's compounds, and two corpora."""

import io
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.analysis.parts import Parts
from composcope.datasets import morpholex
from composcope.datasets.morpholex import Word
from composcope.datasets.public import PUBLIC, obtain
from composcope.datasets.sgd import sgd_sentences
from composcope.datasets.word_vectors import require_consent
from composcope.encoders.encode import encode
from composcope.encoders.spec import MULTILINGUAL_MODEL, Encoder, as_encoder
from composcope.encoders.studies import encode_table
from composcope.errors import InputError, format_names, pluralise
from composcope.progress import Progress, silent
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.source import Source
from composcope.readers.objects import annotated_table_of
from composcope.study import Study
from composcope.study.attributes import indicators

SLOTS = ["c1", "c2"]
RATINGS = ["ratingcmp", "ratingC1", "ratingC2"]  # of the compound and of each part, from 0 (opaque) to 100
HEADINGS = ["stim", *SLOTS, *RATINGS, "correctParse", "isPlural"]
PAPERS_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
STATIC = "static:"


def read_ladec(path: Path) -> pd.DataFrame:
    """Read the distinct compounds that are rated and correctly split.

    The columns are `stim`, the slots, the ratings and `plural`, all as text.
    """
    source = Source.at(path)
    with source.open() as stream:
        table = pd.read_csv(io.StringIO(source.decode(stream.read()).text), dtype=str, keep_default_na=False)
    remedy = "Replace it with LADEC's table, LADECv1-2019.csv."
    if absent := [heading for heading in HEADINGS if heading not in table]:
        raise InputError(f"{path} lacks the columns {format_names(absent, len(HEADINGS))}. {remedy}")
    is_rated = pd.to_numeric(table["ratingcmp"], errors="coerce").notna()
    table = table[is_rated & (table["correctParse"] == "yes")].drop_duplicates("stim")
    if table.empty:
        raise InputError(f"{path} has no rated compound with a correct parse. {remedy}")
    plural = table["isPlural"].map({"0": "no", "1": "yes"}).fillna("")
    return table[["stim", *SLOTS, *RATINGS]].assign(plural=plural)


@dataclass(frozen=True)
class PublicStudy:
    title: str
    data: str  # a key of PUBLIC
    description: str
    model: str | None = None  # the default model, for a study that word vectors do not suit


PUBLIC_STUDIES = {
    "sgd": PublicStudy(
        "SGD sentences", "sgd", "Requests to an assistant, with the concepts that each mentions.", PAPERS_MODEL
    ),
    "morpholex-suffixes": PublicStudy("MorphoLex suffixes", "morpholex", "Words with their suffixes alone."),
    "morpholex-roots": PublicStudy(
        "MorphoLex roots and suffixes", "morpholex", "Words of three suffixes, as a root plus those suffixes."
    ),
    "ladec": PublicStudy(
        "LADEC compounds", "ladec", "Compounds and their two parts, with people's ratings of how literal each is."
    ),
    "pud": PublicStudy("PUD verbs", "pud", "English verbs in their sentences, as a lemma plus features.", PAPERS_MODEL),
    "unimorph-mlt": PublicStudy(
        "Maltese paradigms", "unimorph-mlt", "Word forms from UniMorph, as a lemma plus features.", MULTILINGUAL_MODEL
    ),
}
CORPORA = {"pud": ReadOptions(use="lemma,feats", where="upos=VERB"), "unimorph-mlt": ReadOptions(use="lemma,features")}


def public_study(key: str, encoder: Encoder | str, *, download: bool = False, progress: Progress = silent) -> Study:
    """Build a public study. `encoder` is a model's name, `static:NAME_OR_FILE`, or a file of word vectors."""
    if key not in PUBLIC_STUDIES:
        raise InputError(f"No public study is called '{key}'. Choose from {format_names(PUBLIC_STUDIES)}.")
    chosen = as_encoder(encoder)
    if os.path.isfile(os.path.expanduser(chosen.model)):  # noqa: PTH111, PTH113  (pathlib raises on odd names)
        chosen = Encoder(chosen.model, kind="static")
    if chosen.kind == "static":
        require_consent(chosen.model, download=download)
    encoder = str(chosen)
    if key == "sgd":
        table = sgd_sentences(download=download, progress=progress)
        encoded = encode(encoder, table["text"].tolist(), progress=progress)
        has_vector = _with_vectors(encoded.missing, encoder)
        return sgd_study(table[has_vector], encoded.vectors[has_vector], encoder, encoded.notes)
    if key in CORPORA:
        options, path = replace(CORPORA[key], encoder=encoder), obtain(key, download=download, progress=progress)
        study = encode_table(annotated_table_of(path, options), options, progress).study
        provenance = {"public": key, "labels": PUBLIC[key].terms, "encoder": encoder}
        return study.replace(name=PUBLIC_STUDIES[key].title, provenance=provenance)
    if key == "ladec":
        return compound_study(read_ladec(obtain(key, download=download, progress=progress)), encoder, progress)
    words = morpholex.suffixed_words(
        morpholex.read_morpholex(obtain("morpholex", download=download, progress=progress), progress)
    )
    if key == "morpholex-suffixes":
        return suffix_study(encode_words(words, encoder, progress))
    return root_study(encode_words(morpholex.longest(words), encoder, progress))


def sgd_study(table: pd.DataFrame, vectors: Array, encoder: str, notes: Sequence[str] = ()) -> Study:
    """Build a study from the table that `sgd_sentences` returns, and one vector for each row."""
    concepts = [cell.split("|") for cell in table["concepts"]]
    fields = {"ids": table["id"], "texts": table["text"], "columns": {"domain": table["domain"]}, "notes": notes}
    return _study("sgd", vectors, concepts, encoder, **fields)


def compound_study(table: pd.DataFrame, encoder: str, progress: Progress = silent) -> Study:
    """Build a study from `read_ladec`'s table. A compound is used only if it and both its parts have vectors."""
    words = table[["stim", *SLOTS]]
    texts = sorted(set(words.to_numpy().ravel()))
    encoded = encode(encoder, texts, progress=progress)
    vectors = {texts[i]: encoded.vectors[i] for i in np.flatnonzero(~encoded.missing)}
    has_vector = _with_vectors(~words.isin(set(vectors)).all(axis=1), encoder)
    usable, absent = table[has_vector], table["stim"][~has_vector].tolist()
    left_out = (
        f"{len(absent):,} of the {len(table):,} compounds lack a vector for the whole or for a part, and are left "
        f"out: {format_names(absent)}."
    )
    return _study(
        "ladec",
        np.array([vectors[compound] for compound in usable["stim"]]),
        [(f"c1={first}", f"c2={second}") for first, second in usable[SLOTS].to_numpy()],
        encoder,
        ids=usable["stim"],
        texts=usable["stim"],
        columns=dict(usable.drop(columns="stim").items()),
        parts=Parts.of({slot: [[part] for part in usable[slot]] for slot in SLOTS}, vectors),
        notes=[left_out] if absent else encoded.notes,
    )


@dataclass(frozen=True)
class EncodedWords:
    words: list[Word]  # those that have a vector
    vectors: Array
    encoder: str
    notes: tuple[str, ...]


def encode_words(words: list[Word], encoder: str, progress: Progress = silent) -> EncodedWords:
    if not words:
        raise InputError("This copy of MorphoLex has too few words with suffixes. Use the whole workbook.")
    encoded = encode(encoder, [word.text for word in words], progress=progress)
    has_vector = _with_vectors(encoded.missing, encoder)
    usable = [word for word, is_usable in zip(words, has_vector, strict=True) if is_usable]
    absent = [word.text for word, is_usable in zip(words, has_vector, strict=True) if not is_usable]
    left_out = f"{len(absent):,} of the {len(words):,} words have no vector, and are left out: {format_names(absent)}."
    return EncodedWords(usable, encoded.vectors[has_vector], encoder, (left_out,) if absent else tuple(encoded.notes))


def suffix_study(encoded: EncodedWords) -> Study:
    labels = [[f"-{suffix}" for suffix in word.suffixes] for word in encoded.words]
    texts = [word.text for word in encoded.words]
    fields = {"ids": texts, "texts": texts, "notes": encoded.notes}
    return _study("morpholex-suffixes", encoded.vectors, labels, encoded.encoder, **fields)


def root_study(encoded: EncodedWords) -> Study:
    """Build the study of words with three suffixes. Only their common roots and suffixes become attributes."""
    words = morpholex.longest(encoded.words)
    suffixes, roots = morpholex.common_suffixes(words), morpholex.common_roots(words)
    if not suffixes | roots:
        raise InputError(
            f"Only {pluralise(len(words), 'word')} with three suffixes have a vector in {encoded.encoder}: too few to "
            "share roots or suffixes. Use vectors with a larger vocabulary."
        )
    labels = [
        ([word.root] if word.root in roots else []) + [f"-{suffix}" for suffix in word.suffixes if suffix in suffixes]
        for word in words
    ]
    note = (
        f"Roots seen in fewer than {morpholex.COMMON_ROOT} words and suffixes seen in fewer than "
        f"{morpholex.COMMON_SUFFIX} are not attributes. The paper fits these words without grouping them."
    )
    texts = [word.text for word in words]
    vectors = encoded.vectors[np.isin([word.text for word in encoded.words], texts)]
    fields = {"ids": texts, "texts": texts, "notes": (*encoded.notes, note)}
    return _study("morpholex-roots", vectors, labels, encoded.encoder, **fields)


def _with_vectors(missing: Any, encoder: str) -> Array:
    has_vector = ~np.asarray(missing, dtype=bool)
    if not has_vector.any():
        raise InputError(f"{encoder} has a vector for none of the texts. Use English vectors.")
    return has_vector


def _study(key: str, vectors: Array, labels: Sequence[Collection[str]], encoder: str, **fields: Any) -> Study:
    names = sorted({name for row in labels for name in row})
    position = {name: j for j, name in enumerate(names)}
    attributes = indicators([[position[name] for name in row] for row in labels], len(names))
    fields |= {"attribute_names": names, "attribute_columns": [_column_of(key, name) for name in names]}
    about = PUBLIC_STUDIES[key]
    data = PUBLIC[about.data]
    provenance = {"public": key, "labels": f"{data.title}, {data.credit}, {data.licence}", "encoder": encoder}
    return Study(vectors, attributes, name=about.title, provenance=provenance, **fields)


def _column_of(key: str, name: str) -> str:
    if key == "sgd":
        return "concepts"
    if key == "ladec":
        return name.partition("=")[0]
    return "suffixes" if name.startswith("-") else "root"
