"""Fit on some rows and score the others: a split that a column gives, or the rows that have two attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, column_means, joint_codes
from composcope.analysis.attributes import AttributeRows, occurrences
from composcope.analysis.models.base import MAX_ROWS, CompositionModel, HeldOut, Scope, affordable_rows
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.analysis.models.ridge import RidgeFit
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Guess, RowMetrics, interval
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation.dependence import divides_combinations
from composcope.evaluation.run import MIN_ENTITIES, Run
from composcope.evaluation.scores import entity_names
from composcope.study import Entities
from composcope.study.filters import Names, as_list, require_columns
from composcope.study.questions import own_splits

SAMPLED_TEST_ROWS = 1000
MAX_VALUES = 50
NOTHING = "(nothing)"
NO_ROWS = np.arange(0)


@dataclass(frozen=True)
class Split:
    scores: pd.DataFrame  # a row for each value of the column, the training value first
    misses: pd.DataFrame  # a row for each entity outside training, the worst first


class _Fit:
    """One model, fitted on the training rows, or on a sample of them if that is all that it can afford."""

    def __init__(self, model: CompositionModel[Any], inputs: Any, vectors: Array, training: Array, seed: int) -> None:
        self._model, self._inputs, self._vectors, self._mean = model, inputs, vectors, column_means(vectors[training])
        is_sampled = model.scope is Scope.FITTED_ON_SAMPLE
        limit = affordable_rows(model.scope, len(training)) if is_sampled else len(training)
        self.rows = training[sample_rows(len(training), limit, seed, Stream.BASELINES)]
        self._known = inputs.take(self.rows), vectors[self.rows]
        self._predict, self._seed = model.fit(*self._known), seed

    def guess(self, rows: Array) -> Array:
        return self._predict(self._inputs.take(rows))

    def mean(self, rows: Array) -> Array:
        return np.tile(self._mean, (len(rows), 1))

    def on_unseen(self, rows: Array) -> RowMetrics:
        return self._score(lambda some: self.guess(rows[some]), self.mean, self._vectors[rows])

    @cached_property
    def held_out(self) -> HeldOut:
        """Leave each training row out in turn. Texts with the same words stay in, as they do for a test row."""
        inputs, vectors = self._known
        if getattr(inputs, "twins", None) is not None:
            inputs = replace(inputs, holds_out_twins=False)
        return self._model.held_out(inputs, vectors)

    def on_each(self, reference: Array, test_sets: list[Array]) -> list[RowMetrics]:
        """Score the training rows that are in `reference`, each held out, and then each test set."""
        vectors = self._known[1]
        own = self._score(self.held_out.predict, MeanOfOthers(vectors).predict, vectors)
        return [own.on(np.isin(self.rows, reference)), *map(self.on_unseen, test_sets)]

    def _score(self, guess: Guess, mean: Guess, vectors: Array) -> RowMetrics:
        limit = len(vectors) if self._model.scope is Scope.EVERY_ROW else SAMPLED_TEST_ROWS
        rows = sample_rows(len(vectors), limit, self._seed, Stream.QUERIES)
        return RowMetrics.score(guess, mean, vectors, rows, NO_ROWS)


def cells_of_split(study: Entities, column: str, train: str | None = None) -> Array:
    """Return a column's cells. A blank is a value too if it is an empty slot, or if the split needs it as a side."""
    cells = study.columns[require_columns(study, [column])[0]]
    is_value = column in study.attribute_columns or train in ("", NOTHING) or len(set(cells)) == 2
    return np.where(cells == "", NOTHING, cells) if is_value else cells


def about_lost_attributes(run: Run, columns: Sequence[str]) -> list[str]:
    """Warn about each column that a split or a grouping took out of the attributes, if that merges combinations."""
    return [
        f"'{column}' is named for a split or a grouping, so it is no attribute, and the other tests average the "
        "entities that differ only in it. To keep them apart, name it among the attributes (--use)."
        for column in columns
        if column not in dict(own_splits(run.study)) and divides_combinations(run.study, run.attributes, column)
    ]


def rows_by_value(study: Entities, column: str, train: str) -> dict[str, Array]:
    """Return the entities with each value of the column, the training value first. Blank cells are left out."""
    cells, train = cells_of_split(study, column, train), train or NOTHING
    values = [value for value in dict.fromkeys(cells) if value]
    if len(values) > MAX_VALUES:
        raise InputError(f"'{column}' has {len(values):,} values. Split on a column with at most {MAX_VALUES}.")
    if train not in values or len(values) < 2:
        raise InputError(
            f"A split needs '{train}' and at least one other value in the column '{column}', which has "
            f"{format_names(values, 20)}. Choose another column or training value (--split), or loosen the filter."
        )
    rows = {value: np.flatnonzero(cells == value) for value in (train, *values)}
    if len(rows[train]) < MIN_ENTITIES:
        raise InputError(
            f"Only {pluralise(len(rows[train]), 'row has', 'rows have')} '{train}'. Train on at least {MIN_ENTITIES}."
        )
    return rows


def split(run: Run, column: str, train: str) -> Split:
    """Fit on the entities with the value `train`, and score those with each other value of the column.

    Entities are not averaged by combination, since means of different sizes could not be compared between the sides.
    """
    study, seed, rows = run.study, run.settings.seed, rows_by_value(run.study, column, train)
    counts, is_own = [len(each) for each in rows.values()], np.array(study.attribute_columns) == column
    if is_own.all():
        raise InputError(f"'{column}' is the only attribute, so nothing is left to fit. Name another column (--split).")
    matrix = study.matrix[:, ~is_own] if is_own.any() else study.matrix
    attributes = AttributeRows.standardised(matrix) if is_own.any() else run.attributes
    # A copy of a row would stay in its leave-one-out fit, and narrow the intervals, so each side keeps one.
    copies, every = joint_codes(run.copies, attributes.distinct()[1]), rows
    rows = {value: np.sort(each[np.unique(copies[each], return_index=True)[1]]) for value, each in rows.items()}
    training, values = next(iter(rows.values())), list(rows)
    if len(training) < MIN_ENTITIES:
        raise InputError(f"Only {len(training)} different rows have '{train}'. Train on at least {MIN_ENTITIES}.")

    def score(model: CompositionModel[Any], inputs: Any) -> list[RowMetrics]:
        return _Fit(model, inputs, run.embeddings, training, seed).on_each(reference, test_sets)

    test_sets, is_lacking = list(rows.values())[1:], _lacks_an_attribute(study, training)
    reference = _comparable(training, np.concatenate(test_sets), is_lacking)
    fit = _Fit(MODELS["tuned"], attributes, run.embeddings, training, seed)
    tuned = fit.on_each(reference, test_sets)
    others = {name: score(MODELS[name], attributes) for name in ("nearest", "pairwise")}
    if study.parts is not None and study.parts.sizes.all():
        parts = replace(study.parts, vectors=run.preprocessing.apply(study.parts.vectors))
        others |= {name: score(function, parts) for name, function in FUNCTIONS.items() if function.suits(parts)}
    r2 = [each.scores()["r2"] for each in tuned]
    resampled = [each.resampled(seed + i)["r2"] for i, each in enumerate(tuned)]  # each side on its own
    resampled[0] = r2[0] + _widening(fit.held_out) * (resampled[0] - r2[0])
    scores = pd.DataFrame({"entities": counts, "r2": r2}, index=values)
    scores[["r2_low", "r2_high"]] = [interval(each) for each in resampled]
    scores[["cosine", "l2"]] = [(each.scores()["cosine"], each.scores()["l2"]) for each in tuned]
    scores["gap"] = scores["r2"] - r2[0]
    scores[["gap_low", "gap_high"]] = [interval(each - resampled[0]) for each in resampled]
    scores.loc[[len(each) < MIN_ENTITIES for each in rows.values()], ["r2_low", "r2_high", "gap_low", "gap_high"]] = (
        np.nan
    )
    scores["unseen"] = [int(is_lacking[each].sum()) for each in every.values()]
    scores["in_training"] = [0, *(int(np.isin(copies[every[value]], copies[training]).sum()) for value in values[1:])]
    scores = scores.assign(**{name: [each.scores()["r2"] for each in sides] for name, sides in others.items()})

    scores.attrs = {"blank": len(study) - sum(counts), "not_compared": len(training) - len(reference)}

    tested, usual = np.concatenate(test_sets), np.nanmedian(tuned[0].error)
    misses = (
        entity_names(study)
        .iloc[tested]
        .assign(
            value=cells_of_split(study, column, train)[tested],
            surprise=np.concatenate([each.error for each in tuned[1:]]) / max(usual, np.finfo(float).tiny ** 0.5),
            cosine=np.concatenate([each.cosine for each in tuned[1:]]),
            unseen=is_lacking[tested],
        )
    )
    return Split(scores, misses.sort_values("surprise", ascending=False, kind="stable"))


def _lacks_an_attribute(study: Entities, training: Array) -> Array:
    """Flag the entities that have an attribute which no training row has, apart from the entity itself."""
    counts, has = occurrences(study.matrix[training]), study.matrix != 0
    is_lacking = has @ (counts == 0) > 0
    is_lacking[training] = has[training] @ (counts == 1) > 0
    return is_lacking


def _comparable(training: Array, tested: Array, is_lacking: Array) -> Array:
    """Choose the training rows whose held-out score the test rows are compared with.

    A word that occurs once in training is unseen when its row is held out. If few test rows have that handicap, as
    when a benchmark adds a primitive, such rows would make any test set look good.
    """
    composable = training[~is_lacking[training]]
    is_unfair = is_lacking[tested].mean() < is_lacking[training].mean() / 2
    return composable if is_unfair and len(composable) >= MIN_ENTITIES else training


def _widening(fit: HeldOut) -> float:
    """Return the factor by which a bootstrap underestimates the spread of a leave-one-out score.

    Rows that share a rare attribute predict each other, so their errors are not independent. The constants come from
    random splits of real and generated studies, in which the variance was too small by a factor of up to 3.
    """
    assert isinstance(fit, RidgeFit)
    return float(np.sqrt(min(1 + 5 * fit.mean_leverage, 3)))


def require_pair(entities: Entities, asked: Names) -> tuple[str, ...]:
    """Return the two attributes that are named, or none."""
    names = entities.attribute_names
    if len(pair := as_list(asked, names.__contains__)) not in (0, 2) or len(set(pair)) == 1:
        raise InputError(f"The pair (--hold-out) is '{','.join(pair)}'. Name two attributes, such as city,date.")
    if unknown := [name for name in pair if name not in names]:
        raise InputError(f"No attribute is called {format_names(unknown)}. Choose from {format_names(names, 20)}.")
    return tuple(pair)


def hold_out_pair(run: Run, first: str, second: str) -> pd.DataFrame:
    """Score every predictor on the rows that have both attributes, with none of those rows in training."""
    names, design, seed = run.study.attribute_names, run.design, run.settings.seed
    require_pair(run.study, (first, second))
    has_both = (design.attributes.matrix[:, [names.index(first), names.index(second)]].toarray() == 1).all(axis=1)
    if not has_both.any() or np.count_nonzero(~has_both) < 2:
        raise InputError(
            f"{has_both.sum():,} of the {design.rows:,} rows have both '{first}' and '{second}'. "
            "Choose two different 0/1 attributes that occur together in some rows, and not in all."
        )
    test, training = np.flatnonzero(has_both), np.flatnonzero(~has_both)
    limit = MAX_ROWS if design.rows <= MAX_ROWS else SAMPLED_TEST_ROWS
    test, scores = test[sample_rows(len(test), limit, seed, Stream.QUERIES)], {}
    for name, model in MODELS.items():
        fit = _Fit(model, design.attributes, design.vectors, training, seed)
        metrics = replace(RowMetrics.score(fit.guess, fit.mean, design.vectors, test, test), k=run.settings.k)
        scores[name] = metrics.scores() | {"test_rows": len(test), "training_rows": len(fit.rows)}
    if run.preprocessing.mean is not None:  # the mean is then about 0, and has no direction
        scores["mean"]["cosine"] = np.nan
    return pd.DataFrame.from_dict(scores, orient="index")
