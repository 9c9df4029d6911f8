"""Does the sum generalise across a split? A fit on the training rows, scored on every other value of a column."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd
from scipy.special import ndtri

from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.analysis.shuffles import ALPHA
from composcope.display import with_interval
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation.split import about_lost_attributes
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables, attempt

SHOWN_MISSES = 10
NEGLIGIBLE = 0.005  # of R²
READING = "Further right is better. Grey is the training rows, each left out in turn. Lines are 95% intervals."


class Split(Section):
    @property
    def is_asked(self) -> bool:
        return bool(self.result.workspace.split)

    def to_dict(self) -> dict[str, Any]:
        if self._scores is None:
            return {}
        return {"split": {value: _as_json(row) for value, row in self._scores.iterrows()}}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if self._scores is None:
            return {}
        tables = {"Across the split" if full else answer(self._scores): table(self._scores)}
        if full:
            tables["R² of the other predictors across the split"] = other_predictors(self._scores)
            tables["The worst misses of the training rows' fit"] = miss_table(self._misses().head(SHOWN_MISSES))
        return tables

    def tables(self) -> Tables:
        if (scores := self._scores) is None:
            return {}
        return {"split": lambda: scores.reset_index(names="value"), "split misses": self._misses}

    def figures(self) -> Iterator[Figure]:
        if self._scores is not None:
            yield Figure("split", "Across the split", READING, chart(self._scores))

    def findings(self) -> list[str]:
        return [] if self._scores is None else [answer(self._scores)]

    def methods(self) -> Iterator[str]:
        if self._scores is not None:
            column, train = self.result.workspace.split
            yield (
                f"For the split, each model and its penalty were fitted on the entities whose '{column}' is '{train}', "
                "without grouping. R² was measured against their mean: by leave-one-out for them, and directly for "
                "each other value, with bootstrap intervals."
            )

    def warnings(self) -> list[str]:
        if isinstance(self._outcome, InputError):
            return [f"The split was not tested. {self._outcome}"]
        return about_lost_attributes(self.result.run, self.result.workspace.split[:1])

    @cached_property
    def _outcome(self) -> pd.DataFrame | InputError | None:
        return attempt(self.result.split, *self.result.workspace.split) if self.is_asked else None

    @property
    def _scores(self) -> pd.DataFrame | None:
        return None if isinstance(self._outcome, InputError) else self._outcome

    def _misses(self) -> pd.DataFrame:
        return self.result.split_misses(*self.result.workspace.split)


def _others(scores: pd.DataFrame | pd.Series) -> list[str]:
    return [name for name in (*MODELS, *FUNCTIONS) if name in scores]


def _as_json(row: pd.Series) -> dict[str, Any]:
    counts = {key: int(row[key]) for key in ("entities", "unseen", "in_training")}
    intervals = {f"{key}_interval": [row[f"{key}_low"], row[f"{key}_high"]] for key in ("r2", "gap")}
    return (
        counts | row[["r2", "cosine", "l2", "gap"]].to_dict() | intervals | {"baselines": row[_others(row)].to_dict()}
    )


def answer(scores: pd.DataFrame) -> str:
    """Report the test set that is clearly worst, or else the one that is clearly best, or else the lowest."""
    train, tests = scores.index[0], scores[1:]
    large = tests.dropna(subset="gap_low")
    # One of many sets stands out by chance, so the intervals are widened for their number (Bonferroni).
    widening = ndtri(ALPHA / 2 / max(len(large), 1)) / ndtri(ALPHA / 2)
    low, high = (large["gap"] + widening * (large[end] - large["gap"]) for end in ("gap_low", "gap_high"))
    worse, better = (
        large["gap"][(high < 0) & (large["gap"] < -NEGLIGIBLE)],
        large["gap"][(low > 0) & (large["gap"] > NEGLIGIBLE)],
    )
    if len(worse) or len(better):
        value, how = (worse.idxmin(), "does worse") if len(worse) else (better.idxmax(), "does better")
        among = f", the {'lowest' if len(worse) else 'highest'} of the test sets that clearly differ"
    else:
        value, how = (large if len(large) else tests)["gap"].fillna(0).idxmin(), "is not clearly better or worse"
        among = f", the lowest of {len(large)} test sets"
    row, own = tests.loc[value], f"{scores['r2'].iloc[0]:z.2f}"
    ratio = row["l2"] / max(scores["l2"].iloc[0], 1e-300)
    # R² is relative to a set's own distance from the training mean, so it can rise while the error does too.
    if how == "does better" and ratio > 1:
        how = "has a higher R² but also a larger error"
    elif how == "does worse" and ratio < 1:
        how = "has a lower R² but also a smaller error"
    sentence = (
        f"Fitted on “{train}”, the tuned sum {how} on “{value}”{among if len(large) > 1 else ''}: R² is "
        f"{row['r2']:z.2f}, against {own} for held-out training rows, a gap of "
        f"{with_interval(row['gap'], row['gap_low'], row['gap_high'], 2)}."
    )
    if 1e-3 < ratio < 1e3:
        sentence += f" The squared error is {ratio:,.2f} times as large."
    if lone := scores.attrs["not_compared"]:
        sentence += f" The training score leaves out {pluralise(lone, 'row')} with an attribute that no other has."
    if blank := scores.attrs["blank"]:
        sentence += f" {pluralise(blank, 'row is', 'rows are')} on neither side, for lack of a value."
    if small := list(tests.index.difference(large.index)):
        sentence += f" There are too few rows to test {format_names(small)}."
    if leaked := int(tests["in_training"].sum()):
        sentence += f" {pluralise(leaked, 'test row is a copy', 'test rows are copies')} of training rows."
    if lacking := list(tests.index[tests["unseen"] > 0]):
        sentence += (
            f" In {format_names(lacking)}, {tests['unseen'].sum():,} of the rows have an attribute that training lacks."
        )
    return sentence


def table(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Rows": value if position else f"{value} (held out)",
            "Entities": f"{row['entities']:,.0f}",
            "R² (95% interval)": with_interval(row["r2"], row["r2_low"], row["r2_high"], 2),
            "Nearest combination": f"{row['nearest']:z.2f}",
            "With an unseen attribute": f"{row['unseen']:,.0f}",
        }
        for position, (value, row) in enumerate(scores.iterrows())
    )


def other_predictors(scores: pd.DataFrame) -> pd.DataFrame:
    titles = {name: each.brief_title for name, each in (MODELS | FUNCTIONS).items()}
    return scores[_others(scores)].rename(columns=titles).reset_index(names="Rows")


def miss_table(misses: pd.DataFrame) -> pd.DataFrame:
    table = {"Entity": misses.get("text", misses["id"]), "Rows": misses["value"], "Surprise": misses["surprise"]}
    return pd.DataFrame(table | {"Unseen attribute": misses["unseen"].map({True: "yes", False: ""})})


def chart(scores: pd.DataFrame) -> Chart:
    figure = style.new_figure("R² of the tuned sum", height=max(190, 90 + 30 * len(scores)))
    for position, (value, row) in enumerate(scores.iterrows()):
        estimate = row[["r2", "r2_low", "r2_high"]].fillna(row["r2"])
        style.add_estimate(
            figure, position, style.literal(value), tuple(estimate), style.REAL if position else style.NEUTRAL
        )
    axis = style.named_axis(scores.index) | {"range": [len(scores) - 0.4, -0.6]}
    return figure.update_layout(yaxis=axis, showlegend=False, margin={"t": 10})
