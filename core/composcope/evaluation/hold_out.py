"""A harder split: every row that has two attributes is held out at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.analysis.models.base import MAX_ROWS, Scope, affordable_rows
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.scoring import Guess, RowMetrics
from composcope.analysis.shuffles import Stream, sample_rows
from composcope.errors import InputError, format_names
from composcope.evaluation.run import Run
from composcope.study import Entities
from composcope.study.filters import Names, as_list

SAMPLED_TEST_ROWS = 1000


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
    if first == second or not has_both.any() or np.count_nonzero(~has_both) < 2:
        raise InputError(
            f"{has_both.sum():,} of the {design.rows:,} rows have both '{first}' and '{second}'. "
            "Choose two different 0/1 attributes that occur together in some rows, and not in all."
        )
    test, training = np.flatnonzero(has_both), np.flatnonzero(~has_both)
    test = test[
        sample_rows(len(test), MAX_ROWS if design.rows <= MAX_ROWS else SAMPLED_TEST_ROWS, seed, Stream.QUERIES)
    ]
    few = training[
        sample_rows(len(training), affordable_rows(Scope.FITTED_ON_SAMPLE, len(training)), seed, Stream.BASELINES)
    ]
    known = {len(rows): (design.attributes.take(rows), design.vectors[rows]) for rows in (few, training)}
    sizes = {name: len(few if model.scope is Scope.FITTED_ON_SAMPLE else training) for name, model in MODELS.items()}

    def guess_of(name: str) -> Guess:
        predict = MODELS[name].fit(*known[sizes[name]])

        def guess(rows: Array) -> Array:
            return predict(design.attributes.take(rows))

        return guess

    scored = {name: RowMetrics.score(guess_of(name), guess_of("mean"), design.vectors, test, test) for name in MODELS}
    scores = {name: replace(predictor, k=run.settings.k).scores() for name, predictor in scored.items()}
    if run.preprocessing.mean is not None:  # the mean is then about 0, and has no direction
        scores["mean"]["cosine"] = np.nan
    return pd.DataFrame.from_dict(scores, orient="index").assign(test_rows=len(test), training_rows=sizes)
