"""Do attributes add up to unseen combinations? The held-out sum, against shuffles and against baselines."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.attributes import commonest, similarity_in_order
from composcope.analysis.models.catalogue import MODELS
from composcope.display import number, two_places, with_interval
from composcope.errors import InputError, format_decimal
from composcope.evaluation.baselines import SCORES, blank_baselines, title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import Score, band, mean_over_shuffles, score_name
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.figures.style import null_histogram
from composcope.sections.base import Figure, Section, Tables, attempt

MAX_ATTRIBUTES = 48
MAIN_PREDICTORS = ("tuned", "nearest", "mean", "words")
HISTOGRAMS = {
    "cosine": ("Cosine", "The further the line is from the bars, the less chance explains."),
    "hits": ("Retrieval", "How often the true vector is among those nearest to its prediction."),
    "l2": ("Squared error", "How far off the predictions land. Lower is better."),
}
AGAINST_CHANCE = {"yes": "Better than chance", "no": "No better than chance", "unclear": "Unclear"}


class Additivity(Section):
    def to_dict(self) -> dict[str, Any]:
        result = self.result
        real, shuffled = result.hits_curve
        return {
            "additivity": {key: score.to_dict() for key, score in result.additivity.items()},
            "hits_curve": {"value": real, "null_mean": mean_over_shuffles(shuffled)},
            **(result.comparison.to_dict() if result.is_testable else blank_baselines()),
            **({} if self._pair_scores is None else {"hold_out": self._pair_scores.to_dict("index")}),
        }

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        result, tables = self.result, {}
        if result.is_testable:
            tables["Held out: the tuned sum and its baselines"] = main_table(result)
            if full:
                tables["The plain sum: each row predicted from the others"] = additivity_table(result)
                tables["Baselines, on the same rows"] = baseline_table(result)
            if (scores := result.composable) is not None:
                scores = scores if full else scores[scores.index.isin(MAIN_PREDICTORS)]
                tables["Baselines, on the rows that can be composed"] = composable_table(result, scores)
        if self._pair_scores is not None:
            title = f"With every row that has {','.join(result.workspace.hold_out)} held out"
            tables[title] = predictor_table(self._pair_scores, result.settings.k)
        return tables

    def tables(self) -> Tables:
        def scores() -> pd.DataFrame:
            by_key = {key: score.to_dict() for key, score in result.additivity.items()}
            return pd.DataFrame.from_dict(by_key, orient="index", dtype=float).reset_index(names="score")

        result, tables = self.result, {"additivity": scores}
        if result.is_testable:
            tables["baselines"] = lambda: result.baselines.reset_index(names="predictor")
            if (composable := result.composable) is not None:
                tables["composable"] = lambda: composable.reset_index(names="predictor")
        return tables

    def figures(self) -> Iterator[Figure]:
        result = self.result
        if not result.is_testable:
            return
        reading = "Further right is better. Lines are 95% intervals from the same resampled rows."
        yield Figure("baselines", "Baselines", reading, ladder(result))
        for key, (name, reading) in HISTOGRAMS.items():
            yield Figure(key, f"{name} against shuffles", reading, histogram(result, key))
        reading = "The share of true vectors among the k nearest to their prediction."
        yield Figure("hits_curve", "Hits@k", reading, hits_curve(result))
        reading = "Blue pairs of attributes point the same way, and red pairs opposite ways."
        yield Figure("attribute_similarity", "Similar attributes", reading, attribute_similarity(result))

    def methods(self) -> Iterator[str]:
        result, design = self.result, self.result.design
        if not result.is_testable:
            yield result.untestable
            return
        rows = "mean vectors of attribute combinations" if design.is_grouped else "entities"
        yield (
            f"For additivity, each of the {design.rows:,} {rows} was predicted from all the others by least "
            f"squares with no intercept, and scored by cosine, Hits@{result.settings.k}, squared error and R². The "
            "verdict rests on ridge regression with a free intercept and the penalty with the least leave-one-out "
            f"error ({format_decimal(result.comparison.penalty, 3)}), which was compared with nearest-neighbour and "
            "mean baselines by 95% intervals from a paired bootstrap."
        )
        if sampled := result.comparison.sampled_rows("nearest"):
            yield f"The nearest neighbour was scored on a fixed sample of {sampled:,} rows."

    def warnings(self) -> list[str]:
        return [f"The pair was not held out. {self._pair}"] if isinstance(self._pair, InputError) else []

    @cached_property
    def _pair(self) -> pd.DataFrame | InputError | None:
        pair = self.result.workspace.hold_out
        return attempt(self.result.hold_out, *pair) if pair else None

    @property
    def _pair_scores(self) -> pd.DataFrame | None:
        return None if isinstance(self._pair, InputError) else self._pair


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


def ladder(result: Evaluation, key: str = "r2", is_brief: bool = False) -> Chart:
    """Draw the predictors in order, from the shuffled score up to the best that noisy data would allow."""
    table, score = result.baselines.dropna(subset=key), result.additivity[key]
    table = table[table.index.isin(MAIN_PREDICTORS)] if is_brief else table
    table = table.sort_values(key, ascending=score.higher_is_better, kind="stable")
    steps = []
    for name, row in table.iterrows():
        colour = style.REAL if name in MODELS and MODELS[name].is_sum else style.NEUTRAL
        label = title(name, is_brief=is_brief) + (" (sample)" if result.comparison.sampled_rows(name) else "")
        steps.append((label, row[key], row[f"{key}_low"], row[f"{key}_high"], colour))
    if len(score.null) and not is_brief:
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


def answer(result: Evaluation) -> str:
    run = result.run
    if not run.is_testable:
        return run.untestable
    cosine, hits = result.additivity["cosine"], result.additivity["hits"]
    _, chance, mean, *_ = (finding.answer for finding in result.verdict)
    opening = AGAINST_CHANCE[chance]
    if chance == "yes" and mean != "yes":
        opening += f", but {against_mean(result)} guessing the mean"
    return (
        f"{opening}: the tuned sum has a held-out R² of {two_places(result.comparison.scores('tuned')['r2'])}. "
        f"The plain sum of Guo et al. reaches a cosine of {two_places(cosine.value)} against "
        f"{two_places(cosine.null_mean)} "
        f"when shuffled, and {hits.value:.0%} of the {run.design.rows:,} "
        f"{'combinations' if run.design.is_grouped else 'entities'} are among the {result.settings.k} nearest to "
        "their prediction."
    )


def against_mean(result: Evaluation) -> str:
    if result.verdict[2].answer == "unclear":
        return "not clearly better than"
    return "under 1% better than" if result.comparison.gap("tuned", "mean").low > 0 else "no better than"


def main_table(result: Evaluation) -> pd.DataFrame:
    """Return the held-out R² of the tuned sum and of the baselines that the verdict rests on."""
    scores = result.baselines.reindex(MAIN_PREDICTORS).dropna(subset="r2")
    return pd.DataFrame(
        {"Predictor": title(name), "R² (95% interval)": with_interval(row["r2"], row["r2_low"], row["r2_high"], 2)}
        for name, row in scores.iterrows()
    )


def additivity_table(result: Evaluation) -> pd.DataFrame:
    columns = {"Real": "value", "Free shuffle (Guo et al.)": "null_mean", "Difference": "difference"}
    columns |= {"Relative": "relative", "Normalised": "normalised", "p": "p_matched", "p, free shuffle": "p_value"}
    return pd.DataFrame(
        {"Score": score_name(key, result.settings.k)}
        | {heading: number(getattr(score, field)) for heading, field in columns.items()}
        for key, score in result.additivity.items()
    )


def predictor_table(scores: pd.DataFrame, k: int) -> pd.DataFrame:
    table = scores[list(SCORES)].map(number).rename(columns=lambda key: score_name(key, k))
    table.insert(0, "Predictor", scores.index.map(title))
    return table


def baseline_table(result: Evaluation) -> pd.DataFrame:
    table = predictor_table(result.baselines, result.settings.k)
    for name in table.index:
        if rows := result.comparison.sampled_rows(name):
            table.loc[name, "Predictor"] += f" (sample of {rows:,})"
    return table


def composable_table(result: Evaluation, scores: pd.DataFrame) -> pd.DataFrame:
    return predictor_table(scores, result.settings.k).assign(Rows=scores["rows"].map("{:,.0f}".format))
