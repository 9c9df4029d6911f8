"""Do the misses follow something that you know? Surprise, tested against a column of the study."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.shuffles import ALPHA
from composcope.display import number, p_text, with_interval
from composcope.errors import InputError, pluralise
from composcope.evaluation.against import ESTIMATES, LENGTH, as_records, is_measure, named, statistic_of, values_of
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables, attempt
from composcope.sections.failures import with_model_name

NAMES = {"spearman": "Spearman", "auroc": "AUROC"}
CHANCE = {"spearman": 0.0, "auroc": 0.5}
READING = "Each point is an entity: hover for its text. Orange marks the median surprise of entities with like values."
BINS = 8


class Against(Section):
    @property
    def is_asked(self) -> bool:
        return bool(self.result.workspace.against)

    def to_dict(self) -> dict[str, Any]:
        records = [record for comparisons in self._tested.values() for record in as_records(comparisons)]
        return {"against": records} if records else {}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        tables = {}
        for column, each in self._tested.items():
            sentences = "" if full else f". {answer(each)} {adjusted(each)}"  # the report has them at its top
            tables[f"The residuals against {column}{sentences}"] = table(each)
        return tables

    def tables(self) -> Tables:
        return {"against": lambda: pd.concat(self._tested.values(), ignore_index=True)} if self._tested else {}

    def figures(self) -> Iterator[Figure]:
        for column in self._tested:
            chart = with_model_name(surprise_by(self.result, column), self.result)
            yield Figure(f"against_{column}", f"Surprise against {column}", READING, chart)

    def findings(self) -> list[str]:
        return [f"{answer(comparisons)} {adjusted(comparisons)}" for comparisons in self._tested.values()]

    def methods(self) -> Iterator[str]:
        for column, comparisons in self._tested.items():
            fixed, words = comparisons[["adjusted_for", "grouped_by"]].iloc[0]
            group = f"the entities of each '{words}'" if words else "each combination and its copies"
            statistic = "Spearman's correlation" if "spearman" in comparisons else "AUROC"
            yield (
                f"Their surprise was compared with '{column}' by {statistic}"
                f"{f', before and after adjusting for {fixed}' if fixed else ''}, with a bootstrap interval and a "
                f"two-sided permutation test that both keep {group} together."
            )

    def warnings(self) -> Iterator[str]:
        for column, outcome in self._outcomes.items():
            if isinstance(outcome, InputError):
                yield f"The residuals were not tested against '{column}'. {outcome}"

    @cached_property
    def _outcomes(self) -> dict[str, pd.DataFrame | InputError]:
        asked = self.result.workspace
        return {column: attempt(self.result.against, column, asked.adjust_for) for column in asked.against}

    @property
    def _tested(self) -> dict[str, pd.DataFrame]:
        return {column: each for column, each in self._outcomes.items() if not isinstance(each, InputError)}


def table(comparisons: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in as_records(comparisons):
        key = "spearman" if "spearman" in row else "auroc"
        numbers = pd.Series([row[key], *row["interval"], row["adjusted"], *row["adjusted_interval"]], dtype=float)
        p_values = pd.Series([row["p_value"], row["adjusted_p_value"]], dtype=float).map(number)
        compared = row["column"] if key == "spearman" else f"{row['column']}: {row['value']} over {row['versus']}"
        rows.append(
            {
                "Column": compared,
                "Entities": f"{row['entities']:,}",
                "Left out": f"{row['left_out']:,}",
                "Statistic": f"{NAMES[key]} {with_interval(*numbers[:3])}",
                "p": p_values[0],
                "Adjusted": with_interval(*numbers[3:]),
                "p, adjusted": p_values[1],
            }
        )
    return pd.DataFrame(rows)


def _is_adjusted_first(comparisons: pd.DataFrame) -> bool:
    """Check whether the user named columns to adjust for, which makes the adjusted figure the answer."""
    return comparisons["adjusted_for"].iloc[0] not in ("", LENGTH) and bool(comparisons["adjusted"].notna().any())


def _clearest(comparisons: pd.DataFrame) -> pd.Series:
    key = statistic_of(comparisons)
    value, p = ("adjusted", "adjusted_p_value") if _is_adjusted_first(comparisons) else (key, "p_value")
    return comparisons.assign(size=-(comparisons[value] - CHANCE[key]).abs()).sort_values([p, "size"]).iloc[0]


def _finding(comparisons: pd.DataFrame, *, is_adjusted: bool) -> tuple[int, str]:
    """Return the direction of the clearest comparison (1, -1, or 0 if it is not clear), and its figures as text."""
    key, row, prefix = statistic_of(comparisons), _clearest(comparisons), "adjusted_" * is_adjusted
    value, (low, high, p) = row["adjusted" if is_adjusted else key], (row[prefix + each] for each in ESTIMATES[:3])
    is_clear = p * len(comparisons) <= ALPHA  # Bonferroni's correction
    return is_clear * (1 if value > CHANCE[key] else -1), f"{with_interval(value, low, high, 2)}, {p_text(p)}"


def answer(comparisons: pd.DataFrame) -> str:
    key, row, is_adjusted = statistic_of(comparisons), _clearest(comparisons), _is_adjusted_first(comparisons)
    direction, figures = _finding(comparisons, is_adjusted=is_adjusted)
    if key == "spearman":
        claim = f"Surprise {('does not clearly rise or fall', 'rises', 'falls')[direction]} with “{row['column']}”"
    else:
        how = ("not clearly more or less", "more", "less")[direction]
        claim = f"Where “{row['column']}” is “{row['value']}”, entities are {how} surprising than for “{row['versus']}”"
    if is_adjusted:
        fixed = " and ".join(row["adjusted_for"].rsplit(", ", 1))
        claim = f"Adjusted for {fixed}, {claim[0].lower()}{claim[1:]}"
    among = f" That is the clearest of {len(comparisons)} comparisons." if len(comparisons) > 1 else ""
    if words := row["grouped_by"]:
        among += f" Each “{words}” has one value, so the test counts those {row['groups']:,} and not the entities."
    return f"{claim}: {NAMES[key]} {figures}, over {pluralise(row['entities'], 'entity', 'entities')}.{among}"


def adjusted(comparisons: pd.DataFrame) -> str:
    """Say what adjusting changes, with whichever of the two figures `answer` does not give."""
    row = _clearest(comparisons)
    if not row["adjusted_for"]:
        return "There are no texts, so nothing is adjusted for length."
    if math.isnan(row["adjusted"]):
        return (
            f"That is not adjusted: the column cannot be told apart from {row['adjusted_for']}, which may be the cause."
        )
    (before, plain), (after, fixed) = (_finding(comparisons, is_adjusted=each) for each in (False, True))
    change = ", the opposite direction" if before * after < 0 else ""
    if _is_adjusted_first(comparisons):
        return f"Without adjusting, it is {plain}{change}."
    change = ", which is no longer clear" if before and not after else change
    return f"Adjusted for {row['adjusted_for']}, it is {fixed}{change}."


def left_out(comparisons: pd.DataFrame) -> str:
    count = comparisons["left_out"].iloc[0]
    return f"Left out: {count:,} that cannot be composed or have no value." if count else ""


def scale(comparisons: pd.DataFrame) -> str:
    if statistic_of(comparisons) == "spearman":
        return "Spearman runs from -1 to 1, and 0 is no relation."
    return "AUROC is how often an entity with the first value is the more surprising of two, and 0.5 is chance."


def surprise_by(result: Evaluation, column: str) -> Chart:
    """Draw surprise against a column: a scatter plot for numbers, or a strip for each category."""
    table = result.surprise.to_frame().join(values_of(result.study, column).rename("x"), how="inner")
    figure = style.new_figure(style.shortened(column, 60), "Surprise", height=390)
    if is_measure(table["x"]):
        medians = table.groupby(np.ceil(table["x"].rank(pct=True) * BINS)).median()
        marks = {"mode": "lines+markers", "line": {"color": style.SHUFFLED}}
    else:
        table["x"], names = pd.factorize(table["x"], sort=True)
        medians = table.groupby("x", as_index=False).median()
        marks = {"mode": "markers", "marker": {"symbol": "diamond-wide", "size": 16, "color": style.SHUFFLED}}
        table["x"] += np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
        figure.update_layout(xaxis=style.named_axis(map(named, names)) | {"showgrid": False})
    drawn = table.iloc[style.drawn_points(table["surprise"].to_numpy())]
    figure.add(
        "scatter",
        x=drawn["x"],
        y=drawn["surprise"],
        mode="markers",
        marker={"color": style.REAL, "size": 6, "opacity": 0.5},
        hovertext=[style.hover_text(text) for text in result.study.labels[drawn.index]],
        hoverinfo="text",
    )
    figure.add(
        "scatter", x=medians["x"], y=medians["surprise"], hovertemplate="Median %{y:.2f}<extra></extra>", **marks
    )
    return figure.update_layout(showlegend=False, margin={"t": 10})
