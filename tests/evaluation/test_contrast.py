"""Whether a change is one direction."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import stats

from composcope import InputError, analyze, load
from composcope.analysis.offsets import independent_units, measure_offsets
from composcope.export import outputs
from composcope.sections.contrast import answer, pair_table
from tests.browsing import click_row, keyed, pick, settle, upload, visit
from tests.encoders.helpers import run
from tests.ui.helpers import open_tab


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def consistency(offsets):
    return np.mean([cosine(each, np.delete(offsets, i, axis=0).mean(axis=0)) for i, each in enumerate(offsets)])


def test_each_figure_is_that_of_a_plain_loop():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(30, 5)) + 1
    b = a + rng.normal(size=5) * 0.4 + rng.normal(0, 0.6, (30, 5))
    offsets, everything, hits = measure_offsets(a, b, 0), np.vstack([a, b]), []
    for i in range(30):
        guess = a[i] + np.delete(b - a, i, axis=0).mean(axis=0)
        order = sorted(range(60), key=lambda j: -cosine(guess, everything[j]))
        hits.append((next(j for j in order if j != i) == 30 + i, order[0] == 30 + i))
    assert (offsets.hits, offsets.hits_with_source) == pytest.approx(tuple(np.mean(hits, axis=0)))
    assert 0 < offsets.hits_with_source < offsets.hits < 1
    error = np.sqrt(29 * np.var([consistency(np.delete(b - a, i, axis=0)) for i in range(30)]))
    assert offsets.interval == pytest.approx(
        consistency(b - a) + stats.t.ppf(0.975, 29) * error * np.array([-1, 1]), abs=1e-4
    )
    assert offsets.unrelated == pytest.approx(
        np.mean([cosine(a[i], b[j]) for i, j in product(range(30), repeat=2) if i != j])
    )


def test_rows_are_paired_by_their_other_attributes_and_each_kind_gets_a_row():
    rng, rows, vectors = np.random.default_rng(0), [], []
    rule = rng.normal(size=20)
    for item, tense in product(range(40), ("now", "then", "later")):
        own = np.random.default_rng(item).normal(size=20) + 2
        change = rule if item < 20 else np.random.default_rng([item, 1]).normal(size=20)
        vectors.append(own + (tense == "then") * (item != 39) * (-change if item == 3 else change) + (tense == "later"))
        rows.append((f"w{item}-{tense}", f"w{item}", tense, "regular" if item < 20 else "odd"))
    order = rng.permutation(120)[:-2]
    table = pd.DataFrame(rows, columns=["id", "word", "tense", "kind"]).iloc[order]
    result = analyze(np.array(vectors)[order], table, contrast="tense=now,then", by="kind", permutations=0)
    contrast = result.contrast("tense", "now", "then", by="kind")
    assert "kind" not in result.study.attribute_columns
    assert (contrast.left_out, contrast.table["second"][0]) == (1, "w3-then")
    assert contrast.by.loc["regular", "consistency"] > 0.85 > 0.2 > contrast.by.loc["odd", "consistency"]
    assert result.to_dict()["contrast"]["by"]["regular"]["p_value"] < 0.01
    assert next(iter(outputs.summary(result))).startswith("The change from “now” to “then”")


def test_groups_of_pairs_are_left_out_together_as_in_a_plain_loop():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(7), [1, 2, 3, 4, 5, 6, 12])
    a, d = rng.normal(size=(33, 6)), rng.normal(size=6) + rng.normal(size=(7, 6))[groups] + rng.normal(size=(33, 6))

    def plain(d, groups):
        return np.mean([cosine(each, d[groups != group].mean(axis=0)) for each, group in zip(d, groups, strict=True)])

    offsets = measure_offsets(a, a + d, 0, groups)
    error = np.sqrt(6 * np.var([plain(d[groups != each], groups[groups != each]) for each in range(7)]))
    assert offsets.agreement.mean() == pytest.approx(plain(d, groups))
    assert offsets.interval[0] == pytest.approx(plain(d, groups) - stats.t.ppf(0.975, 6) * error)
    exact = [plain(d * np.array(signs)[groups, None], groups) for signs in product([-1, 1], repeat=7)]
    assert offsets.p_value == np.mean(np.array(exact) >= plain(d, groups) - 1e-9)


def verbs_in_contexts(seed, verbs, shared=0):
    rng = np.random.default_rng(seed)
    verb, subject, tense = np.array(list(product(range(verbs), range(15), range(2)))).T
    vectors = rng.normal(size=(verbs, 2, 32))[verb, tense] + rng.normal(size=(15, 32))[subject]
    vectors += rng.normal(0, 0.2, vectors.shape) + shared * tense[:, None] * rng.normal(size=32)
    table = pd.DataFrame({"verb": verb, "subject": subject, "tense": tense}).map("x{}".format)
    return analyze(vectors, table, permutations=0).contrast("tense", "x0", "x1")


def test_one_verb_in_many_contexts_counts_once():
    noise = [verbs_in_contexts(seed, 8) for seed in range(20)]
    assert sum(each.p_value <= 0.05 for each in noise) <= 3
    assert abs(np.mean([each.consistency for each in noise])) < 0.05
    assert "is largely one direction: over 120 pairs, which count as 8" in answer(verbs_in_contexts(0, 8, 3))
    assert "shows no shared direction" in answer(noise[0])
    assert all("too few independent pairs" in answer(verbs_in_contexts(0, 3, shared)) for shared in (0, 1))


@pytest.mark.parametrize("targets", [1, 2])
def test_pairs_that_all_lead_to_one_or_two_vectors_are_too_few_to_test(targets):
    rng, table = np.random.default_rng(0), pd.DataFrame(product("abcdefgh", "xy"), columns=["item", "side"])
    vectors = rng.normal(size=(16, 9))
    vectors[1::2] = rng.normal(size=(2, 9))[np.arange(8) % targets]
    assert "too few" in str(analyze(vectors, table, contrast="side=x,y", permutations=0))


def test_crossed_groups_are_left_out_as_in_a_plain_loop():
    rng = np.random.default_rng(0)
    rows, columns = np.array([cell for cell in product(range(7), range(11)) if rng.random() < 0.8]).T
    a, d = rng.normal(size=(2, len(rows), 6))
    others = [d[(rows != row) & (columns != column)].mean(axis=0) for row, column in zip(rows, columns, strict=True)]
    assert measure_offsets(a, a + d, 0, rows, columns).agreement == pytest.approx(list(map(cosine, d, others)))
    units = independent_units(np.c_[rows, 7 + columns])
    assert units.max() + 1 == 7
    for codes in (rows, columns):
        assert all(len(set(units[codes == each]) - {-1}) <= 1 for each in codes)


@pytest.mark.parametrize("sizes", [(12, 12), (7, 25)])
def test_offsets_that_depend_on_two_columns_show_no_direction_unless_they_have_one(sizes):
    def is_found(seed, shared):
        rng, (a, b, side) = np.random.default_rng(seed), np.array(list(product(*map(range, sizes), range(2)))).T
        vectors = rng.normal(size=(sizes[0], 2, 32))[a, side] + rng.normal(size=(sizes[1], 2, 32))[b, side]
        vectors += 3 + rng.normal(0, 0.2, vectors.shape) + shared * side[:, None] * rng.normal(size=32)
        table = pd.DataFrame({"a": a, "b": b, "side": side}).map("x{}".format)
        return analyze(vectors, table, permutations=0).contrast("side", "x0", "x1").p_value <= 0.05

    assert sum(is_found(seed, 0) for seed in range(30)) <= 3
    assert sum(is_found(seed, 1.5) for seed in range(10)) >= 9


@pytest.mark.parametrize("shape", [(24, 3), (24, 8), (6, 6)])
def test_random_pairs_that_repeat_their_words_show_no_direction(shape, shared):
    words, results = np.load(shared / "data" / "verbs-minilm" / "embeddings.npy")[::4].astype(float), []
    first, second = np.divmod(np.arange(36), 6) if shape == (6, 6) else (np.arange(24), np.arange(24) % shape[1])
    for seed in range(100):
        drawn = np.random.default_rng(seed).permutation(words)
        results.append(measure_offsets(drawn[first], drawn[24 + second], seed))
    assert np.mean([each.p_value <= 0.05 for each in results]) <= 0.1
    assert abs(np.mean([each.agreement.mean() for each in results])) < 0.02


def test_a_column_that_groups_the_contrast_changes_no_figure_of_it_and_stays_an_attribute_if_it_is_a_part(minilm):
    words = product(["film", "book", "meal", "song"], ["not", "very"], ["good", "bad", "long", "cheap", "odd", "new"])
    table = pd.DataFrame([(f"The {n} was {d} {a}.", n, d, a) for n, d, a in words], columns=["text", *"nda"])
    asked = {"contrast": "d=very,not", "permutations": 0}
    plain, grouped = (analyze(table, parts="n,d,a", by=by, **asked) for by in (None, "a"))
    assert grouped.study.digest == plain.study.digest
    dropped = analyze(plain.study.embeddings, table, by="a", **asked)
    assert any("'a' is named for a split or a grouping" in warning for warning in dropped.warnings)
    assert dropped.to_dict()["contrast"]["consistency"] == pytest.approx(plain.to_dict()["contrast"]["consistency"])


def test_grouping_by_a_label_that_one_side_has_loses_no_pair():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lemma": [f"v{i}" for i in range(20)] * 2, "tense": np.repeat(["now", "then"], 20)})
    table["kind"] = np.repeat(["", "odd", "regular"], [20, 8, 12])
    result = analyze(rng.normal(size=(39, 9)), table[:-1], use="lemma,tense", permutations=0)
    plain, grouped = result.contrast("tense", "now", "then"), result.contrast("tense", "now", "then", by="kind")
    assert (grouped.pairs, grouped.consistency, grouped.unpaired) == (19, plain.consistency, 1)
    assert grouped.by["pairs"].to_dict() == {"odd": 8, "regular": 11}
    assert answer(plain).endswith("1 row has no partner.")


def test_a_side_that_is_a_mean_says_so():
    pairs = pair_table(load("requests", permutations=0).contrast("style", "plain", "negated"))
    assert pairs["From"].str.match(r"Mean of \d+, such as: ").any()


def test_a_model_that_does_not_see_the_change_is_refused():
    table = pd.DataFrame(product("abcdef", ["x", "y"]), columns=["item", "side"])
    with pytest.raises(InputError, match="same vector"):
        analyze(np.repeat(np.eye(6), 2, axis=0), table, permutations=0).contrast("side", "x", "y")


def test_verbs_from_3sg_to_ing_and_with_their_sides_scrambled(shared):
    folder = shared / "data" / "verbs-minilm"
    result = analyze(
        folder / "embeddings.npy", folder / "forms.csv", use="lemma,features", where="features=3SG,ING", permutations=0
    )
    contrast = result.contrast("features", "3SG", "ING")
    assert (contrast.consistency, contrast.similarity) == pytest.approx((0.298, 0.729), abs=1e-3)
    assert contrast.hits_with_source < 0.005
    vectors = pd.DataFrame(result.study.embeddings, result.study.ids, dtype=float)
    a, b = (vectors.loc[contrast.table[side]].to_numpy() for side in ("first_id", "second_id"))
    fired = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        rows, is_turned = rng.choice(len(a), 40, replace=False), rng.random((40, 1)) < 0.5
        fired.append(
            measure_offsets(np.where(is_turned, b[rows], a[rows]), np.where(is_turned, a[rows], b[rows]), seed).p_value
            <= 0.05
        )
    assert 0.02 <= np.mean(fired) <= 0.09


@pytest.mark.parametrize(("name", "similarity"), [("swap_att", 0.967), ("replace_att", 0.892)])
def test_sugarcrepe_runs_as_published(name, similarity, shared, minilm):
    result = analyze(shared / "data" / "sugarcrepe" / f"{name}.json", pairs="caption,negative_caption", permutations=0)
    assert result.contrast("side", "caption", "negative_caption").similarity == pytest.approx(similarity, abs=1e-3)


@pytest.mark.parametrize("name", ["male-female", "verb-past", "english-french"])
def test_word_pairs_run_as_published(name, shared, minilm, tmp_path):
    path, saved = shared / "data" / "word-pairs" / f"{name}.txt", tmp_path / "s.composcope"
    contrast = json.loads(run("analyze", path, "--pairs=1,2", "--json", "--permutations=0", "--save", saved).stdout)[
        "contrast"
    ]
    assert contrast["pairs"] + contrast["left_out"] == len(path.read_text(encoding="utf-8").strip().splitlines())
    assert contrast["p_value"] < 0.01
    assert load(saved).to_dict()["contrast"] == contrast


def test_from_an_uploaded_table_of_pairs_to_the_pair_that_breaks_the_rule(browser, address, minilm, tmp_path):
    pairs = "king queen, boy girl, father mother, brother sister, uncle aunt, son daughter, woman man, prince princess"
    pairs += ", actor actress, husband wife, he she, nephew niece, waiter waitress, grandfather grandmother"
    (path := tmp_path / "pairs.csv").write_text("male,female\n" + pairs.replace(", ", "\n").replace(" ", ","))
    page = visit(browser, f"{address}/Data?permutations=19")
    form = open_tab(page, "Encode texts")
    upload(page, "texts", path)
    pick(page, "text_column", "male")
    pick(page, "paired", "female")
    form.locator(".st-key-encode").get_by_role("button").click()
    page.get_by_role("button", name="Use this study").click(timeout=120_000)
    settle(page)
    page.get_by_test_id("stSidebar").get_by_role("link", name="Overview").click()
    expect(keyed(page, "contrast_answer")).to_contain_text("The change from “male” to “female” is")
    settle(page)
    click_row(page, "contrast_pairs", 0)
    expect(page).to_have_title("Failures · Composcope")
    expect(page.locator(".entity p").first).to_have_text("woman")
