"""The main charts of a result, by name."""

import plotly.graph_objects as go

from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.order import Swap
from composcope.figures import additivity, against, baselines, composition, failures, linearity, order, shares, variance


def against_name(column: str) -> str:
    return f"against_{column}"


def order_name(swap: Swap) -> str:
    return "_".join(("swap", *swap.columns))


def main_figures(result: Evaluation) -> dict[str, go.Figure]:
    figures = {"correlations": linearity.correlations(result)}
    if result.is_testable:
        figures |= {key: additivity.histogram(result, key) for key in ("cosine", "hits", "l2")}
        figures["hits_curve"] = additivity.hits_curve(result)
        figures["attribute_similarity"] = additivity.attribute_similarity(result)
        figures["baselines"] = baselines.ladder(result)
    if len(result.variance):
        figures["variance"] = variance.shares(result)
    if result.is_testable and len(result.shares) > 1:
        figures["shares"] = shares.contributions(result)
    if result.study.parts is not None and result.functions.is_testable:
        figures["composition"] = composition.functions(result)
    if (model := result.run.residual_model) is not None:
        of_failures = {
            "failures": failures.errors(result.diagnosis.ranked),
            "error_by_attribute": failures.by_attribute(result),
            "interactions": failures.interactions(result),
        }
        for column in (table["column"].iloc[0] for table in result.tested_against):
            of_failures[against_name(column)] = against.surprise_by(result, column)
        title = {"text": f"With “{model_title(model)}”", "font": {"size": 12}, "x": 1, "xanchor": "right", "y": 0.99}
        figures |= {name: chart.update_layout(title=title, margin={"t": 60}) for name, chart in of_failures.items()}
    figures |= {order_name(swap): order.agreement(swap) for swap in result.word_orders if swap.has_enough_pairs}
    return {name: chart.checked() for name, chart in figures.items()}
