"""Surprise, causes and the entity view's numbers."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from composcope import Study, analyze
from composcope.analysis.attributes import exclusive_groups
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.evaluation.entity_details import before_and_after, failing_alike
from composcope.evaluation.rewording import score_wording
from composcope.sections.failures import answer
from composcope.study.filters import DerivedAttribute, with_derived
from tests.planting import SHAPES, planted


@pytest.mark.parametrize("whole_rows", [False, True])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_planted_failures_are_surprising_and_get_their_cause(shape, seed, whole_rows):
    study, truth = planted(seed, **SHAPES[shape], whole_rows=whole_rows)
    result = analyze(study, permutations=0)
    ranked, apart = result.diagnosis.ranked, result.diagnosis.uncomposable
    assert ranked["surprise"].is_monotonic_decreasing
    assert list(result.residuals.index) == [*ranked.index, *apart.index]
    table = result.residuals.sort_index()
    # A small group's miss is by definition no surprise, so it counts with the fine ones.
    assert roc_auc_score(~np.isin(truth, ["fine", "few-examples"]), table["surprise"]) >= 0.95
    right = {cause: (table["cause"][truth == cause] == cause).mean() for cause in set(truth)}
    assert len(right) == 6
    assert min(right.values()) >= 0.8, right
    assert table["evidence"][truth == "interaction"].str.contains("'attribute 1' with 'attribute 2'").mean() >= 0.8


@pytest.mark.parametrize("decay", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_noise_of_any_shape_has_no_pattern_and_a_surprise_near_one(seed, decay):
    study = known_answer(noise=0, holistic=0, seed=seed)
    noise = np.random.default_rng(seed).normal(size=study.embeddings.shape) / np.arange(1, 49) ** (decay / 2)
    table = analyze(study.replace(embeddings=study.embeddings + 0.1 * noise), permutations=0).residuals
    assert set(table["cause"]) <= {"fine", "idiosyncratic"}
    assert (table["cause"] == "fine").mean() > 0.95
    assert table["surprise"].mean() == pytest.approx(1, abs=0.1)


def test_a_perfect_sum_is_fine_throughout():
    assert set(analyze(known_answer(noise=0, holistic=0), permutations=0).residuals["cause"]) == {"fine"}


def test_holistic_items_are_idiosyncratic_and_blame_no_pair():
    study = known_answer()
    causes = analyze(study, permutations=0).residuals.sort_index()["cause"]
    assert set(causes[study.columns["planted"] == "holistic"]) == {"idiosyncratic"}
    assert "interaction" not in set(causes)


def test_many_holistic_items_seldom_pass_for_an_interaction_and_hide_no_strong_one():
    def blames_a_pair(**knobs):
        return "interaction" in set(analyze(known_answer(holistic=0.2, **knobs), permutations=0).residuals["cause"])

    assert sum(blames_a_pair(seed=seed) for seed in range(20)) <= 1
    assert all(blames_a_pair(seed=seed, interaction=1) for seed in range(5))


def test_failures_are_said_to_be_relative_when_the_sum_fails_everywhere():
    perfect, hopeless = (answer(analyze(known_answer(noise=0, holistic=share), permutations=0)) for share in (0, 1))
    assert "(cosine 1.00)" in perfect
    assert "guessing the mean" not in perfect
    assert "guessing the mean" in hopeless


def test_surprise_and_anatomy_agree_with_literal_refitting():
    study, _ = planted(0, **SHAPES["narrow"])
    result = analyze(study, permutations=0, residuals_of="additive")
    design, residuals = result.run.design, result.run.residuals
    a, t2, s2 = design.attributes.dense(), residuals.expected.between, residuals.expected.within
    for entity in [*range(0, len(study), 37), len(study) - 1]:
        row = design.row_of[entity]
        others = np.arange(design.rows) != row
        inverse = np.linalg.pinv(a[others])
        vectors, weights = inverse @ design.vectors[others], a[row] @ inverse
        error = np.square(study.embeddings[entity] - a[row] @ vectors).sum()
        expected = weights**2 @ (t2 + s2 / design.sizes[others]) + t2 + s2
        assert result.residuals.loc[entity, "surprise"] == pytest.approx(error / expected)
        anatomy = result.anatomy(entity)
        np.testing.assert_allclose(anatomy.attribute_vectors, vectors, atol=1e-9)
        corners, real = anatomy.path()
        assert np.square(real - corners[-1]).sum() == pytest.approx(error)
        assert anatomy.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("group", [True, False])
def test_the_tuned_sums_surprise_agrees_with_literal_refitting(group):
    study, _ = planted(0, **SHAPES["narrow"])
    result = analyze(study, permutations=0, group=group)
    design, expected = result.run.design, result.run.residuals.expected
    a, penalty = design.attributes.dense(), result.run.held_out_by("tuned").penalty
    for entity in range(0, len(study), 97):
        others = np.arange(design.rows) != design.row_of[entity]
        weights = Ridge(penalty).fit(a[others], np.eye(others.sum())).predict(a[~others])[0]
        error = np.square(study.embeddings[entity] - weights @ design.vectors[others]).sum()
        t2, s2 = expected.between, expected.within
        usual = weights**2 @ (t2 + s2 / design.sizes[others]) + t2 + s2
        assert result.residuals.loc[entity, "surprise"] == pytest.approx(error / usual, rel=1e-5)


def test_the_best_relabelling_finds_a_missing_label_and_a_wrong_one():
    study = known_answer(holistic=0)
    labels = study.attributes.copy()
    dropped = np.flatnonzero(labels[7])[1]
    labels[7, dropped] = 0
    result = analyze(study.replace(attributes=labels), permutations=0)
    exclusive = exclusive_groups(study.matrix, study.attribute_columns)
    assert result.anatomy(7).best_relabelling(exclusive)[:2] == ([dropped], [])
    wrong = next(j for j in np.flatnonzero(exclusive == exclusive[dropped]) if j != dropped)
    labels[7, wrong] = 1
    result = analyze(study.replace(attributes=labels), permutations=0)
    assert result.anatomy(7).best_relabelling(exclusive)[:2] == ([dropped], [wrong])


def test_a_cluster_is_named_by_its_words_and_shrinks_the_error_as_an_attribute():
    study, truth = planted(0, **SHAPES["typical"])
    study = study.replace(texts=[f"the {'hidden' if cause == 'shared-residual' else 'plain'} one" for cause in truth])
    before = analyze(study, permutations=0)
    cluster = before.clusters.iloc[0]
    assert cluster["name"] == "hidden"
    member = int(np.argmax(truth == "shared-residual"))
    assert set(failing_alike(before, member)["id"]) <= set(cluster["ids"])
    after = analyze(with_derived(study, (DerivedAttribute("hidden", tuple(cluster["ids"])),)), permutations=0)
    change = before_and_after(before, after, tuple(cluster["ids"])).iloc[0]
    assert change["After"] < change["Before"] / 4
    assert any("optimistic" in warning for warning in after.warnings)


def test_combinations_are_ranked_too():
    study, _ = planted(0, **SHAPES["typical"])
    result = analyze(study, permutations=0)
    assert len(result.combinations) == result.run.design.rows
    assert set(result.combinations["cause"][:5]) <= {"interaction", "unseen-attribute"}
    assert result.diagnosis.by_attribute["attribute"].iloc[-1] in study.attribute_names[-3:]


def test_removing_the_odd_word_shrinks_the_miss_most():
    rng = np.random.default_rng(0)
    base = known_answer(noise=0, holistic=0)
    words = {word: rng.normal(size=20) for word in [*base.attribute_names, "kaput"]}

    def encode(texts):
        return np.array([sum(words[word] for word in text.split()) for text in texts])

    texts = [name.rpartition(" ")[0] for name in base.ids]
    texts[0] += " kaput"
    result = analyze(Study(encode(texts), base.attributes, texts=texts), permutations=0)
    assert score_wording(result, 0, texts[0], encode).cosine < 0.95
    assert score_wording(result, 0, texts[1], encode).cosine == pytest.approx(1)


def test_the_labels_of_the_requests_miss_a_country():
    result = analyze(built_in("requests"), permutations=0, residuals_of="additive")
    assert any(name.startswith("japanese") for name in result.clusters["name"])
