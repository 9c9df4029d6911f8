"""The test of interactions, near-copies and dominant dimensions."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from composcope import Study, analyze
from composcope.analysis import interaction_test
from composcope.analysis.copies import copy_sets
from composcope.evaluation.warnings import DominantDimensions


def grid(seed, levels, *, members=1, noise=0.7, pairs=0.0, kept=1.0, uneven=False, dimensions=24):
    """Returns the study, and the share of the variance between combinations that no sum can explain."""
    rng = np.random.default_rng(seed)
    cells = np.array(list(product(*map(range, levels))))
    cells = cells[rng.random(len(cells)) < kept]
    labels = pd.get_dummies(pd.DataFrame(cells).astype(str), prefix_sep="=", dtype=float)
    a = labels.to_numpy()
    effects = sum(
        pairs * rng.normal(size=(levels[i], levels[j], dimensions))[cells[:, i], cells[:, j]]
        for i, j in combinations(range(len(levels)), 2)
    )
    sizes = rng.choice([1, 1, 2, 9], len(a)) if uneven else np.full(len(a), members)
    vectors = np.repeat(a @ rng.normal(size=(a.shape[1], dimensions)) + effects, sizes, axis=0)
    vectors += rng.normal(0, noise, vectors.shape)
    means = pd.DataFrame(vectors).groupby(np.repeat(np.arange(len(a)), sizes)).mean().to_numpy()
    share = np.square(effects - a @ np.linalg.pinv(a) @ effects).sum() / np.square(means - means.mean(0)).sum()
    return Study(vectors, np.repeat(a, sizes, axis=0), attribute_names=labels.columns), share


def measured(study, **options):
    return analyze(study, permutations=0, **options).interactions


@pytest.fixture(params=["matrices", "sums"])
def path(request, monkeypatch):
    if request.param == "sums":
        monkeypatch.setattr(interaction_test, "MATRIX_ROWS", 0)
    return request.param


def literal_share(a, u):
    products = np.column_stack([a[:, i] * a[:, j] for i, j in combinations(range(a.shape[1]), 2)])
    x, shared = np.column_stack([np.ones(len(a)), a]), products @ products.T
    r = np.eye(len(a)) - x @ np.linalg.pinv(x)
    v = np.linalg.lstsq(r**2, np.diag(r @ shared @ r), rcond=1e-10)[0]
    m, e = r @ (shared - np.diag(v)) @ r, r @ u
    assert np.abs(np.diag(m)).max() < 1e-8
    statistic = sum(m[i, j] * e[i] @ e[j] for i in range(len(a)) for j in range(len(a)))
    return statistic / np.trace(m @ shared) * np.trace(r @ shared) / np.square(u - u.mean(0)).sum()


@pytest.mark.parametrize("shape", [{"levels": (4, 5, 6)}, {"levels": (7, 7, 7), "kept": 0.3}])
def test_the_share_equals_its_definition_and_finds_the_planted_one(shape, path):
    study, planted = grid(0, pairs=0.5, **shape)
    found = measured(study)
    assert (found.method, found.p_value) == ("pairs", 0.001)
    tolerance = 1e-6 if path == "matrices" else 0.1  # the scale comes from random probes there
    assert found.share == pytest.approx(literal_share(study.attributes.astype(float), study.embeddings), rel=tolerance)
    assert found.share == pytest.approx(planted, rel=0.2)
    assert found.share < found.share_high


@pytest.mark.parametrize("group", [True, False])
def test_members_show_an_interaction_of_two_columns(group, path):
    study, planted = grid(0, (6, 8), members=6, pairs=0.4)
    found = measured(study, group=group)
    assert (found.method, found.p_value) == ("members", 0.001)
    assert found.share == pytest.approx(planted, rel=0.2)


NULLS = [
    {"levels": (5, 5, 5)},
    {"levels": (8, 8, 8), "kept": 0.2, "uneven": True, "noise": 2},
    {"levels": (6, 8), "uneven": True, "noise": 2},
    {"levels": (2, 3), "members": 20, "dimensions": 2},
]


@pytest.mark.parametrize("shape", NULLS)
def test_it_fires_at_its_level_when_nothing_interacts(shape, path):
    p_values = np.array([measured(grid(seed, **shape)[0], seed=seed).p_value for seed in range(60)])
    assert np.mean(p_values <= 0.05) <= 0.12
    assert 0.3 < np.nanmean(p_values) < 0.7


def test_a_design_that_cannot_answer_says_what_to_add():
    single = analyze(grid(0, (6, 8), noise=1.5)[0], permutations=0)
    assert single.to_dict()["interactions"] == {"p_value": None, "share": None, "share_high": None}
    assert single.verdict[4].answer == "unclear"
    assert "third column" in single.verdict[4].evidence
    assert single.verdict[4].evidence in single.warnings

    study = grid(0, (6, 8), members=4, noise=0.1, pairs=0.2)[0]
    templates = np.random.default_rng(0).normal(size=(4, 24))[np.arange(len(study)) % 4]
    finding = analyze(study.replace(embeddings=study.embeddings + templates), permutations=0).verdict[4]
    assert (finding.answer, "templates" in finding.evidence) == ("unclear", True)


@pytest.mark.parametrize("dimensions", [2, 8, 300])
def test_near_copies_are_found_and_nothing_else_is(dimensions):
    rng = np.random.default_rng(0)
    items = rng.normal(5, 1, (300, dimensions))
    assert copy_sets(items, None).max() + 1 == len(items)
    found = copy_sets(np.repeat(items, 4, axis=0) + rng.normal(0, 1e-5, (1200, dimensions)), None)
    assert (found.reshape(-1, 4) == np.arange(300)[:, None]).all()


def test_near_copies_of_unrelated_vectors_are_not_called_related():
    study, rng = grid(0, (6, 8), members=4)[0], np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(48, 32)), 4, axis=0) + rng.normal(0, 1e-4, (192, 32))
    result = analyze(study.replace(embeddings=vectors), permutations=99)
    assert result.linearity.p_values[0] == 0.01
    assert abs(result.linearity.held_out[0]) < 0.3
    assert "yes" not in [finding.answer for finding in result.verdict]
    assert any("144 of 192 entities repeat" in warning for warning in result.warnings)


def test_dominant_dimensions_are_named_and_standardising_mends_them():
    study = grid(0, (6, 8), dimensions=64)[0]
    vectors = study.embeddings.copy()
    vectors[:, [5, 40]] += np.random.default_rng(0).normal(0, 100, (48, 2))
    drowned, mended = (analyze(study.replace(embeddings=vectors), permutations=99, standardise=on) for on in (0, 1))
    (warning,) = (each for each in drowned.warnings if isinstance(each, DominantDimensions))
    assert all(
        word in warning for word in ("2 dimensions of 64", "5, 40" if "(5" in warning else "40, 5", "Standardise")
    )
    assert not any(isinstance(each, DominantDimensions) for each in mended.warnings)
    assert drowned.verdict[2].answer != "yes" == mended.verdict[2].answer
    by_hand = analyze(study.replace(embeddings=(vectors - vectors.mean(0)) / vectors.std(0)), permutations=0)
    assert mended.additivity["r2"].value == pytest.approx(by_hand.additivity["r2"].value)


def test_rows_that_cannot_be_composed_are_scored_apart():
    study, rng = grid(0, (6, 8), noise=0.3)[0], np.random.default_rng(0)
    rare = np.hstack([np.zeros((30, 6)), np.eye(8)[np.arange(30) % 8], np.eye(30)])
    labels = np.vstack([np.pad(study.attributes, ((0, 0), (0, 30))), rare])
    vectors = labels @ rng.normal(size=(44, 24)) + rng.normal(0, 0.3, (78, 24))
    result = analyze(vectors, labels, permutations=0)
    errors, is_whole = result.residuals.sort_index()["l2"], np.arange(78) < 48
    assert result.composable.loc["additive", "l2"] == pytest.approx(errors[is_whole].mean())
    assert result.to_dict()["composable"]["rows"] == 48
    assert result.composable.loc["tuned", "r2"] > result.baselines.loc["tuned", "r2"] + 0.1
    assert "48 rows that can be composed" in result.verdict[2].evidence
    assert analyze(study, permutations=0).composable is None

    none_whole = analyze(vectors[~is_whole], labels[~is_whole, 6:], permutations=99)
    assert none_whole.baselines.loc["tuned", "r2"] > 0.1
    assert [finding.answer for finding in none_whole.verdict[1:]] == ["unclear"] * 4
