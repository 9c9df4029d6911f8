"""The training loop for graphs. Each epoch has its own seed, so resuming a run does not change its result."""

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax

from composcope.analysis.arrays import Array
from composcope.analysis.retrieval import Ranks
from composcope.analysis.shuffles import Stream, generator
from composcope.encoders import devices
from composcope.errors import InputError, decimal
from composcope.progress import Progress, silent
from composcope.training.graphs.graph import Graph
from composcope.training.graphs.model import GraphModel
from composcope.training.graphs.settings import GraphSettings, Split

SCORES_AT_ONCE = 1 << 22
MONITORED_RATINGS, MONITORED_TRIPLES = 20_000, 300  # scored after each epoch; the last epoch scores all
DIVERGED = 100  # times the untrained loss
MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def ranks_among(scores: Array, true: Array) -> Ranks:
    own = scores[np.arange(len(scores)), true][:, None]
    return Ranks(np.count_nonzero(scores > own, axis=1), np.count_nonzero(scores == own, axis=1))


def summarise(ranks: Ranks, cutoffs: tuple[int, ...]) -> dict[str, float]:
    hits = {f"hits{k}": float(ranks.hits(k).mean()) for k in cutoffs}
    return hits | {"mean_rank": float(ranks.expected.mean()), "mrr": float(ranks.reciprocal.mean())}


def evaluate(model: GraphModel, graph: Graph, triples: Array) -> dict[str, float]:
    """Score held-out triples by the filtered rank of the true tail.

    Ratings are scored by the rank of the true rating, and by the RMSE of the expected rating.
    """
    on_device = torch.from_numpy(triples).to(model.entities.device)
    if graph.ratings is not None:
        scores = torch.cat([model.relation_scores(part) for part in on_device.split(16_384)]).cpu().numpy()
        errors = softmax(scores, axis=1) @ graph.ratings - graph.ratings[triples[:, 1]]
        return {"rmse": float(np.sqrt(np.square(errors).mean()))} | summarise(
            ranks_among(scores, triples[:, 1]), (1, 3)
        )

    # Other true tails of the same head and relation are not mistakes, so they are left out of the ranking.
    queries, query_of = np.unique(graph.triples[:, :2] @ [len(graph.relations), 1], return_inverse=True)
    known = sparse.csr_array((np.ones(len(query_of)), (query_of, graph.triples[:, 2])))
    query_rows = np.searchsorted(queries, triples[:, :2] @ [len(graph.relations), 1])
    parts, step = [], max(1, SCORES_AT_ONCE // len(graph.entities))
    for start in range(0, len(triples), step):
        true, scores = (
            triples[start : start + step, 2],
            model.tail_scores(on_device[start : start + step]).cpu().numpy(),
        )
        rows, tails = known[query_rows[start : start + step]].nonzero()
        scores[rows[tails != true[rows]], tails[tails != true[rows]]] = -np.inf
        scores[:, : graph.users] = -np.inf  # a user is never a tail
        parts.append(ranks_among(scores, true))
    ranks = Ranks(np.concatenate([part.above for part in parts]), np.concatenate([part.tied for part in parts]))
    return summarise(ranks, (1, 3, 10))


class Trainer:
    def __init__(self, graph: Graph, settings: GraphSettings, parts: Split) -> None:
        self.graph, self.settings, self.parts = graph, settings, parts
        device = devices.chosen().replace("mps", "cpu")  # the model's `_sum_rows` supports only CUDA and the CPU
        self.model = GraphModel(graph, settings, device)
        self._triples = torch.from_numpy(parts.train).to(device)
        self._parameters = {"entities": self.model.entities, "relations": self.model.relations}
        self._optimiser = torch.optim.AdamW(self._parameters.values(), weight_decay=settings.weight_decay, fused=True)
        self.untrained_loss = float(self.model.loss(self._triples[:8192], self._rng(0), corrupt_heads=False))

    def train_epoch(self, epoch: int, progress: Progress = silent) -> float:
        """Train for one epoch, and return the mean loss. Epochs count from 1."""
        settings, rng = self.settings, self._rng(epoch)
        order = torch.randperm(len(self._triples), generator=rng).to(self._triples.device)
        batches = self._triples.index_select(0, order).split(settings.batch)
        total = torch.zeros((), device=order.device)
        for step, batch in enumerate(batches):
            progress("Epochs", epoch - 1, settings.epochs)
            share_done = (epoch - 1 + step / len(batches)) / settings.epochs
            self._optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - share_done)
            loss = self.model.loss(batch, rng, corrupt_heads=bool((step + epoch) % 2))
            self._optimiser.step()
            self.model.constrain()
            total += loss * len(batch)
        mean = float(total) / len(order)
        if not mean < DIVERGED * max(self.untrained_loss, 0.1) or not self.model.entities.isfinite().all():
            raise InputError(
                f"Training diverged in epoch {epoch}: the loss grew over {DIVERGED} times. "
                f"Lower the learning rate from {decimal(settings.learning_rate)}."
            )
        return mean

    def quality(self, *, is_final: bool) -> dict[str, float]:
        monitored = MONITORED_TRIPLES if self.graph.ratings is None else MONITORED_RATINGS
        return evaluate(self.model, self.graph, self.parts.held_out[: None if is_final else monitored])

    def state(self) -> dict[str, Array]:
        tensors = dict(self._parameters)
        for name, parameter in self._parameters.items():
            tensors |= {f"{name}.{key}": value for key, value in self._optimiser.state[parameter].items()}
        return {name: np.array(tensor.cpu().numpy()) for name, tensor in tensors.items()}

    def restore(self, state: dict[str, Array]) -> None:
        for name, parameter in self._parameters.items():
            parameter.copy_(torch.from_numpy(state[name]))
            if f"{name}.step" in state:
                moments = {key: torch.tensor(state[f"{name}.{key}"], device=parameter.device) for key in MOMENTS}
                self._optimiser.state[parameter] = moments

    def _rng(self, epoch: int) -> torch.Generator:
        return torch.Generator().manual_seed(
            int(generator(self.settings.seed, Stream.GRAPH_EPOCH, epoch).integers(2**62))
        )
