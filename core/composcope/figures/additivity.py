"""Charts of the additive step."""

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import commonest, similarity_in_order
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import Score, band, mean_over_shuffles, score_name
from composcope.figures import style
from composcope.figures.chart import Chart

MAX_ATTRIBUTES = 48


def null_histogram(null: Array, real: float, title: str, *, height: int = 260, step: float = 0) -> Chart:
    """Shuffled values as bars, and the real one as a line. `step` is the spacing of a discrete statistic."""
    figure = style.new_figure(title, "Shuffles", height=height)
    null = null[np.isfinite(null)]
    everything = np.append(null, real if np.isfinite(real) else [])
    if not len(everything):
        return figure
    low, high = float(everything.min()), float(everything.max())
    span = high - low if high - low > 1e-9 * abs(high) else max(abs(high), 1e-3) / 5
    width = step * np.ceil(span / 50 / step) if step else span / 50
    start = low - (step or width) / 2
    counts = np.bincount(((null - start) // width).astype(int), minlength=1)
    centres = start + width * (np.arange(len(counts)) + 0.5)
    figure.add(
        "bar", x=centres, y=counts, width=width, name="Shuffled", marker={"color": style.SHUFFLED}, hoverinfo="y"
    )
    top = max(1, counts.max()) * 1.08
    line = {"color": style.REAL, "width": 3, "dash": "dash"}
    figure.add("scatter", x=[real] * 2, y=[0, top], mode="lines", line=line, name=f"Real: {real:.3f}", hoverinfo="name")
    return figure.update_layout(xaxis={"range": [low - 0.08 * span, high + 0.08 * span], "zeroline": False})


def histogram(result: Evaluation, key: str, is_matched: bool = True) -> Chart:
    score: Score = result.additivity[key]
    null = score.matched_null if is_matched else score.null
    gaps = np.diff(np.unique(null.round(9))) if key == "hits" else np.empty(0)
    title = f"{score_name(key, result.settings.k)} ({'higher' if score.higher_is_better else 'lower'} is better)"
    return null_histogram(null, score.value, title, step=float(np.median(gaps)) if len(gaps) else 0)


def hits_curve(result: Evaluation) -> Chart:
    real, null = result.hits_curve
    x = np.arange(1, len(real) + 1)
    figure = style.new_figure("k", "Hits@k")
    style.add_curve(figure, x, real, "Real", style.REAL)
    if len(null):
        style.add_band(figure, x, band(null), "Shuffled (95%)")
        style.add_curve(figure, x, mean_over_shuffles(null), "Shuffled", style.SHUFFLED, dash="dash", showlegend=False)
    return figure.update_layout(yaxis={"range": [-0.02, 1.03]})


def attribute_similarity(result: Evaluation) -> Chart:
    shown = commonest(result.study.matrix, MAX_ATTRIBUTES)
    order, cosines = similarity_in_order(result.run.effects[shown])
    names = [result.study.attribute_names[j] for j in shown[order]]
    return style.heat_map(cosines, names, "Cosine", is_signed=True, limit=1)
