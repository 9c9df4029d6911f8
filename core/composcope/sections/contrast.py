"""Is a change one direction? The offsets between rows that differ in one column only."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.offsets import FLIPS
from composcope.analysis.shuffles import ALPHA
from composcope.display import number, p_text, with_interval
from composcope.errors import InputError, pluralise
from composcope.evaluation.contrast import COUNTS, MIN_UNITS, Contrast
from composcope.evaluation.split import about_lost_attributes
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables, attempt
from composcope.study.questions import own_contrast

SHOWN_PAIRS, REPORTED_PAIRS, DRAWN_PAIRS, DRAWN_WORST = 5, 25, 60, 5
DEGREES = ((0.7, "largely"), (0.2, "partly"), (-1, "barely"))
READING = (
    "Each arrow is one pair's change, at its true length and its true angle to the others' mean, which points right. "
    "Orange arrows break the rule most."
)


class Contrasts(Section):
    @property
    def is_asked(self) -> bool:
        return bool(self._columns)

    def to_dict(self) -> dict[str, Any]:
        return {} if self._contrast is None else {"contrast": self._contrast.to_dict()}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if (contrast := self._contrast) is None:
            return {}
        pairs = pair_table(contrast).head(REPORTED_PAIRS if full else SHOWN_PAIRS)
        title = "Is the change one direction?" if full else answer(contrast)  # the report has the answer at its top
        return {title: table(contrast), "The pairs that break the rule most": pairs}

    def tables(self) -> Tables:
        if (contrast := self._contrast) is None:
            return {}
        return {"contrast": lambda: _scores(contrast).reset_index(names="rows"), "contrast pairs": contrast.table.copy}

    def figures(self) -> Iterator[Figure]:
        if self._contrast is not None:
            yield Figure("contrast", "Is the change one direction?", READING, arrows(self._contrast))

    def findings(self) -> list[str]:
        return [] if self._contrast is None else [answer(self._contrast)]

    def methods(self) -> Iterator[str]:
        if (contrast := self._contrast) is not None:
            yield (
                f"The contrast used {pluralise(contrast.pairs, 'pair')} of rows that differ only in "
                f"'{contrast.column}'. "
                "Its consistency is the mean cosine of each offset with the mean of the others, with a jackknife "
                f"interval, tested against up to {FLIPS} flips of the offsets' signs."
            )
            if contrast.units < contrast.pairs:
                yield (
                    f"Pairs that share {_shared(contrast)} were not compared with each other, and the interval and the "
                    f"test used {contrast.units:,} independent sets of pairs."
                )

    def warnings(self) -> list[str]:
        if isinstance(self._outcome, InputError):
            return [f"The contrast was not tested. {self._outcome}"]
        return about_lost_attributes(self.result.run, () if self._outcome is None else self.result.workspace.by)

    @property
    def _columns(self) -> tuple[str, ...]:
        return self.result.workspace.contrast or own_contrast(self.result.study)

    @cached_property
    def _outcome(self) -> Contrast | InputError | None:
        return attempt(self.result.contrast, *self._columns, *self.result.workspace.by) if self._columns else None

    @property
    def _contrast(self) -> Contrast | None:
        return self._outcome if isinstance(self._outcome, Contrast) else None


def _shared(contrast: Contrast) -> str:
    return f"a value of {' or '.join(f'“{name}”' for name in contrast.grouped_by)}" if contrast.grouped_by else "a text"


def answer(contrast: Contrast) -> str:
    first, second = (f"“{value}”" if value else "nothing" for value in contrast.values)
    degree = next(word for least, word in DEGREES if contrast.consistency >= least)
    claim = f"is {degree} one direction" if contrast.p_value <= ALPHA else "shows no shared direction"
    if contrast.units < MIN_UNITS:
        claim = "has too few independent pairs to tell whether it is one direction"
    is_grouped = contrast.units < contrast.pairs
    groups = f", which count as {contrast.units:,} since some share {_shared(contrast)}" if is_grouped else ""
    alone = f" {pluralise(contrast.unpaired, 'row has', 'rows have')} no partner." if contrast.unpaired else ""
    same = f" In {pluralise(contrast.left_out, 'more pair')} the two vectors are the same." if contrast.left_out else ""
    return (
        f"The change from {first} to {second} {claim}: over {pluralise(contrast.pairs, 'pair')}{groups}, its "
        f"consistency is {with_interval(contrast.consistency, *contrast.interval, 2)}, {p_text(contrast.p_value)}. "
        f"A pair's two sides have a cosine of {contrast.similarity:.2f}, and unrelated rows {contrast.unrelated:.2f}."
        f"{same}{alone}"
    )


def _scores(contrast: Contrast) -> pd.DataFrame:
    overall = pd.DataFrame([contrast.to_dict()], ["All"]).drop(
        columns=["column", "values", *COUNTS, "by"], errors="ignore"
    )
    scores = pd.concat([overall, contrast.by])
    ends = [each if isinstance(each, tuple | list) else (np.nan, np.nan) for each in scores.pop("interval")]
    low, high = np.array(ends, dtype=float).T
    return scores.astype(float).astype({"pairs": int}).assign(low=low, high=high)


def table(contrast: Contrast) -> pd.DataFrame:
    def share(value: float) -> str:
        return "–" if np.isnan(value) else f"{value:.0%}"

    return pd.DataFrame(
        {
            "Rows": name,
            "Pairs": f"{row['pairs']:,.0f}",
            "Consistency": with_interval(row["consistency"], row["low"], row["high"]),
            "p": number(row["p_value"]),
            "Similarity": number(row["similarity"]),
            "Analogy hits": share(row["hits"]),
            "With the source allowed": share(row["hits_with_source"]),
        }
        for name, row in _scores(contrast).iterrows()
    )


def pair_table(contrast: Contrast) -> pd.DataFrame:
    headings = {"first": "From", "second": "To", "agreement": "Agreement", "by": "Kind"}
    pairs = contrast.table.copy()
    for side in ("first", "second"):
        counts = pairs[f"{side}_count"]
        pairs[side] = pairs[side].where(counts == 1, counts.map("Mean of {:,}, such as: ".format) + pairs[side])
    return pairs.filter(headings).rename(columns=headings)


def arrows(contrast: Contrast) -> Chart:
    """Draw the pairs that break the rule most, and an even sample of the rest."""
    pairs, figure = contrast.table, style.new_figure(height=320)
    worst = min(DRAWN_WORST, len(pairs) // 3)
    rest = pairs[worst :: 1 + len(pairs) // DRAWN_PAIRS]
    for rows, colour in ((rest, style.faded(style.REAL, 0.5)), (pairs[:worst], style.SELECTED)):
        for row in rows.itertuples():
            style.add_arrow(figure, (0, 0), (row.along, row.across), colour, f"{row.first} → {row.second}", width=1.5)
    bare = {"showticklabels": False, "showgrid": False, "zerolinecolor": style.faded(style.NEUTRAL, 0.4)}
    return figure.update_layout(xaxis=bare, yaxis=bare | {"scaleanchor": "x"}, showlegend=False, margin={"t": 10})
