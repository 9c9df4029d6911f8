"""The variance table: what each column explains, each pair of columns, and the rest."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.anova import Anova, analyse_variance
from composcope.analysis.arrays import Array, group_means
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.interaction_test import TWO_SIDED_95, InteractionTest, Members, Share, measure_interactions
from composcope.evaluation.dependence import Words, template_columns
from composcope.evaluation.run import Run
from composcope.evaluation.shares import reported_columns

HEADINGS = ("kind", "columns", "share", "low", "high", "p_value")
LEAST_SHARED, SAME_LENGTH = 0.005, 0.02


def interactions(run: Run) -> InteractionTest:
    def make() -> InteractionTest:
        study, dependence = run.study, run.dependence
        members = Members(run.embeddings, run.design.combination_of, dependence.units, template_columns(study))
        return measure_interactions(
            *_combinations(run),
            study.attribute_columns,
            members,
            origin=run.preprocessing.origin(run.embeddings.shape[1]),
            seed=run.settings.seed,
            is_rescaled=is_rescaled(run),
            confounded=dependence.confounded,
        )

    return run.memo.get("interactions", make) if run.is_testable else InteractionTest()


def is_rescaled(run: Run) -> bool:
    """Whether the vectors all have one length, or could be means of different numbers of attributes or words."""

    def make() -> bool:
        study, some = run.study, slice(None, None, 1 + len(run.study) // 2000)
        lengths = np.linalg.norm(study.embeddings[some], axis=1)
        words = [] if study.texts is None else [len(text.split()) for text in study.texts[some]]
        counts = run.attributes.counts.tolist() if run.attributes.is_binary else []
        return bool(np.ptp(lengths) <= SAME_LENGTH * lengths.max()) or len(set(words)) > 1 or len(set(counts)) > 1

    return run.settings.unit_length or run.shared("is rescaled", make)


def column_p_values(run: Run) -> dict[str, float]:
    """Whether each column explains more than noise would. A label that belongs to a word is tested among the words."""

    def make() -> dict[str, float]:
        found = {} if (anova := _anova(run)) is None else {name: each.p_value for name, each in anova.columns.items()}
        for words in run.dependence.words:
            found |= _among_words(run, words)
        return found

    return run.memo.get("columns' p", make)


def variance_table(run: Run) -> pd.DataFrame:
    """Shares of the variance between combinations, which sum to 1. Empty if nothing shows the noise."""
    rows: list[tuple[str, tuple[str, ...], Share]] = []
    if (anova := _anova(run)) is not None:
        p_values, pairs, model = column_p_values(run), interactions(run).pairs, anova.model
        rows += [("column", (name,), replace(each, p_value=p_values[name])) for name, each in anova.columns.items()]
        explained = sum(each.value for each in anova.columns.values())
        if abs(shared := model.value - explained) >= LEAST_SHARED and len(anova.columns) > 1:
            rows.append(("shared", (), Share(shared, np.nan, np.nan)))
        rows += [("pair", pair, each) for pair, each in pairs.items()]
        rest = 1 - sum(share.value for _, _, share in rows)
        rows.append(("rest", (), Share.of(rest, _deviation([model, *pairs.values()]))))
    return pd.DataFrame([(kind, columns, *astuple(share)) for kind, columns, share in rows], columns=HEADINGS)


def row_name(kind: str, columns: tuple[str, ...]) -> str:
    if kind == "pair":
        return f"pairs of {columns[0]}" if len(set(columns)) == 1 else " × ".join(columns)
    return {"shared": "Shared by columns", "rest": "The rest"}.get(kind) or columns[0]


def variance_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "columns": columns, "share": share, "interval": [low, high], "p_value": p}
        for kind, columns, share, low, high, p in table.itertuples(index=False)
    ]


def _deviation(shares: Sequence[Share]) -> float:
    return float(np.linalg.norm([max(each.high - each.value, each.value - each.low) for each in shares]) / TWO_SIDED_95)


def _combinations(run: Run) -> tuple[AttributeRows, Array]:
    """Each combination's attributes and mean vector, whether or not the additive step groups them."""
    design = run.design
    if design.is_grouped and design.rows == design.combinations and (design.row_of == design.combination_of).all():
        return design.attributes, design.vectors
    tested = np.flatnonzero(design.row_of >= 0)
    first = tested[np.unique(design.combination_of[tested], return_index=True)[1]]
    return run.attributes.take(first), group_means(run.embeddings, design.combination_of, len(first))


def _anova(run: Run) -> Anova | None:
    def make() -> Anova | None:
        test = interactions(run)
        pairs = max(sum(each.value for each in test.pairs.values()), np.nan_to_num(test.share))
        return analyse_variance(*_combinations(run), run.study.attribute_columns, reported_columns(run), pairs)

    return run.memo.get("anova", make) if run.is_testable else None


def _among_words(run: Run, words: Words) -> dict[str, float]:
    names = np.array(run.study.attribute_columns)
    is_own, first = np.isin(names, words.columns), np.unique(words.codes, return_index=True)[1]
    wanted = [name for name in reported_columns(run) if name in words.columns]
    labels, means = run.attributes.matrix[first][:, is_own], group_means(run.embeddings, words.codes, len(first))
    anova = analyse_variance(AttributeRows(labels), means, list(names[is_own]), wanted)
    return {name: np.nan if anova is None else anova.columns[name].p_value for name in wanted}
