"""One epoch on MovieLens 1M against PyKEEN's: pip install pykeen; python -m benchmarks.graph_epoch

The two trainers take turns, so that other load on the machine slows both. Each is timed by its median epoch, after
one epoch that is not counted.
"""

import os
import sys
from functools import partial

import numpy as np
import torch
from pykeen import models, training, triples

from benchmarks.measuring import at_least, public_data, seconds
from composcope.training.graphs.datasets import movielens
from composcope.training.graphs.loop import Trainer
from composcope.training.graphs.settings import split, suited_to

EPOCHS = 5
PYKEEN_MODELS = {
    "distmult": (models.DistMult, {"regularizer": None}),
    "transe": (models.TransE, {"scoring_fct_norm": 2}),
}


def pykeen_trainer(graph, settings, parts):
    """Return a function that trains PyKEEN's model up to the given epoch."""
    factory = triples.CoreTriplesFactory.create(
        torch.from_numpy(parts.train), len(graph.entities), len(graph.relations)
    )
    model_class, options = PYKEEN_MODELS[settings.model]
    model = model_class(
        triples_factory=factory, embedding_dim=settings.dimensions, random_seed=0, entity_constrainer=None, **options
    )
    negatives = {"num_negs_per_pos": settings.corrupt_entities + settings.corrupt_relations}
    loop = training.SLCWATrainingLoop(
        model=model, triples_factory=factory, negative_sampler_kwargs=negatives, automatic_memory_optimization=False
    )

    def train(epoch):
        losses = loop.train(
            factory, epoch, batch_size=settings.batch, continue_training=epoch > 1, use_tqdm=False, pin_memory=False
        )
        assert len(losses) == epoch

    return train


def main() -> bool:
    os.environ["COMPOSCOPE_DATA"] = str(public_data("ml-1m.zip").parent)
    graph, _ = movielens("ml-1m", download=False)
    results = []
    for name in PYKEEN_MODELS:
        settings = suited_to(graph, name)
        parts = split(graph, settings)
        trainers = Trainer(graph, settings, parts).train_epoch, pykeen_trainer(graph, settings, parts)
        times = [[seconds(partial(train, epoch)) for train in trainers] for epoch in range(1, EPOCHS + 2)]
        ours, theirs = np.median(times[1:], axis=0)
        results.append(at_least(f"{name}: {ours:.2f} s against PyKEEN's {theirs:.1f} s", theirs / ours, 10))
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
