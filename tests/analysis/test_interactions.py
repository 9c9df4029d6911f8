"""The test of interactions, near-copies and dominant dimensions."""

from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from composcope import Study, analyze
from composcope.analysis import variance_components
from composcope.analysis.design import copy_sets
from composcope.evaluation.warnings import DominantDimensions
from tests.worlds import EXACT, EXACT_SETS, averaged, curved, normalised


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
        monkeypatch.setattr(variance_components, "MATRIX_ROWS", 0)
    return request.param


def literal_shares(study):
    """Each pair of columns' share, from the definition with every matrix written out."""
    a, u, names = study.attributes.astype(float), study.embeddings, np.array(study.attribute_columns)
    x = np.column_stack([np.ones(len(a)), a])
    r = np.eye(len(a)) - x @ np.linalg.pinv(x)
    agree = [a[:, names == name] @ a[:, names == name].T for name in dict.fromkeys(names)]
    between = [r @ (first * second) @ r for first, second in combinations(agree, 2)]
    forms = [b - r @ np.diag(np.linalg.lstsq(r**2, np.diag(b), rcond=1e-10)[0]) @ r for b in between]
    assert np.abs(np.diagonal(forms, axis1=1, axis2=2)).max() < 1e-8
    statistics = [np.trace(m @ r @ u @ u.T @ r) for m in forms]
    variances = np.linalg.solve([[np.trace(m @ b) for b in between] for m in forms], statistics)
    return variances * np.trace(between, axis1=1, axis2=2) / np.square(u - u.mean(0)).sum()


@pytest.mark.parametrize(
    "shape", [{"levels": (4, 5, 6)}, {"levels": (7, 7, 7), "kept": 0.3}, {"levels": (40, 3, 4), "kept": 0.6}]
)
def test_the_shares_equal_their_definition_and_find_the_planted_one(shape, path):
    study, planted = grid(0, pairs=0.5, **shape)
    found = measured(study)
    assert (found.method, found.p_value) == ("pairs", 0.001)
    tolerance = 1e-6 if path == "matrices" else 1e-2  # v comes from a few steps of conjugate gradients there
    assert [each.value for each in found.pairs.values()] == pytest.approx(literal_shares(study), rel=tolerance)
    assert found.share == pytest.approx(planted, rel=0.2)
    assert found.share < found.share_high


@pytest.mark.parametrize("settings", [{}, {"centre": True}, {"standardise": True}])
@pytest.mark.parametrize("offset", [0, 3, 30])
def test_exact_sums_do_not_interact_however_they_are_scaled(offset, settings):
    rng = np.random.default_rng(0)
    scaled = normalised(rng, EXACT, offset=offset), averaged(rng, EXACT_SETS, offset=offset)
    for study in (*scaled, normalised(rng, partial(averaged, make=EXACT_SETS), offset=offset)):
        result = analyze(study, permutations=0, **settings)
        assert (result.verdict[4].answer, result.interactions.share) == ("no", pytest.approx(0, abs=1e-3))


@pytest.mark.parametrize("dimensions", [1, 2, 24])
def test_lengths_do_not_swallow_an_interaction(dimensions):
    study, planted = grid(0, (8, 8, 8), pairs=0.5, noise=0.2, dimensions=dimensions)
    assert measured(study).share == pytest.approx(planted, rel=0.1)


@pytest.mark.parametrize("pairs", [0, 0.3])
def test_a_named_template_is_no_noise_even_where_it_changes_each_word(pairs, path):
    study, planted = grid(0, (8, 8), members=4, noise=0.1, pairs=pairs)
    rng, template = np.random.default_rng(1), np.arange(len(study)) % 4
    words = np.einsum("ia,iam->im", study.attributes, rng.normal(0, 0.4, (4, 16, 24))[template])
    vectors = study.embeddings + rng.normal(size=(4, 24))[template] + words
    result = analyze(study.replace(embeddings=vectors, columns={"frame": template}), permutations=0)
    assert result.interactions.share == pytest.approx(planted, rel=0.2, abs=0.002)
    assert result.verdict[4].answer == ("yes" if pairs else "no")
    assert "'frame'" in result.verdict[4].evidence


def test_a_product_of_measurements_is_an_interaction_and_a_square_is_not():
    study = curved(rng := np.random.default_rng(0))
    product = np.outer(study.attributes.prod(axis=1), rng.normal(size=32))
    assert analyze(study, permutations=0).verdict[4].answer == "no"
    assert analyze(study.replace(embeddings=study.embeddings + product), permutations=0).verdict[4].answer == "yes"


def test_a_pair_that_cannot_be_tested_is_not_ruled_out():
    study = grid(0, (8, 8), noise=0.01, pairs=0.5)[0]
    is_odd = study.attributes[:, :8] @ np.arange(8) % 2
    labels, names = np.column_stack([study.attributes, is_odd]), [*study.attribute_names, "odd=yes"]
    found = measured(study.replace(attributes=labels, attribute_names=names))
    assert found.untested == (("0", "1"),)
    assert found.share_high > 0.05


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
@pytest.mark.slow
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
    assert result.linearity.p_values[0] > 0.05
    assert abs(result.linearity.held_out[0]) < 0.3
    assert "yes" not in [finding.answer for finding in result.verdict]
    assert any("192 entities count as 48" in warning for warning in result.warnings)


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
    result = analyze(vectors, labels, permutations=0, residuals_of="additive")
    errors, is_whole = result.residuals.sort_index()["l2"], np.arange(78) < 48
    assert result.composable.loc["additive", "l2"] == pytest.approx(errors[is_whole].mean())
    assert result.to_dict()["composable"]["rows"] == 48
    assert result.composable.loc["tuned", "r2"] > result.baselines.loc["tuned", "r2"] + 0.1
    assert "48 rows that can be composed" in result.verdict[2].evidence
    assert analyze(study, permutations=0).composable is None

    none_whole = analyze(vectors[~is_whole], labels[~is_whole, 6:], permutations=99)
    assert none_whole.baselines.loc["tuned", "r2"] > 0.1
    assert [finding.answer for finding in none_whole.verdict[1:]] == ["unclear"] * 4
