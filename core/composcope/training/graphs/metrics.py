"""Link prediction on held-out triples."""

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax

from composcope.analysis.arrays import Array
from composcope.analysis.retrieval import Ranks
from composcope.training.graphs.graph import Graph
from composcope.training.graphs.model import GraphModel

SCORES_AT_ONCE = 1 << 22


def ranks_among(scores: Array, true: Array) -> Ranks:
    own = scores[np.arange(len(scores)), true][:, None]
    return Ranks(np.count_nonzero(scores > own, axis=1), np.count_nonzero(scores == own, axis=1))


def summarise(ranks: Ranks, cutoffs: tuple[int, ...]) -> dict[str, float]:
    hits = {f"hits{k}": float(ranks.hits(k).mean()) for k in cutoffs}
    return hits | {"mean_rank": float(ranks.expected.mean()), "mrr": float(ranks.reciprocal.mean())}


def evaluate(model: GraphModel, graph: Graph, triples: Array) -> dict[str, float]:
    """For ratings, the true rating's rank and the expected rating's RMSE. Otherwise the true tail's filtered rank."""
    on_device = torch.from_numpy(triples).to(model.entities.device)
    if graph.ratings is not None:
        scores = torch.cat([model.relation_scores(part) for part in on_device.split(16_384)]).cpu().numpy()
        errors = softmax(scores, axis=1) @ graph.ratings - graph.ratings[triples[:, 1]]
        return {"rmse": float(np.sqrt(np.square(errors).mean()))} | summarise(
            ranks_among(scores, triples[:, 1]), (1, 3)
        )

    # Any other tail that the graph has for the same head and relation is no mistake, and is filtered out.
    questions, question_of = np.unique(graph.triples[:, :2] @ [len(graph.relations), 1], return_inverse=True)
    known = sparse.csr_array((np.ones(len(question_of)), (question_of, graph.triples[:, 2])))
    asked = np.searchsorted(questions, triples[:, :2] @ [len(graph.relations), 1])
    parts, step = [], max(1, SCORES_AT_ONCE // len(graph.entities))
    for start in range(0, len(triples), step):
        true, scores = (
            triples[start : start + step, 2],
            model.tail_scores(on_device[start : start + step]).cpu().numpy(),
        )
        rows, tails = known[asked[start : start + step]].nonzero()
        scores[rows[tails != true[rows]], tails[tails != true[rows]]] = -np.inf
        scores[:, : graph.users] = -np.inf  # a user is never a tail
        parts.append(ranks_among(scores, true))
    ranks = Ranks(np.concatenate([part.above for part in parts]), np.concatenate([part.tied for part in parts]))
    return summarise(ranks, (1, 3, 10))
