"""The variance table: what each column explains, each pair of columns, and the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from composcope.analysis.anova import Anova, analyse_variance
from composcope.analysis.arrays import Array, group_means
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.interaction_test import TWO_SIDED_95, InteractionTest, Members, Share, measure_interactions
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import RowMetrics, interval
from composcope.evaluation.baselines import Baselines
from composcope.evaluation.dependence import Words, template_columns
from composcope.evaluation.run import Run

MAX_COLUMNS = 40  # each needs two fits
KEYS = ("alone", "without", "loss")
HEADINGS = ("kind", "columns", "share", "low", "high", "p_value")
LEAST_SHARED, SAME_LENGTH = 0.005, 0.02


def shares(run: Run, baselines: Baselines) -> pd.DataFrame:
    seed, columns, whole = run.settings.seed, np.array(run.study.attribute_columns), baselines.predictor("tuned")

    def with_interval(predictor: RowMetrics) -> list[float]:
        return [predictor.scores()["r2"], *interval(predictor.resampled(seed)["r2"])]

    table = {}
    for name in reported_columns(run):
        alone, without = (_tuned_with(run, baselines, is_used) for is_used in (columns == name, columns != name))
        table[name] = [*with_interval(alone), *with_interval(without), *astuple(whole.gap(without, seed))]
    headings = [key + end for key in KEYS for end in ("", "_low", "_high")]
    return pd.DataFrame.from_dict(table, orient="index", columns=headings)


def best_alone(run: Run, baselines: Baselines) -> tuple[str, RowMetrics] | None:
    """Return the column that predicts best by itself, with its scores. Return None if there is only one column."""
    columns, names = np.array(run.study.attribute_columns), reported_columns(run)
    if len(names) < 2:
        return None
    alone = {name: _tuned_with(run, baselines, columns == name) for name in names}
    return max(alone.items(), key=lambda item: item[1].scores()["r2"])


def _tuned_with(run: Run, baselines: Baselines, is_used: Array) -> RowMetrics:
    def make() -> RowMetrics:
        design = run.design
        mean, rows = MeanOfOthers(design.vectors).predict, np.arange(design.rows)
        attributes = AttributeRows(design.attributes.matrix[:, np.flatnonzero(is_used)])
        guess = MODELS["tuned"].held_out(attributes, design.vectors).predict if is_used.any() else mean
        return RowMetrics.score(guess, mean, design.vectors, rows, rows[:0])

    return baselines.predictor("tuned") if is_used.all() else run.shared(("tuned with", is_used.tobytes()), make)


def about_shares(run: Run) -> list[str]:
    count = len(set(run.study.attribute_columns))
    note = f"What each column contributes is given for {MAX_COLUMNS} of the {count:,}: the widest, then the first."
    return [note] if count > MAX_COLUMNS else []


def reported_columns(run: Run) -> list[str]:
    widths = Counter(run.study.attribute_columns)
    chosen = dict(widths.most_common(MAX_COLUMNS))
    return [name for name in widths if name in chosen]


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
    """Check whether the vectors all have one length, or could be means of different numbers of attributes or words."""

    def make() -> bool:
        study, some = run.study, slice(None, None, 1 + len(run.study) // 2000)
        lengths = np.linalg.norm(study.embeddings[some], axis=1)
        words = [] if study.texts is None else [len(text.split()) for text in study.texts[some]]
        counts = run.attributes.counts.tolist() if run.attributes.is_binary else []
        return bool(np.ptp(lengths) <= SAME_LENGTH * lengths.max()) or len(set(words)) > 1 or len(set(counts)) > 1

    return run.settings.unit_length or run.shared("is rescaled", make)


def column_p_values(run: Run) -> dict[str, float]:
    """Test whether each column explains more than noise would. A property of words is tested among the words."""

    def make() -> dict[str, float]:
        found = {} if (anova := _anova(run)) is None else {name: each.p_value for name, each in anova.columns.items()}
        for words in run.dependence.words:
            found |= _among_words(run, words)
        return found

    return run.memo.get("columns' p", make)


def variance_table(run: Run) -> pd.DataFrame:
    """Tabulate the shares of the variance between combinations. It is empty if the noise cannot be estimated."""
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


def _deviation(shares: Sequence[Share]) -> float:
    return float(np.linalg.norm([max(each.high - each.value, each.value - each.low) for each in shares]) / TWO_SIDED_95)


def _combinations(run: Run) -> tuple[AttributeRows, Array]:
    """Return each combination's attributes and mean vector, even if the settings turn grouping off."""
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
