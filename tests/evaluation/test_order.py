"""Word order. `TRIALS=300 pytest -s` prints the rates on noise in full."""

import json
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, Study, analyze
from composcope.analysis.order import Twins, measure_order
from composcope.datasets.built_in import built_in
from composcope.evaluation.order import swappable
from composcope.export.report import report_html
from composcope.sections.order import WordOrder
from composcope.study.attributes import as_sparse
from tests.encoders.helpers import run
from tests.evaluation.helpers import MAX_FALSE, TRIALS

NOT_FOUND = "Word order is not found"


def triples(shape, rng):
    grid = np.array([(a, b, verb) for (a, b), verb in product(permutations(range(8), 2), range(3))])
    if shape == "grid":
        return grid
    if shape == "holes":
        return grid[rng.random(len(grid)) < 0.5]
    if shape == "circle":  # no twins, and every word is as often first as second
        return np.array([(a, (a + step) % 15, step % 2) for a in range(15) for step in (1, 2, 4)])
    shares = 1 / np.arange(1, 31) / (1 / np.arange(1, 31)).sum()  # some words are mostly first, others mostly second
    drawn = np.c_[rng.choice(30, 200, p=shares), rng.choice(30, 200, p=shares[::-1]), rng.integers(3, size=200)]
    if shape == "mixed":
        drawn = np.r_[drawn, drawn[:60, [1, 0, 2]]]
    elif shape == "skewed":
        drawn = drawn[drawn[:, 0] < drawn[:, 1]]  # no twins
    return np.unique(drawn[drawn[:, 0] != drawn[:, 1]], axis=0)


def vectors_of(rows, rng, order, dimensions=24):
    words, roles, verbs = rng.normal(size=(3, 30, dimensions))
    a, b, verb = rows.T
    return words[a] + words[b] + verbs[verb] + order * (roles[a] - roles[b]) + rng.normal(size=(len(a), dimensions))


def without_order(rows, rng, noise):
    """No sum, yet the same in either order."""
    words, verbs = rng.normal(size=(2, 30, 96))
    a, b, verb = rows.T
    return np.maximum(words[a], words[b]) + verbs[verb] + noise * rng.normal(size=(len(a), 96))


def study_of(rows, vectors):
    table = pd.get_dummies(pd.DataFrame(rows, columns=["s", "o", "v"]).map("w{}".format), prefix_sep="=")
    return Study(vectors, table.to_numpy(float), attribute_names=table.columns)


def by_refitting(rows, vectors):
    def design(some):
        return np.hstack([np.eye(30)[column] for column in some.T])

    has_twin = [(rows == (b, a, verb)).all(axis=1).any() for a, b, verb in rows]
    rows, vectors = rows[has_twin], vectors[has_twin]
    x, turned = design(rows), design(rows[:, [1, 0, 2]])
    right, known, predicted = [], [], []
    for i, (a, b, verb) in enumerate(rows):
        rest = [{a, b} != set(row[:2]) for row in rows]
        inverse = np.linalg.pinv(x[rest], 1e-10)
        own, other = x[i] @ inverse, turned[i] @ inverse
        if np.allclose(own @ x[rest], x[i]):
            both = x[rest] + turned[rest]
            known.append(i)
            predicted.append([own, (x[i] + turned[i]) @ np.linalg.pinv(both, 1e-10)] @ vectors[rest])
        if np.allclose((own - other) @ x[rest], x[i] - turned[i]):
            (twin,) = vectors[(rows == (b, a, verb)).all(axis=1)]
            right.append((vectors[i] - twin) @ ((own - other) @ vectors[rest]) > 0)
    errors = np.square(np.array(predicted) - vectors[known, None]).sum(axis=(0, 2))
    return len(right), np.mean(right), *(1 - errors / np.square(vectors[known] - vectors[known].mean(axis=0)).sum())


@pytest.mark.parametrize("shape", ["grid", "holes", "mixed"])
def test_it_equals_refitting_the_twins_without_each_pair(shape):
    rng = np.random.default_rng(0)
    vectors = vectors_of(rows := triples(shape, rng), rng, order=0.15)
    swap = analyze(study_of(rows, vectors), permutations=0).swap("s", "o")
    assert (swap.rows, swap.accuracy, swap.r2_with, swap.r2_without) == pytest.approx(by_refitting(rows, vectors))
    assert np.average(swap.pairs["accuracy"], weights=swap.pairs["rows"]) == pytest.approx(swap.accuracy)
    assert swap.pairs["accuracy"].is_monotonic_increasing


def measured(shape, seed, make, amount):
    rng = np.random.default_rng(seed)
    vectors = make(rows := triples(shape, rng), rng, amount)
    return measure_order(Twins.of(rows[:, 0], rows[:, 1], as_sparse(np.eye(3)[rows[:, 2]]), vectors, seed), seed)


@pytest.mark.parametrize("shape", ["grid", "holes", "mixed"])
def test_p_finds_order_and_seldom_fires_without_it(shape):
    assert measured(shape, 0, vectors_of, 0.5).p_value <= 0.002
    for make, amount in ((vectors_of, 0), (without_order, 0.1)):
        found = [measured(shape, seed, make, amount) for seed in range(TRIALS)]
        fired, accuracy = np.mean([(each.p_value <= 0.05, np.nanmean(each.right)) for each in found], axis=0)
        print(f"{shape}, {make.__name__}: p fires {fired:.1%}, accuracy {accuracy:.1%}")
        assert fired <= MAX_FALSE
        assert accuracy == pytest.approx(0.5, abs=0.05)


def test_words_that_prefer_a_role_are_no_order():
    found = measured("mixed", 0, without_order, 0)
    assert (np.nanmean(found.right), found.p_value, found.r2_with) == (0.5, 1, found.r2_without)


@pytest.mark.parametrize("shape", ["circle", "skewed"])
def test_without_twins_order_is_untested_and_mentioned_only_if_asked_for(shape):
    rng = np.random.default_rng(0)
    result = analyze(study_of(rows := triples(shape, rng), without_order(rows, rng, 0)), permutations=0)
    assert swappable(result.study) == [("s", "o")]
    assert WordOrder(result).swaps == []
    swap = result.swap("s", "o")
    assert np.isnan([swap.accuracy, swap.p_value, swap.r2_with, swap.r2_without]).all()
    assert swap.pairs.empty
    assert not swap.is_found
    assert "cannot be tested without swapped twins" in report_html(analyze(result.study, permutations=0, swap="s,o"))


def test_the_command_goes_on_where_order_cannot_be_tested(tmp_path):
    rng = np.random.default_rng(0)
    np.save(vectors := tmp_path / "v.npy", without_order(rows := triples("skewed", rng), rng, 0))
    pd.DataFrame(rows, columns=["s", "o", "v"]).map("w{}".format).to_csv(table := tmp_path / "t.csv", index=False)
    command = ["analyze", vectors, table, "--swap", "s,o", "--permutations", 0]
    printed = json.loads(run(*command, "--json").stdout)
    assert (printed["swap"]["accuracy"], printed["swap"]["p_value"]) == (None, None)
    assert "in both orders" in printed["swap"]["untestable"]
    assert printed["additivity"]["r2"]["value"] > 0
    assert "twins" in run(*command).stdout


@pytest.mark.slow
def test_minilm_knows_who_does_what_until_order_is_averaged_away():
    study = built_in("who")
    assert swappable(study) == [("subject", "object")]
    real = analyze(study, permutations=19)
    swap = real.swap("subject", "object")
    assert swap.accuracy >= 0.95
    assert (swap.p_value, swap.twins, len(swap.pairs)) == (0.001, 792, 66)
    assert swap.r2_with > swap.r2_without
    assert NOT_FOUND not in repr(real)

    twins = pd.Index(study.ids).get_indexer([" ".join(name.split()[::-1]) for name in study.ids])
    blind = analyze(study.replace(embeddings=(study.embeddings + study.embeddings[twins]) / 2), permutations=19)
    assert NOT_FOUND in repr(blind)
    assert NOT_FOUND in report_html(blind)
    assert (blind.swap("subject", "object").accuracy, blind.swap("subject", "object").p_value) == (0.5, 1)


def test_slots_of_the_parts_do_as_well_as_attributes():
    study = built_in("who")
    verbs = study.select(attributes=[name for name in study.attribute_names if name.startswith("verb=")])
    by_slots, by_labels = (analyze(each, permutations=0).swap("subject", "object") for each in (verbs, study))
    pd.testing.assert_frame_equal(by_slots.pairs, by_labels.pairs)


@pytest.mark.parametrize(
    ("columns", "message"),
    [(("subject", "verb"), "share no vocabulary"), (("verb", "verb"), "named twice"), (("verb", "x"), "Choose from")],
)
def test_columns_that_cannot_be_swapped_say_why(columns, message):
    with pytest.raises(InputError, match=message):
        analyze(built_in("who"), permutations=0).swap(*columns)


def test_words_with_one_partner_each_cannot_be_tested():
    rng = np.random.default_rng(0)
    rows = np.array([(a, a ^ 1, verb) for a in range(8) for verb in range(2)])
    result = analyze(study_of(rows, vectors_of(rows, rng, order=1)), permutations=0)
    assert WordOrder(result).swaps == []
    swap = result.swap("s", "o")
    assert (swap.twins, swap.rows) == (16, 0)
    assert np.isnan(swap.accuracy)
    assert "several partners" in swap.untestable
