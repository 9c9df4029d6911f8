"""Baselines, controls and the verdict."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, Study, analyze, load, read_study
from composcope.datasets.known_answer import known_answer
from composcope.sections.additivity import additivity_table
from composcope.sections.verdict import answer
from tests.worlds import grid, labelled


def answers(study, **options):
    return [finding.answer for finding in analyze(study, permutations=99, **options).verdict]


def literal_predictions(a, u, train, test):
    def ridge(features):
        x, y = features[train] - features[train].mean(0), u[train] - u[train].mean(0)
        coefficients = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)
        return (features[test] - features[train].mean(0)) @ coefficients + u[train].mean(0)

    def nearest(row):
        if np.isin(a, (0, 1)).all():
            closeness = np.minimum(a[train], row).sum(1) / np.maximum(a[train], row).sum(1)
        else:
            closeness = -np.linalg.norm(a[train] - row, axis=1)
        return u[train][np.isclose(closeness, closeness.max())].mean(0)

    products = np.column_stack([a[:, i] * a[:, j] for i, j in combinations(range(a.shape[1]), 2)])
    return {
        "mean": np.tile(u[train].mean(0), (len(test), 1)),
        "nearest": np.array([nearest(row) for row in a[test]]),
        "additive": a[test] @ np.linalg.pinv(a[train]) @ u[train],
        "ridge": ridge(a),
        "pairwise": ridge(np.hstack([a, products])),
    }


@pytest.mark.parametrize("is_binary", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_baselines_equal_literal_refitting(seed, is_binary):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=(40, 6)) if is_binary else rng.normal(size=(40, 4))
    result = analyze(rng.normal(size=(40, 7)) + 2, labels, permutations=0)
    a, u = result.run.design.attributes.dense(), result.run.design.vectors
    each = [literal_predictions(a, u, np.arange(len(a)) != i, [i]) for i in range(len(a))]
    for name in each[0]:
        errors = np.square(np.vstack([one[name] for one in each]) - u).sum(1)
        assert result.baselines.loc[name, "l2"] == pytest.approx(errors.mean())
    if is_binary:
        has_both = a[:, 0] * a[:, 1] == 1
        harder = result.hold_out("attribute 1", "attribute 2")
        for name, predicted in literal_predictions(a, u, ~has_both, np.flatnonzero(has_both)).items():
            assert harder.loc[name, "l2"] == pytest.approx(np.square(predicted - u[has_both]).sum(1).mean())


def test_a_pair_that_never_occurs_cannot_be_held_out():
    with pytest.raises(InputError, match="0 of the 120 rows"):
        analyze(known_answer(), permutations=0).hold_out("red", "green")


def test_the_real_data_give_the_expected_baselines_and_blocked_shuffles(sgd_files):
    expected = json.loads((sgd_files[0].parent / "expected.json").read_text())
    found = analyze(read_study(*sgd_files, use="concepts"), blocks="domain", permutations=499).to_dict()
    for name, scores in expected["baselines"].items():
        assert {key: found["baselines"][name][key] for key in scores} == pytest.approx(scores, abs=2e-4)
    for key, value in expected["shuffled_within_domain"].items():
        assert found["additivity"][key]["null_mean"] == pytest.approx(value, abs=0.01)
    assert found["controls"]["random_words"]["hits"] == pytest.approx(0.5, abs=0.12)


def test_topic_only_vectors_pass_the_plain_test_and_fail_within_blocks(sgd_files):
    study = read_study(*sgd_files, use="concepts")
    design = analyze(study, blocks="domain", permutations=0).run.design
    within = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        by_row = rng.normal(size=(design.blocks.max() + 1, 24))[design.blocks] + rng.normal(0, 0.5, (design.rows, 24))
        topical = study.replace(embeddings=by_row[design.row_of])
        assert analyze(topical, permutations=99, seed=seed).additivity["cosine"].p_value == 0.01
        within.append(analyze(topical, permutations=99, seed=seed, blocks="domain").additivity["cosine"].p_value)
    assert np.count_nonzero(np.array(within) <= 0.05) <= 2


@pytest.mark.parametrize(("noise", "offset"), [(0, 0), (0.1, 0), (1, 0), (0.5, 100)])
@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_on_additive_data(seed, noise, offset):
    rng = np.random.default_rng(seed)
    labels = np.repeat(rng.random((150, 12)) < 0.3, 3, axis=0)
    vectors = labels @ rng.normal(size=(12, 30)) + rng.normal(offset, noise, (450, 30))
    assert answers(Study(vectors, labels)) == ["yes", "yes", "yes", "yes", "no"]


@pytest.mark.slow
def test_the_verdict_on_noise():
    study = known_answer()
    noises = (np.random.default_rng(seed).normal(size=(len(study), 20)) for seed in range(40))
    found = np.array([answers(study.replace(embeddings=noise), seed=seed) for seed, noise in enumerate(noises)])
    assert (found[:, :3] == "no").mean(axis=0).min() >= 0.85  # each test fires up to 5% of the time by design
    assert (found[:, 2:] == "yes").mean(axis=0).max() <= 0.1


@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_on_strong_interactions(seed):
    assert answers(known_answer(interaction=2, seed=seed))[4] == "yes"


def test_the_verdict_on_topics_alone():
    found = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        topics = np.repeat(np.arange(5), 60)
        labels = (rng.random((300, 30)) < 0.5) & (np.arange(30) // 6 == topics[:, None])
        vectors = rng.normal(size=(5, 24))[topics] + rng.normal(0, 0.3, (300, 24))
        found.append((answers(Study(vectors, labels)), answers(Study(vectors, labels), blocks=topics)))
    assert all(plain[1] == "yes" and plain[3] == "no" for plain, _ in found)
    assert sum(blocked[1] == "no" for _, blocked in found) >= 6


def test_the_ceiling_is_what_the_true_means_would_score():
    study, truth = known_answer(noise=2, holistic=0), known_answer(noise=0, holistic=0)
    result = analyze(study, permutations=0)
    noisy, true = (each.run.design.vectors for each in (result, analyze(truth, permutations=0)))
    assert result.to_dict()["controls"]["ceiling"]["l2"] == pytest.approx(
        np.square(noisy - true).sum(1).mean(), rel=0.05
    )


def test_shared_templates_leave_no_ceiling():
    study = known_answer(noise=0.05, holistic=0)
    templates = np.random.default_rng(0).normal(0, 0.3, (5, 48))[np.arange(len(study)) % 5]
    result = analyze(study.replace(embeddings=study.embeddings + templates), permutations=0)
    assert set(result.to_dict()["controls"]["ceiling"].values()) == {None}
    assert "no model could pass" not in result.verdict[2].evidence
    assert any("no ceiling" in warning for warning in result.warnings)


@pytest.mark.parametrize("noise", [0, 0.05, 0.5, 3])
@pytest.mark.parametrize("seed", range(3))
def test_independent_members_keep_their_ceiling(seed, noise):
    result = analyze(known_answer(noise=noise, holistic=0, seed=seed), permutations=0)
    assert result.comparison.ceiling is not None
    assert ("no model could pass" in result.verdict[2].evidence) == (noise > 0.1)


def test_the_ceilings_own_sampling_error_is_not_taken_for_templates():
    def is_broken(rng):
        labels = np.repeat(rng.random((400, 10)) < 0.5, 2, axis=0)
        return analyze(rng.normal(size=(800, 4)), labels, permutations=0).comparison.is_ceiling_broken

    assert sum(is_broken(np.random.default_rng(seed)) for seed in range(20)) <= 1


def test_the_table_of_baselines_holds_each_scores_own_interval():
    result = analyze(known_answer(noise=3), permutations=0)
    for name, row in result.baselines.iterrows():
        for key, value in result.comparison.scores(name).items():
            expected = value, *result.comparison.interval(name, key)
            assert tuple(row[[key, f"{key}_low", f"{key}_high"]]) == pytest.approx(expected)


def test_the_verdict_says_when_shared_words_would_do_as_well():
    study = known_answer()
    spelled_out, unrelated = [name.rpartition(" ")[0] for name in study.ids], [f"w{i}" for i in range(len(study))]
    for texts, is_said in ((spelled_out, True), (unrelated, False)):
        evidence = analyze(study.replace(texts=texts), permutations=0).verdict[2].evidence
        assert ("shared words alone" in evidence) == is_said


def test_the_headline_does_not_soften_a_loss():
    tangled, hopeless = (
        answer(analyze(known_answer(**knobs), permutations=19)) for knobs in ({"interaction": 3}, {"holistic": 1})
    )
    assert "Copying a neighbour does better. Interactions between attributes account for" in tangled
    assert "is no better than guessing the mean" in hopeless


def test_without_shuffles_or_a_testable_design_the_answer_is_unclear():
    assert [finding.answer for finding in analyze(known_answer(), permutations=5).verdict[:2]] == ["unclear"] * 2
    one_column = Study(np.random.default_rng(0).normal(size=(40, 3)), np.eye(4)[np.arange(40) % 4])
    assert answers(one_column)[1:] == ["unclear"] * 4


def test_a_clear_gain_under_one_percent_is_not_yes():
    result = analyze(grid(np.random.default_rng(0), (12, 12, 12), noise=1, signal=0.06, dimensions=64), permutations=19)
    assert 0 < result.comparison.gap("tuned", "mean").low < result.comparison.gap("tuned", "mean").high < 0.01
    assert [finding.answer for finding in result.verdict[2:4]] == ["no", "unclear"]
    assert "under 1% better than guessing the mean" in answer(result)


def test_where_only_the_item_counts_the_verdict_and_the_headline_say_so():
    result = analyze(grid(np.random.default_rng(0), (200, 2), noise=0.5, signal=(1, 0)), permutations=19)
    assert (result.verdict[3].answer, "'a' alone" in result.verdict[3].evidence) == ("no", True)
    assert "no better than “a” alone" in answer(result)


def test_the_column_headed_p_is_the_size_matched_one():
    result = analyze(grid(np.random.default_rng(1), (6, 8), noise=1, signal=0, members="uneven"), permutations=99)
    row, score = additivity_table(result).set_index("Score").loc["R²"], result.additivity["r2"]
    assert (float(row["p"]), float(row["p, free shuffle"])) == (score.p_matched, score.p_value)
    assert score.p_matched != score.p_value


@pytest.mark.parametrize("seed", range(3))
def test_planted_failures_top_the_default_list_despite_an_offset(seed):
    rng = np.random.default_rng(seed)
    study = labelled(rng, noise=0.3)
    planted, vectors = rng.choice(len(study), 10, replace=False), study.embeddings + 6 * rng.normal(size=32)
    vectors[planted] += rng.normal(0, 0.8, (10, 32))
    default, papers = (
        len(
            set(analyze(study.replace(embeddings=vectors), permutations=0, **model).residuals.index[:10]) & set(planted)
        )
        for model in ({}, {"residuals_of": "additive"})
    )
    assert default == 10
    assert papers <= 4


def test_residuals_are_the_tuned_sums_unless_only_the_parts_can_compose_the_rows():
    phrases = load("phrases", permutations=0).study
    few = phrases.select(rows=[*range(0, len(phrases), 15), *range(1, 70, 15), 14, 29, 44])
    unlabelled = phrases.replace(attribute_columns=["words"] * len(phrases.attribute_names))
    models = [analyze(study, permutations=0).run.residual_model for study in (phrases, known_answer(), few, unlabelled)]
    assert models == ["tuned", "tuned", "weighted", "weighted"]


def test_similar_attributes_are_measured_from_their_columns_average():
    rng = np.random.default_rng(0)
    study, offset = grid(rng, (3, 6), noise=0.1, dimensions=200), 3 * rng.normal(size=200)
    chart = analyze(study.replace(embeddings=study.embeddings + offset), permutations=0).figures()[
        "attribute_similarity"
    ]
    names = list(chart.layout.xaxis.ticktext)
    means = study.embeddings.reshape(3, 6, -1).mean(axis=1) - study.embeddings.mean(axis=0)
    by_hand = means[0] @ means[1] / np.linalg.norm(means[:2], axis=1).prod()
    assert chart.data[0].z[names.index("a=0"), names.index("a=1")] == pytest.approx(by_hand)
    assert by_hand == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize("sizes", [(4, 4), (3, 5), (4, 5), (3, 8)])
@pytest.mark.parametrize("larger", [0, 1])
def test_a_small_grid_of_sums_is_related_whichever_column_counts_most(sizes, larger):
    rng, codes = np.random.default_rng(0), np.indices(sizes).reshape(2, -1)
    table, noise = pd.DataFrame(codes.T, columns=["a", "b"]).map("x{}".format), rng.normal(size=(codes.shape[1], 200))
    sums = sum((1 + 2 * (i == larger)) * rng.normal(size=(sizes[i], 200))[codes[i]] for i in range(2))
    assert analyze(sums + 0.4 * noise, table, permutations=99).verdict[0].answer == "yes"
    assert analyze(noise, table, permutations=99).verdict[0].answer != "yes"
