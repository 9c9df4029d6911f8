"""The CCA, its stepwise test and its held-out values, against literal versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from composcope import analyze
from composcope.analysis.linearity.cca import assign_folds
from composcope.analysis.shuffles import Shuffler, Stream
from composcope.sections.linearity import about_reduction
from tests import reference
from tests.reference import planted, unrelated


def categories(rng, rows, *counts):
    return np.hstack([np.eye(n)[rng.integers(n, size=rows)] for n in counts])


# Attributes, and the width of the embeddings.
DESIGNS = {
    "few combinations": lambda rng: (categories(rng, 160, 3, 4), 9),
    "many combinations": lambda rng: ((rng.random((60, 7)) < 0.4).astype(float), 10),
    "more attributes than dimensions": lambda rng: (categories(rng, 90, 5, 6), 4),
    "continuous": lambda rng: (rng.normal(5, [1, 100, 0.01, 1], size=(70, 4)), 6),
    "one measurement with ties": lambda rng: (rng.integers(2, 7, size=(50, 1)).astype(float), 5),
}


def example(design, seed):
    """The embeddings repeat a dimension, so that they are rank-deficient."""
    rng = np.random.default_rng(seed)
    a, width = DESIGNS[design](rng)
    u = 0.2 * reference.standardised(a) @ rng.normal(size=(a.shape[1], width)) + rng.normal(2, 1, (len(a), width))
    return np.column_stack([u, u[:, 0] - u[:, 1]]), a


def entity_orders(rows, seed, count):
    return Shuffler(np.zeros(rows, dtype=int), seed, Stream.ENTITIES).draw(0, count)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design", DESIGNS)
def test_real_and_shuffled_correlations_match_a_literal_cca(design, seed):
    u, a = example(design, seed)
    linearity = analyze(u, a, permutations=5, seed=seed).linearity
    a = reference.standardised(a)
    assert_allclose(linearity.correlations, reference.correlations(a, u), atol=1e-8)
    literal = [reference.correlations(a[order], u) for order in entity_orders(len(a), seed, 5)]
    assert_allclose(linearity.null, literal, atol=1e-5)


@pytest.mark.parametrize("components", [2, 15])
@pytest.mark.parametrize("design", DESIGNS)
def test_p_values_match_a_literal_stepwise_test(design, components):
    u, a = example(design, 0)
    result = analyze(u, a, permutations=39, components=components)
    a, tested = reference.standardised(a), len(result.linearity.p_values)
    real = reference.stepwise_statistics(a, u, np.arange(len(a)), tested)
    null = np.array([reference.stepwise_statistics(a, u, order, tested) for order in entity_orders(len(a), 0, 39)])

    assert tested == min(components, len(reference.correlations(a, u)))
    assert_allclose(result.run.nulls["stepwise"], null, atol=1e-5)
    each = [reference.p_value(real[k], null[:, k]) for k in range(tested)]
    assert_allclose(result.linearity.p_values, np.maximum.accumulate(each))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("width", "reduction"), [(6, "pca"), (30, "pca"), (200, "pca"), (30, "none"), (200, "none")])
def test_held_out_correlations_match_literal_folds(width, reduction, seed):
    u, a = planted(seed, rows=60, dimensions=width, noise=2)
    u[-5:] = u[:5]
    result = analyze(u, a, permutations=0, seed=seed, reduction=reduction, components=3)
    folds = assign_folds(np.arange(60) % 55)
    assert (folds[-5:] == folds[:5]).all()
    if (width, reduction) == (200, "none"):  # every training correlation is 1, so no basis is the right one
        assert (np.abs(result.linearity.held_out) < 0.999).all()
    else:
        literal = reference.held_out_correlations(a, u, folds, 3, reduce=reduction == "pca")
        assert_allclose(result.linearity.held_out, literal, atol=1e-6)


def test_duplicates_do_not_leak_into_held_out_values():
    u, a = unrelated(rows=60, dimensions=50)
    linearity = analyze(np.repeat(u, 6, axis=0), np.repeat(a, 6, axis=0), permutations=0).linearity
    assert linearity.correlations[0] > 0.95
    assert np.abs(linearity.held_out).max() < 0.5


@pytest.mark.parametrize("width", [8, 300])
def test_weights_loadings_and_scores_agree(width):
    u, a = planted(dimensions=width, noise=2)
    result = analyze(u, a, permutations=0)
    for number in (1, 3):
        component = result.component(number)
        x, y = component.scores["attribute_score"], component.scores["embedding_score"]
        assert np.corrcoef(x, y)[0, 1] == pytest.approx(result.linearity.correlations[number - 1])
        for data, table, scores in ((a, component.attributes, x), (u, component.dimensions, y)):
            assert scores.std() == pytest.approx(1)
            assert_allclose((data - data.mean(axis=0)) @ table["weight"].to_numpy(), scores, atol=1e-8)
            assert_allclose(table["loading"], [np.corrcoef(column, scores)[0, 1] for column in data.T], atol=1e-8)


def test_float32_rounding_is_not_a_dimension():
    u, a = planted(dimensions=6)
    spread = (u @ np.random.default_rng(0).normal(size=(6, 20)) + 3).astype(np.float32)
    result = analyze(spread, a, permutations=0)
    assert result.to_dict()["data"]["embedding_rank"] == 6
    assert_allclose(result.linearity.correlations, reference.correlations(a, u), atol=1e-5)


def test_a_perfect_signal_still_gets_its_p():
    linearity = analyze(*planted(noise=0), permutations=99).linearity
    assert_allclose([linearity.correlations, linearity.held_out], 1)
    assert linearity.p_values.tolist() == [0.01] * 5


def test_only_the_planted_components_are_found():
    u, a = unrelated(rows=300)
    u[:, :2] += 3 * a[:, :2]
    linearity = analyze(u, a, permutations=99).linearity
    assert linearity.significant == 2
    assert linearity.held_out[:2].min() > 0.7
    assert np.abs(linearity.held_out[2:]).max() < 0.2


@pytest.mark.parametrize("width", [40, 400])
def test_pca_keeps_a_quarter_of_the_rows_and_says_so(width):
    u, a = planted(rows=61, dimensions=width, noise=3)
    result = analyze(u, a, permutations=0)
    assert_allclose(result.linearity.correlations, reference.correlations(a, u, most=15), atol=1e-8)
    assert f"embeddings were reduced from rank {min(width, 60)} to 15 by PCA" in about_reduction(result)
    assert not any("reduced" in warning for warning in result.warnings)


def test_the_attributes_have_a_cap_too():
    rng = np.random.default_rng(0)
    u, a = rng.normal(size=(21, 3)), rng.normal(size=(21, 50))
    result = analyze(u, a, permutations=0)
    assert_allclose(result.linearity.correlations, reference.correlations(reference.standardised(a), u, most=10))
    assert "attributes were reduced from rank 20 to 10" in about_reduction(result)


@pytest.mark.parametrize("width", [40, 400])
def test_random_projection_is_seeded_and_keeps_the_signal(width):
    u, a = planted(rows=61, dimensions=width)
    first, again, other = (analyze(u, a, permutations=19, reduction="random", seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert not np.allclose(first.linearity.correlations, other.linearity.correlations)
    assert first.linearity.significant == 5
    assert "to 15 by random projection" in about_reduction(first)
    component = first.component(1)
    weights = component.dimensions["weight"].to_numpy()
    assert_allclose((u - u.mean(axis=0)) @ weights, component.scores["embedding_score"], atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_without_reduction_wide_noise_correlates_perfectly_and_is_not_significant(seed):
    result = analyze(*unrelated(seed, rows=40, dimensions=100), permutations=99, reduction="none")
    assert_allclose(result.linearity.correlations, 1)
    assert result.linearity.p_values.tolist() == [1] * 5
    assert any("1 whatever the data" in warning for warning in result.warnings)


def test_narrow_embeddings_are_never_reduced():
    results = [analyze(*planted(), permutations=0, reduction=how) for how in ("pca", "random", "none")]
    for result in results:
        assert_allclose(result.linearity.correlations, results[0].linearity.correlations)
        assert not any("reduced" in warning for warning in result.warnings)
