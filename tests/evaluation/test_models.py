"""The seam through which every composition model reaches a result."""

import numpy as np
import pytest

from composcope import Study, analyze
from composcope.analysis.failures.causes import CAUSES, diagnose
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.models.base import Predictions, Scope
from composcope.analysis.models.catalogue import MODELS
from composcope.datasets.known_answer import known_answer


class Zero:
    title, brief_title, is_sum, scope = "Always guess zero", "Zero", False, Scope.EVERY_ROW

    def held_out(self, attributes, vectors):
        return Predictions(np.zeros_like(vectors))

    def fit(self, attributes, vectors):
        return lambda unseen: np.zeros((unseen.shape[0], vectors.shape[1]))


def test_a_model_added_to_the_list_is_everywhere(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "zero", Zero())
    result = analyze(known_answer(), permutations=0)
    design = result.run.design
    squares = np.square(design.vectors).sum(axis=1)
    assert result.baselines.loc["zero", "l2"] == pytest.approx(squares.mean())
    assert result.to_dict()["baselines"]["zero"]["l2"] == pytest.approx(squares.mean())
    has_both = np.unique(design.row_of[[" red cup " in name for name in result.study.ids]])
    assert result.hold_out("red", "cup").loc["zero", "l2"] == pytest.approx(squares[has_both].mean())
    result.report(tmp_path / "report.html")
    assert "<td>Always guess zero</td>" in (tmp_path / "report.html").read_text()
    assert "Always guess zero" in repr(result.details())


@pytest.mark.parametrize("name", ["ridge", "nearest"])
def test_a_model_without_leverage_has_residuals_and_causes(name):
    study = known_answer(holistic=0.03)
    design = analyze(study, permutations=0).run.design
    held_out = Predictions(MODELS[name].held_out(design.attributes, design.vectors).predict(np.arange(design.rows)))
    residuals = Residuals(design, held_out, study.embeddings, np.arange(design.rows))
    is_holistic = study.columns["planted"] == "holistic"
    assert (residuals.leverage < 1).all()
    assert is_holistic[np.argsort(-residuals.surprise)[:10]].all()
    assert (diagnose(residuals, 0, is_sum=MODELS[name].is_sum).cause[is_holistic] != CAUSES.index("fine")).mean() > 0.9


def test_warnings_fit_only_what_they_speak_of(monkeypatch):
    fitted = []
    for name, model in MODELS.items():
        original = model.held_out
        monkeypatch.setattr(model, "held_out", lambda *data, n=name, f=original: fitted.append(n) or f(*data))
    rng = np.random.default_rng(0)
    assert analyze(Study(rng.normal(size=(50, 4)), rng.normal(size=(50, 3))), permutations=0).warnings
    assert fitted == []
    assert analyze(known_answer(), permutations=0).warnings  # the ceiling is checked against the sums
    assert not {"mean", "nearest"} & set(fitted)
