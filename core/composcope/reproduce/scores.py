"""The linearity and additivity tests as the first paper computes them, which several experiments share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from composcope.analysis.additivity import AdditiveScorer
from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import DesignMatrix, make_design
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.shuffles import Shuffler, Stream
from composcope.api import analyze
from composcope.datasets.public_studies import public_study
from composcope.encoders.locate import locate
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.reproduce.rows import SHUFFLED, Row, curves, measured_row
from composcope.study import Study

SHUFFLES = 100
DRAWS, DRAW_SEED, K = 100, 2, 5
DRAWN = f"The mean over the paper's {DRAWS} random draws from the combinations."
EXACT = "The exact pass: each combination is held out once."
IN_SAMPLE = "The paper's L2 loss is the in-sample fit residual, not the held-out error that its text defines."
BY_CHANCE = f"It rests on {SHUFFLES} shuffles, which are not the paper's own, so it can agree only roughly."


@dataclass(frozen=True)
class PaperScores:
    """The paper's additivity scores. Each field maps `cosine`, `hits` and `fit_residual` to their values."""

    real: dict[str, float]  # over the chosen rows
    exact: dict[str, float]  # over every row, once
    shuffled: dict[str, Array]  # over the chosen rows, for each shuffle


def paper_scores(attributes: AttributeRows, vectors: Array, chosen: Array, *, k: int) -> PaperScores:
    """Hold out each row in turn, and average over `chosen`, which may repeat rows."""
    weights = held_out_weights(attributes)

    def score(placed: Array, rows: Array) -> dict[str, float]:
        scorer = AdditiveScorer(weights, placed, k=k, seed=0)
        return {
            "cosine": float(scorer.rows.cosine[rows].mean()),
            "hits": float(scorer.rows.ranks.hits(k)[rows].mean()),
            "fit_residual": float(scorer.real["fit_residual"]),
        }

    real = score(vectors, chosen)
    orders = Shuffler(np.zeros(len(vectors), dtype=np.intp), 0, Stream.COMBINATIONS).draw(0, SHUFFLES)
    nulls = [score(vectors[order], chosen) for order in orders]
    shuffled = {key: np.array([null[key] for null in nulls]) for key in real}
    return PaperScores(real, score(vectors, np.arange(len(vectors))), shuffled)


def grouped_design(study: Study, vectors: Array) -> DesignMatrix:
    return make_design(AttributeRows(study.matrix), vectors, np.zeros(len(study), dtype=np.intp), group=True)


def additive_rows(experiment: str, prefix: str, design: DesignMatrix, *, with_shuffles: bool) -> list[Row]:
    """Run the paper's additivity test. `with_shuffles` also keeps each shuffle's score, for a histogram."""
    # Only NumPy's legacy generator gives the draws behind the printed numbers.
    draws = np.random.RandomState(DRAW_SEED).randint(design.rows, size=DRAWS)
    scores = paper_scores(design.attributes, design.vectors, draws, k=K)
    series = {key: {SHUFFLED: values} for key, values in scores.shuffled.items() if with_shuffles}
    row, rows = partial(measured_row, experiment), []
    for key in ("cosine", "hits"):
        real, shuffled = scores.real[key], scores.shuffled[key].mean()
        rows += [
            row(f"{prefix}.{key}", real, DRAWN, series.get(key)),
            row(f"{prefix}.exact_{key}", scores.exact[key], EXACT),
            row(f"{prefix}.shuffled_{key}", shuffled, BY_CHANCE),
            row(f"{prefix}.normalised_{key}", (real - shuffled) / (1 - shuffled) if shuffled < 1 else None, BY_CHANCE),
        ]
    cosine, shuffled = scores.real["cosine"], scores.shuffled["cosine"].mean()
    return [
        *rows,
        row(f"{prefix}.relative_cosine", 100 * (cosine / shuffled - 1) if shuffled > 0 else None, BY_CHANCE),
        row(f"{prefix}.fit_residual", scores.real["fit_residual"], IN_SAMPLE, series.get("fit_residual")),
    ]


def linearity_rows(experiment: str, name: str, study: Study, progress: Progress) -> list[Row]:
    linearity = analyze(
        study, permutations=SHUFFLES, on_batch=lambda result: progress("Shuffling", result.permutations, SHUFFLES)
    ).linearity
    return [
        measured_row(experiment, name, linearity.correlations[0], "The figure prints no value.", curves(linearity)),
        measured_row(experiment, f"{name}.shuffled", linearity.null_mean[0]),
        measured_row(experiment, f"{name}.p", linearity.p_values[0]),
    ]


def require_models(encoders: Iterable[Encoder], remedy: str) -> None:
    """Locate each model now, so that a wrong name is reported before any long encoding."""
    try:
        for encoder in encoders:
            if encoder.kind == "transformer":
                locate(encoder)
    except InputError as problem:
        raise InputError(f"{problem} {remedy}") from problem


def encode_sentences(encoder: Encoder, progress: Progress, *, download: bool) -> Study:
    """Encode the SGD sentences. As in the paper, a decoder gets no added start token unless its name asks for one."""

    def report(task: str, done: int, total: int) -> None:
        progress(f"{encoder.label}: {task.lower()}", done, total)

    study = public_study("sgd", encoder.with_bos(False), download=download, progress=report)
    vectors = study.embeddings
    if np.ptp(vectors, axis=0).max() <= 1e-4 * np.abs(vectors).max():  # batches round differently
        raise InputError(
            f"{encoder} gives every sentence the same vector, so there is nothing to score. If its first token does "
            "not see the others, as in GPT or Llama, end its name in ,pooling=mean or ,pooling=last."
        )
    return study


def label_with_model(rows: list[Row], encoder: Encoder, study: Study) -> list[Row]:
    """Label the rows with the model's name, and add the encoder's notes."""
    return [replace(row, subject=encoder.label, note=" ".join([row.note, *study.notes]).strip()) for row in rows]
