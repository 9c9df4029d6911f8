"""The leave-one-out shortcuts give what literal refitting gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from composcope import analyze
from composcope.analysis import additivity
from tests import reference
from tests.reference import SCORES, planted, unrelated


def coins(rng, rows, columns, share=0.4):
    a = (rng.random((rows, columns)) < share).astype(int)
    a[~a.any(axis=1), 0] = 1
    return a


def rank_deficient(rng):
    """Two categorical columns, a copy, and one that never occurs."""
    a = np.hstack([np.eye(n, dtype=int)[rng.integers(n, size=30)] for n in (4, 5)])
    return np.column_stack([a, a[:, 0], np.zeros(30, dtype=int)])


def rare_attributes(rng):
    """Rows of leverage 1: with an attribute of their own, without one, and sharing nothing at all."""
    a = np.hstack([coins(rng, 24, 4), np.zeros((24, 4), dtype=int)])
    a[0, 4] = a[1:4, 5] = a[2:4, 6] = 1
    a[4] = np.eye(8)[7]
    return a


DESIGNS = {
    "ordinary": lambda rng: coins(rng, 40, 5),
    "rank-deficient": rank_deficient,
    "rare attributes": rare_attributes,
    "more attributes than rows": lambda rng: coins(rng, 12, 30, 0.25),
    "sparse and square": lambda rng: coins(rng, 16, 16, 0.15),
    "continuous": lambda rng: rng.normal(3, [1, 50, 0.01], size=(20, 3)),
    "continuous and wide": lambda rng: rng.normal(size=(10, 25)),
    "continuous and collinear": lambda rng: rng.normal(size=(20, 2)) @ rng.normal(size=(2, 5)),
    "mixed": lambda rng: np.hstack([coins(rng, 20, 3), rng.normal(size=(20, 2))]),
}


@pytest.fixture(params=["gram", "streamed"])
def path(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(additivity, "GRAM_ROWS", 0)


def example(design, seed):
    rng = np.random.default_rng(seed)
    a = DESIGNS[design](rng)
    signal = reference.standardised(a) @ rng.normal(size=(a.shape[1], 7))
    return signal + rng.normal(0.5, 1, size=signal.shape), a


def additive_rows(u, a, group):
    return reference.grouped(a, u) if group and a.dtype.kind == "i" else (reference.standardised(a), u)


def assert_matches_refitting(result, a, u):
    run = result.run
    literal = reference.additive_scores(a, u, result.settings.k)
    for key in SCORES:
        assert result.additivity[key].value == pytest.approx(literal[key], rel=1e-7, abs=1e-7), key
    for shuffler, null in ((run.plain, "null"), (run.matched, "matched_null")):
        for i, places in enumerate(shuffler.draw(0, result.permutations)):
            if null == "matched_null" and len(set(run.matched.strata)) == 1:
                places = run.plain.draw(i, i + 1)[0]
            literal = reference.additive_scores(a[places], u, result.settings.k)
            for key in SCORES:
                found = getattr(result.additivity[key], null)[i]
                assert found == pytest.approx(literal[key], rel=1e-6, abs=1e-6), (key, null, i)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("group", [True, False])
@pytest.mark.parametrize("design", DESIGNS)
def test_real_and_shuffled_scores_match_refitting(design, group, seed, path):
    u, a = example(design, seed)
    result = analyze(u, a, permutations=2, seed=seed, group=group, k=3)
    assert_matches_refitting(result, *additive_rows(u, a, group))


@pytest.mark.parametrize("design", DESIGNS)
def test_each_entitys_residual_matches_refitting(design):
    u, a = example(design, 0)
    rows, vectors = additive_rows(u, a, group=True)
    row_of = [np.flatnonzero((rows == row).all(axis=1))[0] for row in reference.standardised(a)]
    predicted = reference.refitted(rows, vectors)
    ranks = np.array([rank.mean() for rank in reference.possible_ranks(predicted, vectors)])
    result = analyze(u, a, permutations=0, residuals_of="additive")
    table = result.residuals.sort_index()

    assert_allclose(table["l2"], np.square(u - predicted[row_of]).sum(axis=1), rtol=1e-7)
    assert_allclose(table["cosine"], (reference.unit(u) * reference.unit(predicted[row_of])).sum(axis=1), atol=1e-8)
    assert_allclose(table["rank"], ranks[row_of])
    assert_allclose(table["leverage"], np.diag(rows @ reference.pinv(rows))[row_of], atol=1e-8)
    assert_allclose(table["size"], np.bincount(row_of)[row_of])
    assert_allclose(result.attribute_vectors, reference.pinv(rows) @ vectors, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_ties_and_zero_vectors_get_their_expected_credit(seed, path):
    rng = np.random.default_rng(seed)
    a = reference.all_combinations(4)
    u = np.vstack([rng.normal(size=(3, 5)), np.zeros(5)])[np.arange(15) % 4] * rng.integers(1, 4, size=(15, 1))
    assert_matches_refitting(analyze(u, a, permutations=3, k=2), a, u)


def test_p_values_count_the_refitted_shuffles(path):
    u, a = unrelated(rows=15, attributes=4)
    result = analyze(u, a, permutations=39)
    a, u = reference.grouped(a, u)
    real = reference.additive_scores(a, u, 5)
    null = [reference.additive_scores(a[places], u, 5) for places in result.run.plain.draw(0, 39)]
    for key in SCORES:
        higher = key not in ("l2", "fit_residual")
        literal = reference.p_value(real[key], [each[key] for each in null], higher_is_better=higher)
        assert result.additivity[key].p_value == pytest.approx(literal), key


def test_the_curve_is_hits_at_each_k():
    u, a = planted(noise=3)
    real, null = analyze(u, a, permutations=5).hits_curve
    for k in (1, 4, 30):
        hits = analyze(u, a, permutations=5, k=k).additivity["hits"]
        assert real[k - 1] == pytest.approx(hits.value)
        assert_allclose(null[:, k - 1], hits.null)


def test_exact_sums_score_perfectly(path):
    scores = analyze(*planted(noise=0), permutations=99, k=1).additivity
    perfect = {"cosine": 1, "hits": 1, "l2": 0, "fit_residual": 0, "r2": 1, "mrr": 1}
    for key in SCORES:
        assert scores[key].value == pytest.approx(perfect[key], abs=1e-9)
        assert scores[key].normalised == pytest.approx(1)
        assert scores[key].p_value == scores[key].p_matched == 0.01


def test_noise_predicts_worse_than_the_mean():
    r2 = analyze(*unrelated(dimensions=50), permutations=99).additivity["r2"]
    assert r2.value < 0
    assert r2.p_matched > 0.05


def test_a_holistic_entity_has_the_largest_error():
    u, a = planted()
    u[17] = -3 * u[17]
    assert analyze(u, a, permutations=0).residuals["l2"].idxmax() == 17


@pytest.mark.parametrize(("centre", "unit_length"), [(True, False), (False, True), (True, True)])
def test_entities_are_centred_then_scaled_then_grouped(centre, unit_length):
    u, a = planted(noise=1)
    result = analyze(u, a, permutations=0, centre=centre, unit_length=unit_length)
    u = u - u.mean(axis=0) if centre else u
    assert_matches_refitting(result, *reference.grouped(a, reference.unit(u) if unit_length else u))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_measurement_changes_no_conclusion(scale, path):
    u, a = planted(noise=6)
    plain, scaled = (analyze(vectors, a, permutations=39).additivity for vectors in (u, u * scale))
    for key in SCORES:
        for field in ("p_value", "p_matched", "relative", "normalised"):
            assert_allclose(getattr(scaled[key], field), getattr(plain[key], field), rtol=1e-5, err_msg=key + field)


def test_many_rows_rank_one_fixed_sample_and_score_the_rest_exactly():
    rng = np.random.default_rng(0)
    a = reference.standardised(rng.normal(size=(3200, 3)))
    u = a @ rng.normal(size=(3, 6)) + 0.3 * rng.normal(size=(3200, 6))
    result = analyze(u, a, permutations=2, residuals_of="additive")
    table = result.residuals.sort_index()
    ranked = table.dropna(subset="rank")

    assert any(f"sample of {len(ranked)} of the 3,200 rows" in warning for warning in result.warnings)
    assert result.additivity["hits"].value == pytest.approx((ranked["rank"] <= 5).mean())
    assert result.additivity["l2"].value == pytest.approx(table["l2"].mean())
    for i in [*ranked.index[:5], *table.index.difference(ranked.index)[:5]]:
        predicted = a[i] @ reference.pinv(np.delete(a, i, axis=0)) @ np.delete(u, i, axis=0)
        cosines = reference.unit(u) @ reference.unit(predicted)
        rank = (cosines >= cosines[i]).sum()
        assert table["l2"][i] == pytest.approx(np.square(u[i] - predicted).sum())
        assert ranked["rank"].get(i, rank) == result.run.residuals.rank_of(i) == rank
        assert result.run.residuals.retrieved(i, 3)[0].tolist() == np.argsort(-cosines)[:3].tolist()
