"""Graph embeddings: scores, metrics, training, resuming, and reading triples."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from composcope import InputError, analyze, read_study
from composcope.progress import Cancelled
from composcope.training.graphs import summary
from composcope.training.graphs.datasets import movielens, simulated_ratings, with_word_vectors, wn18rr
from composcope.training.graphs.graph import Graph
from composcope.training.graphs.loop import evaluate
from composcope.training.graphs.model import GraphModel
from composcope.training.graphs.run import GraphTraining, built_in_training, simulated_settings
from composcope.training.graphs.settings import GraphSettings, split, suited_to

MODELS = ("transe", "distmult")


def random_graph(is_ratings):
    heads, relations, tails = np.random.default_rng(0).integers([12, 4, 15], size=(150, 3)).T
    return Graph.of(
        "random",
        heads.astype(str),
        relations + 1 if is_ratings else relations.astype(str),
        tails.astype(str),
        is_ratings=is_ratings,
    )


def direct_score(model, head, relation, tail):
    entities, relations = model.entities.numpy(), model.relations.numpy()
    h, r, t = entities[head], relations[relation], entities[tail]
    return -np.linalg.norm(h + r - t) if model.settings.model == "transe" else (h * r * t).sum()


@pytest.mark.parametrize("kind", MODELS)
def test_rating_metrics_equal_direct_formulas(kind):
    graph = random_graph(True)
    model = GraphModel(graph, GraphSettings(model=kind, dimensions=6))
    scores = np.array([[direct_score(model, h, r, t) for r in range(4)] for h, _, t in graph.triples])
    expected = np.exp(scores) @ [1, 2, 3, 4] / np.exp(scores).sum(1)
    ranks = np.array(
        [list(np.argsort(-row)).index(true) + 1 for row, true in zip(scores, graph.triples[:, 1], strict=True)]
    )
    direct = {
        "hits1": np.mean(ranks == 1),
        "hits3": np.mean(ranks <= 3),
        "mean_rank": ranks.mean(),
        "mrr": np.mean(1 / ranks),
    }
    direct["rmse"] = np.sqrt(np.mean((expected - graph.triples[:, 1] - 1) ** 2))
    assert evaluate(model, graph, graph.triples) == pytest.approx(direct, rel=1e-5)


@pytest.mark.parametrize("kind", MODELS)
def test_filtered_ranks_equal_direct_formulas(kind):
    graph = random_graph(False)
    model, known = GraphModel(graph, GraphSettings(model=kind, dimensions=6)), set(map(tuple, graph.triples))
    ranks = np.array(
        [
            1
            + sum(
                direct_score(model, h, r, e) > direct_score(model, h, r, t) for e in range(15) if (h, r, e) not in known
            )
            for h, r, t in graph.triples
        ]
    )
    found = evaluate(model, graph, graph.triples)
    assert [found["hits3"], found["mean_rank"], found["mrr"]] == pytest.approx(
        [np.mean(ranks <= 3), ranks.mean(), np.mean(1 / ranks)]
    )


@pytest.mark.parametrize("corrupt_heads", [False, True])
@pytest.mark.parametrize("loss", ["softmax", "margin"])
@pytest.mark.parametrize("kind", MODELS)
def test_losses_equal_direct_formulas(kind, loss, corrupt_heads):
    graph = random_graph(True)
    model, batch = GraphModel(graph, GraphSettings(model=kind, loss=loss, dimensions=6)), graph.triples[:20]
    pool = model.head_range if corrupt_heads else model.tail_range
    others = torch.randint(*pool, (1, 10), generator=torch.Generator().manual_seed(1))[0].tolist()
    losses = []
    for h, r, t in batch:
        corrupted = [(e, r, t) if corrupt_heads else (h, r, e) for e in others] + [(h, other, t) for other in range(4)]
        gaps = np.array(
            [direct_score(model, *each) - direct_score(model, h, r, t) for each in corrupted if each != (h, r, t)]
        )
        losses.append(np.log1p(np.exp(gaps).sum()) if loss == "softmax" else np.maximum(gaps + 1, 0).sum() / 14)
    found = model.loss(torch.from_numpy(batch), torch.Generator().manual_seed(1), corrupt_heads=corrupt_heads)
    assert found.item() == pytest.approx(np.mean(losses), rel=1e-4)


@pytest.mark.parametrize("corrupt_heads", [False, True])
@pytest.mark.parametrize(
    "changes", [{}, {"loss": "margin"}, {"corrupt_relations": 0, "sharpness": 3}, {"corrupt_entities": 0}]
)
@pytest.mark.parametrize("kind", MODELS)
def test_gradients_equal_finite_differences(kind, changes, corrupt_heads):
    graph = random_graph(True)
    model = GraphModel(graph, GraphSettings(model=kind, dimensions=3, **changes))
    model.entities, model.relations = model.entities.double() * 8, model.relations.double() * 8

    def loss():
        return model.loss(
            torch.from_numpy(graph.triples), torch.Generator().manual_seed(1), corrupt_heads=corrupt_heads
        )

    start = loss()
    for parameter, gradient in [(each, each.grad.flatten()) for each in (model.entities, model.relations)]:
        for place in range(0, parameter.numel(), 2):
            parameter.view(-1)[place] += 1e-7
            assert float(loss() - start) / 1e-7 == pytest.approx(float(gradient[place]), abs=1e-5)
            parameter.view(-1)[place] -= 1e-7


@pytest.mark.parametrize("kind", MODELS)
def test_planted_tastes_emerge(kind):
    training = GraphTraining(*simulated_ratings(), simulated_settings(kind)).run()
    assert training.linearity(0).significant == 0
    assert training.linearity(20).significant >= 2
    assert training.history[-1]["rmse"] < 0.9 * training.history[0]["rmse"]
    assert analyze(training.study(20, additive=True), permutations=99).verdict[2].answer == "yes"
    if kind == "distmult":
        stored = built_in_training()
        stored.load()
        assert stored.history[-1] == pytest.approx(training.history[-1], rel=0.02)


def test_a_run_that_learns_nothing_says_so():
    idle = GraphTraining(*simulated_ratings(), simulated_settings(epochs=1, learning_rate=1e-6)).run()
    assert "did not improve" in summary.answer(idle)
    assert "did not improve" in summary.as_dict(idle)["warnings"][0]
    assert "did not improve" not in summary.answer(built_in_training().run())


def test_with_attributes_unrelated_to_the_graph_nothing_is_significant():
    runs = [
        GraphTraining(*simulated_ratings(taste=0, seed=seed), simulated_settings(epochs=4)).run() for seed in range(4)
    ]
    assert [run.linearity(4).significant for run in runs] == [0] * 4
    assert {analyze(run.study(4), permutations=99).verdict[2].answer for run in runs} <= {"no", "unclear"}


def test_a_cancelled_run_with_a_damaged_snapshot_resumes_to_the_same_vectors():
    settings = simulated_settings(epochs=5, seed=7)

    def cancel(task, done, total):
        if done == 4:
            raise Cancelled

    broken = GraphTraining(*simulated_ratings(), settings)
    with pytest.raises(Cancelled):
        broken.run(cancel)
    (broken.checkpoints.folder / "epoch-3.npz").write_bytes(b"PK")
    resumed = GraphTraining(*simulated_ratings(), settings).run()
    unbroken = GraphTraining(*simulated_ratings(), settings).run(resume=False)
    assert resumed.resumed_from == 2
    assert resumed.history == unbroken.history
    np.testing.assert_array_equal(resumed.snapshots[5], unbroken.snapshots[5])


def test_a_cancelled_run_goes_on_from_its_last_epoch_between_snapshots():
    settings, seen = simulated_settings(epochs=6, snapshots=(1,)), []

    def cancel(task, done, total):
        if done == 4:
            raise Cancelled

    training = GraphTraining(*simulated_ratings(), settings)
    with pytest.raises(Cancelled):
        training.run(cancel)
    training.run(lambda task, done, total: task == "Epochs" and seen.append(done))
    unbroken = GraphTraining(*simulated_ratings(), settings).run(resume=False)
    assert min(seen) == 4
    assert training.history == unbroken.history
    np.testing.assert_array_equal(training.snapshots[6], unbroken.snapshots[6])


def test_the_sums_for_cuda_train_alike_and_do_without_index_add(monkeypatch):
    """Run on the processor. On CUDA, index_add_ adds in any order, so a resumed run would differ."""
    settings = simulated_settings(epochs=1)
    usual = GraphTraining(*simulated_ratings(), settings).run(resume=False).snapshots[1]
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch.Tensor, "index_add_", None)
    monkeypatch.setattr("composcope.training.graphs.model.sparse", None)
    found = GraphTraining(*simulated_ratings(), settings).run(resume=False).snapshots[1]
    np.testing.assert_allclose(found, usual, atol=1e-4)


def test_a_diverging_loss_is_explained():
    with pytest.raises(InputError, match=r"diverged in epoch 1.*Lower the learning rate"):
        GraphTraining(*simulated_ratings(), simulated_settings("distmult", learning_rate=1e4)).run()


def test_the_split_is_disjoint_and_leaves_out_entities_seen_only_in_the_test_part():
    heads = [str(i % 10) for i in range(100)] + [f"lone {i}" for i in range(100)]
    graph = Graph.of("g", heads, np.array(["r"] * 200), [str(i // 10 % 10) for i in range(200)], is_ratings=False)
    test, tuning = split(graph, GraphSettings()), split(graph, GraphSettings(validate=True))
    assert len(test.train) == 180
    assert set(test.held_out[:, 0]) <= set(test.train[:, ::2].ravel())
    assert "cannot be scored" in test.notes[0]
    assert not set(map(tuple, test.held_out)) & set(map(tuple, [*test.train, *tuning.held_out]))


@pytest.mark.slow
def test_the_command_trains_on_files_and_writes_snapshots_that_open(tmp_path):
    graph, users = simulated_ratings()
    heads, ratings, tails = graph.triples.T
    pd.DataFrame({"user": graph.entities[heads], "item": tails, "rating": ratings + 1}).to_csv(
        tmp_path / "r.csv", index=False
    )
    pd.DataFrame({"id": users.entities.ids, **users.entities.columns}).to_csv(tmp_path / "u.csv", index=False)
    arguments = ["train-graph", "r.csv", "u.csv", "--epochs", "4", "--snapshots", "2", "--out", "s.npz", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "composcope", *arguments], cwd=tmp_path, capture_output=True, check=True
    )
    snapshots = json.loads(done.stdout)["snapshots"]
    assert [each["epoch"] for each in snapshots] == [0, 2, 4]
    opened = analyze(read_study(tmp_path / "s.npz", tmp_path / "u.csv", layer="epoch2"), permutations=0)
    assert opened.linearity.correlations[0] == pytest.approx(snapshots[1]["linearity"]["correlations"][0])


def test_the_public_graphs_open(shared, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    for key, users, ratings in (("ml-1m", 6040, 1_000_209), ("ml-100k", 943, 100_000)):
        graph, described = movielens(key, download=False)
        assert (graph.users, len(graph.triples)) == (users, ratings)
        assert (len(described.entities.attribute_names), len(described.additive)) == (30, 9)
    training = GraphTraining(graph, described, suited_to(graph, "transe", epochs=3)).run()
    assert training.linearity(3).significant
    wordnet = wn18rr(download=False)
    words = with_word_vectors(wordnet, str(shared / "data" / "word2vec-subset.bin.gz"))
    reform = wordnet.entities[words.row_of == list(words.entities.ids).index("reform")]
    assert {name.split(".")[0] for name in reform} == {"reform"}
    assert len(wordnet.relations) == 11
