"""Test whether the change from one value of a column to another is one direction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, group_means, joint_codes, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.offsets import measure_offsets, offset_arrows, share_between
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import InputError, format_decimal, format_names, pluralise
from composcope.evaluation.dependence import column_levels, divides_combinations, is_constant_within
from composcope.evaluation.run import Run
from composcope.evaluation.scores import plain_numbers
from composcope.evaluation.split import NOTHING
from composcope.study import Entities
from composcope.study.filters import require_columns

MIN_PAIRS, MAX_PAIRS = 3, 5000
UNPAIRED = -2
NO_OFFSET = 1e-4  # of the vectors' length
KEYS = ("pairs", "consistency", "interval", "p_value", "similarity", "unrelated", "hits", "hits_with_source")
COUNTS = ("left_out", "unpaired", "grouped_by", "units")
MIN_UNITS = 6  # flips of fewer cannot reach p = 0.05
# A column groups the pairs if it explains this share of their offsets. One with few values must explain more.
GROUPING_SHARE, GROUPING_SHARE_OF_FEW = 0.01, 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Contrast:
    """How far the change from one value of a column to another is one direction.

    Attributes:
        column: The column, whose `values` are the two that are compared.
        values: The value that each offset starts from, and the one that it leads to.
        pairs: The number of pairs, which differ in nothing else.
        consistency: The mean cosine of a pair's offset with the mean of the other offsets. 1 is one direction.
        interval: Its 95% interval.
        p_value: The share of random flips of the offsets that are as consistent.
        similarity: The mean cosine of a pair's two vectors.
        unrelated: The same for vectors of different pairs.
        hits: How often the first vector plus the others' mean offset is nearest to the second, with the first barred.
        hits_with_source: The same with the first vector allowed.
        left_out: The number of pairs whose two vectors are the same.
        unpaired: The number of entities that have one of the two values, and no partner.
        grouped_by: The columns, such as the verb, whose values each have an offset of their own. Pairs that share
            such a value, or a vector, are not independent, and are never compared with each other.
        units: The number of independent pairs, or of independent sets of pairs.
        table: A DataFrame of the pairs, from the one that breaks the rule most. A side that is the mean of several
            entities is named by the first, and `first_count` and `second_count` give their numbers.
        by: With a column to group by, a DataFrame of those figures for each of its values.

    Example:
        >>> import composcope
        >>> contrast = composcope.load("phrases", permutations=0).contrast("adjective", "black", "white")
        >>> contrast.pairs, contrast.p_value < 0.05
        (14, True)
    """

    column: str
    values: tuple[str, str]
    pairs: int
    consistency: float
    interval: tuple[float, float]
    p_value: float
    similarity: float
    unrelated: float
    hits: float
    hits_with_source: float
    left_out: int
    unpaired: int
    grouped_by: tuple[str, ...]
    units: int
    table: pd.DataFrame
    by: pd.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        content = {key: getattr(self, key) for key in ("column", "values", *KEYS, *COUNTS)}
        return plain_numbers(content | ({} if self.by is None else {"by": self.by.to_dict("index")}))

    def __repr__(self) -> str:
        figures = f"consistency {self.consistency:.3f}, p = {format_decimal(self.p_value)}"
        return f"<Contrast {format_names(self.values)}: {pluralise(self.pairs, 'pair')}, {figures}>"


def values_of_column(study: Entities, column: str) -> list[str]:
    """List what a contrast can start from: a column's attributes, or else its cells."""
    own = _attributes_of(study, column)
    cells = list(dict.fromkeys(study.columns.get(column, ())))
    return [*own, *([""] if "" in cells else [])] if len(own) > 1 else cells


def _attributes_of(study: Entities, column: str) -> dict[str, int]:
    named = zip(study.attribute_names, study.attribute_columns, strict=True)
    return {name.removeprefix(f"{column}="): j for j, (name, source) in enumerate(named) if source == column}


def find_pairs(study: Entities, column: str, first: str, second: str, by: str | None = None) -> tuple[Array, Array]:
    """Give each entity the number of its pair, on the first side and on the second.

    Entities with the same side and the same other attributes share a number. It is -1 for an entity of another side,
    and -2 for one with no partner.
    """
    require_columns(study, [column], or_attributes=True)
    own, known = _attributes_of(study, column), values_of_column(study, column)
    cells = study.columns.get(column, np.full(len(study), None))
    first, second = ("" if value == NOTHING and value not in cells else value for value in (first, second))
    if first == second:
        raise InputError(f"A contrast needs two different values of '{column}'. Choose from {format_names(known, 20)}.")
    if absent := [value for value in (first, second) if value not in own and value not in cells]:
        raise InputError(
            f"No entity has {format_names(absent)} in '{column}', only {format_names(known, 20)}. "
            "Choose two of its values, or loosen any filter."
        )
    if first in own and second in own:  # in a column of several labels, the other labels must match too
        changed = [own[first], own[second]]
        has_first, has_second = (study.matrix[:, changed].toarray() != 0).T
        sides = has_first & ~has_second, has_second & ~has_first
    else:
        changed, sides = list(own.values()), (cells == first, cells == second)
    others = np.setdiff1d(np.arange(study.matrix.shape[1]), changed)
    kinds = AttributeRows(study.matrix[:, others]).distinct()[1] if len(others) else np.zeros(len(study), dtype=int)
    if by is not None:
        finer = joint_codes(kinds, pd.factorize(study.columns[require_columns(study, [by])[0]])[0])
        # It helps to pair the rows only if it divides them further, as when each relation numbers its own items.
        kinds = finer if all(len(set(finer[side])) > len(set(kinds[side])) for side in sides) else kinds
    matched = np.intersect1d(kinds[sides[0]], kinds[sides[1]])
    if len(matched) < MIN_PAIRS:
        raise InputError(
            f"{study.name} has {pluralise(len(matched), 'pair')} of rows that differ only in '{column}', from "
            f"'{first}' to '{second}', and a contrast needs {MIN_PAIRS}. Make the column that matches them an "
            "attribute, and leave out any attribute that changes with them (--use)."
        )
    numbers = np.where(np.isin(kinds, matched), np.searchsorted(matched, kinds), UNPAIRED)
    return np.where(sides[0], numbers, -1), np.where(sides[1], numbers, -1)


def _groupings(offsets: Array, levels: dict[str, Array]) -> dict[str, Array]:
    """Find the columns on which the offsets depend, the strongest first, with each pair's code in each."""
    codes = {name: pd.factorize(each)[0] for name, each in levels.items()}
    shares = {name: share_between(offsets, each) for name, each in codes.items()}
    chosen: dict[str, Array] = {}
    for name in sorted(shares, key=shares.__getitem__, reverse=True):
        least = GROUPING_SHARE if codes[name].max() + 1 >= MIN_UNITS else GROUPING_SHARE_OF_FEW
        # A coarser column, such as a verb's class, shows the effect of the finer one again.
        if shares[name] > least and not any(is_constant_within(codes[name], each) for each in chosen.values()):
            chosen[name] = codes[name]
    return chosen


def contrast(run: Run, column: str, first: str, second: str, by: str | None = None) -> Contrast:
    study, sides = run.study, find_pairs(run.study, column, first, second, by)
    count = int(sides[0].max()) + 1
    a, b = (group_means(run.embeddings, np.maximum(side, -1), count).astype(np.float64) for side in sides)
    examples = [np.unique(side, return_index=True)[1][-count:] for side in sides]
    table = pd.DataFrame({"first": study.labels[examples[0]], "second": study.labels[examples[1]]})
    table = table.assign(first_id=study.ids[examples[0]], second_id=study.ids[examples[1]])
    table["first_count"], table["second_count"] = (np.bincount(side[side >= 0]) for side in sides)
    differs = row_dots(b - a, b - a) > NO_OFFSET**2 * row_dots(a, a)
    if differs.sum() < MIN_PAIRS:
        raise InputError(
            f"'{first}' and '{second}' have the same vector in {np.count_nonzero(~differs):,} of the {count:,} pairs, "
            "so the model does not see this change. Use a model that does."
        )

    levels = column_levels(run.attributes, np.array(study.attribute_columns))
    if by is not None and divides_combinations(study, run.attributes, by):
        levels[by] = pd.factorize(study.columns[by])[0]

    def measure(among: Array) -> Contrast:
        rows = np.flatnonzero(among & differs)
        rows = rows[sample_rows(len(rows), MAX_PAIRS, run.settings.seed, Stream.QUERIES)]
        groupings = _groupings(b[rows] - a[rows], {key: each[examples[0][rows]] for key, each in levels.items()})
        offsets = measure_offsets(a[rows], b[rows], run.settings.seed, *groupings.values())
        along, across = offset_arrows(b[rows] - a[rows], offsets.agreement).T
        listed = table.iloc[rows].assign(agreement=offsets.agreement, along=along, across=across)
        figures = {key: value for key, value in vars(offsets).items() if key != "agreement"}
        return Contrast(
            column=column,
            values=(first, second),
            pairs=len(rows),
            consistency=float(offsets.agreement.mean()),
            left_out=int(np.count_nonzero(among & ~differs)),
            unpaired=int(np.count_nonzero(np.array(sides) == UNPAIRED)),
            grouped_by=tuple(groupings),
            table=listed.sort_values("agreement", kind="stable", ignore_index=True),
            **figures,
        )

    if by is None:
        return measure(np.ones(count, dtype=bool))
    both = zip(*(study.columns[by][side] for side in examples), strict=True)
    kinds, rows = (
        np.array([" → ".join(filter(None, dict.fromkeys(values))) or NOTHING for values in both], dtype=object),
        {},
    )
    table["by"] = kinds
    for kind in dict.fromkeys(kinds):
        if (pairs := np.count_nonzero((kinds == kind) & differs)) < MIN_PAIRS:
            rows[kind] = {"pairs": pairs}
        else:
            rows[kind] = {key: getattr(each, key) for each in [measure(kinds == kind)] for key in KEYS}
    return replace(
        measure(np.ones(count, dtype=bool)), by=pd.DataFrame.from_dict(rows, orient="index").reindex(columns=KEYS)
    )
