"""The main charts of a result, by name."""

import plotly.graph_objects as go

from composcope.evaluation.evaluation import Evaluation
from composcope.figures import additivity, baselines, failures, linearity, shares


def main_figures(result: Evaluation) -> dict[str, go.Figure]:
    figures = {"correlations": linearity.correlations(result)}
    if result.is_testable:
        figures |= {key: additivity.histogram(result, key) for key in ("cosine", "hits", "l2")}
        figures["hits_curve"] = additivity.hits_curve(result)
        figures["attribute_similarity"] = additivity.attribute_similarity(result)
        figures["baselines"] = baselines.ladder(result)
        figures["failures"] = failures.errors(result.residuals.dropna(subset="l2"))
        figures["error_by_attribute"] = failures.by_attribute(result)
        figures["interactions"] = failures.interactions(result)
    if result.is_testable and len(result.shares) > 1:
        figures["shares"] = shares.contributions(result)
    return {name: chart.checked() for name, chart in figures.items()}
