"""What a sweep ranks by, and what it says of the ranking."""

import shutil

import numpy as np
import pandas as pd
import pytest

import composcope
from composcope import analyze
from composcope.analysis.controls import random_word_rows
from composcope.analysis.models.ridge import PENALTIES, Pairwise
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.errors import InputError
from composcope.evaluation import evaluation
from composcope.serving import sweep_runs
from composcope.serving.autosave import SavedItem
from composcope.sweeps import summary
from composcope.sweeps import sweep as rows
from composcope.sweeps.sweep import Sweep
from tests.conftest import ROOT
from tests.ui.helpers import answer, charts, open_page, said


def lexical(items=20, dimensions=8):
    """Each item has two forms, so a penalty of 1 halves its vector. The noisy sum leans on the forms instead."""
    rng = np.random.default_rng(0)
    item, form = np.repeat(np.arange(items), 2), np.tile([0, 1], items)
    table = pd.DataFrame({"item": [f"item{i}" for i in item], "form": [f"form{i}" for i in form]})
    of_item, of_form = rng.normal(size=(items, dimensions))[item], rng.normal(size=(2, dimensions))[form]
    noise = rng.normal(0, 0.4, of_item.shape)
    return table, {"exact": of_item + 0.3 * of_form, "noisy": 0.3 * of_item + 3 * of_form + noise}


def swept(table, arrays, **options):
    return composcope.sweep(table, arrays, **{"use": ["item", "form"], "permutations": 0} | options)


def opening(result):
    return f"{summary.opening(result._sweep)} {summary.about_ranking(result._sweep)}"


def refitted_r2(attributes, vectors, penalties=PENALTIES):
    """The best leave-one-out R2 of ridge with a free intercept, by refitting without each row."""
    errors, floor = np.zeros(len(penalties)), 0
    for i in range(len(vectors)):
        a, u = np.delete(attributes, i, 0), np.delete(vectors, i, 0)
        centred, floor = a - a.mean(0), floor + np.square(vectors[i] - u.mean(0)).sum()
        for j, penalty in enumerate(penalties):
            weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(a.shape[1]), centred.T @ u)
            errors[j] += np.square(vectors[i] - u.mean(0) - (attributes[i] - a.mean(0)) @ weights).sum()
    return 1 - errors.min() / floor


def test_an_exact_sum_ranks_above_a_noisy_one_that_ridge_prefers():
    table, arrays = lexical()
    result, attributes = swept(table, arrays), pd.get_dummies(table).to_numpy(float)
    tuned, ridge = result.scores()["value"], result.scores("ridge_r2")["value"]
    assert list(tuned) == pytest.approx([refitted_r2(attributes, each) for each in arrays.values()])
    assert list(ridge) == pytest.approx([refitted_r2(attributes, each, [1]) for each in arrays.values()])
    assert ridge[0] < ridge[1] and tuned[0] == pytest.approx(1, abs=1e-5)
    assert "exact is the most additive (tuned R² 1.000), and noisy the least" in opening(result)
    assert "exact is more additive than noisy: the difference in tuned R²" in " ".join(repr(result).split())
    content = result.to_dict()
    firsts = [result.compare(1, 2).index[0], next(iter(result.figures())), list(content["points"][0])[2]]
    assert firsts == ["tuned_r2"] * 3
    assert content["comparison"]["tuned_r2"]["low"] > 0 > content["comparison"]["ridge_r2"]["high"]
    assert content["controls"] == {} and "word" not in opening(result)


def test_the_summary_is_the_ranking_and_every_other_table_is_a_detail():
    table, arrays = lexical()
    table["text"] = table["item"] + " " + table["form"] + [f" filler{i}" for i in range(len(table))]
    arrays = {"noise": np.random.default_rng(1).normal(size=(40, 8))} | arrays
    result = swept(table, arrays)
    headline, tables = result._summary()
    (ranking,) = tables.values()
    assert ". " not in headline and len(repr(result).splitlines()) < 20
    assert list(ranking["Embedding"]) == ["exact", "noisy", "Random word vectors (control)", "noise"]
    assert list(ranking["Point"]) == ["2", "3", "–", "1"]
    assert ranking["Tuned R² (95% interval)"][0] == "1.000 (1.000 to 1.000)"
    details = repr(result.details())
    assert details.startswith(repr(result).partition("\nWarning")[0].rstrip())
    assert all(title in details and title not in repr(result) for title in ("Shares of the", "Cosine", "Ridge R²"))
    paired = list(swept(table, arrays, compare="exact,noisy")._summary()[1])
    assert paired[1].startswith("exact is more additive than noisy") and paired[2].startswith("Where they disagree")


def test_rows_that_no_sum_can_compose_do_not_hide_the_exact_one():
    table, arrays = lexical(40)
    kept = np.r_[0:40, 40:80:4, 43:80:4]  # half of the items have one form only
    result = swept(table.iloc[kept], {name: each[kept] for name, each in arrays.items()})
    assert result.scores()["value"].idxmax() == 1
    assert "20 of the 60 rows cannot be composed" in opening(result)
    assert "on the rest exact is more additive than noisy" in opening(result)
    assert len(result.disagreements(1, 2)) == 40


def test_a_difference_below_rounding_is_no_lead():
    table, arrays = lexical()
    other = arrays["exact"] + 5 * (table[["form"]] == "form1").to_numpy()
    result = swept(table, {"exact": arrays["exact"], "other": other})
    assert result.compare("other", "exact").loc["tuned_r2", "low"] > 1e-9  # the interval alone would call it one
    assert "cannot be told from" in opening(result) and "most" not in opening(result)
    assert "equally additive, to within rounding" in " ".join(repr(result).split())


def test_noise_is_not_called_additive():
    noise = np.random.default_rng(1).normal(size=(2, 40, 30))
    assert "No sum clearly predicts more than the mean" in opening(swept(lexical()[0], dict(enumerate(noise))))


@pytest.mark.parametrize("group", [True, False])
def test_the_control_is_the_tuned_sum_of_random_words_on_the_same_rows(group):
    table, arrays = lexical(8)
    table, arrays = pd.concat([table] * 2, ignore_index=True), {"exact": np.tile(arrays["exact"], (2, 1))}
    table["text"] = table["item"] + " " + table["form"] + [f" filler{i}" for i in range(len(table))]
    result = swept(table, arrays, group=group, seed=2)
    words = random_word_rows(list(table["text"]), np.arange(len(table)), 384, 2)
    attributes = pd.get_dummies(table[["item", "form"]]).to_numpy(float)
    expected = refitted_r2(attributes[:16], words[:16] + words[16:]) if group else refitted_r2(attributes, words)
    assert result.to_dict()["controls"]["random_words"]["tuned_r2"]["value"] == pytest.approx(expected)
    # Row for row, the control's own vectors are the control: only the same rows give an interval of no width.
    twin = swept(table, {"words": words}, group=group, seed=2).scores()
    assert list(twin.loc[0, ["over_words", "over_words_low", "over_words_high"]]) == pytest.approx([0] * 3, abs=1e-9)
    assert result.scores()["over_words_low"][0] > 0 and "Random word" not in opening(result)
    both = swept(table, arrays | {"words": words}, group=group, seed=2)
    assert "are about as additive as 'words', or more so" in opening(both)


def test_on_phrases_random_words_are_more_additive_than_the_model():
    result = composcope.sweep("phrases", {"MiniLM": built_in("phrases").embeddings}, permutations=0)
    assert "Random word vectors are even more additive (1.000), so shared words alone could" in opening(result)
    assert opening(result).endswith("More additive does not mean better.")
    assert result.scores()["over_words_high"][0] < 0
    line = result.figures()["tuned_r2"].data[-1]
    assert (line.name, line.y[0]) == ("Random word vectors (1.000)", pytest.approx(1))


def test_p_is_size_matched_and_corrected_and_the_free_shuffle_is_the_papers():
    study = known_answer()
    study = study.select(rows=np.random.default_rng(0).random(len(study)) < 0.25)  # combinations of unequal size
    noise = np.random.default_rng(0).normal(size=(3, len(study), 8))
    result = composcope.sweep(study, dict(enumerate(noise)), permutations=99)
    scores, table = result.scores("l2"), summary.score_table(result._sweep, "l2")
    assert (scores["p_corrected"] >= scores["p_matched"]).all()
    assert list(table["p"].astype(float)) == pytest.approx(list(scores["p_corrected"]))
    assert all((scores["p_corrected"] != scores[other]).any() for other in ("p_value", "p_matched"))
    assert list(table["Free shuffle"].astype(float)) == pytest.approx(list(scores["null_mean"]), abs=1e-3)
    assert [trace.name for trace in result.figures()["l2"].data] == ["Real", "Free shuffle"]


def test_entity_errors_are_the_tuned_sums_whatever_the_settings_ask():
    result = swept(*lexical(), residuals_of="additive")
    for point in result._sweep.points:
        study = result.study(point.label)
        expected = analyze(study, permutations=0, residuals_of="tuned").run.residuals.squared_error
        variance = study.embeddings.var(axis=0).sum()
        np.testing.assert_allclose(point.entity_errors["tuned"], expected / variance, rtol=1e-5)


@pytest.mark.parametrize("permutations", [0, 9])
def test_a_sweep_fits_nothing_that_it_does_not_show_and_the_control_once(permutations, monkeypatch):
    study = known_answer().replace(texts=known_answer().ids)
    alone, drawn = analyze(study, permutations=permutations).warnings, []
    monkeypatch.delattr(Pairwise, "held_out")
    monkeypatch.setattr(evaluation.Evaluation, "interactions", None)
    draw = rows.random_words
    monkeypatch.setattr(rows, "random_words", lambda *given: drawn.append(given) or draw(*given))
    result = composcope.sweep(study, {"a": study.embeddings, "b": 2 * study.embeddings}, permutations=permutations)
    assert result.to_dict()["controls"] and repr(result) and len(drawn) == 1
    assert "shuffles" in result.warnings[-1] and set(result.warnings) <= set(alone)


def shelved(home, name):
    return shutil.copytree(ROOT / "tests" / "saved" / name, home / "sweeps" / "0")


@pytest.mark.parametrize("name", ["sweep-1", "sweep-1-lexical", "sweep-2"])
def test_a_stored_sweep_equals_a_new_one_and_is_left_as_it_is(home, name):
    folder = shelved(home, name)
    files = {path: path.read_bytes() for path in folder.iterdir()}
    old = sweep_runs.load(SavedItem("sweeps", "0")).sweep
    new = Sweep(old.plan_again(), old.settings, old.permutations).run()
    for key in ("tuned_r2", "ridge_r2", "r2"):
        pd.testing.assert_frame_equal(old.scores(key), new.scores(key))
    for table in (Sweep.difference, Sweep.disagreements):
        pd.testing.assert_frame_equal(table(old, *old.points[:2]), table(new, *new.points[:2]))
    for before, after in zip(old.points, new.points, strict=True):
        assert len(before.variance)
        pd.testing.assert_frame_equal(before.variance, after.variance)
    assert "exact is the most additive (tuned R² 1.000)" in summary.opening(old)
    assert files == {path: path.read_bytes() for path in folder.iterdir()}


def test_format_2_needs_no_vectors(home):
    for path in shelved(home, "sweep-2").glob("point-*.composcope"):
        path.unlink()
    sweep = sweep_runs.load(SavedItem("sweeps", "0")).sweep
    assert "exact is the most additive (tuned R² 1.000)" in summary.opening(sweep)
    assert sweep.shares(2).notna().to_numpy().sum() == 6


def test_format_1_without_vectors_says_which_score_it_uses(home):
    folder = shelved(home, "sweep-1-lexical")
    (folder / "point-2-0.composcope").write_bytes(b"PK")
    sweep = sweep_runs.load(SavedItem("sweeps", "0")).sweep
    exact, _, gone = sweep.points
    assert "exact is the most additive (tuned R²" in summary.opening(sweep)
    assert "vectors of 'noisier' are gone, and the tuned sum needs them, so this ranks only" in summary.opening(sweep)
    assert "difference in ridge R²" in summary.paired_answer(sweep, exact, gone)
    papers = analyze(sweep.study_of(exact), permutations=0, residuals_of="additive").run.residuals.squared_error
    errors = sweep.disagreements(exact, gone).set_index("id")["first_error"]
    np.testing.assert_allclose(errors[sweep.plan.entities.ids], papers, atol=1e-9)
    app = open_page("Compare")
    next(box for box in app.selectbox if box.label == "One").set_value("noisier")
    captions = said(app.run().caption)
    assert "Under the plain sum" in captions and "The shares of 'noisier' need saved vectors" in captions
    assert [bool(point["variance"]) for point in sweep.to_dict()["points"]] == [True, True, False]
    del exact.entity_errors["additive"]  # as after a second run that was stopped
    with pytest.raises(InputError, match="errors of different fits"):
        sweep.disagreements(exact, gone)

    (folder / "point-1-0.composcope").unlink()
    app = open_page("Compare")
    assert "(ridge R²" in answer(app) and "so this uses ridge with penalty 1, which can put a noisy" in answer(app)
    assert len(app.dataframe[0].value) == 3 and app.button(key="sweep_again")

    (folder / "point-0-0.composcope").unlink()
    app = open_page("Compare")
    assert "variance" not in charts(app) and "need saved vectors, which are gone" in said(app.caption)
