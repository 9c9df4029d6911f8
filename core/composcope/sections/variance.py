"""Which columns count, and do their pairs? Shares of the variance, and held-out scores by column."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.shuffles import ALPHA
from composcope.display import number, with_interval
from composcope.errors import pluralise
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.variance import KEYS, row_name
from composcope.evaluation.verdict import NEGLIGIBLE
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables

MAX_BARS, MAX_BRIEF_BARS = 14, 7
READING = (
    "Each bar is a share of how the combinations differ, with its 95% interval. Blue is what a column adds to the "
    "others, green is a pair beyond its sum, and a pale bar is not clear of chance."
)
BRIEF_READING = "Shares of the variance. Blue bars add up, and green bars are pairs that do not."
COLOURS = {"column": style.REAL, "shared": style.OTHERS[4], "pair": style.HELD_OUT, "rest": style.NEUTRAL}
MAX_DRAWN_COLUMNS = 12
HELD_OUT_TITLE = "Held out, with each column alone and without it"
HELD_OUT_READING = (
    "Blue is what a column explains alone. The gap from green to the dotted line is what is lost without it. "
    "Solid lines are 95% intervals."
)
SERIES = (("alone", "Alone", style.REAL, "circle", -0.14), ("without", "Without it", style.HELD_OUT, "diamond", 0.14))
NOTABLE_GAP = 0.05  # between the variance that sums hold and their held-out R2
NAMED_COLUMNS = 3
SHOWN_COLUMNS = 8
INTERACTION_METHODS = {
    "pairs": "Interactions were estimated as a variance component for each pair of columns, after removing differences "
    "in the vectors' lengths, and tested against random flips of the residuals' signs.",
    "members": "Interactions were tested as lack of fit, the combinations' mean residuals against the spread of their "
    "members, after removing differences in the vectors' lengths, by random flips of the residuals' signs.",
    None: "This design cannot tell interactions from noise, so they were not tested.",
}


class Variance(Section):
    def to_dict(self) -> dict[str, Any]:
        result = self.result
        return {
            "interactions": {key: getattr(result.interactions, key) for key in ("p_value", "share", "share_high")},
            "variance": variance_json(result.variance),
            "shares": _shares_json(result.shares) if result.is_testable else {},
        }

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        result, limit, tables = self.result, None if full else SHOWN_COLUMNS, {}
        if rows := len(result.variance):
            shown = variance_table(result, limit)
            part = f" (the largest {len(shown)} of {rows:,} rows)" if len(shown) < rows else ""
            tables[f"Shares of the variance between combinations{part}"] = shown
        if full and self._has_several_columns:
            tables[HELD_OUT_TITLE] = shares_table(result)
        return tables

    def tables(self) -> Tables:
        result, variance, interactions = self.result, self.result.variance, self.result.interactions
        tables: Tables = {}
        if len(variance):
            tables["variance"] = lambda: variance.assign(columns=[" × ".join(each) for each in variance["columns"]])
        if self._has_several_columns:
            tables["shares"] = lambda: result.shares.reset_index(names="column")
        if math.isfinite(interactions.p_value):
            keys = ("method", "p_value", "share", "share_high")
            tables["interactions"] = lambda: pd.DataFrame([{key: getattr(interactions, key) for key in keys}])
        return tables

    def figures(self) -> Iterator[Figure]:
        if len(self.result.variance):
            yield Figure("variance", "Which columns count?", READING, shares_chart(self.result))
        if self._has_several_columns:
            yield Figure("shares", HELD_OUT_TITLE, HELD_OUT_READING, contributions(self.result))

    def findings(self) -> list[str]:
        return [answer(self.result)] if len(self.result.variance) else []

    def methods(self) -> Iterator[str]:
        if self.result.is_testable:
            tested = self.result.interactions
            yield INTERACTION_METHODS[None if math.isnan(tested.p_value) else tested.method]
        if len(self.result.variance):
            yield (
                "Each column's share of the variance is the squared error that leaving it out adds, less what noise "
                "would add, with an F test corrected for correlated dimensions (Huynh and Feldt 1976)."
            )

    @property
    def _has_several_columns(self) -> bool:
        return self.result.is_testable and len(self.result.shares) > 1


def shares_chart(result: Evaluation, is_brief: bool = False) -> Chart:
    table = _largest(result.variance, MAX_BRIEF_BARS if is_brief else MAX_BARS)
    values, low, high = table[["share", "low", "high"]].to_numpy(float).T
    low, high = (np.where(np.isnan(end), values, end) for end in (low, high))
    colours = [
        style.faded(COLOURS[kind], 0.35 if p > ALPHA else 1) for kind, p in table[["kind", "p_value"]].to_numpy()
    ]
    places = np.arange(len(table))
    figure = style.new_figure("Share of the variance", height=260 if is_brief else max(200, 80 + 34 * len(table)))
    figure.add(
        "bar",
        x=values,
        y=places,
        orientation="h",
        marker={"color": colours},
        error_x=style.error_bars(values, low, high, style.NEUTRAL),
        hovertext=[
            f"{style.literal(name)}: {value:z.1%} ({a:z.1%} to {b:z.1%})"
            for name, value, a, b in zip(table["name"], values, low, high, strict=True)
        ],
        hoverinfo="text",
    )
    labels = [f" {value:z.0%}" if abs(value) >= 0.0995 else f" {value:z.1%}" for value in values]
    ends = np.maximum(high, 0)
    figure.add("scatter", x=ends, y=places, text=labels, mode="text", textposition="middle right", hoverinfo="skip")
    return figure.update_layout(
        xaxis={"tickformat": ".0%", "range": [1.1 * low.min(initial=0), 1.3 * ends.max(initial=0.1)]},
        yaxis=style.named_axis(table["name"], 22 if is_brief else 40) | {"range": [len(table) - 0.4, -0.6]},
        showlegend=False,
        margin={"t": 10},
    )


def _largest(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """Keep the largest shares. Sum the other columns into one row, and the other pairs into another."""
    table = table.assign(name=[row_name(*row) for row in table[["kind", "columns"]].to_numpy()])
    if len(table) <= most:
        return table
    size = table["share"].where(table["kind"].isin(["column", "pair"]), np.inf)
    kept = table.loc[size.nlargest(most - 2).index]
    others = table.drop(kept.index).groupby("kind", as_index=False).agg(share=("share", "sum"), count=("name", "size"))
    others["name"] = [
        pluralise(count, f"more {kind}" if kind in set(kept["kind"]) else kind)
        for kind, count in others[["kind", "count"]].to_numpy()
    ]
    joined = pd.concat([kept.sort_index(), others], ignore_index=True)
    return joined.sort_values("kind", key=lambda kinds: kinds.map(list(COLOURS).index), kind="stable")


def contributions(result: Evaluation) -> Chart:
    """Draw the held-out R2 with each column alone and without it, starting with the column that matters most."""
    table = result.shares.sort_values("loss", ascending=False, kind="stable").head(MAX_DRAWN_COLUMNS)
    figure = style.new_figure("Held-out R²", height=max(230, 100 + 40 * len(table)))
    for key, name, colour, symbol, offset in SERIES:
        values, low, high = table[[key, f"{key}_low", f"{key}_high"]].to_numpy().T
        figure.add(
            "scatter",
            x=values,
            y=np.arange(len(table)) + offset,
            name=name,
            mode="markers",
            marker={"color": colour, "size": 10, "symbol": symbol},
            error_x=style.error_bars(values, low, high, colour),
            hovertext=[f"{a:.3f} ({b:.3f} to {c:.3f})" for a, b, c in zip(values, low, high, strict=True)],
            hoverinfo="text+name",
        )
    everything, ends = result.comparison.scores("tuned")["r2"], [len(table) - 0.5, -0.5]
    line = {"color": style.NEUTRAL, "dash": "dot"}
    name = f"All columns: {everything:z.2f}"
    figure.add("scatter", x=[everything] * 2, y=ends, mode="lines", line=line, name=name, hoverinfo="name")
    from_zero = {"zeroline": True, "rangemode": "tozero"}
    return figure.update_layout(yaxis=style.named_axis(table.index) | {"range": ends}, xaxis=from_zero)


def answer(result: Evaluation) -> str:
    """Say which columns and pairs of columns explain the variance."""
    table = result.variance
    if table.empty:
        return "The attributes fit every combination exactly, so nothing shows how much of that is noise."
    columns, pairs = (table[table["kind"] == kind].sort_values("share", ascending=False) for kind in ("column", "pair"))
    is_clear = (columns["p_value"] <= ALPHA) & (columns["share"] >= NEGLIGIBLE)
    clear, others = columns[is_clear], [names[0] for names in columns["columns"][~is_clear]]
    named = len(clear) if len(clear) <= NAMED_COLUMNS + 1 else NAMED_COLUMNS
    said = [f"“{names[0]}” {share:.0%}" for names, share in clear[["columns", "share"]].to_numpy()[:named]]
    if len(more := clear[named:]):
        said.append(f"{pluralise(len(more), 'more column')} {more['share'].sum():.0%}")
    sentences = ["No column clearly explains 1% or more of the variance, beyond what the others do."]
    if said:
        said[0] = " explains ".join(said[0].rsplit(" ", 1))
        listed = f"{', '.join(said[:-1])} and {said[-1]}" if len(said) > 1 else said[0]
        sentences = [f"Of the variance between combinations, {listed}."]
        if others:
            which = f"“{others[0]}” adds" if len(others) == 1 else f"The other {len(others):,} columns each add"
            most = columns["share"][~is_clear].max()
            amount = f"{'up to ' * (len(others) > 1)}{most:.0%}, which is not clear of chance"
            sentences.append(f"{which} {'under 1%' if most < NEGLIGIBLE else amount}.")
    shared, rest = (table["share"][table["kind"] == kind].sum() for kind in ("shared", "rest"))
    if shared >= NEGLIGIBLE:
        sentences.append(f"Columns that overlap share another {shared:.0%}.")
    elif shared <= -NEGLIGIBLE:
        sentences.append(f"The columns are not independent, so these shares count {-shared:.0%} twice.")
    if pairs.empty:
        sentences.append(f"The last {rest:.0%} is no sum: this design cannot tell its interactions from noise.")
    elif result.verdict[-1].answer == "yes":
        most = f", most of all {row_name('pair', pairs['columns'].iloc[0])}" if len(pairs) > 1 else ""
        if (share := pairs["share"].sum()) >= result.interactions.share / 2:
            sentences.append(f"Pairs of attributes add {share:.0%}{most}.")
        else:
            sentences.append(f"Of the rest, {result.interactions.share:.0%} is interactions that no pair accounts for.")
    in_sums, held_out = 1 - rest - pairs["share"].sum(), result.comparison.scores("tuned")["r2"]
    if clear.size and in_sums - held_out >= NOTABLE_GAP:
        sentences.append(
            f"Unseen combinations reach only {max(held_out, 0):.0%}, since each attribute's vector must be estimated "
            "from the few others that have it."
        )
    return " ".join(sentences)


def shares_table(result: Evaluation) -> pd.DataFrame:
    headings = {"alone": "R² alone", "without": "R² without it", "loss": "Lost without it"}
    return pd.DataFrame(
        {"Column": column}
        | {name: with_interval(row[key], row[f"{key}_low"], row[f"{key}_high"]) for key, name in headings.items()}
        for column, row in result.shares.sort_values("loss", ascending=False, kind="stable").iterrows()
    )


def variance_table(result: Evaluation, most_columns: int | None = None) -> pd.DataFrame:
    """Format the variance table. `most_columns` limits it to that many of the largest columns, and as many pairs."""
    table = result.variance
    place = table.groupby("kind")["share"].rank(method="first", ascending=False)
    return pd.DataFrame(
        {
            "Source": row_name(kind, columns),
            "Share": f"{share:z.1%}",
            "95% interval": "–" if math.isnan(low) else f"{low:.1%} to {high:.1%}",
            "p": number(p),
        }
        for kind, columns, share, low, high, p in table[place <= (most_columns or len(table))].to_numpy()
    )


def _shares_json(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: {key: row[key] for key in KEYS}
        | {f"{key}_interval": [row[f"{key}_low"], row[f"{key}_high"]] for key in KEYS}
        for name, row in table.iterrows()
    }


def variance_json(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "columns": columns, "share": share, "interval": [low, high], "p_value": p}
        for kind, columns, share, low, high, p in table.itertuples(index=False)
    ]
