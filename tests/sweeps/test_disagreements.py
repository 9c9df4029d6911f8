"""The entities on which two points of a sweep disagree."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import composcope
from composcope.datasets.built_in import built_in
from tests.browsing import click_row, visit


def test_planted_disagreements_come_before_shared_misses_and_the_noisier_points_worst():
    rng = np.random.default_rng(0)
    table = pd.DataFrame([(f"a{i}", f"b{j}") for i in range(20) for j in range(20)], columns=["a", "b"])
    sums = pd.get_dummies(table).to_numpy(float) @ rng.normal(size=(40, 64))
    hardness = np.ones((400, 1))
    hardness[::41] = 4  # both points miss these, and the noisy one by far more
    quiet, noisy = (sums + scale * hardness * rng.normal(size=sums.shape) for scale in (0.2, 0.8))
    quiet[7] += rng.normal(0, 0.6, 64)  # still a smaller error than most in the noisy point
    noisy[130] += rng.normal(0, 2, 64)
    table.insert(0, "id", [f"e{i}" for i in range(400)])
    result = composcope.sweep(table, {"quiet": quiet, "noisy": noisy}, permutations=0)
    rows = result.disagreements("quiet", "noisy")
    assert dict(rows[["id", "stands_out_in"]][:2].to_numpy()) == {"e7": "quiet", "e130": "noisy"}
    assert rows["ratio"][1] > 2 * rows["ratio"][2]
    assert not {"e7", "e130"} & set(rows.nlargest(10, "second_error")["id"])
    same = ["id", "ratio", "stands_out_in"]
    pd.testing.assert_frame_equal(result.disagreements(2, 1)[same], rows[same])
    assert [row["id"] for row in result.to_dict()["comparison"]["disagreements"]] == list(rows["id"][:5])
    assert "e130" in repr(result)


def test_nothing_stands_out_in_a_nearly_exact_sum_and_a_point_agrees_with_itself():
    study = built_in("phrases")
    rng = np.random.default_rng(0)
    exact = study.attributes @ rng.normal(size=(study.attributes.shape[1], 3)) + rng.normal(0, 0.001, (len(study), 3))
    arrays = {"MiniLM": study.embeddings, "exact": exact, "scaled": 8 * study.embeddings}
    result = composcope.sweep(study, arrays, permutations=0, compare="MiniLM,scaled")
    rows = result.disagreements("MiniLM", "exact")
    assert list(rows["id"][:3]) == ["white house", "red flag", "red tape"]
    assert "exact" not in set(rows["stands_out_in"])
    assert result.to_dict()["comparison"]["disagreements"] == [] and "disagree" not in repr(result)


def test_a_row_of_the_table_leads_to_the_entity(browser, address):
    page = visit(browser, f"{address}/Compare?permutations=19")
    expect(page.get_by_role("button", name="Explain it in")).to_have_count(2)
    worst = page.locator(".entity p").inner_text()
    click_row(page, "disagreements", 2)
    expect(page.locator(".entity p")).not_to_have_text(worst)
    chosen = page.locator(".entity p").inner_text()
    page.get_by_role("button", name="Explain it in").first.click()
    expect(page).to_have_title("Failures · Composcope")
    expect(page.locator(".entity p").first).to_have_text(chosen)
