"""The variance table, against a textbook analysis of variance."""

import json
from itertools import combinations

import numpy as np
import pytest

from composcope import Study, analyze, load
from composcope.sections import variance
from tests.worlds import grid, labelled, normalised, on_grid, one_noisy_level, three_way, unrepeated


def textbook(vectors, shape):
    """Each effect's share of the squares, and its degrees of freedom, from the means of a complete three-way grid."""
    cube = vectors.reshape(*shape, -1) - vectors.mean(axis=0)

    def means(*kept):
        return np.broadcast_to(cube.mean(axis=tuple({0, 1, 2} - set(kept)), keepdims=True), cube.shape)

    effects = {(i,): means(i) for i in range(3)}
    effects |= {(i, j): means(i, j) - means(i) - means(j) for i, j in combinations(range(3), 2)}
    effects[0, 1, 2] = cube - sum(effects.values())
    return {
        tuple("abc"[i] for i in axes): (
            np.square(each).sum() / np.square(cube).sum(),
            np.prod([shape[i] - 1 for i in axes]),
        )
        for axes, each in effects.items()
    }


def shares_of(study, **options):
    table = analyze(study, permutations=0, **options).variance
    return table[table["kind"] != "shared"].set_index("columns")


@pytest.mark.parametrize(
    ("shape", "dimensions"),
    [((25, 2, 4), 32), ((100, 2, 2), 32), ((8, 8, 8), 32), ((700, 2, 2), 32), ((700, 2, 2), 768)],
)
@pytest.mark.parametrize("noise", [0.3, 1.5])
@pytest.mark.slow
def test_on_a_complete_grid_it_is_the_analysis_of_variance_less_the_noise(shape, dimensions, noise):
    study, clean = (
        grid(np.random.default_rng(0), shape, noise=each, pairs=0.7, dimensions=dimensions) for each in (noise, 0)
    )
    result, plain = analyze(study, permutations=0), textbook(study.embeddings, shape)
    found, (rest, freedom) = dict(result.variance[["columns", "share"]].to_numpy()), plain.pop(("a", "b", "c"))
    for columns, (share, own_freedom) in plain.items():
        assert found[columns] == pytest.approx(share - rest * own_freedom / freedom, abs=0.01)
        assert noise > 1 or found[columns] == pytest.approx(share, abs=0.03)
    true_pairs = sum(share for columns, (share, _) in textbook(clean.embeddings, shape).items() if len(columns) == 2)
    true_share = true_pairs * clean.embeddings.var(axis=0).sum() / study.embeddings.var(axis=0).sum()
    assert result.interactions.share == pytest.approx(true_share, rel=0.2)
    assert result.variance["share"].sum() == pytest.approx(1)


def test_overlapping_columns_get_what_they_add_and_a_row_for_what_they_share():
    rng = np.random.default_rng(0)
    whole = grid(rng, (12, 12), noise=0.01)
    first, second = np.indices((12, 12)).reshape(2, -1)
    study = whole.select(rows=np.abs(first - second) < 3)
    a, u = np.column_stack([np.ones(len(study)), study.attributes]), study.embeddings

    def error(kept):
        return np.square(u - a[:, kept] @ np.linalg.lstsq(a[:, kept], u)[0]).sum() / np.square(u - u.mean(0)).sum()

    result = analyze(study, permutations=0)
    without_a, without_b = error(np.r_[0, 13:25]), error(np.r_[0:13])
    assert list(result.variance["kind"]) == ["column", "column", "shared", "rest"]
    assert list(result.variance["share"]) == pytest.approx(
        [without_a, without_b, 1 - without_a - without_b, 0], abs=1e-3
    )
    assert "overlap share another" in variance.answer(result)


@pytest.mark.parametrize(
    "make",
    [
        on_grid(40, 2, noise=1, signal=(1, 0)),
        on_grid(5, 4, 3, noise=1, signal=(1, 0, 1), members="uneven"),
        on_grid(4, 3, noise=1, signal=(1, 0), dimensions=1),
        on_grid(6, 8, noise=1, signal=(1, 0), loud=2),
        one_noisy_level,
    ],
)
@pytest.mark.slow
def test_a_column_with_no_effect_seldom_counts(make):
    rows = [shares_of(make(np.random.default_rng(seed))).loc[[("b",)]].iloc[0] for seed in range(40)]
    assert np.mean([row["p_value"] <= 0.05 for row in rows]) <= 0.1
    assert np.mean([row["low"] > 0 for row in rows]) <= 0.1


def test_the_intervals_hold_the_true_shares():
    held, shape = [], (10, 4, 3)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        clean = grid(rng, shape, noise=0, pairs=0.4)
        signal = clean.embeddings.var(axis=0).sum()
        table = shares_of(clean.replace(embeddings=clean.embeddings + rng.normal(size=clean.embeddings.shape)))
        true = {
            columns: share * signal / (signal + 32) for columns, (share, _) in textbook(clean.embeddings, shape).items()
        }
        true[()] = 32 / (signal + 32)
        held.append([row.low <= true[row.Index] <= row.high for row in table.itertuples()])
    assert np.mean(held, axis=0).min() >= 0.85


def test_a_grid_of_two_columns_says_how_much_is_each_and_how_much_is_no_sum():
    result = load("phrases", permutations=0)
    records = json.loads(json.dumps(result.to_dict()["variance"], allow_nan=False))
    assert [each["columns"] for each in records] == [["adjective"], ["noun"], []]
    cube = result.study.embeddings.astype(float) - result.study.embeddings.mean(axis=0)
    for record in records[:2]:
        words = result.study.columns[record["columns"][0]]
        between = sum(np.square(cube[words == word].sum(axis=0)).sum() / 14 for word in set(words))
        assert record["share"] == pytest.approx(between / np.square(cube).sum(), abs=0.01)
        assert record["interval"][0] < record["share"] < record["interval"][1]
    assert variance.answer(result).startswith(
        "Of the variance between combinations, “noun” explains 57% and “adjective” 36%"
    )


def test_members_give_two_columns_their_pair_and_label_sets_pair_with_themselves():
    rng = np.random.default_rng(0)
    study = normalised(rng, on_grid(6, 8, noise=0.5, pairs=0.5, members=4))
    for group in (True, False):
        assert shares_of(study, group=group).loc[[("a", "b")], "share"].item() == pytest.approx(0.09, abs=0.02)
    assert list(shares_of(labelled(rng, pairs=0.35)).index) == [("attributes",), ("attributes", "attributes"), ()]


def test_many_columns_are_listed_and_their_pairs_are_pooled():
    rng = np.random.default_rng(0)
    flags = rng.random((300, 12)) < 0.4
    vectors = flags @ rng.normal(size=(12, 16)) + np.outer(flags[:, 0] & flags[:, 1], 3 * rng.normal(size=16))
    result = analyze(Study(vectors, flags, attribute_columns=list("abcdefghijkl")), permutations=0)
    assert list(result.variance["kind"]).count("column") == 12
    assert (list(result.interactions.pairs), result.verdict[4].answer) == ([("other columns",) * 2], "yes")
    assert len(result.figures()["variance"].data[0].x) <= 14


def test_with_nothing_to_show_the_noise_there_is_no_table():
    result = analyze(unrepeated(np.random.default_rng(0)), permutations=0)
    assert (result.to_dict()["variance"], "variance" in result.figures()) == ([], False)


def test_an_interaction_of_three_columns_is_not_taken_for_their_noise():
    study = three_way(np.random.default_rng(0))
    means = study.embeddings.reshape(4, 4, 4, 4, -1).mean(axis=3)
    means = means - means.mean(axis=(0, 1, 2))
    plain = [
        16 * np.square(means.mean(axis=others)).sum() / np.square(means).sum() for others in ((1, 2), (0, 2), (0, 1))
    ]
    assert analyze(study, permutations=0).variance["share"][:3].tolist() == pytest.approx(plain, abs=0.01)
