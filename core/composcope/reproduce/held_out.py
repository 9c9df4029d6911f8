"""The additive step as the first paper scores it: on some of the rows, against 100 shuffles."""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.additivity import AdditiveScorer
from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.shuffles import Shuffler, Stream

SHUFFLES = 100


@dataclass(frozen=True)
class PaperScores:
    """Each holds `cosine`, `hits` and `fit_residual`."""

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
