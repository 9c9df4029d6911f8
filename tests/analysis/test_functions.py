"""The functions of the parts' own vectors, against slow direct versions and in worlds made by their own rules."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from composcope import InputError, Study, analyze
from composcope.analysis.models import matrices
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.models.ridge import PENALTIES
from composcope.analysis.parts import Parts


def world(rule, seed=0, *, firsts=7, seconds=14, dimensions=5, noise=0.05):
    rng = np.random.default_rng(seed)
    words = [f"a{i}" for i in range(firsts)], [f"n{i}" for i in range(seconds)]
    vectors = {word: rng.normal(0.3, 1, dimensions) for word in (*words[0], *words[1])}
    pairs = list(product(*words))
    p, q = (np.array([vectors[pair[slot]] for pair in pairs]) for slot in (0, 1))
    left, right, *own = rng.normal(size=(2 + firsts, dimensions, dimensions))
    wholes = {
        "sum": p + q,
        "product": p * q,
        "weighted": 0.2 * p + 0.9 * q + 1,
        "dilation": (p * p).sum(1)[:, None] * q + 2 * (p * q).sum(1)[:, None] * p,
        "matrices": p @ left + q @ right,
        "lexical": np.array([own[i // seconds] @ each for i, each in enumerate(q)]),
        "noise": rng.normal(size=p.shape),
    }[rule]
    labels = [[word in pair for word in vectors] for pair in pairs]
    parts = Parts.of({name: [[pair[slot]] for pair in pairs] for slot, name in enumerate(("adj", "noun"))}, vectors)
    wholes = wholes + rng.normal(0, noise * wholes.std(), wholes.shape)
    return Study(wholes, labels, ids=map(" ".join, pairs), attribute_names=vectors, parts=parts)


def texts(seed=0, count=150, dimensions=6):
    """Rare words count for more than common ones."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 61)
    vectors = {f"w{i}": rng.normal(size=dimensions) for i in range(60)}
    rows = [[f"w{i}" for i in rng.choice(60, rng.integers(3, 9), p=chances / chances.sum())] for _ in range(count)]
    wholes = [np.mean([vectors[word] * (0.1 if int(word[1:]) < 3 else 1) for word in row], axis=0) for row in rows]
    labels = [[f"w{i}" in row for i in range(5)] for row in rows]
    parts = Parts.of({"words": rows}, vectors, is_words=True)
    return Study(rng.normal(wholes, 0.02), labels, texts=map(" ".join, rows), parts=parts)


def direct(name, slots, firsts, u, train, test, penalty, length):
    """One function, fitted on `train` by the plainest means."""
    p, q = slots[0], slots[-1]
    terms = {
        "sum": [sum(slots)],
        "product": [p * q],
        "dilation": [(p * p).sum(1)[:, None] * q, (p * q).sum(1)[:, None] * p],
    }.get(name, slots)
    centred = np.stack([term - term[train].mean(0) for term in terms], axis=-1)
    weights = np.linalg.lstsq(centred[train].reshape(-1, len(terms)), (u[train] - u[train].mean(0)).ravel())[0]
    predicted = centred @ weights + u[train].mean(0)
    remainder = (u - predicted)[train]
    if name == "matrices":
        x = np.hstack(slots) / length
        x = x - x[train].mean(0)
    elif name == "lexical":
        x = np.hstack([q * (firsts == first)[:, None] for first in np.unique(firsts)]) / length
    else:
        return predicted[test]
    matrix = np.linalg.solve(x[train].T @ x[train] + penalty * np.eye(x.shape[1]), x[train].T @ remainder)
    return predicted[test] + x[test] @ matrix


@pytest.mark.parametrize("rule", ["lexical", "noise"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_equals_a_direct_version(name, rule, monkeypatch):
    monkeypatch.setattr(matrices, "PENALTIES", PENALTIES[5:6])
    monkeypatch.setattr(matrices, "best_step", lambda *_: 5)
    study = world(rule, firsts=4, seconds=6)
    parts, u, rows = study.parts, study.embeddings, np.arange(24)
    slots = [np.array([parts.vectors[parts.vocabulary.index(i.split()[s])] for i in study.ids]) for s in (0, 1)]
    given = slots, rows // 6, u
    further = PENALTIES[5], np.sqrt(np.square(parts.vectors).sum(1).mean())
    expected = [direct(name, *given, rows != i, i, *further) for i in rows]
    assert_allclose(FUNCTIONS[name].held_out(parts, u).predict(rows), expected, atol=1e-8)
    train = rows % 5 > 0
    predicted = FUNCTIONS[name].fit(parts.take(rows[train]), u[train])(parts.take(rows[~train]))
    assert_allclose(predicted, direct(name, *given, train, ~train, *further), atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", FUNCTIONS)
def test_each_function_wins_in_its_own_world(rule, seed):
    result = analyze(world(rule, seed), permutations=0)
    assert result.composition.loc[rule, "r2"] > 0.95
    assert result.composition.loc[rule, "r2"] > result.composition["r2"].max() - 1e-3
    assert result.functions.simplest_of_the_best == rule


def test_no_function_explains_noise():
    for seed in range(5):
        assert analyze(world("noise", seed), permutations=0).composition["r2_low"].max() < 0.01


def test_the_cosine_of_a_sum_is_of_the_sum_itself():
    study = world("weighted")
    total = sum(study.parts.slot_vectors())
    cosines = (
        (total * study.embeddings).sum(1) / np.linalg.norm(total, axis=1) / np.linalg.norm(study.embeddings, axis=1)
    )
    result = analyze(study, permutations=0)
    assert result.to_dict()["composition"]["sum"]["cosine"] == pytest.approx(cosines.mean())
    assert result.functions.weights.to_dict() == pytest.approx({"adj": 0.2, "noun": 0.9}, abs=0.02)


def test_words_are_weighted_by_their_frequency_and_explain_what_labels_do_not():
    result = analyze(texts(), permutations=0)
    assert list(result.composition.index) == ["sum", "weighted", "matrices", "labels"]
    assert result.composition.loc["weighted", "r2"] > result.composition.loc["sum", "r2"] + 0.2
    weights, explained = result.functions.weights, result.functions.explained
    assert weights.iloc[-1] < 0.4 < 0.9 < weights.iloc[0]
    assert sum(explained.values()) == pytest.approx(1)
    assert explained["parts"] > 0.6 > 0.3 > explained["labels"]
    assert np.median([result.functions.unnamed_share(entity) for entity in range(20)]) > 0.8


def test_residuals_are_of_the_weighted_sum_unless_another_model_is_named():
    study = world("weighted", dimensions=30)
    vectors = study.embeddings.copy()
    vectors[17] += 1
    study = study.replace(embeddings=vectors, parts=study.parts)
    for name in (None, "sum", "lexical", "tuned", "additive", "nearest"):
        result = analyze(study, permutations=0, residuals_of=name)
        table = result.baselines if name in ("tuned", "additive", "nearest") else result.composition
        assert result.residuals["l2"].mean() == pytest.approx(table.loc[name or "weighted", "l2"])
    assert analyze(study, permutations=0).residuals.index[0] == 17
    assert analyze(study, permutations=0).residuals["surprise"].median() == pytest.approx(1)
    with pytest.raises(InputError, match="'weighted' cannot predict"):
        _ = analyze(study.replace(parts=None), permutations=0, residuals_of="weighted").residuals


def test_parts_follow_their_rows_and_leave_with_their_embeddings():
    study = world("sum")
    assert study.select(rows=[20, 3]).parts.of_whole(0) == study.parts.of_whole(20)
    assert study.replace(embeddings=study.embeddings[:, :2]).parts is None
    assert study.replace(parts=None).digest != study.digest == study.replace().digest
