"""Test whether surprise is associated with one of the study's columns."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.against import associate, ranks
from composcope.analysis.arrays import Array, double, group_means, squared_distances
from composcope.analysis.design import linked
from composcope.analysis.parallel import run_parallel
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation.dependence import MIN_WORDS, column_levels, is_constant_within, word_columns
from composcope.evaluation.run import Run
from composcope.evaluation.scores import plain_numbers
from composcope.study import Entities, Study
from composcope.study.cells import as_numbers, is_blank, is_missing, is_number
from composcope.words import words_of

MAX_VALUES = 50
MIN_ENTITIES = 6
MIN_GROUP = 3  # two members are always equally far from their mean
LENGTH = "text length"
ESTIMATES = ("low", "high", "p_value", "adjusted", "adjusted_low", "adjusted_high", "adjusted_p_value")


def values_of(study: Entities, column: str) -> pd.Series:
    """Return a column as numbers if all its cells are numbers, and otherwise as text. Blank cells are left out."""
    if column not in study.columns:
        remedy = f"Choose from {format_names(study.columns, 20)}." if study.columns else "Add it to the table."
        raise InputError(f"{study.name} has no column '{column}' to test the residuals against. {remedy}")
    codes, distinct = pd.factorize(study.columns[column])
    cells = [cell.strip() for cell in distinct]
    other = next((cell for cell in cells if not (is_number(cell) or is_missing(cell))), None)
    if other is None:
        return pd.Series(as_numbers(cells)[codes]).dropna()
    values = pd.Series(np.array([None if is_blank(cell) else cell for cell in cells], dtype=object)[codes]).dropna()
    if (count := values.nunique()) > MAX_VALUES:
        raise InputError(
            f"The column '{column}' has {count:,} different values, and {format_names([other])} is not a number. "
            f"Give numbers alone, or at most {MAX_VALUES} categories."
        )
    return values


def is_measure(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and values.nunique() > 2


def around_group_means(run: Run) -> pd.Series:
    """Return each entity's squared distance from the mean of its combination, over the usual one in that combination.

    It serves a study with a single column, in which nothing can be composed.
    """
    kinds = run.design.combination_of
    used = np.flatnonzero((kinds >= 0) & (np.bincount(kinds + 1)[kinds + 1] >= MIN_GROUP))
    means = group_means(run.embeddings, kinds, run.design.combinations)
    distances = pd.Series(squared_distances(double(run.embeddings[used]), means[kinds[used]]), used)
    return (distances / distances.groupby(kinds[used]).transform("mean")).dropna().rename("surprise")


def against(run: Run, surprise: pd.Series, column: str, adjust_for: Sequence[str]) -> pd.DataFrame:
    """Return a row for each comparison. `surprise` has the ranked entities, indexed by position in the study."""
    if column in adjust_for:
        raise InputError(f"'{column}' cannot be adjusted for itself. Adjust for other columns.")
    study = run.study
    values, others = values_of(study, column), [values_of(study, name) for name in adjust_for]
    used = surprise.index.sort_values()
    for each in (values, *others):
        used = used.intersection(each.index)
    values, errors = values[used], surprise[used].to_numpy()
    if len(used) < MIN_ENTITIES or values.nunique() < 2:
        raise InputError(
            f"Among the entities that can be composed, {len(used):,} have a value in "
            f"{format_names([column, *adjust_for])}, and '{column}' takes {pluralise(values.nunique(), 'value')}. "
            f"At least {MIN_ENTITIES} entities and 2 values are needed: fill it in, or choose another column."
        )
    covariates = _covariates(study, used, others)
    copies = run.copies[used]
    if run.residual_model is not None:
        grouped_by, groups = _groups(run, column, values)
        crossed = _crossed_words(run, values, groups)
    elif is_constant_within(pd.factorize(values)[0], run.design.combination_of[used]):
        raise InputError(
            f"{study.name} has one column, so entities are compared within each of its values, and '{column}' does not "
            "vary there. Choose another column, or give the entities parts (--parts)."
        )
    else:
        grouped_by, groups, crossed = None, pd.factorize(copies)[0], []
    comparisons, seed = _comparisons(values), run.settings.seed

    def compare(names: dict[str, Any], among: Array, x: Array) -> dict[str, Any]:
        words = [each[among] for each in crossed]
        plain, adjusted = (
            associate(
                errors[among], x[among], fixed[among], groups[among], copies[among], seed, words, len(comparisons)
            )
            for fixed in (covariates[:, :0], covariates)
        )
        counts = {"entities": int(among.sum()), "left_out": len(study) - len(used), "groups": len(set(groups[among]))}
        estimates = ["auroc" if x.dtype == bool else "spearman", *ESTIMATES]
        return names | counts | dict(zip(estimates, (*astuple(plain), *astuple(adjusted)), strict=True))

    rows = run_parallel([partial(compare, *comparison) for comparison in comparisons])
    table = pd.DataFrame(rows).assign(
        grouped_by=grouped_by, adjusted_for=", ".join([*([] if study.texts is None else [LENGTH]), *adjust_for])
    )
    table.insert(0, "column", column)
    return table


def _groups(run: Run, column: str, values: pd.Series) -> tuple[str | None, Array]:
    """Return the name of the column that defines independent groups, if any, and each entity's group.

    If the tested value is a property of a word, all entities with that word count as one observation.
    """
    study, used, codes = run.study, values.index, pd.factorize(values)[0]
    found: dict[str | None, Array] = {None: linked(run.residuals.design.combination_of[used], run.copies[used])}
    candidates = word_columns(study) | column_levels(run.attributes, np.array(study.attribute_columns))
    modelled = {*study.attribute_columns, *(study.parts.slots if study.parts else ())}
    by_word: dict[str | None, Array] = {}
    for name, words in candidates.items():
        words = pd.factorize(words[used])[0]
        is_finer = words.max() > codes.max() or (is_measure(values) and not is_number(_example(study, name)))
        is_words = name in modelled or words.max() + 1 >= MIN_WORDS
        if name != column and is_finer and is_words and is_constant_within(codes, words):
            by_word[name] = words
    if by_word and not is_constant_within(codes, found[None]):
        found = {}
    return min((found | by_word).items(), key=lambda item: item[1].max())


def _crossed_words(run: Run, values: pd.Series, groups: Array) -> list[Array]:
    """Return codes for each slot or attribute column that cuts across the groups, and could affect the values."""
    study, codes = run.study, pd.factorize(values)[0]
    slots = {name: each for name, each in word_columns(study).items() if study.parts and name in study.parts.slots}
    found = (slots | column_levels(run.attributes, np.array(study.attribute_columns))).values()
    return [
        words
        for words in (pd.factorize(each[values.index])[0] for each in found)
        if MIN_WORDS <= words.max() + 1 < len(set(groups)) and not is_constant_within(codes, words)
    ]


def _example(study: Study, column: str) -> str:
    return next(filter(None, study.columns.get(column, ())), "")


def _comparisons(values: pd.Series) -> list[tuple[dict[str, Any], Array, Array]]:
    """List the comparisons. Each has its labels, a mask of the entities that it uses, and their values.

    A numeric column gives one comparison. Each category is compared with the commonest one.
    """
    if is_measure(values):
        return [({"value": None, "versus": None}, np.ones(len(values), dtype=bool), values.to_numpy())]
    counts = values.value_counts().sort_index()
    base, *rest = counts.index if values.dtype.kind == "f" else counts.sort_values(ascending=False, kind="stable").index
    is_base, masks = (values == base).to_numpy(), {each: (values == each).to_numpy() for each in rest}
    return [({"value": named(each), "versus": named(base)}, mask | is_base, mask) for each, mask in masks.items()]


def named(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def _covariates(study: Study, used: pd.Index, others: list[pd.Series]) -> Array:
    columns = [np.empty((len(used), 0))]
    if study.texts is not None:
        texts = study.texts[used]
        columns += [ranks(np.array([len(words_of(text)) for text in texts])), ranks(np.array(list(map(len, texts))))]
    for values in (each[used] for each in others):
        columns.append(ranks(values.to_numpy()) if is_measure(values) else pd.get_dummies(values).to_numpy(float))
    return np.column_stack(columns)


def statistic_of(table: pd.DataFrame) -> str:
    return "spearman" if "spearman" in table else "auroc"


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Convert the comparisons to records for strict JSON. The table may hold those of several columns."""
    records = []
    for row in table.to_dict("records"):
        row.pop("auroc" if pd.isna(row["value"]) else "spearman", None)
        for prefix in ("", "adjusted_"):
            row[f"{prefix}interval"] = [row.pop(f"{prefix}low"), row.pop(f"{prefix}high")]
        records.append(plain_numbers(row))
    return records
