"""Tables 2, 4 and 5 and Figure 2(a): the SGD sentences through every layer of MiniLM."""

from functools import partial

import numpy as np

from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import Design, make_design
from composcope.api import analyze
from composcope.datasets.public_studies import PAPERS_MODEL, sgd_study
from composcope.datasets.sgd import sgd_sentences
from composcope.encoders.encode import encode
from composcope.progress import Progress
from composcope.reproduce.held_out import SHUFFLES, paper_scores
from composcope.reproduce.rows import Row, beside_paper
from composcope.study import Study

DRAWS, DRAW_SEED, K = 100, 2, 5
DRAWN = f"The mean over the paper's {DRAWS} random draws from the combinations."
EXACT = "The exact pass: each combination is held out once."
IN_SAMPLE = "The paper's L2 loss is the in-sample fit residual, not the held-out error that its text defines."
BY_CHANCE = f"It rests on {SHUFFLES} shuffles, which are not the paper's own, so it agrees only roughly."

_row = partial(beside_paper, "sentences")


def run(progress: Progress, *, download: bool) -> list[Row]:
    table = sgd_sentences(download=download, progress=progress)
    layers = encode(PAPERS_MODEL, table["text"].tolist(), all_layers=True, progress=progress).layers
    study = sgd_study(table, layers[-1], PAPERS_MODEL)
    rows = []
    for layer, vectors in enumerate(layers):
        progress("Scoring layers", layer, len(layers))
        design = make_design(AttributeRows(study.matrix), vectors, np.zeros(len(study), dtype=np.intp), group=True)
        rows += _layer_rows(f"layer{layer}", design)
    progress("Scoring layers", len(layers), len(layers))
    return rows + _data_rows(study, design) + _linearity_rows(study, progress)


def _layer_rows(layer: str, design: Design) -> list[Row]:
    # The legacy generator, since only its stream gives the printed numbers.
    draws = np.random.RandomState(DRAW_SEED).randint(design.rows, size=DRAWS)
    scores = paper_scores(design.attributes, design.vectors, draws, k=K)
    rows = []
    for key in ("cosine", "hits"):
        real, shuffled = scores.real[key], scores.shuffled[key].mean()
        rows += [
            _row(f"{layer}.{key}", real, DRAWN),
            _row(f"{layer}.exact_{key}", scores.exact[key], EXACT),
            _row(f"{layer}.shuffled_{key}", shuffled, BY_CHANCE),
            _row(f"{layer}.normalised_{key}", (real - shuffled) / (1 - shuffled), BY_CHANCE),
        ]
    return [*rows, _row(f"{layer}.fit_residual", scores.real["fit_residual"], IN_SAMPLE)]


def _data_rows(study: Study, design: Design) -> list[Row]:
    by_combination = design.attributes.counts.mean()
    return [
        _row("sentences", len(study), "From the train split. The text says the test split."),
        _row("concepts", len(study.attribute_names)),
        _row("combinations", design.rows),
        _row(
            "concepts_per_sentence",
            study.matrix.sum(axis=1).mean(),
            f"Averaged over combinations in place of sentences, it is {by_combination:.2f}.",
        ),
    ]


def _linearity_rows(study: Study, progress: Progress) -> list[Row]:
    linearity = analyze(
        study, permutations=SHUFFLES, on_batch=lambda result: progress("Shuffling", result.permutations, SHUFFLES)
    ).linearity
    return [
        _row("correlation1", linearity.correlations[0], "The figure prints no value."),
        _row("correlation1.shuffled", linearity.null_mean[0]),
        _row("correlation1.p", linearity.p_values[0]),
    ]
