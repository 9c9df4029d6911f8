"""The additive fit among its baselines."""

import numpy as np

from composcope.analysis.models.catalogue import MODELS
from composcope.evaluation.baselines import title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import band, score_name
from composcope.figures import style
from composcope.figures.chart import Chart


def ladder(result: Evaluation, key: str = "r2", is_brief: bool = False) -> Chart:
    """Predictors in order, from the shuffled floor to the ceiling that sampling noise allows."""
    table, score = result.baselines.dropna(subset=key), result.additivity[key]
    table = table.sort_values(key, ascending=score.higher_is_better, kind="stable")
    steps = []
    for name, row in table.iterrows():
        colour = style.REAL if name in MODELS and MODELS[name].is_sum else style.NEUTRAL
        label = title(name, is_brief=is_brief) + (" (sample)" if result.comparison.sampled_rows(name) else "")
        steps.append((label, row[key], row[f"{key}_low"], row[f"{key}_high"], colour))
    if len(score.null):
        low, high = band(score.null)
        steps.insert(0, ("Shuffled", score.null_mean, low, high, style.SHUFFLED))
    if key in (ceiling := result.comparison.ceiling or {}):
        best = ceiling[key]
        steps.append(("Ceiling" if is_brief else "Ceiling: split halves", best, best, best, style.HELD_OUT))

    figure = style.new_figure(f"Held-out {score_name(key, result.settings.k)}", height=260 if is_brief else 330)
    for position, (name, value, low, high, colour) in enumerate(steps):
        style.add_estimate(figure, position, name, (value, low, high), colour)
    axis = style.named_axis((step[0] for step in steps), 40) | {"range": np.array([-0.6, len(steps) - 0.4])}
    return figure.update_layout(yaxis=axis, xaxis={"zeroline": key == "r2"}, showlegend=False, margin={"t": 10})
