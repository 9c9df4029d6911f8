"""The project's recorded runs, which the Paper page opens with."""

import re

import pytest

from composcope.reproduce import EXPERIMENTS, Experiment, Row, figures, recorded
from composcope.reproduce.comparison import in_words
from composcope.reproduce.published import printed_values, published_results
from composcope.reproduce.recorded import Measured


@pytest.mark.parametrize("key", EXPERIMENTS)
def test_each_experiment_has_a_recorded_run_that_fills_its_figures(key):
    run, printed = recorded.recorded(key), printed_values(key)
    assert (run.experiment, run.options) == (key, recorded.OPTIONS.get(key, {}))
    assert run.to_bytes() == recorded.recorded_file(key).read_bytes()
    placed = {value.name for exhibit in published_results(key) for value in exhibit.values}
    for row in run.rows:
        assert row.paper == (float(printed[row.name]) if row.name in printed else None)
        assert row.name in placed or not re.search(r"_|\.[a-z]", in_words(key, row))
        assert all(len(values) <= 100 for values in row.series.values())
        assert not re.search(r"(^| )/\w", row.note)
    for plot in (plot for exhibit in published_results(key) for plot in exhibit.plots):
        chart = figures.draw(plot, run.by_name)
        assert chart is None if plot.kind == "weights" else chart.checked().data


def test_recording_keeps_scores_and_nothing_of_the_data(tmp_path, monkeypatch):
    score = Row("transe.rho1", 0.72, 0.7, series={"Real": [0.7, 0.6]})
    rows = [score, Row("distmult.rho2", None, 0.5, series={"age": [0.3]}), Row("weightier.er", 1, 1)]
    monkeypatch.setattr(Experiment, "run", lambda self, progress, **options: rows)
    monkeypatch.setattr(recorded, "data_folder", lambda key: tmp_path / key)
    for key in ("graph", "words"):
        recorded.record(key)
    graph, words = (Measured.read(tmp_path / "paper" / f"{key}.json") for key in ("graph", "words"))
    assert graph.rows[:2] == [score, Row("distmult.rho2", None, 0.5)]
    assert "weightier.er" not in words.by_name
