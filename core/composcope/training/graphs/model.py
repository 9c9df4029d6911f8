"""TransE and DistMult in PyTorch.

Either score is a match between a query and a candidate: minus their distance, or their product. The triples of a
chunk share their corrupted entities, which turns matching into small matrix products. The gradients are such
products too. They are written out, because autograd's many passes over memory take several times as long.
"""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from composcope.training.graphs.graph import Graph
from composcope.training.graphs.settings import GraphSettings

CHUNK = 64
INITIAL_SCALE = 0.1
MASKED_GAP = -60.0  # low enough that exp() of it is negligible, but not so low as to give slow subnormal numbers


class GraphModel:
    def __init__(self, graph: Graph, settings: GraphSettings, device: str = "cpu") -> None:
        self.settings, self._is_transe = settings, settings.model == "transe"
        rng = torch.Generator().manual_seed(settings.seed)
        self.entities, self.relations = (
            (INITIAL_SCALE * torch.randn(count, settings.dimensions, generator=rng)).to(device)
            for count in (len(graph.entities), len(graph.relations))
        )
        # A user is replaced by a user, and an item by an item.
        self.head_range, self.tail_range = (0, graph.users or len(graph.entities)), (graph.users, len(graph.entities))
        self.constrain()

    def constrain(self) -> None:
        if self.settings.unit_length:
            self.entities /= self.entities.norm(dim=1, keepdim=True).clamp_min(1e-12)

    def relation_scores(self, triples: Tensor) -> Tensor:
        """Score every relation for each triple's head and tail. The result is triples x relations."""
        head, tail = self.entities[triples[:, 0]], self.entities[triples[:, 2]]
        return self._match(self.relations, self._combine(tail, head, -1)).T

    def tail_scores(self, triples: Tensor) -> Tensor:
        """Score every entity as the tail of each triple. The result is triples x entities."""
        return self._match(self._combine(self.entities[triples[:, 0]], self.relations[triples[:, 1]], 1), self.entities)

    def loss(self, triples: Tensor, rng: torch.Generator, *, corrupt_heads: bool) -> Tensor:
        """Return the mean loss of a batch against its corruptions, and set each parameter's `grad`."""
        settings, count, device = self.settings, len(triples), triples.device
        chunks = -(-count // CHUNK)
        pool = self.head_range if corrupt_heads else self.tail_range
        others = torch.randint(*pool, (chunks, settings.corrupt_entities), generator=rng).to(device)
        sampled = settings.corrupt_relations + 1 if settings.corrupt_relations else 0  # one may be the true relation
        sampled_relations = torch.randperm(len(self.relations), generator=rng)[:sampled].to(device)
        size = chunks * CHUNK
        heads, true_relations, tails = torch.cat([triples, triples[:1].expand(size - count, 3)]).T.contiguous()

        indices = torch.cat([heads, tails, others.flatten()])
        rows = self.entities.index_select(0, indices)
        head, tail, candidates = rows.split([size, size, others.numel()])
        candidates = candidates.view(*others.shape, settings.dimensions)
        relation = self.relations.index_select(0, true_relations)
        anchor, sign = (tail, -1) if corrupt_heads else (head, 1)
        query = self._combine(anchor, relation, sign).view(chunks, CHUNK, -1)
        pair = self._combine(tail, head, -1)
        by_entity, by_relation = self._match(candidates, query), self._match(self.relations, pair)

        # Corruptions run down the rows, so that sums over them are sums of long vectors.
        gaps = torch.cat([by_entity.transpose(0, 1).reshape(-1, size), by_relation[sampled_relations]])
        gaps -= by_relation.gather(0, true_relations[None])
        is_same = others.T[:, :, None] == (heads if corrupt_heads else tails).view(chunks, CHUNK)
        is_masked = torch.cat([is_same.reshape(-1, size), sampled_relations[:, None] == true_relations])
        losses, gradients = self._losses(gaps, is_masked)
        gradients[:, count:] = 0
        gradients /= count

        entity_gradients, sampled_gradients = gradients.split([settings.corrupt_entities, len(sampled_relations)])
        relation_gradients = torch.zeros_like(by_relation).index_copy_(0, sampled_relations, sampled_gradients)
        relation_gradients.scatter_add_(0, true_relations[None], -gradients.sum(0, keepdim=True))
        entity_gradients = entity_gradients.view(-1, chunks, CHUNK).transpose(0, 1).contiguous()
        to_candidates, to_query = self._match_gradients(entity_gradients, by_entity, candidates, query)
        to_relations, to_pair = self._match_gradients(relation_gradients, by_relation, self.relations, pair)

        to_query, to_rows = to_query.view(size, -1), torch.empty_like(rows)
        to_head, to_tail, to_others = to_rows.split([size, size, others.numel()])
        to_anchor = to_tail if corrupt_heads else to_head
        to_others.copy_(to_candidates.flatten(0, 1))
        if self._is_transe:
            torch.neg(to_pair, out=to_head)
            to_tail.copy_(to_pair)
            to_anchor += to_query
        else:
            torch.mul(to_pair, tail, out=to_head)
            torch.mul(to_pair, head, out=to_tail)
            to_anchor.addcmul_(to_query, relation)
            to_query *= anchor
        self.entities.grad = _sum_rows(to_rows, indices, len(self.entities))
        self.relations.grad = to_relations.add_(
            _sum_rows(to_query, true_relations, len(self.relations)), alpha=sign if self._is_transe else 1
        )
        return losses[:count].mean()

    def _losses(self, gaps: Tensor, is_masked: Tensor) -> tuple[Tensor, Tensor]:
        """Return each triple's loss, and its gradient with respect to each gap.

        A gap is a corrupted triple's score minus the true triple's. A corruption that equals the true triple is masked.
        """
        if self.settings.loss == "margin":
            excess = (gaps / self.settings.sharpness + self.settings.margin).relu_().masked_fill_(is_masked, 0)
            return excess.mean(0), excess.sign() / (len(gaps) * self.settings.sharpness)
        top = gaps.masked_fill_(is_masked, MASKED_GAP).amax(0).relu_()
        odds = gaps.sub_(top).clamp_min_(MASKED_GAP).exp_()
        total = odds.sum(0) + (-top).exp()
        return total.log() + top, odds.div_(total)

    def _combine(self, vectors: Tensor, others: Tensor, sign: int) -> Tensor:
        return torch.add(vectors, others, alpha=sign) if self._is_transe else vectors * others

    def _match(self, left: Tensor, right: Tensor) -> Tensor:
        scores = left @ right.mT
        if not self._is_transe:
            return scores.mul_(self.settings.sharpness)
        scores.mul_(-2).add_(left.norm(dim=-1).square_()[..., None]).add_(right.norm(dim=-1).square_()[..., None, :])
        return scores.clamp_min_(1e-9).sqrt_().mul_(-self.settings.sharpness)

    def _match_gradients(self, gradients: Tensor, scores: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Backpropagate through `_match`, from the gradients of its scores to those of its two arguments."""
        sharpness = self.settings.sharpness
        weights = gradients * (-(sharpness**2) / scores) if self._is_transe else gradients * sharpness
        to_left, to_right = weights @ right, weights.mT @ left
        if self._is_transe:
            to_left.addcmul_(weights.sum(-1)[..., None], left, value=-1)
            to_right.addcmul_(weights.sum(-2)[..., None], right, value=-1)
        return to_left, to_right


def _sum_rows(rows: Tensor, indices: Tensor, count: int) -> Tensor:
    """Add each row to the row of the result that its index names."""
    if rows.is_cuda:
        # This sorts first. index_add_ adds in the order that threads arrive, so no two runs would agree.
        return rows.new_zeros(count, rows.shape[1]).index_put_((indices,), rows, accumulate=True)
    # On the CPU, one sparse product is many times faster than index_add_.
    summing = (np.ones(len(rows), np.float32), indices.numpy(), np.arange(len(rows) + 1))
    return torch.from_numpy(sparse.csc_array(summing, shape=(count, len(rows))) @ rows.numpy())
