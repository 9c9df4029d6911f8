"""Tables 2, 4 and 5 and Figures 2(a) and 3(a-c): the SGD sentences through every layer of MiniLM."""

from functools import partial

from composcope.analysis.design import DesignMatrix
from composcope.datasets.public_studies import PAPERS_MODEL, sgd_study
from composcope.datasets.sgd import sgd_sentences
from composcope.encoders.encode import encode
from composcope.progress import Progress
from composcope.reproduce.rows import Row, measured_row
from composcope.reproduce.scores import additive_rows, grouped_design, linearity_rows
from composcope.study import Study

_row = partial(measured_row, "sentences")


def run(progress: Progress, *, download: bool) -> list[Row]:
    table = sgd_sentences(download=download, progress=progress)
    layers = encode(PAPERS_MODEL, table["text"].tolist(), all_layers=True, progress=progress).layers
    study = sgd_study(table, layers[-1], PAPERS_MODEL)
    rows = []
    for layer, vectors in enumerate(layers):
        progress("Scoring layers", layer, len(layers))
        design = grouped_design(study, vectors)
        rows += additive_rows("sentences", f"layer{layer}", design, with_shuffles=vectors is layers[-1])
    progress("Scoring layers", len(layers), len(layers))
    return rows + _data_rows(study, design) + linearity_rows("sentences", "correlation1", study, progress)


def _data_rows(study: Study, design: DesignMatrix) -> list[Row]:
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
