"""The residuals against a user's column. `TRIALS=300 pytest -s` prints the rates on noise in full."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from composcope import InputError, Study, analyze, load
from composcope.analysis.against import associate
from composcope.analysis.design import linked
from composcope.api.analysing import run_workspace
from composcope.datasets.built_in import built_in
from composcope.evaluation.against import as_records
from composcope.export import outputs
from composcope.sections import against
from composcope.study.workspace import Workspace
from tests.evaluation.helpers import MAX_FALSE, TRIALS


@pytest.fixture(scope="module")
def world():
    """A grid of 12 x 12 whose noise grows with a rating and with length, and one row that cannot be composed."""
    rng = np.random.default_rng(0)
    has = np.hstack([np.eye(13)[[*np.arange(144) // 12, 12]], np.eye(12)[np.arange(145) % 12]])
    rating, words = rng.integers(0, 30, 145) / 10, rng.integers(1, 12, 145)
    vectors = has @ rng.normal(size=(25, 24)) + rng.normal(size=(145, 24)) * (0.2 + rating / 10 + words / 30)[:, None]
    columns = {
        "rating": ["", "NA", *(str(value).replace(".", ",") for value in rating[2:])],
        "kind": np.where(rating > 2.3, "<b>idiom</b>", np.where(rating < 0.5, "none", "plain")),
        "flag": (rating > 1).astype(int),
        "long": words + rng.normal(size=145),
        "same": ["x"] * 145,
        "names": [f"n{i}" for i in range(145)],
    }
    texts = [f"w{i} " + "ab " * count for i, count in enumerate(words)]
    result = analyze(Study(vectors, has, texts=texts, columns=columns), permutations=0)
    known = pd.DataFrame({"rating": rating, "words": words, "characters": map(len, texts), "long": columns["long"]})
    return result, known.assign(surprise=result.residuals["surprise"], kind=columns["kind"])[:144]


def test_numbers_get_spearman_and_the_partial_correlation_of_ranks(world):
    result, known = world
    row, known = result.against("rating", ["long"]).iloc[0], known[2:]
    assert (row["entities"], row["left_out"]) == (142, 3)
    assert row["spearman"] == pytest.approx(stats.spearmanr(known["rating"], known["surprise"])[0])
    inverse = np.linalg.inv(known.drop(columns="kind").rank().corr())
    assert row["adjusted"] == pytest.approx(-inverse[0, -1] / np.sqrt(inverse[0, 0] * inverse[-1, -1]))
    assert max(row["p_value"], row["adjusted_p_value"]) == 0.001
    slow = stats.bootstrap(
        (known["rating"], known["surprise"]),
        lambda x, y: stats.spearmanr(x, y)[0],
        paired=True,
        n_resamples=999,
        method="percentile",
        rng=0,
    )
    assert (row["low"], row["high"]) == pytest.approx(slow.confidence_interval, abs=0.03)


def test_each_category_is_set_against_the_commonest(world):
    result, known = world
    table = result.against("kind")
    assert list(zip(table["value"], table["versus"], strict=True)) == [("<b>idiom</b>", "plain"), ("none", "plain")]
    for row in table.itertuples():
        some = known[known["kind"].isin([row.value, "plain"])]
        is_high, ranks = some["kind"] == row.value, some["surprise"].rank()
        assert row.auroc == pytest.approx(roc_auc_score(is_high, ranks))
        lengths = known[["words", "characters"]].rank().loc[some.index]
        slopes = np.linalg.lstsq(np.column_stack([lengths, is_high, np.ones(len(some))]), ranks)[0]
        assert row.adjusted == pytest.approx(roc_auc_score(is_high, ranks - lengths @ slopes[:2]), abs=1e-3)
    assert "are not clearly more or less surprising" in against.answer(table[:1])
    assert "are more surprising" in against.answer(result.against("flag"))
    assert "are less surprising" in against.answer(table[1:])


def test_one_of_many_categories_can_be_found_in_a_study_that_gets_few_draws(monkeypatch):
    monkeypatch.setattr("composcope.analysis.against.VALUES_DRAWN", 0)
    rng, cells = np.random.default_rng(0), np.arange(900)
    has, kind = np.hstack([np.eye(30)[cells // 30], np.eye(30)[cells % 30]]), rng.integers(20, size=900)
    kind[:100] = 0
    vectors = has @ rng.normal(size=(60, 24)) + rng.normal(size=(900, 24)) * np.where(kind == 7, 1, 0.3)[:, None]
    result = analyze(Study(vectors, has, columns={"kind": [f"k{each}" for each in kind]}), permutations=0)
    assert "“k7”, entities are more surprising" in against.answer(result.against("kind"))


def test_the_answer_is_the_adjusted_one_when_columns_are_named_to_adjust_for():
    rng, cells = np.random.default_rng(0), np.arange(196)
    has, is_rare = np.hstack([np.eye(14)[cells // 14], np.eye(14)[cells % 14]]), rng.random(196) < 0.5
    is_idiom = rng.random(196) < np.where(is_rare, 0.85, 0.15)
    noise = rng.normal(size=(196, 32)) * (0.3 + 0.5 * is_rare - 0.12 * is_idiom)[:, None]
    study = Study(has @ rng.normal(size=(28, 32)) + noise, has, columns={"rare": 1 * is_rare, "idiom": 1 * is_idiom})
    assert "are more surprising" in against.answer(analyze(study, permutations=0).against("idiom"))
    said = next(iter(outputs.summary(analyze(study, against="idiom", adjust_for="rare", permutations=0))))
    assert "Adjusted for rare, where “idiom” is “1”, entities are less" in said and "the opposite direction" in said


def test_of_two_numbers_the_larger_counts_as_high(world):
    (record,) = json.loads(json.dumps(as_records(world[0].against("flag")), allow_nan=False))
    assert (record["value"], record["versus"]) == ("1", "0")
    assert 0.5 < record["interval"][0] < record["auroc"] < record["interval"][1]
    assert record["adjusted_interval"][0] < record["adjusted"] < record["adjusted_interval"][1]


def test_adjusting_removes_what_length_explains(world):
    row = world[0].against("long").iloc[0]
    assert row["p_value"] == 0.001
    assert row["adjusted_low"] < 0 < row["adjusted_high"] < row["low"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ratings"], "no column 'ratings'"),
        (["same"], "takes 1 value"),
        (["names"], "'n0' is not a number"),
        (["rating", ["rating"]], "for itself"),
        (["rating", "age"], "no column 'age'"),
    ],
)
def test_a_column_that_cannot_be_tested_says_why(world, arguments, message):
    with pytest.raises(InputError, match=message):
        world[0].against(*arguments)


def test_copies_join_their_combinations():
    assert linked(np.array([5, 5, 7, 8]), np.array([0, 1, 1, 2])).tolist() == [0, 0, 0, 1]


SIZES = {
    "single": lambda rng: np.ones(100, int),
    "pairs": lambda rng: np.full(60, 2),
    "even": lambda rng: np.full(30, 10),
    "uneven": lambda rng: np.ceil(rng.lognormal(1.3, 1.1, 40)).astype(int),
    "few": lambda rng: np.full(4, 50),
}


@pytest.mark.parametrize(
    ("shape", "column"),
    [
        ("single", "varies"),
        ("single", "rare"),
        ("pairs", "varies"),
        ("even", "constant"),
        ("even", "copied"),
        ("uneven", "constant"),
        ("uneven", "two"),
        ("uneven", "varies"),
        ("few", "varies"),
        ("even", "confounded"),
    ],
)
@pytest.mark.slow
def test_on_noise_p_is_seldom_small_and_the_interval_holds_zero(shape, column, monkeypatch):
    monkeypatch.setattr("composcope.analysis.against.MAX_DRAWS", 199)
    fired, missed = 0, 0
    for seed in range(TRIALS):
        rng = np.random.default_rng(seed)
        sizes = SIZES[shape](rng)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        copies = np.arange(len(groups)) // (2 if column == "copied" else 1)
        own, other, length = rng.normal(size=(3, len(groups)))[:, copies]
        miss, shared = rng.normal(size=(2, len(sizes)))[:, groups]
        values = {"rare": other > 1.3, "constant": shared, "two": shared > 0.3, "confounded": shared + length}
        covariates = stats.rankdata(length)[:, None][:, : int(column == "confounded")]
        surprise = np.exp(miss + own / 2 + (length if column == "confounded" else 0))
        found = associate(surprise, values.get(column, other), covariates, groups, copies, seed)
        chance = 0.5 if column in ("rare", "two") else 0
        fired, missed = fired + (found.p_value <= 0.05), missed + (found.low > chance or found.high < chance)
    print(f"{shape}, {column}: p fires {fired / TRIALS:.1%}, the interval misses {missed / TRIALS:.1%}")
    assert max(fired, missed) / TRIALS <= MAX_FALSE


@pytest.mark.parametrize("is_number", [True, False])
@pytest.mark.slow
def test_a_random_value_for_each_subject_is_seldom_found(is_number, monkeypatch):
    monkeypatch.setattr("composcope.analysis.against.MAX_DRAWS", 99)
    study, rng = load("who", permutations=0).study, np.random.default_rng(0)
    subject = np.unique(study.columns["subject"], return_inverse=True)[1]
    draws = (rng.normal(size=12) if is_number else rng.permutation(12) % 2 for _ in range(TRIALS))
    columns = {f"draw {i}": values[subject] for i, values in enumerate(draws)}
    result = analyze(study.replace(columns=study.columns | columns), permutations=0)
    found = pd.concat(map(result.against, columns))
    print(f"p fires {(found['p_value'] <= 0.05).mean():.1%}, adjusted {(found['adjusted_p_value'] <= 0.05).mean():.1%}")
    assert (set(found["grouped_by"]), set(found["groups"])) == ({"subject"}, {12})
    assert (found[["p_value", "adjusted_p_value"]] <= 0.05).mean().max() <= MAX_FALSE
    assert "counts those 12" in against.answer(found[:1])


def test_a_true_property_of_words_is_found_among_them():
    rng, word = np.random.default_rng(0), np.arange(240) // 8
    rating, has = rng.random(30), np.hstack([np.eye(30)[word], np.eye(8)[np.arange(240) % 8]])
    vectors = has @ rng.normal(size=(38, 24)) + rng.normal(size=(240, 24)) * (0.3 + rating[word, None])
    row = analyze(Study(vectors, has, columns={"rating": rating[word]}), permutations=0).against("rating").iloc[0]
    assert (row["groups"], row["p_value"]) == (30, 0.001)


@pytest.mark.slow
def test_a_random_score_made_from_both_words_is_seldom_found():
    study, draws = load("phrases", permutations=0).study, 60
    slots = [pd.factorize(study.columns[slot])[0] for slot in ("adjective", "noun")]
    rng = np.random.default_rng(0)
    columns = {f"z{i}": sum(rng.normal(size=14)[words] for words in slots) for i in range(draws)}
    result = analyze(study.replace(columns=columns), permutations=0)
    found = pd.concat(result.against(name) for name in columns)
    assert (found["p_value"] <= 0.05).mean() <= 0.1
    assert ((found["low"] <= 0) & (found["high"] >= 0)).mean() >= 0.9


@pytest.mark.slow
def test_asking_for_a_test_changes_no_result_and_naming_it_puts_it_in_every_output():
    plain = load("who", permutations=0)
    before = str(plain), plain.to_dict(), list(plain.figures())
    table, _ = plain.against("verb"), plain.swap("subject", "object")
    assert (str(plain), plain.to_dict(), list(plain.figures())) == before
    named = load("who", permutations=0, against="verb", swap="subject,object").extend(19)
    assert [record["auroc"] for record in named.to_dict()["against"]] == table["auroc"].tolist()
    assert (named.to_dict()["swap"]["accuracy"], "AUROC" in str(named)) == (1, True)
    with pytest.raises(InputError, match="at most 50 categories"):
        load("requests", permutations=0, against="concepts")
    saved = run_workspace(Workspace(built_in("requests"), permutations=0, against=("concepts",)))
    assert any("not tested against 'concepts'" in each for each in saved.warnings)
