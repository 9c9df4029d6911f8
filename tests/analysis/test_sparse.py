"""The shortcuts for many attributes and many rows, against literal refitting and against the dense arithmetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from composcope import Study, analyze, read_study
from composcope.analysis import additivity, attributes, linalg, scoring
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity import bases, cca
from composcope.analysis.models import base
from composcope.analysis.models.least_squares import SparseWeights, held_out_weights
from composcope.analysis.models.ridge import PENALTIES
from composcope.analysis.retrieval import rank_predictions
from tests import reference


def lexical(seed, *, levels=(30, 25), rows=110, dimensions=9, noise=0.5, measured=False):
    """Rare attributes, so that some rows have leverage 1 and some share nothing."""
    rng = np.random.default_rng(seed)
    codes = np.unique(np.column_stack([rng.integers(count, size=rows) for count in levels]), axis=0)
    codes = rng.permutation(np.vstack([codes, np.array(levels)]))
    labels = pd.get_dummies(pd.DataFrame(codes).astype(str), prefix_sep="=", dtype=float)
    if measured:
        labels["length"] = rng.normal(size=len(labels))
    vectors = labels.to_numpy() @ rng.normal(size=(labels.shape[1], dimensions))
    return Study(vectors + rng.normal(1, noise, vectors.shape), labels.to_numpy(), attribute_names=labels.columns)


@pytest.fixture
def as_sparse(monkeypatch):
    def switch():
        monkeypatch.setattr(attributes, "SMALL", 0)
        monkeypatch.setattr(attributes, "SPARSE_BELOW", 1)

    return switch


SHAPES = [{}, {"levels": (40, 4), "noise": 3}, {"levels": (9, 8, 12), "dimensions": 140}, {"measured": True}]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(2))
def test_the_sparse_arithmetic_gives_what_the_dense_gives(seed, shape, as_sparse):
    study = lexical(seed, **shape)
    dense = analyze(study, permutations=19, reduction="none", components=3)
    expected, residuals = dense.to_dict(), dense.residuals.sort_index()
    as_sparse()
    result = analyze(study, permutations=19, reduction="none", components=3)
    assert isinstance(result.run.scorer.weights, SparseWeights)
    found = result.to_dict()
    assert found["data"] == expected["data"]
    for key, score in result.additivity.items():
        assert_allclose([score.value, *score.null], [dense.additivity[key].value, *dense.additivity[key].null], 1e-7)
    assert_allclose(result.linearity.correlations, dense.linearity.correlations, atol=1e-8)
    assert_allclose(result.linearity.null, dense.linearity.null, atol=1e-6)
    if dense.linearity.correlations[0] < 0.9999:  # tied components have no order
        assert_allclose(result.linearity.held_out, dense.linearity.held_out, atol=1e-6)
        pd.testing.assert_frame_equal(result.component(1).attributes, dense.component(1).attributes, atol=1e-6)
    for name in ("baselines", "shares", "attribute_vectors"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(dense, name), atol=1e-7)
    pd.testing.assert_frame_equal(result.residuals.sort_index(), residuals, atol=1e-6)
    for entity in (0, int(residuals["leverage"].argmax())):
        assert_allclose(result.anatomy(entity).attribute_vectors, dense.anatomy(entity).attribute_vectors, atol=1e-7)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_shuffles_of_many_rows_equal_literal_refitting(shape, is_sparse, as_sparse, monkeypatch):
    monkeypatch.setattr(additivity, "BATCHED_ROWS", 0)
    if is_sparse:
        as_sparse()
    result = analyze(lexical(3, **shape), permutations=2)
    a, u = result.run.design.attributes.dense(), result.run.design.vectors
    for shuffle, places in enumerate(result.run.plain.draw(0, 2)):
        for key, value in reference.additive_scores(a[places], u, 5).items():
            assert result.additivity[key].null[shuffle] == pytest.approx(value, abs=1e-7)


def test_an_ill_conditioned_design_keeps_the_svd(as_sparse):
    as_sparse()
    values = np.random.default_rng(0).normal(size=(60, 4)) * (np.arange(60)[:, None] % 2)
    values[:, 3] = values[:, 2] + 1e-4 * values[:, 3]
    assert isinstance(held_out_weights(AttributeRows.of(values[:, :3])), SparseWeights)
    weights = held_out_weights(AttributeRows.of(values))
    assert not isinstance(weights, SparseWeights)
    assert_allclose(weights.leverage, np.diag(values @ np.linalg.pinv(values)), atol=1e-9)


def test_kinds_of_rows_come_in_ascending_order():
    rows = (np.random.default_rng(0).random((500, 300)) < 0.005).astype(np.uint8)
    first, kinds = AttributeRows(sparse.csr_array(rows)).distinct()
    assert [tuple(row) for row in rows[first]] == sorted({tuple(row) for row in rows})
    assert (rows[first][kinds] == rows).all()


def literal_ridge_r2(a, u, penalty):
    errors = floor = 0
    for i in range(len(a)):
        x, y = np.delete(a, i, axis=0), np.delete(u, i, axis=0)
        centred = x - x.mean(0)
        weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(x.shape[1]), centred.T @ y)
        errors += np.square((a[i] - x.mean(0)) @ weights + y.mean(0) - u[i]).sum()
        floor += np.square(y.mean(0) - u[i]).sum()
    return 1 - errors / floor


@pytest.mark.parametrize(
    "shape",
    [{"levels": (6, 8), "noise": noise} for noise in (0, 1, 4, 300)] + [{"levels": (30, 25), "rows": 24}],
)
def test_tuned_ridge_and_each_columns_share_equal_literal_refitting(shape):
    result = analyze(lexical(0, **shape), permutations=0)
    a, u = result.run.design.attributes.dense(), result.run.design.vectors
    by_penalty = [literal_ridge_r2(a, u, penalty) for penalty in PENALTIES]
    tuned = result.to_dict()["baselines"]["tuned"]
    assert tuned["r2"] == pytest.approx(max(by_penalty), abs=1e-7)
    assert tuned["penalty"] == PENALTIES[np.argmax(by_penalty)]
    is_first = np.array(result.study.attribute_columns) == "0"
    alone, without = (max(literal_ridge_r2(a[:, used], u, p) for p in PENALTIES) for used in (is_first, ~is_first))
    found = result.shares.loc["0"]
    assert list(found[["alone", "without", "loss"]]) == pytest.approx([alone, without, tuned["r2"] - without], abs=1e-7)
    assert found["loss_low"] <= found["loss"] <= found["loss_high"]


def test_a_column_with_no_effect_contributes_nothing():
    study = lexical(0, levels=(8, 7, 6), rows=900, dimensions=20, noise=0)
    rng, has_effect = np.random.default_rng(1), np.array(study.attribute_columns) != "2"
    vectors = study.attributes[:, has_effect] @ rng.normal(size=(has_effect.sum(), 20))
    shares = analyze(study.replace(embeddings=rng.normal(vectors, 0.5)), permutations=0).shares
    assert shares.loc["2", "loss"] < 0.002 < 0.3 < shares.loc[["0", "1"], "loss_low"].min()
    assert shares.loc["2", "alone"] < 0.002


def test_a_large_study_is_fitted_on_every_row_and_ranked_on_one_sample(monkeypatch):
    study = lexical(0, levels=(40, 12), rows=900, dimensions=80, noise=2)
    whole = analyze(study, permutations=0).baselines
    monkeypatch.setattr(additivity, "GRAM_ROWS", 100)
    monkeypatch.setattr(additivity, "SAMPLED_QUERIES", 50)
    monkeypatch.setattr(linalg, "MAX_VALUES", 0)
    for name, value in {"MAX_ROWS": 100, "SAMPLED_ROWS": 80, "MAX_COMPARISONS": 50_000}.items():
        monkeypatch.setattr(base, name, value)
    monkeypatch.setattr(scoring, "MAX_ROWS", 100)
    monkeypatch.setattr(scoring, "BUNDLES", 90)
    result = analyze(study, permutations=0)
    table, found = result.baselines, result.to_dict()["baselines"]
    assert table.loc["additive", "hits"] == pytest.approx(result.additivity["hits"].value)
    for name in ("additive", "ridge", "tuned"):
        assert table.loc[name, "r2"] == pytest.approx(whole.loc[name, "r2"], abs=1e-3 if name == "tuned" else 1e-9)
        width, expected = (each.loc[name, "r2_high"] - each.loc[name, "r2_low"] for each in (table, whole))
        assert width == pytest.approx(expected, rel=0.25)
    assert {name for name in found if "sampled_rows" in found[name]} == {"nearest", "pairwise"}
    assert any("'Sum with pairs' is fitted and scored on a fixed sample of 80" in w for w in result.warnings)


@pytest.mark.parametrize(("dimensions", "reduce"), [(12, True), (70, True), (300, True), (40, False)])
def test_the_quicker_folds_of_large_matrices_equal_literal_ones(dimensions, reduce, monkeypatch):
    for module in (bases, cca):
        monkeypatch.setattr(module, "LARGE", 2)
    u, a = reference.planted(dimensions=dimensions, rows=100)
    result = analyze(u, a, permutations=0, components=3, reduction="pca" if reduce else "none")
    folds = cca.assign_folds(np.arange(100))
    assert_allclose(
        result.linearity.held_out, reference.held_out_correlations(a, u, folds, 3, reduce=reduce), atol=1e-7
    )


def test_threads_change_no_shuffle():
    alone, together = (analyze(lexical(0, rows=400), permutations=0) for _ in range(2))
    list(alone.run.shuffle(60, threads=1))
    list(together.run.shuffle(60, threads=3))
    assert alone.extend(60).to_dict() == together.extend(60).to_dict()


def test_the_verbs_give_the_expected_fits(shared):
    folder = shared / "data" / "verbs-minilm"
    (table,) = folder.glob("*.csv")
    result = analyze(read_study(folder / "embeddings.npy", table, use="lemma,features"), permutations=0)
    assert list(result.baselines.loc[["ridge", "tuned"], "r2"]) == pytest.approx([0.591, 0.600], abs=6e-4)
    assert list(result.shares.loc[["lemma", "features"], "alone"]) == pytest.approx([0.562, 0.022], abs=6e-4)
    assert result.baselines.loc["additive", "hits"] == pytest.approx(result.additivity["hits"].value)


@pytest.mark.parametrize("offset", [0, 3, 300])
def test_ranks_screened_in_single_precision_are_exact(offset):
    rng = np.random.default_rng(0)
    vectors = rng.normal(offset, 1, (1500, 40))
    vectors[1000:1100] = vectors[:100] * 2 + np.repeat([0, 1e-7], 50)[:, None] * rng.normal(size=(100, 40))
    predicted = rng.normal(vectors[:120], 2)
    found = rank_predictions(predicted, np.arange(120), vectors)
    gaps = reference.unit(predicted) @ reference.unit(vectors).T
    gaps -= np.diag(gaps).copy()[:, None]
    assert (found.above == (gaps > 1e-11).sum(axis=1)).all()
    assert (found.tied == (np.abs(gaps) <= 1e-11).sum(axis=1)).all()


@pytest.mark.parametrize("levels", [(40, 40), (12, 12, 12)])
def test_ranks_from_factors_equal_those_of_the_predictions(levels):
    scorer = analyze(lexical(0, levels=levels, rows=3000, dimensions=20), permutations=0).run.scorer
    places = np.random.default_rng(0).permutation(len(scorer.vectors))
    quick, plain = scorer._from_coordinates(places).ranks, scorer._streamed(places).ranks
    assert len(places) > 1200
    assert (quick.above == plain.above[scorer._sampled]).all()
    assert (quick.tied == plain.tied[scorer._sampled]).all()


def test_p_stays_calibrated_when_shuffles_rank_a_sample():
    design, p_values = lexical(0, levels=(22, 22), rows=1500, dimensions=4), []
    for seed in range(60):
        noise = np.random.default_rng(seed).normal(size=(len(design), 4))
        result = analyze(design.replace(embeddings=noise), permutations=19, seed=seed)
        p_values.append(result.additivity["mrr"].p_matched)
    assert result.design.rows > additivity.BATCHED_ROWS
    assert np.mean(np.array(p_values) <= 0.05) <= 0.12 and 0.4 < np.mean(p_values) < 0.65


@pytest.mark.parametrize("world", ["noise", "exact sums", "shuffles that change nothing"])
def test_shuffles_in_single_precision_give_the_p_of_double_precision(world, monkeypatch):
    rng, (a, b) = np.random.default_rng(0), np.divmod(np.arange(1200) % 20, 4)
    vectors = 5 + rng.normal(size=(1200, 12))
    if world == "exact sums":
        vectors = rng.normal(size=(5, 12))[a] + rng.normal(size=(4, 12))[b]
    blocks = 4 * a + b if world == "shuffles that change nothing" else a
    attributes = np.c_[np.eye(5)[a], np.eye(4)[b]]
    single = analyze(vectors, attributes, permutations=99, blocks=blocks).linearity
    monkeypatch.setattr(cca, "SINGLE_FROM", 10**9)
    double = analyze(vectors, attributes, permutations=99, blocks=blocks).linearity
    assert (single.p_values == double.p_values).all() and (single.correlations == double.correlations).all()
    assert_allclose(single.null, double.null, atol=1e-5)
