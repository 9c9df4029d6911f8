"""Causes agree with the ranking, whatever the model."""

from itertools import product

import numpy as np
import pytest

from composcope import Study, analyze
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.parts import Parts
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.encoders.encode import encode
from composcope.evaluation.diagnosis import model_title
from composcope.sections.failures import answer
from tests.conftest import require_model
from tests.planting import SHAPES, planted


def grid(levels, seed, *, dimensions=32, members=1, pair=0.0):
    """Noisy sums. `pair` is the length of a vector for the first levels of the first two columns."""
    rng = np.random.default_rng(seed)
    cells = np.repeat(list(product(*map(range, levels))), members, axis=0)
    labels = np.hstack([np.eye(count)[cells[:, j]] for j, count in enumerate(levels)])
    names = [f"{'abc'[j]}{level}" for j, count in enumerate(levels) for level in range(count)]
    vectors = labels @ rng.normal(size=(len(names), dimensions)) + 0.3 * rng.normal(size=(len(cells), dimensions))
    vectors[(cells[:, :2] == 0).all(axis=1)] += pair * rng.normal(size=dimensions)
    return Study(vectors, labels, attribute_names=names)


def table_of(study, **settings):
    return analyze(study, permutations=0, **settings).residuals.sort_index()


def assert_causes_follow_the_ranking(result):
    ranked = result.diagnosis.ranked
    assert (ranked["cause"][:20] == "fine").sum() <= 2
    assert (ranked["surprise"][ranked["cause"] != "fine"] < 1).mean() <= 0.1


@pytest.mark.parametrize("model", [None, "additive", "tuned"])
def test_the_worst_words_are_blamed_and_the_best_are_not(model):
    assert_causes_follow_the_ranking(analyze(built_in("words"), permutations=0, residuals_of=model))


@pytest.mark.model
def test_so_they_are_when_errors_spread_widely():
    words = built_in("words")
    vectors = encode(require_model("distilbert/distilgpt2"), list(words.labels)).vectors
    assert_causes_follow_the_ranking(analyze(words.replace(embeddings=vectors), permutations=0))


@pytest.mark.parametrize("model", ["additive", "tuned", "mean"])
@pytest.mark.parametrize("dimensions", [4, 16, 300])
def test_few_are_blamed_in_pure_noise(dimensions, model):
    study = grid((8, 8, 8), 0)
    noise = np.random.default_rng(1).normal(size=(len(study), dimensions))
    assert (table_of(study.replace(embeddings=noise), residuals_of=model)["cause"] != "fine").mean() < 0.04


@pytest.mark.parametrize("model", MODELS)
def test_the_design_says_what_can_be_composed_whatever_the_model(model):
    study, truth = planted(0, **SHAPES["narrow"])
    result = analyze(study, permutations=0, residuals_of=model)
    assert sorted(result.diagnosis.uncomposable.index) == list(np.flatnonzero(truth == "unseen-attribute"))
    assert model_title(model) in answer(result)
    assert result.residuals["evidence"].str.contains("leverage and group size").any() == (
        model in ("additive", "ridge", "tuned")
    )


def test_a_function_of_the_parts_is_judged_on_its_own_residuals():
    rng = np.random.default_rng(0)
    pairs = [*product(range(15), range(15, 30)), (30, 15)]  # the last has a label of its own
    words = rng.normal(size=(31, 40))
    vectors = words[pairs].sum(axis=1) + 0.2 * rng.normal(size=(len(pairs), 40))
    vectors[:15] += rng.normal(size=40)  # all wholes of one part, which a sum of the labels would absorb
    vectors[100] += rng.normal(size=40)
    cells = {slot: [[str(pair[j])] for pair in pairs] for j, slot in enumerate("ab")}
    parts = Parts.of(cells, {str(j): vector for j, vector in enumerate(words)})
    study = Study(vectors, np.eye(31)[pairs].sum(axis=1), parts=parts)
    table = analyze(study, permutations=0, residuals_of="weighted").residuals.sort_index()
    assert set(table["cause"][:15]) == {"shared-residual"}
    assert table["cause"][100] == "idiosyncratic"
    assert "median for wholes" in table["evidence"][100]
    assert "unseen-attribute" not in set(table["cause"])


@pytest.mark.parametrize("group", [True, False])
def test_a_combination_that_misses_together_is_named_so(group):
    study = grid((5, 5, 5), 0, members=4)
    vectors = study.embeddings.copy()
    vectors[40:44] += np.random.default_rng(1).normal(size=32)
    assert set(table_of(study.replace(embeddings=vectors), group=group)["cause"][40:44]) == {"whole-combination"}


def test_a_miss_that_another_failure_causes_is_dragged():
    study = grid((6, 6, 6), 0)
    vectors = study.embeddings.copy()
    vectors[0] += 30 * np.random.default_rng(1).normal(size=32)
    ranked = analyze(study.replace(embeddings=vectors), permutations=0).diagnosis.ranked
    assert list(ranked["cause"][:10]) == ["idiosyncratic"] + ["dragged"] * 9


@pytest.mark.parametrize("members", [1, 4])
def test_a_strong_pair_is_found_in_a_small_grid_and_none_in_its_noise(members):
    def evidence(seed, pair):
        table = table_of(grid((3, 3, 3), seed, dimensions=300, members=members, pair=pair))
        return list(table["evidence"][table["cause"] == "interaction"])

    found = [evidence(seed, 3) for seed in range(20)]
    assert all(len(each) == 3 * members and each[0].startswith("'a0' with 'b0'") for each in found)
    assert not any("told apart" in each[0] for each in found)
    assert sum(bool(evidence(seed, 0)) for seed in range(20)) <= 1


def test_cells_that_cannot_be_told_apart_are_both_named():
    evidence = table_of(grid((2, 4, 5), 0, pair=3))["evidence"][0]
    assert all(words in evidence for words in ("'a0' with 'b0'", "'a1' with 'b0'", "cannot be told apart"))


def test_the_headline_points_to_the_tuned_sum_when_only_it_beats_the_mean():
    study, _ = planted(0, **SHAPES["typical"], offset=30)
    assert model_title("tuned") in answer(analyze(study, permutations=0, residuals_of="additive"))
    assert "guessing the mean" not in answer(analyze(study, permutations=0))
    assert model_title("tuned") not in answer(
        analyze(known_answer(holistic=1), permutations=0, residuals_of="additive")
    )


def test_unused_columns_are_kept():
    columns = {"rating": ["1.5", "", "3"], "cause": ["x", "y", "z"], "column_cause": ["1", "2", "many"]}
    columns |= {"code": ["007", "1", "2"]}
    study = known_answer()
    table = table_of(study.replace(columns={**study.columns, **{name: each * 200 for name, each in columns.items()}}))
    assert list(table)[-6:] == ["evidence", "planted", "rating", "column_column_cause", "column_cause", "code"]
    np.testing.assert_array_equal(table["rating"][:3], [1.5, np.nan, 3])
    assert list(table.iloc[0, -3:]) == ["x", "1", "007"]
