"""The functions of the parts' own vectors, against slow direct versions and in worlds made by their own rules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from composcope import InputError, analyze, load
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models import matrices
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.models.ridge import PENALTIES, best_step
from composcope.analysis.parts import Parts
from composcope.datasets.built_in import built_in
from composcope.evaluation.composition import BOTH
from composcope.export.report import report_html
from composcope.sections import composition
from tests.analysis.helpers import of_words, reordered, texts, world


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


def test_residuals_are_of_the_model_that_is_named():
    study = world("weighted", dimensions=30)
    vectors = study.embeddings.copy()
    vectors[17] += 1
    study = study.replace(embeddings=vectors, parts=study.parts)
    for name in ("weighted", "sum", "lexical", "tuned", "additive", "nearest"):
        result = analyze(study, permutations=0, residuals_of=name)
        table = result.baselines if name in ("tuned", "additive", "nearest") else result.composition
        assert result.residuals["l2"].mean() == pytest.approx(table.loc[name, "l2"])
    assert analyze(study, permutations=0).residuals.index[0] == 17
    assert analyze(study, permutations=0, residuals_of="weighted").residuals["surprise"].median() == pytest.approx(1)
    with pytest.raises(InputError, match="'weighted' cannot predict"):
        _ = analyze(study.replace(parts=None), permutations=0, residuals_of="weighted").residuals


def test_parts_follow_their_rows_and_leave_with_their_embeddings():
    study = world("sum")
    assert study.select(rows=[20, 3]).parts.of_whole(0) == study.parts.of_whole(20)
    assert study.replace(embeddings=study.embeddings[:, :2]).parts is None
    assert study.replace(parts=None).digest != study.digest == study.replace().digest


def without_each_set_of_words(study, predict):
    """Each text's squared error, where `predict` learns from the rows that a mask gives it."""
    bags, errors = np.array([" ".join(sorted(text.split())) for text in study.texts]), np.zeros(len(study))
    for bag in set(bags):
        errors[bags == bag] = np.square(predict(bags != bag) - study.embeddings)[bags == bag].sum(axis=1)
    return errors


def by_ridge(x, target, penalty):
    return lambda train: Ridge(penalty).fit(x[train], target[train]).predict(x)


@pytest.mark.parametrize("labelled", ["first", "all"])
@pytest.mark.parametrize("name", ["sum", "weighted", "matrices", BOTH, "labels"])
def test_each_text_is_scored_by_a_refit_without_its_twins(name, labelled, monkeypatch):
    monkeypatch.setattr(matrices, "best_step", lambda *_: 5)
    study = reordered(labelled)
    parts, u, labels = study.parts, study.embeddings, study.matrix.toarray().astype(float)
    terms = parts.slot_vectors() if name == "sum" else parts.band_vectors(parts.frequency_bands)
    x = parts.slot_vectors()[0] / np.sqrt(np.square(parts.vectors).sum(1).mean())

    def predict(train):
        mixed = direct("weighted", terms, None, u, train, slice(None), None, None)
        if name in ("sum", "weighted"):
            return mixed
        return mixed + by_ridge(np.c_[x, labels] if name == BOTH else x, u - mixed, PENALTIES[5])(train)

    ways = [predict]
    if name == "labels":
        chosen = PENALTIES[best_step(AttributeRows.of(labels), u, parts.twins)]
        ways = [by_ridge(labels, u, penalty) for penalty in (chosen, *PENALTIES[::2])]
    expected, *worse = (without_each_set_of_words(study, way) for way in ways)
    functions = analyze(study, permutations=0).functions
    found, floor = functions.predictor(name), without_each_set_of_words(study, lambda train: u[train].mean(axis=0))
    assert functions.design.rows == len(study)
    assert_allclose(found.error[functions.design.row_of], expected, atol=1e-8)
    assert found.scores()["r2"] == pytest.approx(1 - expected.sum() / floor.sum())
    assert all(expected.sum() <= each.sum() for each in worse)


def test_twins_are_resampled_together():
    study = texts()
    rows = [row for text in study.texts for row in (text.split(), [*text.split(), "unknown"])]
    known = dict(zip(study.parts.vocabulary, study.parts.vectors, strict=True))
    doubled = of_words(rows, study.embeddings.repeat(2, axis=0), study.matrix.toarray().repeat(2, axis=0), known)
    once, twice = (analyze(each, permutations=0).composition.loc["sum"] for each in (study, doubled))
    assert_allclose(twice[["r2", "r2_low", "r2_high"]], once[["r2", "r2_low", "r2_high"]], atol=1e-3)


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.slow
def test_order_is_left_unexplained_and_the_sum_of_the_labels_has_one_score_on_one_set_of_rows(has_labels):
    who = built_in("who")
    rows, known = [name.split() for name in who.ids], dict(zip(who.parts.vocabulary, who.parts.vectors, strict=True))
    labels = who.matrix if has_labels else [[word in row for word in known] for row in rows]
    result = analyze(of_words(rows, who.embeddings, labels, known), permutations=0)
    twins = who.embeddings[[rows.index(row[::-1]) for row in rows]]
    order = np.square((who.embeddings - twins) / 2).sum() / np.square(who.embeddings - who.embeddings.mean(0)).sum()
    blind = analyze(of_words(rows, (who.embeddings + twins) / 2, labels, known), permutations=0)
    left, left_without_order = (1 - each.composition.loc["matrices", "r2"] for each in (result, blind))
    assert left == pytest.approx(order + (1 - order) * left_without_order, abs=1e-3)
    assert result.functions.explained["left"] == pytest.approx(0.068 if has_labels else left, abs=1e-3)
    same = result.composition.loc["labels", "r2"] == pytest.approx(result.baselines.loc["tuned", "r2"], abs=1e-12)
    assert same == has_labels
    assert ("792 single texts, while the test of additivity scores 396 means" in report_html(result)) != has_labels


def test_texts_of_one_word_are_left_out_and_counted():
    study = texts()
    known = dict(zip(study.parts.vocabulary, study.parts.vectors, strict=True))
    rows, labels = [text.split() for text in study.texts], study.matrix.toarray()
    rows += [[word] for word in list(known)[:40]]
    more = of_words(rows, np.r_[study.embeddings, study.parts.vectors[:40]], np.r_[labels, labels[:40]], known)
    result = analyze(more, permutations=0, residuals_of="weighted")
    assert_allclose(result.composition, analyze(study, permutations=0).composition, atol=1e-9)
    assert any("leaves out 40 texts of one word" in each for each in result.warnings)
    assert set(result.residuals.query("cause == 'untested'").index) == set(range(150, 190))
    assert "only one word" in result.residuals.loc[150, "evidence"]


@pytest.mark.parametrize("residuals_of", [None, "sum"])
def test_with_only_texts_of_one_word_there_is_no_score(residuals_of, tmp_path):
    study = world("sum")
    known = {f"w{i}": vector for i, vector in enumerate(study.embeddings)}
    study = of_words([[word] for word in known], study.embeddings, study.matrix, known)
    analyze(study, permutations=0, residuals_of=residuals_of).save(saved := tmp_path / "s.composcope")
    result = load(saved)
    assert result.composition.isna().all(axis=None)
    assert result.to_dict()["composition"]["sum"]["r2"] is None
    assert any("98 texts of one word" in each for each in result.warnings)
    assert result.residuals["surprise"].notna().all()
    said = "Composition cannot be tested: no text has two words"
    assert composition.answer(result).startswith(said)
    assert said in report_html(result)


@pytest.mark.parametrize("has_texts", [True, False])
def test_a_bare_root_is_left_out_but_not_a_whole_with_one_other_part(has_texts):
    study = built_in("words")
    is_bare = study.parts.sizes == 1
    if not has_texts:  # then only its vector shows that it is its own part
        study = study.replace(texts=None, ids=range(len(study)))
    result = analyze(study, permutations=0)
    assert_allclose(result.composition, analyze(study.select(rows=~is_bare), permutations=0).composition, atol=1e-9)
    assert any(f"leaves out {is_bare.sum()} wholes that are their own only part" in each for each in result.warnings)
    parts = study.parts
    roots = study.replace(parts=Parts(("root",), parts.counts[:1], parts.vocabulary, parts.vectors))
    assert ((analyze(roots, permutations=0).functions.design.row_of < 0) == is_bare).all()
