"""Table 1, Figure 2(f) and Figure 3(g-i): MorphoLex's roots and suffixes in word vectors."""

from functools import partial
from pathlib import Path

import numpy as np

from composcope.analysis.attributes import AttributeRows
from composcope.api import analyze
from composcope.datasets import morpholex
from composcope.datasets.public import obtain
from composcope.datasets.public_studies import STATIC, EncodedWords, encode_words, root_study, suffix_study
from composcope.datasets.word_vectors import default_vectors, require_consent
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.reproduce.published import TABLE_1, TABLE_1_SUFFIXES, printed_values
from composcope.reproduce.rows import SHUFFLED, Row, curves, measured_row, not_comparable
from composcope.reproduce.scores import paper_scores

APPENDIX_G = Path(__file__).with_name("appendix_g.txt").read_text().split()
SCORED_WORDS, K = 100, 10  # the paper scores only the first words of its list
CCA_SHUFFLES = 50

_row = partial(measured_row, "words")


def run(progress: Progress, *, download: bool, vectors: str | None = None) -> list[Row]:
    source = str(default_vectors()) if vectors is None else vectors.removeprefix(STATIC)
    require_consent(source, download=download)
    segmentations = morpholex.read_morpholex(obtain("morpholex", download=download, progress=progress), progress)
    words = morpholex.suffixed_words(segmentations)
    encoded = encode_words(words, STATIC + source, progress)
    progress("Fitting", 0, 1)
    rows = _linearity_rows(encoded) + _additive_rows(encoded)
    progress("Fitting", 1, 1)
    rows = not_comparable(rows, _subset_note(Path(source).name, len(encoded.words)))
    suffixes = _row(
        "suffixes", len(morpholex.common_suffixes(words)), "Counted before words with no vector are dropped."
    )
    return [suffixes, *rows, *_table_1_rows(segmentations)]


def _subset_note(name: str, word_count: int) -> str:
    """Say why the vectors are not the paper's, if so. They are judged by their number of words, not by file name."""
    if word_count == int(printed_values("words")["words"]):
        return ""
    return f"These are not the full vectors: {name} has {word_count:,} of the words."


def _linearity_rows(encoded: EncodedWords) -> list[Row]:
    linearity = analyze(suffix_study(encoded), permutations=CCA_SHUFFLES).linearity
    firsts = (
        _row(f"correlation{number}", value, series=curves(linearity) if number == 1 else None)
        for number, value in enumerate(linearity.correlations[:3], start=1)
    )
    return [_row("words", len(encoded.words)), *firsts]


def _additive_rows(encoded: EncodedWords) -> list[Row]:
    try:
        study = root_study(encoded)
    except InputError as problem:
        return [_row("additive.words", len(morpholex.longest(encoded.words)), str(problem))]
    rows = [
        _row("additive.words", len(study)),
        _row("additive.words_in_appendix", np.isin(study.ids, APPENDIX_G).sum()),
        _row("additive.suffixes", sum(name.startswith("-") for name in study.attribute_names)),
        _row("additive.attributes", len(study.attribute_names), "Even on Appendix G, the paper's rule gives under 45."),
    ]
    chosen = np.flatnonzero(np.isin(study.ids, APPENDIX_G[:SCORED_WORDS]))
    over = f"Over {len(chosen)} of the first {SCORED_WORDS} words of Appendix G."
    if not len(chosen):
        chosen, over = np.arange(len(study)), "Over all the words."
    scores = paper_scores(AttributeRows(study.matrix), study.embeddings, chosen, k=K)
    nulls = {key: {SHUFFLED: values} for key, values in scores.shuffled.items()}
    scale = "It grows with the number of words and the vectors' length."
    return [
        *rows,
        _row("additive.fit_residual", scores.real["fit_residual"], scale, nulls["fit_residual"]),
        _row("additive.lowest_shuffled_fit_residual", scores.shuffled["fit_residual"].min(), scale),
        *(_row(f"additive.{key}", scores.real[key], over, nulls[key]) for key in ("cosine", "hits")),
        *(_row(f"additive.exact_{key}", scores.exact[key]) for key in ("cosine", "hits")),
        *(_row(f"additive.shuffled_{key}", scores.shuffled[key].mean(), over) for key in ("cosine", "hits")),
    ]


def _table_1_rows(segmentations: dict[str, str]) -> list[Row]:
    return [
        _row(f"{word}.{suffix}", suffix in morpholex.suffixes_in(segmentations[word]))
        for word in TABLE_1
        if word in segmentations
        for suffix in TABLE_1_SUFFIXES
    ]
