"""What the summary, the charts and the report add for the designs that have it."""

import numpy as np
import pytest

from composcope import Study, analyze
from composcope.export.outputs import tables
from composcope.export.report import report_html
from composcope.export.writers import WRITERS
from composcope.sections import verdict
from composcope.sections.additivity import baseline_table
from tests.worlds import grid, labelled

COMPOSED = "on the rows that can be composed"


@pytest.fixture(scope="module")
def with_rare_words():
    """A grid of 6 x 8, and 24 more rows that each have a word of their own."""
    rng = np.random.default_rng(0)
    words, forms = np.r_[np.arange(48) // 8, 6:30], np.arange(72) % 8
    has = np.hstack([np.eye(30)[words], np.eye(8)[forms]])
    names = [f"word={i}" for i in range(30)] + [f"<b>form</b>={i}" for i in range(8)]
    vectors = has @ rng.normal(size=(38, 32)) + rng.normal(0, 0.3, (72, 32))
    return analyze(Study(vectors, has, attribute_names=names), permutations=19)


def test_the_headline_gives_the_tuned_sum_and_the_rows_that_can_be_composed(with_rare_words):
    overall, composable = with_rare_words.baselines["r2"]["tuned"], with_rare_words.composable["r2"]["tuned"]
    assert composable > overall + 0.1
    headline = verdict.answer(with_rare_words)
    assert f"explain {overall:.0%}" in headline
    assert f"48 of 72 that can be composed from the others, R² is {composable:.2f}" in headline
    assert COMPOSED in repr(with_rare_words)


def test_the_chart_of_columns_draws_their_shares(with_rare_words):
    figure = with_rare_words.figures()["shares"]
    shares = with_rare_words.shares.sort_values("loss", ascending=False)
    alone, without, everything = figure.data
    assert alone.x == pytest.approx(shares["alone"].to_numpy())
    assert without.x + np.array(without.error_x.array) == pytest.approx(shares["without_high"].to_numpy())
    assert everything.x[0] == pytest.approx(with_rare_words.baselines["r2"]["tuned"])
    assert "&lt;b&gt;form&lt;/b&gt;" in figure.layout.yaxis.ticktext


def test_the_report_has_them_too_with_names_as_text(with_rare_words):
    report = report_html(with_rare_words)
    assert "Which columns count" in report
    assert COMPOSED in report
    assert "cannot tell interactions from noise" in report
    assert "<b>form</b>" not in report


def test_only_the_tables_that_a_design_has_are_offered(with_rare_words):
    crossed = analyze(grid(np.random.default_rng(0), (4, 4, 4), noise=0.5), permutations=0)
    for result, wanted in ((with_rare_words, {"composable", "shares"}), (crossed, {"shares", "interactions"})):
        assert set(tables(result)) & {"composable", "shares", "interactions"} == wanted
        assert all(write(tables(result)[name]()) for name in wanted for write in WRITERS.values())


def test_a_model_scored_on_a_sample_is_marked():
    large = analyze(grid(np.random.default_rng(0), (70, 70), noise=1, dimensions=4), permutations=0)
    titles = baseline_table(large)["Predictor"]
    assert set(titles.index[titles.str.contains("sample of")]) == {"nearest", "pairwise"}
    assert sum("(sample)" in trace.name for trace in large.figures()["baselines"].data) == 2
    small = analyze(labelled(np.random.default_rng(0)), permutations=0)
    assert not baseline_table(small)["Predictor"].str.contains("sample").any()
