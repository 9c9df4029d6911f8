"""One epoch on MovieLens 1M against PyKEEN's: pip install pykeen; python -m benchmarks.graph_epoch"""

import os
import sys
from functools import partial

import torch
from pykeen import models, training, triples

from benchmarks.measuring import at_least, public_data, seconds
from composcope.datasets.graphs import movielens
from composcope.training.graph_loop import Trainer
from composcope.training.graph_settings import split, suited_to


def main() -> bool:
    os.environ["COMPOSCOPE_DATA"] = str(public_data("ml-1m.zip").parent)
    graph, _ = movielens("ml-1m", download=False)
    results = []
    for name, rival, options in (
        ("distmult", models.DistMult, {"regularizer": None}),
        ("transe", models.TransE, {"scoring_fct_norm": 2}),
    ):
        settings = suited_to(graph, name)
        parts = split(graph, settings)
        ours = seconds(partial(Trainer(graph, settings, parts).train_epoch, 1), repeats=3)

        factory = triples.CoreTriplesFactory.create(
            torch.from_numpy(parts.train), len(graph.entities), len(graph.relations)
        )
        model = rival(
            triples_factory=factory,
            embedding_dim=settings.dimensions,
            random_seed=0,
            entity_constrainer=None,
            **options,
        )
        negatives = {"num_negs_per_pos": settings.corrupt_entities + settings.corrupt_relations}
        loop = training.SLCWATrainingLoop(
            model=model, triples_factory=factory, negative_sampler_kwargs=negatives, automatic_memory_optimization=False
        )
        theirs = seconds(
            partial(loop.train, factory, num_epochs=1, batch_size=settings.batch, use_tqdm=False, pin_memory=False)
        )
        results.append(at_least(f"{name}: {ours:.2f} s against PyKEEN's {theirs:.1f} s", theirs / ours, 10))
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
