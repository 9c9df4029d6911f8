"""Fitting on some rows and scoring the others, and using the fit."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge, RidgeCV

from composcope import InputError, analyze, load, sweep
from composcope.analysis.models.ridge import PENALTIES
from composcope.encoders import studies
from composcope.export import outputs
from composcope.export.report import report_html
from composcope.sections.split import answer
from tests.encoders.helpers import run
from tests.ui.helpers import checked, open_page


def world(seed, shift=0.0, share=0.2):
    """Sums with an offset and uneven groups. The test rows depart from their sum by `shift`."""
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(1, 7)
    codes = rng.choice(6, (400, 3), p=weights / weights.sum())
    table = pd.DataFrame(codes, columns=list("abc")).map("v{}".format)
    table["split"] = np.where(rng.random(400) < share, "test", "train")
    vectors = sum(rng.normal(size=(6, 12))[column] for column in codes.T) + 3 + rng.normal(0, 0.7, (400, 12))
    return vectors + shift * (table[["split"]] == "test").to_numpy() * rng.normal(size=(400, 12)), table


def test_a_split_is_scikit_learns_ridge_on_the_training_rows():
    vectors, table = world(0, shift=1)
    table.loc[:9, ["a", "split"]] = "new", "gen"
    scores = analyze(vectors, table, permutations=0).split("split", "train")
    x, is_train = pd.get_dummies(table[list("abc")]).to_numpy(float), (table["split"] == "train").to_numpy()
    tuned = RidgeCV(PENALTIES, store_cv_results=True).fit(x[is_train], vectors[is_train])
    ridge, mean = Ridge(tuned.alpha_).fit(x[is_train], vectors[is_train]), vectors[is_train].mean(axis=0)
    for value in ("test", "gen"):
        rows = (table["split"] == value).to_numpy()
        r2 = 1 - np.square(vectors[rows] - ridge.predict(x[rows])).sum() / np.square(vectors[rows] - mean).sum()
        assert scores.loc[value, "r2"] == pytest.approx(r2, abs=1e-6)
    spread = vectors[is_train].var(axis=0).sum() * is_train.sum() * (is_train.sum() / (is_train.sum() - 1)) ** 2
    assert scores["r2"].iloc[0] == pytest.approx(1 - tuned.cv_results_.sum(axis=(0, 1)).min() / spread, abs=1e-6)
    assert scores["unseen"].to_dict() == {"train": 0, "gen": 10, "test": 0}
    assert "does worse" in answer(scores)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_random_split_shows_no_gap(share):
    answers = [answer(analyze(*world(seed, share=share), permutations=0).split("split", "train")) for seed in range(20)]
    assert sum("not clearly" in each for each in answers) >= 17


@pytest.mark.parametrize("training", [40, 100, 320])
def test_a_random_split_of_real_verbs_shows_no_gap(training, shared):
    folder, rng = shared / "data" / "verbs-minilm", np.random.default_rng(0)
    folds = {f"fold{i}": np.where(rng.permutation(400) < training, "a", "b") for i in range(50)}
    table = pd.read_csv(folder / "forms.csv", keep_default_na=False)[:400]
    study = analyze(np.load(folder / "embeddings.npy")[:400], table, use="lemma,features", permutations=0).study
    result = analyze(study.replace(columns=folds), permutations=0)
    assert sum("not clearly" not in answer(result.split(name, "a")) for name in folds) <= 5


def test_a_test_set_with_a_larger_error_is_not_called_better_and_blank_rows_are_counted():
    rng, vectors, table = noisy_grid(noise=1)
    is_far = rng.random(240) < 0.5
    table["far"], is_test = np.where(is_far, "yes", "no"), is_far & (rng.random(240) < 0.9)
    vectors += 5 * is_far[:, None] * rng.normal(size=16) + is_test[:, None] * rng.normal(size=vectors.shape)
    table["fold"] = np.where(np.arange(240) < 7, "", np.where(is_test, "test", "train"))
    sentence = answer(analyze(vectors, table, split="fold=train", permutations=0).split("fold", "train"))
    assert "a higher R² but also a larger error" in sentence and "7 rows are on neither side" in sentence


def test_the_column_is_no_attribute_and_its_answer_comes_first(tmp_path):
    vectors, table = world(1, shift=1)
    plain = analyze(vectors, table, permutations=0)
    assert "split" not in plain.study.attribute_columns
    assert any("holds a split" in warning for warning in plain.warnings)
    np.save(tmp_path / "v.npy", vectors)
    table.replace({"train": "old", "test": "new"}).to_csv(tmp_path / "t.csv", index=False)
    saved = tmp_path / "s.composcope"
    printed = json.loads(
        run(
            "analyze",
            tmp_path / "v.npy",
            tmp_path / "t.csv",
            "--split=split=old",
            "--json",
            "--permutations=0",
            "--save",
            saved,
        ).stdout
    )
    assert printed["split"]["new"]["r2"] == pytest.approx(plain.split("split", "train").loc["test", "r2"])
    assert printed == load(saved).to_dict()
    for result in (load(saved), analyze(vectors, table, permutations=0, against="split")):
        assert any(title.startswith("Fitted on") for title in list(outputs.summary(result))[:2])
        assert "does worse" in report_html(result).partition("<h2>Verdict")[0]


def test_the_pages_offer_the_split_and_its_misses():
    vectors, table = world(2)
    worst = table.index[table["split"] == "test"][3]
    vectors[worst] += 9
    study = analyze(vectors, table, permutations=0).study
    assert any("Fitted on" in each.value for each in open_page("Additivity", own=study).markdown)
    app = checked(open_page("Failures", own=study, failures_tab="Across the split"))
    assert app.dataframe[0].value["Entity"].iloc[0] == study.ids[worst]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"split": "kind=train"}, "A split needs 'train'"),
        ({"split": "kind"}, "COLUMN=VALUE"),
        ({"contrast": "a=red,green"}, "No entity has 'green'"),
        ({"contrast": "kind=x,y", "use": "a,b"}, "0 pairs"),
        ({"against": "same"}, "fewer than 2 values"),
        ({"by": "kind"}, "contrast"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_before_encoding(asked, message, monkeypatch):
    monkeypatch.setattr(studies, "encode_entities", lambda *_: pytest.fail("encoded"))
    rows = [
        (f"{a} {b}", a, b, "x" if a == "red" else "y", "1")
        for a, b in product(["red", "old"], ["cup", "hat", "car", "box"])
    ]
    with pytest.raises(InputError, match=message):
        analyze(pd.DataFrame(rows, columns=["text", "a", "b", "kind", "same"]), encoder="some/model", **asked)


def test_one_column_is_tested_around_its_groups_means():
    def p_value(seed, effect):
        rng = np.random.default_rng(seed)
        topic, rating = rng.integers(4, size=120), rng.random(120)
        noise = rng.normal(size=(120, 10)) * ((1 + topic) * (1 + effect * rating))[:, None]
        table = pd.DataFrame({"topic": [f"t{each}" for each in topic], "rating": rating + 0.2 * topic})
        result = analyze(9 * rng.normal(size=(4, 10))[topic] + noise, table, against="rating", permutations=0)
        assert seed or "Surprise" in report_html(result)
        return result.to_dict()["against"][0]["p_value"]

    assert p_value(0, 1) < 0.01
    assert sum(p_value(seed, 0) <= 0.05 for seed in range(1, 21)) <= 3


def test_predict_is_ridge_for_a_combination_that_never_occurs():
    vectors, table = world(3)
    table["size"] = np.random.default_rng(0).normal(5, 2, 400)
    keep = ((table["a"] != "v0") | (table["b"] != "v1")).to_numpy()
    result = analyze(vectors[keep], table[keep], permutations=0)
    x = pd.get_dummies(table[list("abc")][keep], prefix_sep="=").astype(float)
    sizes = table["size"][keep]
    x["size"] = (sizes - sizes.mean()) / sizes.std(ddof=0)
    ridge = Ridge(result.comparison.penalty).fit(x, vectors[keep])
    row = pd.DataFrame(
        [{"a=v0": 1, "b=v1": 1, "c=v2": 1, "size": (7 - sizes.mean()) / sizes.std(ddof=0)}], columns=x.columns
    )
    assert result.predict({"a": "v0", "b": "v1", "c": "v2", "size": 7}) == pytest.approx(
        ridge.predict(row.fillna(0))[0], abs=1e-5
    )
    assert result.predict("a=v0,b=v1") == pytest.approx(result.predict({"a": "v0", "b": "v1"}))
    with pytest.raises(InputError, match="No attribute is called 'a=v9'"):
        result.predict({"a": "v9"})


def test_the_page_predicts_attributes_that_never_occur_together():
    app = open_page("Additivity", study="requests", question_tab="Predict a combination")
    assert any("No entity has all" in each.value and "words nearest" in each.value for each in app.markdown)


def test_scans_test_commands_are_harder_than_its_training_commands(shared, minilm):
    rows = []
    for name in ("train", "test"):
        lines = (shared / "data" / "scan" / f"tasks_{name}_addprim_jump.txt").read_text().splitlines()
        rows += [
            (command, name) for command in list(dict.fromkeys(line[4:].partition(" OUT")[0] for line in lines))[::10]
        ]
    result = analyze(pd.DataFrame(rows, columns=["text", "split"]), parts="words", permutations=0)
    scores = result.split("split", "train")
    assert list(scores["r2"]) == pytest.approx([0.79, 0.71], abs=0.02)
    assert scores.loc["test", "gap_high"] < 0
    assert scores[["weighted", "matrices"]].notna().all(axis=None)


def noisy_grid(seed=0, noise=1.5):
    rng, (i, j) = np.random.default_rng(seed), np.divmod(np.arange(240), 12)
    vectors = rng.normal(size=(20, 16))[i] + rng.normal(size=(12, 16))[j] + rng.normal(0, noise, (240, 16))
    return rng, vectors, pd.DataFrame({"adj": i, "noun": j}).map("x{}".format)


def test_repeated_rows_make_no_gap_and_copies_in_training_are_counted():
    rng, vectors, table = noisy_grid()
    table["fold"] = np.where(rng.random(240) < 0.7, "train", "test")
    rows = np.repeat(np.arange(240), 5)
    once = analyze(vectors, table, permutations=0).split("fold", "train")
    often = analyze(vectors[rows], table.iloc[rows].reset_index(drop=True), permutations=0).split("fold", "train")
    assert often[["r2", "gap_low"]].to_numpy() == pytest.approx(once[["r2", "gap_low"]].to_numpy())
    leaky = pd.concat([table, table[table["fold"] == "train"][:9].assign(fold="test")])
    scores = analyze(vectors[leaky.index], leaky.reset_index(drop=True), permutations=0).split("fold", "train")
    assert "9 test rows are copies of training rows" in answer(scores)


def test_a_split_column_that_is_an_attribute_is_left_out_of_its_own_fit():
    rng, vectors, table = noisy_grid()
    table["fold"] = np.where(rng.random(240) < 0.7, "seen", "novel")
    later, named = (analyze(vectors, table, permutations=0, split=split) for split in (None, "fold=seen"))
    later, named = later.split("fold", "seen"), named.split("fold", "seen")
    pd.testing.assert_frame_equal(later.drop(columns="unseen"), named.drop(columns="unseen"))
    assert later.loc["novel", "unseen"] == later.loc["novel", "entities"]


def test_primitives_that_occur_once_in_training_do_not_flatter_the_test_set():
    rng, vectors, table = noisy_grid(noise=0.1)
    is_test = table["adj"].isin([f"x{i}" for i in range(10)]) & (table["noun"] != "x0")
    vectors += is_test.to_numpy()[:, None] * rng.normal(0, 0.25, vectors.shape)
    scores = analyze(vectors, table.assign(fold=np.where(is_test, "test", "train")), permutations=0).split(
        "fold", "train"
    )
    assert "does worse" in answer(scores) and "leaves out 10 rows" in answer(scores)
    assert list(scores["unseen"]) == [10, 0] and scores["l2"].iloc[1] > 4 * scores["l2"].iloc[0]


def test_a_split_that_takes_an_attribute_away_says_so():
    _, vectors, table = noisy_grid()
    table["not"] = np.tile(["not", ""], 120)
    table["noun"] = np.tile(np.repeat(list("abcdef"), 2), 20)
    result = analyze(vectors, table, split="not=not", permutations=0)
    assert list(result.to_dict()["split"]) == ["not", "(nothing)"]
    assert any("'not' is named for a split" in warning for warning in result.warnings)


def test_an_empty_slot_is_a_side_of_a_split():
    rng, vectors, table = noisy_grid()
    result = analyze(vectors, table.assign(ending=rng.choice(["s", "ed", ""], 240)), permutations=0)
    assert result.split("ending", "s")["entities"].sum() == 240
    assert result.split("ending", "").index[0] == "(nothing)"


def test_the_headline_names_a_clear_failure_and_not_the_lowest_of_many_by_chance():
    rng, vectors, table = noisy_grid(noise=0.3)
    table["fold"] = rng.permutation(np.repeat(["train", "gen", "tiny"], [200, 37, 3]))
    vectors += rng.normal(size=vectors.shape) * table["fold"].map({"train": 0, "gen": 1, "tiny": 3}).to_numpy()[:, None]
    sentence = answer(analyze(vectors, table, split="fold=train", permutations=0).split("fold", "train"))
    assert "does worse on “gen”" in sentence and "too few rows to test 'tiny'" in sentence
    alarms = 0
    for seed in range(20):
        rng, vectors, table = noisy_grid(seed)
        table["fold"] = rng.permutation(["train"] * 120 + [f"set {i % 10}" for i in range(120)])
        scores = analyze(vectors, table, split="fold=train", permutations=0).split("fold", "train")
        alarms += "is not clearly" not in answer(scores)
    assert alarms <= 3


def test_a_prediction_takes_yes_and_no_and_refuses_a_missing_number():
    rng, vectors, table = noisy_grid()
    result = analyze(vectors, table.assign(big=rng.choice(["yes", "no"], 240)), permutations=0)
    assert result.predict({"big": "Yes"}) == pytest.approx(result.predict({"big": True}))
    with pytest.raises(InputError, match="Give a number"):
        result.predict({"big": np.nan})
    with pytest.raises(InputError, match="Give 1 or 0"):
        result.predict({"big": -1})
    result = analyze(vectors, table.assign(big=rng.choice([-1, 1], 240)), permutations=0)
    assert result.predict({"big": -1}) == pytest.approx(result.predict({"big": False}))


def test_a_sweep_joins_a_data_frame_by_its_index():
    _, vectors, table = noisy_grid(noise=0)
    table["id"] = [f"e{i}" for i in range(240)]
    shuffled = pd.DataFrame(vectors, table["id"]).sample(frac=1, random_state=0)
    assert sweep(table, {"shuffled": shuffled}, permutations=0).scores()["value"].item() > 0.99


def test_the_pages_lead_with_a_split_and_explain_its_worst_miss_by_that_fit():
    _, vectors, table = noisy_grid(noise=0.3)
    study = analyze(vectors, table.assign(fold=np.where(table["adj"] == "x0", "test", "train")), permutations=0).study
    assert any("does worse on “test”" in each.proto.body for each in open_page("Overview", own=study).get("html"))
    said = " ".join(each.value for each in open_page("Failures", own=study, failures_tab="Across the split").markdown)
    assert "no training row has" in said and "no worse than is typical" not in said
    said = " ".join(
        each.value for each in open_page("Failures", own=study, failures_tab="Attributes and pairs").markdown
    )
    assert "No pair of attributes can be tested" in said
